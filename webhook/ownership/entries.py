"""An object's managedFields."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from webhook.fields.changes import ManagerId
from webhook.fields.diff import Claims
from webhook.fields.fieldsv1 import Tree

RECORD_KEY = "f:fieldkeeper.dev/record"
RECORD_ID = ManagerId("fieldkeeper", "Apply")
ANCIENT = "ancient-changes"
NOBODY = (ANCIENT, "before-first-apply")
"""Names under which the API server files claims whose author it has forgotten."""
KEPT = "fieldkeeper-kept:"
"""This goes before a manager's name to keep its claims from Flux, as kept.py explains."""


Fields = TypeVar("Fields")


class _Wire(Struct, Generic[Fields], rename="camel", omit_defaults=True, gc=False):
    manager: str = ""
    operation: str = ""
    api_version: str = ""
    time: str | None = None
    fields_type: str = ""
    fields_v1: Fields | None = None
    subresource: str = ""


class Entry(Struct, frozen=True, gc=False):
    manager_id: ManagerId
    api_version: str
    time: str | None
    fields: Tree
    raw: Raw | None = None
    """The entry as it came. The API server compares bytes, so an entry that stands goes back as those."""

    def with_fields(self, fields: Tree) -> "Entry":
        return Entry(self.manager_id, self.api_version, self.time, fields)


class ManagedFields(Struct, gc=False):
    entries: dict[ManagerId, Entry] = {}
    record: Entry | None = None
    damaged: list[Raw] = []

    def claims(self) -> Claims:
        return {manager_id: entry.fields for manager_id, entry in self.entries.items()}


_decode_list = msgspec.json.Decoder(list[Raw] | None).decode
_decode_entry = msgspec.json.Decoder(_Wire[dict[str, Raw]]).decode
_decode_any = msgspec.json.Decoder().decode


def read_managed_fields(
    raw: Raw | bytes, seen: dict[bytes, Entry | None], sections: dict[bytes, Any] | None = None
) -> ManagedFields:
    """`seen` and `sections` let the two objects of a write share the entries, and parts of them, that it leaves."""
    result = ManagedFields()
    try:
        items = _decode_list(raw) or ()
    except msgspec.DecodeError:
        return result
    for item in items:
        text = bytes(item)
        entry = seen.get(text)
        if entry is None:
            entry = seen[text] = _entry(item, {} if sections is None else sections)
        if entry is None:
            result.damaged.append(item)
        elif entry.manager_id != RECORD_ID:
            result.entries[entry.manager_id] = entry
        else:
            result.record = entry
            if entry.fields.keys() - {RECORD_KEY}:  # a client applied under the record's name
                result.entries[entry.manager_id] = entry
    return result


def _entry(raw: Raw, sections: dict[bytes, Any]) -> Entry | None:
    try:
        wire = _decode_entry(raw)
    except msgspec.DecodeError:
        return None
    if wire.operation not in ("Update", "Apply") or wire.fields_type != "FieldsV1" or not wire.api_version:
        return None
    version = wire.api_version if wire.operation == "Update" else ""
    manager_id = ManagerId(wire.manager, wire.operation, wire.subresource, version)
    fields = {}
    for key, section in (wire.fields_v1 or {}).items():
        text = bytes(section)
        fields[key] = sections.get(text) or sections.setdefault(text, _decode_any(text))
    return Entry(manager_id, wire.api_version, wire.time, fields, raw)


def beside_the_record(entries: Mapping[ManagerId, Entry]) -> list[Entry]:
    """Without the record's own entry, which is among them if a client has applied under its name."""
    return [entry for manager_id, entry in entries.items() if manager_id != RECORD_ID]


def written(entries: Iterable[Entry]) -> list[Any]:
    """The entries in the API server's order, ready to be encoded."""
    return [entry.raw or _wire(entry) for entry in sorted(entries, key=_order)]


def _wire(entry: Entry) -> _Wire[Tree]:
    who = entry.manager_id
    return _Wire(who.manager, who.operation, entry.api_version, entry.time, "FieldsV1", entry.fields, who.subresource)


def _order(entry: Entry) -> tuple[str, ...]:
    who = entry.manager_id
    return who.operation, entry.time or "", who.manager, entry.api_version, who.subresource


def names(holders: Iterable[ManagerId]) -> tuple[str, ...]:
    return tuple(sorted({name for manager_id in holders if (name := name_of(manager_id)) not in NOBODY}))


def name_of(manager_id: ManagerId) -> str:
    """Returns the name under which the entry's claims were made."""
    return manager_id.manager.removeprefix(KEPT)
