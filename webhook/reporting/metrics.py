"""The metrics of every mode. No label takes its value from a client."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from webhook.admission.decision import Decision
from webhook.admission.field_decision import Outcome
from webhook.policy.model import Resource

disable_created_metrics()  # type: ignore[no-untyped-call]

MAX_DECISION_SERIES = 5000
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5)

DECISIONS = Counter("fieldkeeper_decisions", "Writes that each policy judged.", ["policy", "resource", "decision"])
DURATION = Histogram("fieldkeeper_review_duration_seconds", "Time to answer a review.", ["route"], buckets=_SECONDS)
ERRORS = Counter("fieldkeeper_errors", "Requests that got no decision.", ["kind"])
UNVERIFIED = Counter("fieldkeeper_unverified_reviews", "Reviews that did not prove to be the API server's.")
POLICIES = Gauge("fieldkeeper_policies_loaded", "Policies in force.")
CERTIFICATE_EXPIRY = Gauge("fieldkeeper_certificate_expiry_timestamp_seconds", "When the served certificate expires.")
OVERFLOWS = Counter("fieldkeeper_record_overflows", "Writes whose record had no room for everything.")
LAST_LOOP = Gauge("fieldkeeper_last_loop_timestamp_seconds", "When a loop was last seen.", ["policy", "resource"])
AUDIT_LINES = Counter("fieldkeeper_audit_lines", "Audit lines written.")
AUDIT_DROPPED = Counter("fieldkeeper_audit_dropped", "Audit lines that could not be written.")

for _kind in ("bad_request", "too_large", "overloaded", "late", "internal", "unauthorized"):
    ERRORS.labels(_kind)
LAST_LOOP.labels("(other)", "(other)")

_series: dict[tuple[str, Resource, Outcome], Counter] = {}


def count(resource: Resource, decision: Decision) -> None:
    outcomes = dict.fromkeys(decision.policies, Outcome.LATE if decision.outcome is Outcome.LATE else Outcome.ALLOWED)
    for violation in decision.violations:
        if violation.outcome > outcomes[violation.policy]:
            outcomes[violation.policy] = violation.outcome
    for policy, outcome in outcomes.items():
        key = policy, resource, outcome
        (_series.get(key) or _new_series(key)).inc()
    if decision.overflow:
        OVERFLOWS.inc()


def note_loop(policy: str, resource: Resource) -> None:
    labels = (policy, str(resource)) if (policy, resource, Outcome.STRIPPED) in _series else ("(other)", "(other)")
    LAST_LOOP.labels(*labels).set_to_current_time()


def _new_series(key: tuple[str, Resource, Outcome]) -> Counter:
    """Policies come and go while the server runs, so their names are capped too."""
    if len(_series) >= MAX_DECISION_SERIES:
        return DECISIONS.labels("(other)", "(other)", str(key[2]))
    return _series.setdefault(key, DECISIONS.labels(*map(str, key)))
