"""Webhook configurations, and knowing when the API server acts on them."""

import base64
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from webhook.sandbox.cluster import Cluster
from webhook.sandbox.processes import wait_for

MUTATING = "MutatingWebhookConfiguration"
VALIDATING = "ValidatingWebhookConfiguration"
Manifest = Mapping[str, Any]


def register(cluster: Cluster, configurations: Iterable[Manifest]) -> None:
    """Creates or updates webhook configurations, and returns once they are in force."""
    kinds = set()
    for configuration in configurations:
        _apply(cluster, configuration)
        kinds.add(configuration["kind"])
    settle(cluster, kinds & {MUTATING, VALIDATING})


def unregister(cluster: Cluster, configurations: Iterable[Manifest]) -> None:
    """Deletes webhook configurations, and returns once they are out of force."""
    for configuration in configurations:
        reply = cluster.admin.delete(_path(configuration))
        if reply.code != 404:
            reply.check()
    settle(cluster)


@contextmanager
def registered(cluster: Cluster, *configurations: Manifest) -> Iterator[None]:
    try:
        register(cluster, configurations)
        yield
    finally:
        unregister(cluster, configurations)


def settle(cluster: Cluster, kinds: Iterable[str] = (MUTATING, VALIDATING)) -> None:
    """Returns once every change made so far to a webhook configuration, by anyone, is in force.

    The API server learns of them through one watch for each kind, in order. So it has them all once it acts on a
    canary made after them: a webhook that has no server, and so fails the one dry run that it selects.
    """
    for kind in kinds:
        name = f"canary-{secrets.token_hex(6)}"
        canary = webhook_configuration(
            name,
            {"service": {"namespace": "default", "name": name}},
            {"operations": ["CREATE"], "apiGroups": ["coordination.k8s.io"], "resources": ["leases"]},
            kind=kind,
            objectSelector={"matchLabels": {"canary": name}},
        )
        _apply(cluster, canary)
        try:
            _wait_for_refusal(cluster, name)
        finally:
            cluster.admin.delete(_path(canary))


def webhook_configuration(
    name: str, client_config: Manifest, rule: Manifest, kind: str = MUTATING, **settings: Any
) -> dict[str, Any]:
    """A configuration of one webhook, other than Fieldkeeper. Unless `settings` say otherwise, it fails closed."""
    webhook = {
        "name": f"{name}.example.com",
        "clientConfig": client_config,
        "rules": [{"apiVersions": ["*"], **rule}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        **settings,
    }
    metadata = {"name": name}
    return {"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": metadata, "webhooks": [webhook]}


def client_config(cluster: Cluster, url: str) -> dict[str, str]:
    """How the API server reaches a server that uses the cluster's own certificate."""
    return {"url": url, "caBundle": base64.b64encode(cluster.ca_file.read_bytes()).decode()}


def _wait_for_refusal(cluster: Cluster, name: str) -> None:
    leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
    lease = {"metadata": {"name": name, "labels": {"canary": name}}}
    wait_for(
        "the API server to load its webhook configurations",
        lambda: f"{name}.example.com" in cluster.admin.create(leases, lease, dryRun="All").message,
    )


def _apply(cluster: Cluster, configuration: Manifest) -> None:
    cluster.admin.patch(_path(configuration), configuration, "apply", fieldManager="sandbox", force="true").check()


def _path(configuration: Manifest) -> str:
    return f"/apis/{configuration['apiVersion']}/{configuration['kind'].lower()}s/{configuration['metadata']['name']}"
