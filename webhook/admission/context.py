"""The policies that bear on one write."""

from msgspec import Struct

from webhook.admission.envelope import Envelope
from webhook.policy.catalog import NamespaceLabels, PolicySet, UnknownNamespaceError
from webhook.policy.field_rule import Standing, standing_of
from webhook.policy.model import Policy


class Context(Struct, frozen=True, gc=False):
    matching: tuple[Policy, ...]
    """Those that match the object."""
    unknown: tuple[Policy, ...]
    """Those that match it if its namespace's labels do, which could not be read."""
    standing: Standing
    """How all those policies treat the writer."""

    @property
    def restricting(self) -> set[Policy]:
        return self.standing.restricting

    @property
    def now(self) -> float:
        return self.standing.now


def context_of(envelope: Envelope, policies: PolicySet, now: float, labels: NamespaceLabels | None) -> Context:
    matching: tuple[Policy, ...] = ()
    unknown: tuple[Policy, ...] = ()
    namespace = ""
    if envelope.is_judged:
        target = envelope.target
        namespace = target.namespace
        try:
            matching = policies.matching(target, labels)
        except UnknownNamespaceError:
            matching, unknown = policies.matching(target), policies.matching_by_namespace(target)
    if envelope.is_deleting:
        matching, unknown = (tuple([p for p in each if p.guards_finalizers]) for each in (matching, unknown))
    user = envelope.request.user_info
    standing = standing_of(user.username, user.groups or (), matching + unknown, policies, now, namespace)
    return Context(matching, unknown, standing)
