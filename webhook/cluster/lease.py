"""Keeps old and new pods from fighting during a rollout.

A build is one version of the code with one set of settings. Replicas of one build want the same webhook configurations
and statuses, so all of them write. Different builds may disagree, so only the build that holds a Lease writes. A
starting pod takes the Lease, which suits an upgrade and a rollback alike. Others take it only once nobody renews it.
"""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import LEASES

log = logging.getLogger(__name__)

LEASE_SECONDS = 15
_RENEW_SECONDS = 4


def renewed_at(lease: Object) -> datetime | None:
    text = lease.get("spec", {}).get("renewTime")
    return datetime.fromisoformat(text) if text else None


class BuildLease:
    def __init__(self, client: KubeClient, namespace: str, name: str, build: str) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._build = build
        self._starting = True
        # Expiry is timed from when this pod first saw a renewal, so the pods' clocks need not agree.
        self._last_renewal = "", 0.0
        self.held = False
        self.seen: Object | None = None
        """The Lease as this pod last read or wrote it."""

    @property
    def superseded(self) -> bool:
        return not self._starting and not self.held

    def hold(self, owner: Object | None) -> bool:
        """Takes or renews the Lease where that is due. It is deleted with `owner`, so an uninstall leaves none."""
        lease = self.seen = self._client.find(LEASES, self._name, self._namespace)
        held = self._renew(lease) if lease else self._create(owner)
        if held != self.held:
            log.info("the webhook configurations are kept by %s", "this build" if held else "a newer pod's build")
        self.held = held
        self._starting = False
        return held

    def annotate(self, key: str, text_for: Callable[[Object], str]) -> None:
        """Sets an annotation that depends on the live Lease. Raises a 409 if another replica writes in between."""
        if lease := self._client.find(LEASES, self._name, self._namespace):
            metadata = {"resourceVersion": lease["metadata"]["resourceVersion"], "annotations": {key: text_for(lease)}}
            lease = self._client.patch(LEASES, self._name, self._namespace, {"metadata": metadata})
        self.seen = lease

    def _renew(self, lease: Object) -> bool:
        version = lease["metadata"]["resourceVersion"]
        now = time.monotonic()
        renewal = lease.get("spec", {}).get("renewTime", "")
        if renewal != self._last_renewal[0]:
            self._last_renewal = renewal, now
        age = now - self._last_renewal[1]
        held = lease.get("spec", {}).get("holderIdentity") == self._build
        if not self._starting and age < (_RENEW_SECONDS if held else LEASE_SECONDS):
            return bool(held)
        try:
            patch = {"metadata": {"resourceVersion": version}, "spec": self._spec()}
            self.seen = self._client.patch(LEASES, self._name, self._namespace, patch)
            self._last_renewal = self.seen["spec"]["renewTime"], now
        except ApiError as error:
            if error.status != 409 or not held:
                raise
        return True

    def _create(self, owner: Object | None) -> bool:
        metadata: Object = {"name": self._name, "namespace": self._namespace}
        if owner:
            identity = {key: owner["metadata"][key] for key in ("name", "uid")}
            metadata["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity}]
        self.seen = self._client.apply(LEASES, {"metadata": metadata, "spec": self._spec()})
        return True

    def _spec(self) -> Object:
        renewed = f"{datetime.now(UTC):%FT%T.%fZ}"
        return {"holderIdentity": self._build, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": renewed}
