"""The record: each covered field's authenticated owners, stored as one key of one managedFields entry.

Version 1 of that key is `f:1 [owners, holdings, runs, partial]` in JSON:

    owners    [user, manager, role], each once
    holdings  [owner indexes, claim, contested, removed at], each once
    runs      [holding index, field ids end to end], oldest field first
    partial   1 if fields have been dropped for lack of room

A release that knows nothing more reads only that key, and drops what is below it when it rewrites the record. So
additions go below it, where they cannot outlive what they describe:

    f:grades [[owner index, grade, applies], ...]    for each owner whose grade is not 0, or that applies
    f:late                                           the object had no managedFields when the record began
    f:marks [[owner index, ...], [[holding index, foreign, replaced], ...]]
                                                     the displaced owners, who are stored as guests; and each holding
                                                     that is foreign, or has fingerprints of replaced values
    f:keys ...                                       the index that index.py describes

A field's id is a hash of its path, so the record stays small and shows nothing of a split Secret's keys or items.
"""

import re
from binascii import b2a_base64
from bisect import bisect_left
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webhook.fields.fieldsv1 import Tree, subtrees
from webhook.fields.paths import Path
from webhook.fields.values import MISSING, canonical
from webhook.ownership.entries import RECORD_ID, RECORD_KEY, Entry, ManagedFields
from webhook.ownership.owners import Grade, Owner, Ownership, Role

VERSION = 1
MAX_BYTES = 16 * 1024
MAX_FIELDS_BYTES = MAX_BYTES - 512
"""That leaves room for the rest of the entry, with the longest apiVersion."""
_ID = 10
_SMALL = 100
_VERSIONED = re.compile(r"f:([0-9]{1,9})(?![0-9])")
_RESPELT = re.compile("[<>&\u2028\u2029]")
"""The API server spells these in two ways, and would take the difference for a write."""

_Items = tuple[tuple[str, Ownership], ...]
_Wire = tuple[
    list[tuple[str, str, Role]], list[tuple[list[int], tuple[str, ...], int, int]], list[tuple[int, str]], int
]
_decode = msgspec.json.Decoder(_Wire).decode
_GRADES = "f:grades "
_decode_grades = msgspec.json.Decoder(list[tuple[int, Grade, int]]).decode
_LATE = "f:late"
_MARKS = "f:marks "
_decode_marks = msgspec.json.Decoder(tuple[list[int], list[tuple[int, int, tuple[str, ...]]]]).decode


def field_id(path: Path) -> str:
    digest = blake2b("\0".join(path).encode(), digest_size=8).digest()
    return b2a_base64(digest)[:_ID].decode()


def fingerprint(path: Path, value: Any, *, secret: bool = False) -> str:
    """Tells a value from others at the same path, by 30 bits. A Secret's has 12, too few to confirm a guess."""
    text = "" if value is MISSING else canonical(value)
    return field_id((*path, text))[: 2 if secret else 5]


class Record(Struct, gc=False):
    ownerships: dict[str, Ownership] = {}
    """By field id, oldest first. Shared between requests: copy it to change it."""
    partial: bool = False
    newer: bool = False
    """A later version wrote it, so it is neither read nor changed."""
    began_untracked: bool = False
    """The object had no managedFields before the record, so a field that has no claim may well be somebody's."""


EMPTY = Record()


def read_record(entry: Entry | None) -> Record:
    """Returns an empty record if there is none, or it is damaged."""
    keys = entry.fields.get(RECORD_KEY) if entry else None
    if type(keys) is not dict:
        return EMPTY
    for key in keys:
        if len(keys) == 1 and key.startswith(f"f:{VERSION} ") and len(key) <= MAX_BYTES:
            below = subtrees(subtrees(keys).get(key))
            grades = next((each for each in below if each.startswith(_GRADES)), "")
            marks = next((each for each in below if each.startswith(_MARKS)), "")
            return _parse(key, grades[:MAX_BYTES], marks[:MAX_BYTES], _LATE in below)
        if (found := _VERSIONED.match(key)) and int(found.group(1)) > VERSION:
            return Record(newer=True)
    return EMPTY


