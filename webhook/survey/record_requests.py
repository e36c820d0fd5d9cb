"""The managedFields that ask the webhook to free fields, or to give them to a user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from webhook.admission.write import REPAIR_MANAGER
from webhook.errors import UserError
from webhook.fields.fieldsv1 import Graft, Tree, grafted, subtrees
from webhook.fields.paths import Path, is_item, respelt
from webhook.ownership.entries import Entry, beside_the_record, names, written
from webhook.ownership.owners import FREE, Grade, Owner, Ownership
from webhook.ownership.record import Record, field_id, read_record, write_record
from webhook.ownership.repair import graft_of
from webhook.ownership.versions import in_a_shared_version
from webhook.policy.model import SECRETS, Resource
from webhook.survey.fields import Owned, managed_fields


def released(resource: Resource, stored: dict[str, Any], fields: Sequence[Owned], ids: Iterable[str] = ()) -> Any:
    """The managedFields that free these fields, and those with these ids in the record.

    Send them under RELEASE_MANAGER, with the object's resourceVersion.
    """
    managed = managed_fields(stored)
    stored_record = read_record(managed.record)
    wholes = {field.path for field in fields if field.whole is None}
    graft = graft_of(wholes)
    if resource == SECRETS and "f:data" in graft.children:
        graft.children["f:stringData"] = graft.children["f:data"]
    entries = [
        entry if left == entry.fields else entry.with_fields(left)
        for entry in managed.entries.values()
        if (left := _without(entry.fields, graft))
    ]
    # The record has little room, so it marks only what would have an owner without the mark.
    held = stored_record.ownerships
    record = managed.record
    marked = [f for f in fields if field_id(f.path) in held or (f.whole is not None and f.whole not in wholes)]
    freed = dict.fromkeys([*(field_id(field.path) for field in marked), *ids], FREE)
    # With no entry at all, the API server would stop tracking the object for good.
    if not stored_record.newer and (freed or not (entries or record)):
        ownerships = freed | {key: ownership for key, ownership in held.items() if key not in freed}
        record, _ = write_record(Record(ownerships, stored_record.partial), stored["apiVersion"])
    return _as_json(entries, record and in_a_shared_version(record, entries, None, stored["apiVersion"]))


def assigned(stored: dict[str, Any], fields: Sequence[Owned], user: str) -> Any:
    """The managedFields that make the user the sole owner of these fields. Their claims stay, and count for nothing.

    Send them under ASSIGN_MANAGER, with the object's resourceVersion. `is_assigned` tells what took effect.
    """
    owners = (Owner(user, "", grade=Grade.ASSIGNED),)
    given = {field_id(field.path): Ownership(owners, () if field.whole else names(field.claimants)) for field in fields}
    return _asking_for(stored, given)


def repaired(stored: dict[str, Any], owners: Mapping[Path, Sequence[Owner]]) -> Any:
    """The managedFields that give these fields, and their claims, to their rightful owners. The first gets the claim.

    Send them under REPAIR_MANAGER, with the object's resourceVersion, in the patch that restores the values.
    """
    given = {
        field_id(path): Ownership(tuple(rightful), (REPAIR_MANAGER,)) for path, rightful in owners.items() if rightful
    }
    return _asking_for(stored, given)


def _asking_for(stored: dict[str, Any], given: dict[str, Ownership]) -> Any:
    managed = managed_fields(stored)
    record = read_record(managed.record)
    if record.newer:
        raise UserError("its record was written by a later version of Fieldkeeper; upgrade this command")
    # Those given come first, since the last fields are the ones that a full record drops.
    entry, _ = write_record(Record(given | record.ownerships | given, record.partial), stored["apiVersion"])
    entries = beside_the_record(managed.entries)
    return _as_json(entries, in_a_shared_version(entry, entries, None, stored["apiVersion"]))


def is_assigned(field: Owned, user: str) -> bool:
    return [(owner.user, owner.grade) for owner in field.ownership.owners] == [(user, Grade.ASSIGNED)]


def _as_json(entries: list[Entry], record: Entry | None) -> Any:
    return msgspec.json.decode(msgspec.json.encode(written([*entries, record] if record else entries)))


def _without(tree: Tree, graft: Graft) -> Tree | None:
    return grafted(tree, None, _widened(tree, graft))


def _widened(tree: Tree, graft: Graft, element: str = "") -> Graft:
    """Takes in each map and list that would be left with no claim inside: it would read as claimed whole."""
    if graft.whole:
        return graft
    children = {respelt(key): child for key, child in subtrees(tree).items()}
    below = {key: _widened(children[key], each, key) for key, each in graft.children.items() if key in children}
    is_emptied = bool(children) and below.keys() == children.keys() and all(each.whole for each in below.values())
    return Graft(whole=is_emptied and not is_item(element), children=below)
