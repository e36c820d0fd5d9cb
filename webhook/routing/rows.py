"""Reads the index of the stored record in CEL. `ownership/index.py` describes its rows."""

from webhook.ownership import index
from webhook.ownership.entries import RECORD_KEY
from webhook.ownership.record import MAX_BYTES, VERSION
from webhook.routing.audience import USER
from webhook.routing.cel import text
from webhook.routing.entries import is_record

MAX_NODES = index.MAX_ROWS + 8
"""With more below the record's key than the rows and its other additions can be, a condition reads no row."""

WRITERS_WORD = f"({text(index.USER)} + {USER})"
"""The word that stands for the writer in a row."""


def below_the_record(entries: str) -> str:
    """Returns the map that holds the index. It is empty if these entries have no record that this release can read."""
    # Anyone can add an entry under the record's name with another operation or subresource, and put an index in it.
    record = f"{entries}.filter(e, {is_record('e')} && e.?operation.orValue('') == 'Apply' && !has(e.subresource))[?0]"
    is_readable = f"size(x) <= {MAX_BYTES} && x.startsWith('f:{VERSION} ') && size(c[x]) <= {MAX_NODES}"
    keys = f"dyn({record}.?fieldsV1[?{text(RECORD_KEY)}].orValue({{}}))"
    return f"dyn([{keys}].map(c, size(c) == 1 ? c.map(x, {is_readable}, c[x]) : [])[0][?0].orValue({{}}))"


def rows_in(below: str, start: str = text(f"{index.ROW} ")) -> str:
    """Returns the rows that begin with `start`, each as a list of its words."""
    is_row = f"size(r) <= {index.MAX_ROW_LENGTH} && r.startsWith({start})"
    return f"{below}.map(r, {is_row}, r.split(' ', {index.MAX_WORDS}))"


def key_word(is_in_metadata: bool) -> str:
    """Returns the word for the key `k` of the map `m`."""
    prefix = index.map_prefix(is_in_metadata)
    return f"({text(prefix)} + m + '/' + k)" if prefix else "(m + '/' + k)"
