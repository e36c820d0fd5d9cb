"""Spells out webhooks as the API server stores them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from webhook.policy.model import Requirement, Resource, Selector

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
        webhook = {
            "name": name,
            "admissionReviewVersions": ["v1"],
            "clientConfig": with_path(self.client_config, "/mutate" if self.is_mutating else "/validate"),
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

    def rule(operations: list[str], name: str) -> dict[str, Any]:
        return {
            "apiGroups": [resource.group],
            "apiVersions": ["*"],
            "operations": operations,
            "resources": [name],
            "scope": scope,
        }

    updates = rule(["UPDATE"], f"{resource.name}/*")  # this takes in the resource itself too
    return [rule(["CREATE", "UPDATE"], resource.name), updates] if with_creates else [updates]


def _label_selector(selector: Selector) -> dict[str, Any]:
    expressions = [_expression(requirement) for requirement in dict.fromkeys(selector)]
    return {"matchExpressions": expressions} if expressions else {}


def _expression(requirement: Requirement) -> dict[str, Any]:
    expression: dict[str, Any] = {"key": requirement.key, "operator": requirement.operator}
    if requirement.values:
        expression["values"] = list(requirement.values)
    return expression
