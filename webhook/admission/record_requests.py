"""The writes whose own copy of the record is heeded: a release, an assignment, a repair and a restore."""

from collections.abc import Iterator

from msgspec.structs import replace

from webhook.admission.context import Context
from webhook.admission.field_decision import FieldDecision, FieldDecisions
from webhook.admission.write import Write
from webhook.fields.paths import Path
from webhook.fields.values import MISSING
from webhook.ownership.entries import names
from webhook.ownership.owners import FREE, Grade, Owner, Ownership, Role
from webhook.ownership.record import Record, read_record

Ownerships = dict[str, Ownership]


def released(ownerships: Ownerships, write: Write, context: Context, fields: FieldDecisions) -> Ownerships:
    """Frees what the write's record shows as free, where the writer may change it."""
    result = dict(ownerships)
    writer = write.writer
    asked = {key for key, each in read_record(write.new.record).ownerships.items() if each == FREE}
    for field in fields.values():
        if field.id in asked and field.may_change:
            if field.whole:
                result[field.id] = FREE  # without an entry, a part is the whole value's owner's
            else:
                result.pop(field.id, None)
    # What has no decision has been removed, or is no longer covered.
    for key in (asked & result.keys()) - {field.id for field in fields.values()}:
        users = [owner.user for owner in result[key].owners if owner.user]
        if all(any(policy.are_one_writer(user, writer.user) for user in users) for policy in context.restricting):
            del result[key]
    return result


def assigned(ownerships: Ownerships, write: Write, fields: FieldDecisions) -> Ownerships:
    """Gives each field to the user to whom the write's record newly assigns it, where the writer may change it.

    The claims stay as they are, and count for nothing.
    """
    result = dict(ownerships)
    asked = read_record(write.new.record).ownerships
    for field in fields.values():
        wanted = asked.get(field.id)
        is_new = wanted is not None and wanted != write.record.ownerships.get(field.id)
        if wanted and is_new and [owner.grade for owner in wanted.owners] == [Grade.ASSIGNED] and field.may_change:
            owner = Owner(wanted.owners[0].user, "", grade=Grade.ASSIGNED)
            if owner.user and any(policy.record for policy in field.change.scope.policies):
                result[field.id] = Ownership((owner,), names(field.change.after))
    return result


def repaired(ownerships: Ownerships, write: Write, fields: FieldDecisions) -> Ownerships:
    """Gives each field that a repair changes to the owners that the write's record names."""
    result = dict(ownerships)
    heirs = claim_heirs(write, fields)
    for field, owners in _repairs(write, fields):
        if field.id in result or field.whole:
            removed_at = result.get(field.id, FREE).removed_at
            result[field.id] = Ownership(
                tuple(_as_recorded(owner, field.prior) for owner in owners), (), False, removed_at
            )
    for field in fields.values():
        if field.whole is None and field.id in result and field.change.path in heirs:
            heir = heirs[field.change.path].manager
            result[field.id] = replace(result[field.id], claim=(heir,) if heir else ())
    return result


def claim_heirs(write: Write, fields: FieldDecisions) -> dict[Path, Owner]:
    """Returns the owner that gets each claim which a repair takes. One with no manager name leaves it unclaimed."""
    return {
        field.claimed.path: next((owner for owner in owners if owner.manager), owners[0])
        for field, owners in _repairs(write, fields)
        if field.claimed.new is not MISSING
    }


def _repairs(write: Write, fields: FieldDecisions) -> Iterator[tuple[FieldDecision, tuple[Owner, ...]]]:
    """Yields each field that the writer may change and does, with its owners. An item passes its owners inwards."""
    asked = read_record(write.new.record).ownerships
    given: dict[Path, tuple[Owner, ...]] = {}
    for change, field in fields.items():
        if change.differs and field.may_change and not field.undo:
            around = (given[change.path[:depth]] for depth in range(len(change.path)) if change.path[:depth] in given)
            if owners := asked.get(field.id, FREE).owners or next(around, ()):
                given[change.path] = owners
                yield field, owners


def _as_recorded(owner: Owner, prior: Ownership) -> Owner:
    """One that owns the field already keeps its grade. For any other user, the repair is an assignment."""
    for each in prior.owners:
        is_rightful = each.role in (Role.OWNER, Role.UNRESTRICTED) and each.grade is not Grade.TOLERATED
        if is_rightful and (each.user == owner.user if owner.user else each.manager == owner.manager):
            return each
    role = Role.UNRESTRICTED if owner.role is Role.UNRESTRICTED else Role.OWNER
    return replace(owner, role=role, grade=Grade.ASSIGNED if owner.user and role is Role.OWNER else Grade.CONFIRMED)


def brings_saved_record(write: Write, context: Context) -> bool:
    """Whether a restorer gives an object that it has created the managedFields that were saved with it."""
    writer = write.writer
    return (
        write.new.record is not write.old.record
        and any(policy.restores(writer.user, writer.groups) for policy in context.matching)
        and any(each.claim and not each.owners for each in write.record.ownerships.values())
    )


def restored(ownerships: Ownerships, saved: Record) -> Ownerships:
    """Whoever has come to own a field since the object was created keeps it."""
    return ownerships | {key: each for key, each in saved.ownerships.items() if not ownerships.get(key, FREE).owners}
