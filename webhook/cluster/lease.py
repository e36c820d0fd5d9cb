"""Keeps old and new pods from fighting during a rollout.

A build is one version of the code with one set of settings. Replicas of one build want the same webhook configurations
and statuses, so all of them write. Different builds may disagree, so only the build that holds a Lease writes. A
starting pod takes the Lease, which suits an upgrade and a rollback alike. Others take it only once nobody renews it.
"""

import logging
import time
from datetime import UTC, datetime

from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import LEASES

log = logging.getLogger(__name__)

LEASE_SECONDS = 15
_RENEW_SECONDS = 4


class BuildLease:
    def __init__(self, client: KubeClient, namespace: str, name: str, build: str) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._build = build
        self._starting = True
        # Expiry is timed from when this pod first saw a version, so the pods' clocks need not agree.
        self._seen = "", 0.0
        self.held = False

    @property
    def superseded(self) -> bool:
        return not self._starting and not self.held

    def hold(self, owner: Object | None) -> bool:
        """Takes or renews the Lease where that is due. It is deleted with `owner`, so an uninstall leaves none."""
        lease = self._client.find(LEASES, self._name, self._namespace)
        held = self._renew(lease) if lease else self._create(owner)
        if held != self.held:
            log.info("the webhook configurations are kept by %s", "this build" if held else "a newer pod's build")
        self.held = held
        self._starting = False
        return held

    def _renew(self, lease: Object) -> bool:
        version = lease["metadata"]["resourceVersion"]
        now = time.monotonic()
        if version != self._seen[0]:
            self._seen = version, now
        age = now - self._seen[1]
        held = lease.get("spec", {}).get("holderIdentity") == self._build
        if not self._starting and age < (_RENEW_SECONDS if held else LEASE_SECONDS):
            return bool(held)
        try:
            patch = {"metadata": {"resourceVersion": version}, "spec": self._spec()}
            renewed = self._client.patch(LEASES, self._name, self._namespace, patch)
            self._seen = renewed["metadata"]["resourceVersion"], now
        except ApiError as error:
            if error.status != 409 or not held:
                raise
        return True

    def _create(self, owner: Object | None) -> bool:
        metadata: Object = {"name": self._name, "namespace": self._namespace}
        if owner:
            identity = {key: owner["metadata"][key] for key in ("name", "uid")}
            metadata["ownerReferences"] = [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity}]
        self._client.apply(LEASES, {"metadata": metadata, "spec": self._spec()})
        return True

    def _spec(self) -> Object:
        renewed = f"{datetime.now(UTC):%FT%T.%fZ}"
        return {"holderIdentity": self._build, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": renewed}
