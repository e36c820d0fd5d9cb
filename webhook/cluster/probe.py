"""Proves that the API server really reaches the webhook. Behind a firewall, writes would pass unchecked in silence.

The proof is a dry run of a ConfigMap that is never stored. A webhook of its own matches that write and no other.
"""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple

from webhook.cluster import metrics
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError, ClusterError, UnreachableError
from webhook.kube.resources import CONFIG_MAPS
from webhook.policy.model import NAME_LABEL
from webhook.routing.webhooks import with_path

log = logging.getLogger(__name__)

OWN_PREFIX = "probe."
"""It starts the name of each webhook that serves Fieldkeeper itself, and no policy."""
WEBHOOK = f"{OWN_PREFIX}fieldkeeper.dev"
_LABEL = "fieldkeeper.dev/probe"
_MARK = "fieldkeeper.dev/reached"


class Target(NamedTuple):
    """A webhook that answers dry runs, and the value of the label by which it selects them."""

    webhook: str
    path: str
    label: str


ANY_POD = Target(WEBHOOK, "/probe", "true")
PATH_TRIAL = Target(f"{OWN_PREFIX}paths.fieldkeeper.dev", "/probe/paths", "paths")
"""Only a pod that takes reviews at secret paths answers this one."""


class NotReachedError(ClusterError):
    """The dry run was made, and the webhook did not answer it."""


class CallFailedError(NotReachedError):
    """The API server tried to call the webhook, and that failed."""


def own_webhook(name: str, client_config: Object, namespace: str, labels: dict[str, str]) -> Object:
    """Returns a webhook for the ConfigMaps with these labels in Fieldkeeper's namespace."""
    return {
        "name": name,
        "admissionReviewVersions": ["v1"],
        "clientConfig": client_config,
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]}
        ],
        "namespaceSelector": {"matchLabels": {NAME_LABEL: namespace}},
        "objectSelector": {"matchLabels": labels},
        "sideEffects": "None",
    }


def probe_webhook(client_config: Object, namespace: str, target: Target = ANY_POD) -> Object:
    return own_webhook(target.webhook, with_path(client_config, target.path), namespace, {_LABEL: target.label}) | {
        "matchConditions": [{"name": "dry-run", "expression": "has(request.dryRun) && request.dryRun"}],
        # It fails closed so that the API server says why a call failed. No real write matches, so none is held up.
        "failurePolicy": "Fail",
        "timeoutSeconds": 2,
    }


class Probe:
    """`probed` is told the result of each probe, which is None after a success."""

    def __init__(
        self,
        client: KubeClient,
        namespace: str,
        name: str,
        interval: float,
        probed: Callable[[ClusterError | None], None],
    ) -> None:
        self._client = client
        self._interval = interval
        self._namespace = namespace
        self._name = name
        self._probed = probed
        self._last_run = -interval
        self._excused_until: float | None = None
        self.reached = False
        self._failure: ClusterError | None = None

    @property
    def failing(self) -> bool:
        return self._failure is not None

    def rest(self) -> None:
        """Forgets the last result. It is called while there is no webhook to reach."""
        self.reached = False
        self._failure = None
        self._excused_until = None
        metrics.REACHABLE.set(0)

    def run(self) -> None:
        """Probes if that is due, and raises the last failure until a probe succeeds."""
        now = time.monotonic()
        # The first pod of a Service takes a few seconds to become its endpoint.
        self._excused_until = self._excused_until or now + min(self._interval, 15)
        retry = 0 if now < self._excused_until else 1
        if now - self._last_run >= (self._interval if self.reached else retry):
            self._last_run = now
            failure = probe_once(self._client, self._namespace, self._name)
            self._probed(failure)
            if not failure and not self.reached:
                log.info("the API server reaches the webhook")
            self.reached = not failure
            self._failure = failure if now >= self._excused_until else None
            metrics.REACHABLE.set(self.reached)
            metrics.PROBE_FAILURES.inc(self._failure is not None)
        if self._failure:
            raise ClusterError(str(self._failure))


def probe_once(client: KubeClient, namespace: str, name: str, target: Target = ANY_POD) -> ClusterError | None:
    """Makes one dry run. Returns None if the webhook answered it, and otherwise the reason."""
    manifest = {"metadata": {"name": f"{name}-probe", "namespace": namespace, "labels": {_LABEL: target.label}}}
    try:
        answer = client.apply(CONFIG_MAPS, manifest, dry_run=True)
    except ClusterError as error:
        if isinstance(error, ApiError) and target.webhook in error.reason:
            return CallFailedError(
                f"the API server cannot reach the webhook, so nothing is protected: {error.reason}; "
                "let the control plane through to the pods' port, in the firewall and any NetworkPolicy"
            )
        kind = UnreachableError if isinstance(error, UnreachableError) else ClusterError
        return kind(f"cannot tell whether the API server reaches the webhook: {error}")
    if _MARK in answer["metadata"].get("annotations", {}):
        return None
    return NotReachedError(
        f"the API server did not call the webhook {target.webhook}; check that it is registered, "
        "and that no namespaceSelector expression added to it leaves this namespace out"
    )


def probe_patch() -> list[Object]:
    """The webhook's answer to the probe. A write that merely succeeds proves nothing: it may never have been sent."""
    return [{"op": "add", "path": "/metadata/annotations", "value": {_MARK: "true"}}]
