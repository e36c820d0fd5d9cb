"""The record's index, which tells the API server's conditions who holds each key. They cannot hash a field's path.

The index is a few rows below the record's key, where a release that does not know them drops them whenever it changes
the record. A row is one line of words, since the API server spends time on each node of managedFields on every write:

    f:keys plain user:USER claim:MANAGER labels/KEY annotations/KEY /data/KEY

The second word is the row's `Kind`. Its keys all have the same holders, which these words name:

    user:USER       a user that passes for an owner
    name:MANAGER    a manager name under which any user may pass for an owner
    claim:MANAGER   a claim that the record has seen. Any other was made unseen, and its name may pass too.

No decision reads the index, and it names only keys that managedFields names too.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum, auto
from functools import lru_cache
from hashlib import blake2b

import msgspec

from webhook.fields.fieldsv1 import Tree, subtrees
from webhook.fields.paths import ANNOTATIONS, LABELS, Path
from webhook.ownership.entries import RECORD_ID, RECORD_KEY, Entry
from webhook.ownership.managers import AUTOSCALER, tool_of
from webhook.ownership.owners import Grade, Owner, Ownership, Role
from webhook.ownership.record import MAX_FIELDS_BYTES, field_id, read_record

ROW = "f:keys"
USER = "user:"
NAME = "name:"
CLAIM = "claim:"
UNSPELT = "?"
"""This stands for a user or a name that cannot be one word of a row."""
TREE_USER = "f:owns "
TREE_MANAGER = "f:as "
"""Records of 0.2.0 list each sole owner's keys in a tree: `f:owns USER`, `f:as MANAGER`, the map, the key."""

MAX_ROWS = 16
MAX_WORDS = 48
MAX_ROW_LENGTH = 4096
"""A condition cannot afford to search more than these three allow."""
_MAX_KEYS = 150
"""The keys of a manager that claims more than this many in one map are left to the last row."""

_NOT_IN_A_WORD = re.compile(r'[ "\\<>&]')
"""The API server may spell some of these in another way than msgspec, and would take the difference for a write."""
_MAX_CACHED = 8192
_PUNCTUATION = len('"":{},')

Words = tuple[str, ...]


class Kind(StrEnum):
    PLAIN = auto()
    """One confirmed or assigned user owns the keys, and the only recorded claim is under that owner's name."""
    SOLE = auto()
    """One confirmed or assigned user owns the keys, and the recorded claims are any others."""
    HELD = auto()
    """The keys have several owners, or one that is a guess or an unrestricted writer."""
    REST = auto()
    """The last row has no keys. It names whoever may own a key that no row lists, beside that key's claimants.

    Without this row, nothing is known of such a key.
    """
    ASSIGNED = auto()
    """This row is only a hash of all the assignments, by which a condition knows a copy that lacks one."""


def with_index(record: Entry, stored: Entry | None, entries: Iterable[Entry], *, changes_a_value: bool) -> Entry:
    """Returns the record to store beside `entries`. Its index is made when its owners change, and never by a no-op.

    A record that has no rows gets them with the next change to a covered value.
    """
    is_same = stored and (record is stored or _without_index(record) == _without_index(stored))
    if stored and is_same and (not changes_a_value or _has_rows(stored)):
        return record if record is stored else record.with_fields(stored.fields)
    entries = list(entries)
    facts = msgspec.json.encode([record.fields, *[entry.fields for entry in entries]])
    fields = _indexed_from_json(facts) if len(facts) <= _MAX_CACHED else _indexed(record, entries)
    return record if fields == record.fields else record.with_fields(fields)


@lru_cache(maxsize=64)  # the same writers make the same record and the same claims on object after object
def _indexed_from_json(facts: bytes) -> Tree:
    record, *entries = (Entry(RECORD_ID, "", None, fields) for fields in msgspec.json.decode(facts))
    return _indexed(record, entries)


