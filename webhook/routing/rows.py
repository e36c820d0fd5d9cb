"""Reads the index of the stored record in CEL. `ownership/index.py` describes its rows."""

from collections.abc import Iterable

from webhook.ownership import index
from webhook.ownership.entries import RECORD_KEY
from webhook.ownership.record import MAX_BYTES, VERSION
from webhook.routing.audience import USER
from webhook.routing.cel import TRUE, all_of, any_of, let, text
from webhook.routing.entries import is_record

MAX_NODES = index.MAX_ROWS + 8
"""With more below the record's key than the rows and its other additions can be, a condition reads no row."""

WRITERS_WORD = f"({text(index.USER)} + {USER})"
"""The word that stands for the writer in a row."""

_MAX_LISTED = 8
_FITS = f"size(r) <= {index.MAX_ROW_LENGTH}"
_WORDS = f"r.split(' ', {index.MAX_WORDS})"
_IS_READABLE = f"size(x) <= {MAX_BYTES} && x.startsWith('f:{VERSION} ') && size(c[x]) <= {MAX_NODES}"
"""Whether this release can read the key `x` of the record's map `c`."""


def is_the_record(entry: str) -> str:
    """Anyone can add an entry under the record's name with another operation or subresource, and put an index in it."""
    return f"{is_record(entry)} && {entry}.?operation.orValue('') == 'Apply' && !has({entry}.subresource)"


def below_the_record(entries: str) -> str:
    """Returns the map that holds the index. It is empty if these entries have no record that this release can read."""
    keys = _map_of(f"{entries}.filter(e, {is_the_record('e')})[?0]")
    return f"dyn([{keys}].map(c, size(c) == 1 ? c.map(x, {_IS_READABLE}, c[x]) : [])[0][?0].orValue({{}}))"


def one_own_row_lists(record: str, word: str, also: str = TRUE) -> str:
    """Whether there are few `changed` keys, and one plain row `r` of the writer's has the word for each key `k`."""
    lists_them = let("r", _WORDS, f"changed.all(k, {all_of([f'{word} in r', also])})")
    some_row = f"c[x].exists(r, {_FITS} && {_is_own([index.Kind.PLAIN])} && {lists_them})"
    body = let("c", _map_of(record), f"size(c) == 1 && c.all(x, {_IS_READABLE} && {some_row})")
    return f"(size(changed) <= {_MAX_LISTED} && {body})"


def _map_of(record: str) -> str:
    return f"dyn({record}.?fieldsV1[?{text(RECORD_KEY)}].orValue({{}}))"


def rows_in(below: str) -> str:
    """Returns the rows, each as a list of its words."""
    return _rows(below, f"r.startsWith({text(index.ROW + ' ')})")


def own_rows_in(below: str, kinds: Iterable[index.Kind]) -> str:
    """Returns only the rows of these kinds whose one owner is the writer."""
    return _rows(below, _is_own(kinds))


def _is_own(kinds: Iterable[index.Kind]) -> str:
    heads = [f"{text(f'{index.ROW} {kind} {index.USER}')} + {USER} + ' '" for kind in kinds]
    # A name with a space could spell out another user's name and the words after it.
    return all_of([any_of(f"r.startsWith({head})" for head in heads), f"!{USER}.contains(' ')"])


def _rows(below: str, is_wanted: str) -> str:
    return f"{below}.map(r, {_FITS} && {is_wanted}, {_WORDS})"


def key_word(is_in_metadata: bool) -> str:
    """Returns the word for the key `k` of the map `m`."""
    prefix = index.map_prefix(is_in_metadata)
    return f"({text(prefix)} + m + '/' + k)" if prefix else "(m + '/' + k)"
