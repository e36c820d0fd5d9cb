"""Spells out webhooks as the API server stores them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from webhook.policy.catalog import KUBE_SYSTEM
from webhook.policy.model import NAME_LABEL, Requirement, Resource, Selector

Webhook = dict[str, Any]

TIMEOUT_SECONDS = 2
_MAX_RESOURCE_NAME = 200
"""A webhook's name may have 253 characters, and the API server puts it before the key of each audit annotation."""


@dataclass(frozen=True)
class Endpoint:
    """Where the webhooks of one configuration send their reviews."""

    client_config: Mapping[str, Any]
    is_mutating: bool

    def webhook(self, name: str, failure_policy: str, namespaces: Selector) -> Webhook:
        """Returns a webhook that has no rules and no conditions yet."""
        route = "/mutate" if self.is_mutating else "/validate"
        if failure_policy == "Fail":  # a pod that cannot judge the write in time has to know that it must refuse it
            route += "/closed"
        webhook = {
            "name": name,
            "admissionReviewVersions": ["v1"],
            "clientConfig": with_path(self.client_config, route),
            "failurePolicy": failure_policy,
            "matchPolicy": "Equivalent",
            "namespaceSelector": _label_selector(namespaces),
            "objectSelector": {},
            "rules": [],
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": TIMEOUT_SECONDS,
        }
        if self.is_mutating:
            # A second call would judge another webhook's edits, and log the write twice.
            webhook["reinvocationPolicy"] = "Never"
        return webhook


def match_conditions(expressions: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def watched_namespaces(own_namespace: str, with_kube_system: bool) -> Selector:
    """Selects every namespace but Fieldkeeper's own and, unless it is asked for, kube-system."""
    left_out = set() if with_kube_system else {KUBE_SYSTEM}
    if own_namespace:
        left_out.add(own_namespace)
    return (Requirement(NAME_LABEL, "NotIn", tuple(sorted(left_out))),) if left_out else ()


def size_of(webhooks: list[Webhook]) -> int:
    return len(json.dumps(webhooks))


def with_path(client_config: Mapping[str, Any], path: str) -> dict[str, Any]:
    """Returns the `clientConfig` that reaches this route of the server."""
    if "url" in client_config:
        return {**client_config, "url": client_config["url"].rstrip("/") + path}
    return {**client_config, "service": {**client_config["service"], "path": path}}


def webhook_name(resource: Resource, kind: str) -> str:
    name = str(resource)
    if len(name) > _MAX_RESOURCE_NAME:
        name = hashlib.sha256(name.encode()).hexdigest()[:16]
    return f"{name}.{kind}.fieldkeeper.dev"


def rules_for(resource: Resource, scope: str, *, with_creates: bool) -> list[dict[str, Any]]:
    """Returns the rules that take each update of the resource and of its subresources."""
    updates = rule_for(resource, scope, with_creates=False)
    updates["resources"] = [f"{resource.name}/*"]  # this takes in the resource itself too
    return [rule_for(resource, scope, with_creates=True), updates] if with_creates else [updates]


def rule_for(resource: Resource, scope: str, *, with_creates: bool) -> dict[str, Any]:
    """Returns the rule that takes each update of the resource itself."""
    return {
        "apiGroups": [resource.group],
        "apiVersions": ["*"],
        "operations": ["CREATE", "UPDATE"] if with_creates else ["UPDATE"],
        "resources": [resource.name],
        "scope": scope,
    }


def _label_selector(selector: Selector) -> dict[str, Any]:
    expressions = [_expression(requirement) for requirement in dict.fromkeys(selector)]
    return {"matchExpressions": expressions} if expressions else {}


def _expression(requirement: Requirement) -> dict[str, Any]:
    expression: dict[str, Any] = {"key": requirement.key, "operator": requirement.operator}
    if requirement.values:
        expression["values"] = list(requirement.values)
    return expression