def _indexed(record: Entry, entries: Iterable[Entry]) -> Tree:
    parsed = read_record(record)
    if not parsed.ownerships:
        return record.fields
    fields = _without_index(record)
    rows = _rows(parsed.ownerships, entries, MAX_FIELDS_BYTES - len(msgspec.json.encode(fields)))
    index: Tree = {row: {} for row in rows}
    # The API server keeps the keys of a node in order.
    fields[RECORD_KEY] = {key: dict(sorted((below | index).items())) for key, below in fields[RECORD_KEY].items()}
    return fields


def indexed_paths(record: Entry | None) -> list[Path]:
    """Returns the keys that the index lists. Each was there, and had an owner, when the record last changed."""
    paths: list[Path] = []
    for below in _keys(record).values() if record else ():
        for name, node in subtrees(below).items():
            if name.startswith(f"{ROW} "):
                paths += filter(None, map(_path_of, name.split(" ")))
            elif name.startswith(TREE_USER):
                paths += _paths_in_the_tree(node)
    return list(dict.fromkeys(paths))


def _path_of(word: str) -> Path:
    """Returns the path that a word of a row stands for, which is empty if the word is no key."""
    name, slash, key = word.removeprefix("/").partition("/")
    if slash and word.startswith("/"):
        return f"f:{name}", f"f:{key}"
    return ("f:metadata", f"f:{name}", f"f:{key}") if slash and name in ("labels", "annotations") else ()


def _paths_in_the_tree(by_manager: Tree) -> Iterator[Path]:
    for by_map in subtrees(by_manager).values():
        for name, keys in subtrees(by_map).items():
            is_in_metadata = name.startswith("f:metadata/")
            above = ("f:metadata", name.replace("metadata/", "", 1)) if is_in_metadata else (name,)
            yield from ((*above, key) for key in keys)


def map_prefix(is_in_metadata: bool) -> str:
    """Returns what stands before a map's name in the word for a key, so that no top-level map passes for the labels."""
    return "" if is_in_metadata else "/"


def _keys(record: Entry) -> dict[str, Tree]:
    return subtrees(subtrees(record.fields).get(RECORD_KEY))


def _has_rows(record: Entry) -> bool:
    return any(name.startswith(ROW) for below in _keys(record).values() for name in below)


def _without_index(record: Entry) -> Tree:
    kept = {
        key: {name: node for name, node in below.items() if not name.startswith((ROW, TREE_USER))}
        for key, below in _keys(record).items()
    }
    return record.fields | {RECORD_KEY: kept}


def _rows(ownerships: Mapping[str, Ownership], entries: Iterable[Entry], room: int) -> list[str]:
    """Returns as many rows as fit in `room` bytes. The last one stands for every field that the others leave out."""
    unlisted = dict(ownerships)
    rows = [row for row in _row_of_assignments(ownerships) if _size(row) <= room]
    room -= sum(map(_size, rows))
    for row, ids in _rows_of_keys(ownerships, entries):
        if len(rows) < MAX_ROWS - 1 and _size(row) <= room:
            rows.append(row)
            room -= _size(row)
            for key in ids:
                del unlisted[key]
    others = set(unlisted.values())
    if all(each.owners for each in others):  # anyone may write a free field
        words = (ROW, Kind.REST, *sorted({word for each in others for word in _passing(each)}))
        row = " ".join(words)
        if len(words) <= MAX_WORDS and _size(row) <= min(room, MAX_ROW_LENGTH):
            rows.append(row)
    return rows


def _row_of_assignments(ownerships: Mapping[str, Ownership]) -> Iterator[str]:
    assigned = sorted(
        (key, owner.user) for key, each in ownerships.items() for owner in each.owners if owner.grade is Grade.ASSIGNED
    )
    if assigned:
        yield f"{ROW} {Kind.ASSIGNED} {blake2b(msgspec.json.encode(assigned), digest_size=8).hexdigest()}"


