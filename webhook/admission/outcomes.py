"""What follows for a field from its policies' decisions and their actions."""

from webhook.admission.context import Context
from webhook.admission.field_decision import FieldDecision, Outcome, Silence
from webhook.admission.write import Write
from webhook.fields.changes import FieldKind, Undo
from webhook.ownership.entries import NOBODY
from webhook.ownership.versions import is_migration
from webhook.policy.field_rule import Via
from webhook.policy.model import Action
from webhook.policy.steps import Access, PolicyDecision, gravest

_BY_ACTION = {
    Action.AUDIT: Outcome.AUDITED,
    Action.WARN: Outcome.WARNED,
    Action.STRIP: Outcome.STRIPPED,
    Action.DENY: Outcome.DENIED,
}
_BY_ACCESS = {
    Access.ALLOWED: Outcome.ALLOWED,
    Access.EXEMPTED: Outcome.EXEMPTED,
    Access.UNATTRIBUTED: Outcome.UNATTRIBUTED,
    Access.CONTESTED: Outcome.CONTESTED,
}


def settle(field: FieldDecision, write: Write, context: Context, *, final: bool) -> None:
    """Fills in the decision that counts, the outcome, and what is taken back."""
    change = field.change
    if field.whole and not field.whole.by_parts:
        return  # the value that holds it is judged as one field
    if field.discarded:  # the value is not stored, but the claim would be
        if any(policy.action >= Action.STRIP and policy in context.restricting for policy in change.scope.policies):
            field.outcome = Outcome.REPAIRED
            field.undo = Undo.CLAIMS
            field.silence = Silence.DISCARDED
    elif not change.differs:
        if against := _against_moving_claims(field, write):
            field.decisive = gravest(against)
            field.outcome = Outcome.REPAIRED
            field.undo = Undo.CLAIMS
            field.silence = Silence.ONLY_NAMES_THE_ITEM if change.kind is FieldKind.ITEM else None
    elif field.by_policy:
        decisive = field.decisive = gravest(field.by_policy)
        is_violation = decisive.access is Access.VIOLATION
        field.outcome = _BY_ACTION[decisive.action] if is_violation else _BY_ACCESS[decisive.access]
        if field.outcome is Outcome.STRIPPED:
            field.undo = Undo.ALL
        elif field.outcome is Outcome.DENIED and not final and not write.surely_stores(field.claimed):
            field.undo = Undo.CLAIMS
            field.silence = Silence.LEFT_TO_VALIDATE


def _against_moving_claims(field: FieldDecision, write: Write) -> list[PolicyDecision]:
    """A writer that may not change a field cannot gain, move or erase a claim on it either."""
    change = field.change
    unmoved = change.before == change.after
    if unmoved and change.kind is not FieldKind.BULK:
        return []
    if not change.before and all(each.manager in NOBODY for each in change.after):
        return []
    if write.room is not None:
        return []
    # Putting a claim back refuses nothing, so a writer that names no manager gets no benefit of the doubt.
    refused = [Access.VIOLATION] if write.via is Via.SCALE else [Access.VIOLATION, Access.UNATTRIBUTED]
    against = [each for each in field.by_policy if each.access in refused and each.policy.action >= Action.STRIP]
    if not field.prior.owners:  # a restorer brings back the claims that were saved
        against = [each for each in against if not each.policy.restores(write.writer.user, write.writer.groups)]
    if against and not unmoved:
        version = write.envelope.api_version
        if is_migration(change.before, change.after, write.old.entries, write.entries, version):
            return []
    return against
