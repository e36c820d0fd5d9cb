"""The webhooks behind `failurePolicy: Protect`. They fail closed, and take only a write that is provably foreign.

They stand after all the others, and the API server tests their condition on the object as the others left it. If a pod
has answered, it has stripped the foreign change, so the proof fails and no second call is made. If none has, the call
is made here, and the write is refused unless a pod answers this time. For the same reason these webhooks may overlap.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.policy.model import NAMESPACES, Policy, Resource, Selector
from webhook.routing.audience import Audience
from webhook.routing.proof.maps import maps_covered_by
from webhook.routing.proof.whole import proofs
from webhook.routing.webhooks import (
    Endpoint,
    Webhook,
    match_conditions,
    rule_for,
    size_of,
    watched_namespaces,
    webhook_name,
)

CONDITION = "provably-foreign"


class _Guard(NamedTuple):
    """What one webhook tests. Resources for which this is the same share the webhook."""

    proof: str
    namespaces: Selector
    takes_creates: bool


class Protection:
    """As many of the webhooks as fit in `room` bytes. Writes that the others would have taken fail open."""

    def __init__(self, audiences: Iterable[Audience], endpoint: Endpoint, room: int) -> None:
        self._endpoint = endpoint
        self._room = room
        self._webhooks: dict[_Guard, Webhook] = {}
        self.left_out: list[tuple[Policy, Resource]] = []
        """The policies for whose proof on that resource there was no room."""
        for audience in audiences:
            served = set(self._serve(audience))
            self.left_out += [(each, audience.resource) for each in audience.policies if _lacks(each, audience, served)]

    @property
    def webhooks(self) -> list[Webhook]:
        return list(self._webhooks.values())

    def _serve(self, audience: Audience) -> Iterator[Policy]:
        """Adds the resource to the webhooks that it needs, and yields the policies whose proofs those hold."""
        for number, (guard, policies) in enumerate(_guards(audience)):
            if guard not in self._webhooks:
                name = webhook_name(audience.resource, f"protect-{number}" if number else "protect")
                webhook = self._endpoint.webhook(name, "Fail", guard.namespaces)
                webhook["matchConditions"] = match_conditions({CONDITION: guard.proof})
                if size_of([webhook]) > self._room:
                    return
                self._room -= size_of([webhook])
                self._webhooks[guard] = webhook
            self._webhooks[guard]["rules"].append(rule_for(audience.resource, "*", with_creates=guard.takes_creates))
            yield from policies


def _lacks(policy: Policy, audience: Audience, served: set[Policy]) -> bool:
    """Whether the policy would have a proof if it had the room. One that covers no key of a map never has."""
    return policy.protects and policy not in served and bool(maps_covered_by([policy], audience.resource))


def _guards(audience: Audience) -> Iterator[tuple[_Guard, Sequence[Policy]]]:
    """A condition cannot see the labels of an object's namespace, so each namespaceSelector needs its own webhook."""
    by_selector: dict[Selector, list[Policy]] = {}
    for policy in audience.policies:
        if policy.protects:
            selector = None if audience.resource == NAMESPACES else policy.match.namespace_selector
            by_selector.setdefault(selector or (), []).append(policy)
    watched = watched_namespaces(audience.catalog.own_namespace, audience.sees_kube_system)
    for selector, protecting in by_selector.items():
        for proof, policies in proofs(protecting, audience):
            takes_creates = any(policy.has_on_create for policy in policies)
            yield _Guard(proof, (*watched, *selector), takes_creates), policies