def _rows_of_keys(ownerships: Mapping[str, Ownership], entries: Iterable[Entry]) -> Iterator[tuple[str, list[str]]]:
    """Yields each row with the ids of its keys. Holders with more keys than a row takes get several."""
    by_holders: dict[Words, dict[str, str]] = {}
    sought = {key: each for key, each in ownerships.items() if each.owners and not each.removed_at}
    # On an object that is older than the install, the few recorded fields are in the latest entries.
    for entry in reversed(list(entries)):
        if not sought:
            break
        for path, word in _claimed_keys(entry.fields):
            key = field_id(path)
            if key in sought and _is_a_word(word):
                by_holders.setdefault(_holders(sought.pop(key)), {})[word] = key
    for holders, keys in sorted(by_holders.items()):
        head = " ".join(holders)
        row = head
        ids: list[str] = []
        for word in sorted(keys):
            if ids and not _fits(len(holders) + len(ids) + 1, len(row) + 1 + len(word)):
                yield row, ids
                row = head
                ids = []
            if _fits(len(holders) + len(ids) + 1, len(row) + 1 + len(word)):
                row += f" {word}"
                ids.append(keys[word])
        if ids:
            yield row, ids


def _fits(words: int, length: int) -> bool:
    return words <= MAX_WORDS and length <= MAX_ROW_LENGTH


def _size(row: str) -> int:
    return len(row.encode()) + _PUNCTUATION


@lru_cache(maxsize=64)
def _holders(ownership: Ownership) -> Words:
    """Returns the words of a row that come before its keys."""
    claims = [CLAIM + name for name in ownership.claim if _is_a_word(name)]
    return ROW, _kind(ownership), *_passing(ownership), *claims


def _kind(ownership: Ownership) -> Kind:
    owner, *others = ownership.owners
    is_sure = owner.role is Role.OWNER and owner.grade in (Grade.CONFIRMED, Grade.ASSIGNED)
    has_a_past = ownership.contested or ownership.foreign or ownership.replaced  # the owner's next write clears that
    if others or has_a_past or not is_sure or not owner.user or not _is_a_word(owner.user):
        return Kind.HELD
    # A write under the autoscaler's name, or one of Fieldkeeper's own, can mean more than a change of a value.
    is_ordinary = owner.manager != AUTOSCALER and not owner.manager.startswith(RECORD_ID.manager)
    return Kind.PLAIN if is_ordinary and ownership.claim == (owner.manager,) else Kind.SOLE


def _passing(ownership: Ownership) -> list[str]:
    """Returns the words for every user and every name that may pass for one of these owners."""
    users = {USER + _spelt(owner.user) for owner in ownership.owners if owner.user}
    names = {NAME + _spelt(owner.manager) for owner in ownership.owners if _lends_its_name(owner)}
    return sorted(users) + sorted(names)


def _lends_its_name(owner: Owner) -> bool:
    """Whether another user may pass for this owner by writing under its manager name."""
    if not owner.user or owner.presumed:
        return True
    if owner.role is Role.UNRESTRICTED:
        return tool_of(owner.manager) is not None  # what a person wrote with a tool, the tool's next run may change
    return owner.role is not Role.OWNER


def _spelt(name: str) -> str:
    return name if _is_a_word(name) else UNSPELT


def _is_a_word(text: str) -> bool:
    return text.isprintable() and not _NOT_IN_A_WORD.search(text)


def _claimed_keys(fields: Tree) -> Iterator[tuple[Path, str]]:
    """Yields the path and the word of each label, annotation and plain key of a top-level map that is claimed."""
    sections = subtrees(fields)
    metadata = subtrees(sections.get("f:metadata"))
    maps: dict[Path, Tree] = {path: metadata[path[1]] for path in (LABELS, ANNOTATIONS) if path[1] in metadata}
    for name, tree in sections.items():
        if name not in ("f:metadata", "f:status") and "/" not in name:
            maps[name,] = tree
    for path, tree in maps.items():
        if len(tree) <= _MAX_KEYS:
            start = f"{map_prefix(len(path) > 1)}{path[-1][2:]}/"
            for key, below in tree.items():
                if key.startswith("f:") and not below:
                    yield (*path, key), start + key[2:]
