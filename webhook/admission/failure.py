"""The answer to a write that cannot be judged, which follows `failurePolicy`."""

from webhook.admission.context import Context, context_of
from webhook.admission.decision import Decision, decision_on
from webhook.admission.envelope import Envelope
from webhook.admission.field_decision import Outcome
from webhook.admission.review import Request
from webhook.policy.catalog import NamespaceLabels, PolicySet
from webhook.policy.model import Policy


def on_failure(
    request: Request,
    policies: PolicySet,
    now: float,
    namespace_labels: NamespaceLabels | None = None,
    *,
    late: bool = False,
    closed: bool = False,
) -> Decision:
    """Answers when `decide` has raised, or is `late`. It reads nothing but metadata.

    `closed` says that the call came through a webhook that fails closed.
    """
    envelope = Envelope(request)
    context = context_of(envelope, policies, now, namespace_labels)
    found = context.matching + context.unknown
    if not late:
        return unchecked(envelope, context, found, "an internal error occurred", "see Fieldkeeper's log", closed)
    if not found:
        return Decision()
    decision = unchecked(envelope, context, found, "it could not be checked in time", "try again", closed)
    decision.outcome = Outcome.LATE
    return decision


def unchecked(
    envelope: Envelope, context: Context, policies: tuple[Policy, ...], cause: str, advice: str, closed: bool
) -> Decision:
    """Only a policy that restricts the writer, and would have judged the write, can refuse it.

    Under `Fail` it always does. Under `Protect` it does on the call that is made for a provably foreign write.
    """
    decision = decision_on(envelope, policies)
    user = envelope.request.user_info
    judging = [
        policy
        for policy in policies
        if policy in context.restricting
        and (not envelope.is_create or policy.judges_creation(user.username, user.groups or ()))
    ]
    for policy in judging:
        if policy.fail_closed or (policy.protects and closed):
            setting = "Fail" if policy.fail_closed else "Protect"
            why = f"{cause} and policy {policy.name} has failurePolicy: {setting}"
            decision.refusal = f"this write is refused, since {why}; {advice}"
            decision.code = 500
            return decision
    # Under Protect, a second call may yet strip or refuse it.
    fate = "may have passed" if any(policy.protects for policy in judging) else "passed"
    decision.warnings = [f"fieldkeeper: this write {fate} unchecked, since {cause}"]
    return decision
