"""Who owns a field before a write. A decision and a survey both ask here."""

from webhook.admission.field_decision import FieldChange
from webhook.fields.values import MISSING
from webhook.ownership.owners import FREE, Ownership, current_ownership, part_ownership
from webhook.ownership.record import Record
from webhook.policy.steps import is_recent


def prior_ownership(
    record: Record, key: str, change: FieldChange, whole: tuple[FieldChange, Ownership] | None, now: float
) -> Ownership:
    """`key` is the field's id, and `whole` the split value that it is a part of, with that value's owners.

    A field that is not there has the owners that it last had, if it was removed recently or unseen.
    """
    recorded = record.ownerships.get(key)
    removal = recorded if recorded and recorded.removed_at else None
    expired = removal is not None and not any(is_recent(removal, policy, now) for policy in change.scope.policies)
    if change.old is MISSING:
        return recorded if recorded and not expired else FREE
    if expired:  # it owns nothing, so a field that came back unseen goes by its claims
        recorded = None
    if whole is None:
        return current_ownership(recorded, change.before)
    value, its_owners = whole
    own = None if change.path == value.path else recorded
    return part_ownership(own, its_owners, value.before, record.partial or expired)
