"""The decision: a pure function of the review, the policies and the time."""

from webhook.admission import messages
from webhook.admission.context import context_of
from webhook.admission.decision import Decision, decision_on, violations_of
from webhook.admission.envelope import Envelope
from webhook.admission.failure import unchecked
from webhook.admission.field_decision import Outcome
from webhook.admission.going_back import taken_back
from webhook.admission.judge import judge
from webhook.admission.patch import patch_for, patch_for_unmatched
from webhook.admission.recording import next_record
from webhook.admission.review import Request
from webhook.admission.scale import as_ordinary_write, patch_for_scale
from webhook.admission.write import read_write
from webhook.policy.catalog import NamespaceLabels, PolicySet
from webhook.policy.field_rule import Via


def decide(
    request: Request,
    policies: PolicySet,
    now: float,
    namespace_labels: NamespaceLabels | None = None,
    *,
    final: bool = False,
    closed: bool = False,
) -> Decision:
    """What /mutate answers; with `final`, what /validate does, which sees what will be stored and can only refuse.

    `closed` says that the call came through a webhook that fails closed.
    Each stage takes what the ones before it return, and changes none of it.
    """
    envelope = Envelope(request)
    context = context_of(envelope, policies, now, namespace_labels)  # which policies match, and restrict the writer
    in_doubt = Decision()
    if context.unknown:
        in_doubt = unchecked(envelope, context, context.unknown, "its namespace could not be read", "try again", closed)
        in_doubt.policies = ()  # none of them has decided anything
    if in_doubt.refusal or (final and (envelope.is_create or not context.matching)):
        return in_doubt
    if not context.matching:
        in_doubt.patch = patch_for_unmatched(envelope)
        return in_doubt

    scaled = policies.scale_path(envelope.resource, context.matching) if envelope.via is Via.SCALE else None
    ordinary = envelope if scaled is None else as_ordinary_write(envelope, scaled)
    write = read_write(ordinary, policies, context.matching)  # which covered fields change, and who is writing
    judged = judge(write, context, final=final)  # may this writer change each of them?
    fields, restored = taken_back(write, judged, context.restricting)  # what goes back, and what is left
    violations = violations_of(fields, restored.notes, write, final=final)

    decision = decision_on(envelope, context.matching)
    decision.outcome = max([violation.outcome for violation in violations], default=Outcome.ALLOWED)
    decision.violations = violations
    decision.manager = write.writer.manager
    decision.fields = list(fields.values())
    decision.notes = restored.notes
    if decision.outcome is Outcome.DENIED:
        decision.refusal = messages.refusal(violations, envelope)
    if decision.refusal or final:
        return decision
    decision.warnings = in_doubt.warnings + messages.warnings(violations, envelope)
    if scaled is not None:
        decision.patch = patch_for_scale(write, restored, scaled)
        return decision
    record = next_record(write, context, fields, restored)  # who owns what is left of the write
    decision.patch = patch_for(write, fields, restored, record, now)
    decision.overflow = record.overflow
    return decision