@lru_cache(maxsize=64)  # objects of one kind, made by the same writers, have the same record
def _parse(key: str, grades: str, marks: str, began_untracked: bool) -> Record:
    try:
        owner_rows, holding_rows, runs, partial = _decode(key.partition(" ")[2])
        owners = [Owner(*row) for row in owner_rows]
        for n, grade, applies in _decode_grades(grades.removeprefix(_GRADES)) if grades else ():
            owners[n] = Owner(*owner_rows[n], grade, bool(applies))
        displaced, marked = _decode_marks(marks.removeprefix(_MARKS)) if marks else ([], [])
        for n in displaced:
            owners[n] = replace(owners[n], role=Role.DISPLACED)
        ownerships = [
            Ownership(tuple([owners[n] for n in places]), claim, bool(contested), removed_at)
            for places, claim, contested, removed_at in holding_rows
        ]
        for n, foreign, replaced in marked:
            ownerships[n] = replace(ownerships[n], foreign=bool(foreign), replaced=replaced)
        if not grades:
            ownerships = list(map(_graded, ownerships))
        by_id = {ids[at : at + _ID]: ownerships[n] for n, ids in runs for at in range(0, len(ids), _ID)}
    except (msgspec.DecodeError, IndexError):
        return EMPTY
    return Record(by_id, bool(partial), began_untracked=began_untracked)


def _graded(ownership: Ownership) -> Ownership:
    """The first records have no grades. In those, the only user in a contest can only have been tolerated."""
    users = [owner for owner in ownership.owners if owner.user and owner.role is Role.OWNER]
    if not ownership.contested or len({owner.user for owner in users}) != 1:
        return ownership
    owners = [replace(owner, grade=Grade.TOLERATED) if owner in users else owner for owner in ownership.owners]
    return replace(ownership, owners=tuple(owners))


def is_tracked(managed: ManagedFields, record: Record) -> bool:
    """Whether the object's managedFields cover its whole life. The API server starts none on an update."""
    return bool(managed.entries or managed.record) and not record.began_untracked


def write_record(record: Record, api_version: str) -> tuple[Entry, int]:
    """Returns the entry, and how many fields did not fit: removals go first, oldest first, then the newest fields."""
    items = tuple(record.ownerships.items())
    write = _write_small if len(items) <= _SMALL else _write
    return write(items, record.partial, record.began_untracked, api_version)


def _write(items: _Items, partial: bool, late: bool, api_version: str) -> tuple[Entry, int]:
    tree = _tree(items, partial, late)
    dropped = 0
    if not _fits(tree):
        present = [item for item in items if not item[1].removed_at]
        removed = sorted((item for item in items if item[1].removed_at), key=lambda item: -item[1].removed_at)
        ranked = (*present, *removed)[: MAX_BYTES // _ID]
        kept = bisect_left(range(1, len(ranked) + 1), True, key=lambda n: not _fits(_tree(ranked[:n], True, late)))
        tree = _tree(ranked[:kept], partial or kept < len(present), late)
        dropped = len(items) - kept
    return Entry(RECORD_ID, api_version, None, {RECORD_KEY: tree}), dropped


_write_small = lru_cache(maxsize=64)(_write)  # the same writers make the same record on object after object


def _fits(tree: Tree) -> bool:
    return len(msgspec.json.encode(tree)) <= MAX_FIELDS_BYTES


def _tree(items: _Items, partial: bool, late: bool) -> Tree:
    owners: dict[Owner, int] = {}
    ownerships: dict[Ownership, int] = {}
    runs = [
        (ownerships.setdefault(ownership, len(ownerships)), "".join([item[0] for item in run]))
        for ownership, run in groupby(items, lambda item: item[1])
    ]
    rows = [
        ([owners.setdefault(owner, len(owners)) for owner in h.owners], h.claim, int(h.contested), h.removed_at)
        for h in ownerships
    ]
    wire = [(owner.user, owner.manager, min(owner.role, Role.GUEST)) for owner in owners], rows, runs, int(partial)
    text = _RESPELT.sub(lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(wire).decode())
    grades = [(n, owner.grade, int(owner.applies)) for n, owner in enumerate(owners) if owner.grade or owner.applies]
    displaced = [n for n, owner in enumerate(owners) if owner.role is Role.DISPLACED]
    marked = [(n, int(h.foreign), h.replaced) for n, h in enumerate(ownerships) if h.foreign or h.replaced]
    below: Tree = {}
    # A contest with no grades beside it would be read as one of the first records.
    if grades or any(ownership.contested for ownership in ownerships):
        below[_GRADES + msgspec.json.encode(grades).decode()] = {}
    if late:
        below[_LATE] = {}
    if displaced or marked:
        below[_MARKS + msgspec.json.encode((displaced, marked)).decode()] = {}
    return {f"f:{VERSION} {text}": below}
