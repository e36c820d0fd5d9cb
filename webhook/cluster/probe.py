"""Proves that the API server really reaches the webhook: behind a firewall, `Ignore` protects nothing in silence.

The proof is a dry run of a ConfigMap that is never stored. A webhook of its own matches that write and no other.
"""

import logging
import time

from webhook.cluster import metrics
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError, ClusterError
from webhook.kube.resources import CONFIG_MAPS
from webhook.policy.model import NAME_LABEL
from webhook.routing.webhooks import with_path

log = logging.getLogger(__name__)

WEBHOOK = "probe.fieldkeeper.dev"
_LABELS = {"fieldkeeper.dev/probe": "true"}
_MARK = "fieldkeeper.dev/reached"


class NotReachedError(ClusterError):
    """The dry run was made, and the webhook did not answer it."""


def probe_webhook(client_config: Object, namespace: str) -> Object:
    return {
        "name": WEBHOOK,
        "admissionReviewVersions": ["v1"],
        "clientConfig": with_path(client_config, "/probe"),
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]}
        ],
        "namespaceSelector": {"matchLabels": {NAME_LABEL: namespace}},
        "objectSelector": {"matchLabels": _LABELS},
        "matchConditions": [{"name": "dry-run", "expression": "has(request.dryRun) && request.dryRun"}],
        # So that the API server says why it failed. No real write matches, so none is held up.
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "timeoutSeconds": 2,
    }


class Probe:
    def __init__(self, client: KubeClient, namespace: str, name: str, interval: float) -> None:
        self._client = client
        self._interval = interval
        self._namespace = namespace
        self._name = name
        self._last_run = -interval
        self._excused_until: float | None = None
        self._reached = False
        self._failure: ClusterError | None = None

    @property
    def failing(self) -> bool:
        return self._failure is not None

    def rest(self) -> None:
        """Forgets the last result. It is called while there is no webhook to reach."""
        self._reached = False
        self._failure = None
        self._excused_until = None
        metrics.REACHABLE.set(0)

    def run(self) -> None:
        """Probes if that is due, and raises the last failure until a probe succeeds."""
        now = time.monotonic()
        # The first pod of a Service takes a few seconds to become its endpoint.
        self._excused_until = self._excused_until or now + min(self._interval, 15)
        retry = 0.5 if now < self._excused_until else 3
        if now - self._last_run >= (self._interval if self._reached else min(self._interval, retry)):
            self._last_run = now
            failure = probe_once(self._client, self._namespace, self._name)
            if not failure and not self._reached:
                log.info("the API server reaches the webhook")
            self._reached = not failure
            self._failure = failure if now >= self._excused_until else None
            metrics.REACHABLE.set(self._reached)
            metrics.PROBE_FAILURES.inc(self._failure is not None)
        if self._failure:
            raise ClusterError(str(self._failure))


def probe_once(client: KubeClient, namespace: str, name: str) -> ClusterError | None:
    """Makes one dry run. Returns None if the webhook answered it, and otherwise the reason."""
    manifest = {"metadata": {"name": f"{name}-probe", "namespace": namespace, "labels": _LABELS}}
    try:
        answer = client.apply(CONFIG_MAPS, manifest, dry_run=True)
    except ClusterError as error:
        if isinstance(error, ApiError) and WEBHOOK in error.reason:
            return NotReachedError(
                f"the API server cannot reach the webhook, so nothing is protected: {error.reason}; "
                "let the control plane through to the pods' port, in the firewall and any NetworkPolicy"
            )
        return ClusterError(f"cannot tell whether the API server reaches the webhook: {error}")
    if _MARK in answer["metadata"].get("annotations", {}):
        return None
    return NotReachedError(
        f"the API server did not call the webhook {WEBHOOK}; check that it is registered, "
        "and that no namespaceSelector expression added to it leaves this namespace out"
    )


def probe_patch() -> list[Object]:
    """The webhook's answer to the probe. A write that merely succeeds proves nothing: it may never have been sent."""
    return [{"op": "add", "path": "/metadata/annotations", "value": {_MARK: "true"}}]
