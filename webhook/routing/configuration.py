"""The two webhook configurations that a set of policies needs, each kept small enough for etcd to store."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action, Policy, Resource
from webhook.routing.audience import Audience
from webhook.routing.conditions import Routing, Sparing
from webhook.routing.protection import Protection
from webhook.routing.regions import never_certain, regions
from webhook.routing.webhooks import (
    Endpoint,
    Webhook,
    match_conditions,
    rules_for,
    size_of,
    watched_namespaces,
    webhook_name,
)

MAX_BYTES = 700_000
"""This is under half of what etcd stores, which leaves room for the shared rules and a second CA in each webhook."""
MAX_PROOF_BYTES = 370_000
"""The webhooks of `failurePolicy: Protect` may take this much of MAX_BYTES."""
MAX_SPARING_BYTES = 250_000
"""The conditions that spare owners may take this much of MAX_BYTES. The API server takes long to compile them."""


class Webhooks(NamedTuple):
    mutating: list[Webhook]
    validating: list[Webhook]
    unprotected: list[tuple[Policy, Resource]]
    """These policies fail open on that resource, whatever they say, since there is no room for their conditions."""


def derive_webhooks(policies: PolicySet, client_config: Mapping[str, Any], now: float | None = None) -> Webhooks:
    """`client_config` has `url` or `service`, and `caBundle`. With `now`, exemptions that have ended are left out."""
    denying = [policy for policy in policies if policy.action is Action.DENY]
    mutating = _Builder(policies, policies, Endpoint(client_config, is_mutating=True), now)
    validating = _Builder(denying, policies, Endpoint(client_config, is_mutating=False), now)
    return Webhooks(mutating.webhooks(), validating.webhooks(), mutating.unprotected())


def webhook_configurations(
    policies: PolicySet, client_config: Mapping[str, Any], name: str = "fieldkeeper", now: float | None = None
) -> list[dict[str, Any]]:
    """Returns the mutating configuration and the validating one."""
    mutating, validating, _ = derive_webhooks(policies, client_config, now)
    by_kind = {"MutatingWebhookConfiguration": mutating, "ValidatingWebhookConfiguration": validating}
    return [
        {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "webhooks": found}
        for kind, found in by_kind.items()
    ]


class _Builder:
    """Builds the webhooks of one configuration."""

    def __init__(self, policies: Iterable[Policy], catalog: PolicySet, endpoint: Endpoint, now: float | None) -> None:
        self._catalog = catalog
        self._endpoint = endpoint
        self._policies: dict[Resource, list[Policy]] = {}
        for policy in policies:
            for resource in policy.match.resources:
                self._policies.setdefault(resource, []).append(policy)
        self._audiences = {each: Audience(each, found, catalog, now) for each, found in sorted(self._policies.items())}
        self._protection = Protection(
            self._audiences.values() if endpoint.is_mutating else (), endpoint, MAX_PROOF_BYTES
        )

    def unprotected(self) -> list[tuple[Policy, Resource]]:
        undivided = [
            (policy, resource)
            for resource, policies in self._policies.items()
            for policy in never_certain(resource, policies)
            if policy.fail_closed
        ]
        return self._protection.left_out + undivided

    def webhooks(self) -> list[Webhook]:
        """Once the configuration is nearly too large, further resources share a webhook that has no conditions.

        The proofs keep values from being lost, and a resource under `Fail` cannot do without its conditions, so those
        get their room first. The conditions that spare owners get what is left.
        """
        own: dict[Resource, list[Webhook]] = {}
        sharing: list[Resource] = []
        protecting = self._protection.webhooks
        room = MAX_BYTES - size_of(protecting)
        for resource in sorted(self._policies, key=lambda resource: (not self._fails_closed(resource), resource)):
            if room > 0 or self._fails_closed(resource):
                own[resource] = list(self._own_webhooks(resource, Sparing.NONE))
                room -= size_of(own[resource])
            else:
                sharing.append(resource)
        if self._endpoint.is_mutating:
            own = self._sparing_owners(own, min(room, MAX_SPARING_BYTES))
        return [*chain.from_iterable(own.values()), *self._shared_webhooks(sharing), *protecting]

    def _sparing_owners(self, plain: Mapping[Resource, list[Webhook]], room: int) -> dict[Resource, list[Webhook]]:
        """Returns the webhooks, of which as many spare owners as `room` more bytes allow."""
        result = dict(plain)
        for sparing in Sparing.CALLS, Sparing.TIME:
            for resource in plain:
                longer = list(self._own_webhooks(resource, sparing))
                room -= size_of(longer) - size_of(result[resource])
                if room < 0:
                    return result
                result[resource] = longer
        return result

    def _own_webhooks(self, resource: Resource, sparing: Sparing) -> Iterator[Webhook]:
        """Each region gets a webhook that fails open, and one that fails closed if a policy there asks for that."""
        is_mutating = self._endpoint.is_mutating
        audience = self._audiences[resource]
        for number, region in enumerate(regions(resource, self._policies[resource])):
            closed = [policy for policy in region.certain if policy.fail_closed]
            routing = Routing(region.policies, closed, audience, sparing)
            both = routing.mutating() if is_mutating else routing.validating()
            namespaces = (*watched_namespaces(self._catalog.own_namespace, audience.sees_kube_system), *region.selector)
            for failure_policy, conditions in zip(("Ignore", "Fail"), both, strict=True):
                if not conditions:
                    continue
                kind = f"{failure_policy.lower()}-{number}" if number else failure_policy.lower()
                takes_creates = failure_policy == "Ignore" or any(policy.has_on_create for policy in closed)
                webhook = self._endpoint.webhook(webhook_name(resource, kind), failure_policy, namespaces)
                webhook["rules"] = rules_for(resource, region.scope, with_creates=is_mutating and takes_creates)
                webhook["matchConditions"] = match_conditions(conditions)
                yield webhook

    def _shared_webhooks(self, resources: Iterable[Resource]) -> list[Webhook]:
        """Returns one webhook for the resources whose policies name kube-system, and one for the others."""
        shared: dict[bool, Webhook] = {}
        for resource in resources:
            with_kube_system = self._audiences[resource].sees_kube_system
            if with_kube_system not in shared:
                name = "others-with-kube-system" if with_kube_system else "others"
                namespaces = watched_namespaces(self._catalog.own_namespace, with_kube_system)
                shared[with_kube_system] = self._endpoint.webhook(
                    f"{name}.ignore.fieldkeeper.dev", "Ignore", namespaces
                )
            shared[with_kube_system]["rules"] += rules_for(resource, "*", with_creates=self._endpoint.is_mutating)
        return list(shared.values())

    def _fails_closed(self, resource: Resource) -> bool:
        return any(policy.fail_closed for policy in self._policies[resource])
