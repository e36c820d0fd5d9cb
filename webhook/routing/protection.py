"""The webhooks behind `failurePolicy: Protect`. They fail closed, and take only a write that is provably foreign.

They stand after all the others, and the API server tests their condition on the object as the others left it. If a pod
has answered, it has stripped the foreign change, so the proof fails and no second call is made. If none has, the call
is made here, and the write is refused unless a pod answers this time. For the same reason these webhooks may overlap.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.policy.model import NAMESPACES, Policy, Selector
from webhook.routing.audience import Audience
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


def protecting_webhooks(audiences: Iterable[Audience], endpoint: Endpoint, room: int) -> list[Webhook]:
    """Returns as many of the webhooks as fit in `room` bytes. Writes that the others would have taken fail open."""
    webhooks: dict[_Guard, Webhook] = {}
    for audience in audiences:
        for number, guard in enumerate(_guards(audience)):
            if guard not in webhooks:
                name = webhook_name(audience.resource, f"protect-{number}" if number else "protect")
                webhook = endpoint.webhook(name, "Fail", guard.namespaces)
                webhook["matchConditions"] = match_conditions({CONDITION: guard.proof})
                if size_of([webhook]) > room:
                    break
                room -= size_of([webhook])
                webhooks[guard] = webhook
            webhooks[guard]["rules"].append(rule_for(audience.resource, "*", with_creates=guard.takes_creates))
    return list(webhooks.values())


def _guards(audience: Audience) -> Iterator[_Guard]:
    """A condition cannot see the labels of an object's namespace, so each namespaceSelector needs its own webhook."""
    by_selector: dict[Selector, list[Policy]] = {}
    for policy in audience.policies:
        if policy.protects:
            selector = None if audience.resource == NAMESPACES else policy.match.namespace_selector
            by_selector.setdefault(selector or (), []).append(policy)
    watched = watched_namespaces(audience.catalog.own_namespace, audience.sees_kube_system)
    for selector, protecting in by_selector.items():
        for proof in proofs(protecting, audience):
            yield _Guard(proof, (*watched, *selector), any(policy.has_on_create for policy in protecting))
