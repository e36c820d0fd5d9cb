"""The three writes whose own copy of the record is heeded: a release, an assignment and a restore."""

from webhook.admission.context import Context
from webhook.admission.field_decision import FieldDecisions
from webhook.admission.write import Write
from webhook.ownership.entries import names
from webhook.ownership.owners import FREE, Grade, Owner, Ownership
from webhook.ownership.record import Record, read_record

Ownerships = dict[str, Ownership]


def released(ownerships: Ownerships, write: Write, context: Context, fields: FieldDecisions) -> Ownerships:
    """Frees what the write's record shows as free, where the writer may change it."""
    result, writer = dict(ownerships), write.writer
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
    result, asked = dict(ownerships), read_record(write.new.record).ownerships
    for field in fields.values():
        wanted = asked.get(field.id)
        is_new = wanted is not None and wanted != write.record.ownerships.get(field.id)
        if wanted and is_new and [owner.grade for owner in wanted.owners] == [Grade.ASSIGNED] and field.may_change:
            owner = Owner(wanted.owners[0].user, "", grade=Grade.ASSIGNED)
            if owner.user and any(policy.record for policy in field.change.scope.policies):
                result[field.id] = Ownership((owner,), names(field.change.after))
    return result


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
