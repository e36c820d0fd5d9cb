"""Which field of a custom resource its /scale subresource writes, as its CRD says.

Each CRD is polled by name. That needs only the right to `get`, and a list of all CRDs can run to many megabytes.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass

from webhook.cluster.served import ServedResources
from webhook.fields.paths import Path
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError, ClusterError
from webhook.kube.resources import CRDS
from webhook.policy.model import Resource
from webhook.text import printable

log = logging.getLogger(__name__)

POLL_SECONDS = 10
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


@dataclass
class _Known:
    asked_at: float = -POLL_SECONDS
    revision: tuple[str, int] | None = None
    path: Path | None = None
    failure: str = ""


class ScalePaths:
    def __init__(self, client: KubeClient, served: ServedResources) -> None:
        self._client = client
        self._served = served
        self._known: dict[Resource, _Known] = {}

    def of(self, resources: Iterable[Resource]) -> dict[Resource, Path]:
        """Returns the path of each resource that has one. While the cluster cannot be asked, the last answer stands."""
        # The group of a CRD always has a dot.
        scalable = [each for each in set(resources) if "." in each.group and self._served.has_scale(each)]
        current = {resource: self._refreshed(resource) for resource in scalable}
        self._known = current
        return {resource: known.path for resource, known in current.items() if known.path}

    def _refreshed(self, resource: Resource) -> _Known:
        known = self._known.get(resource) or _Known()
        now = time.monotonic()
        if now - known.asked_at < POLL_SECONDS:
            return known
        known.asked_at = now
        name = str(resource)
        try:
            metadata = self._client.request("GET", CRDS.path(name=name), accept=_METADATA_ONLY)["metadata"]
            if (revision := (metadata["uid"], metadata["generation"])) != known.revision:
                known.path = _path(self._client.get(CRDS, name))
                known.revision = revision
            known.failure = ""
        except ClusterError as error:
            if isinstance(error, ApiError) and error.status == 404:  # an aggregated API has no CRD
                return _Known(now)
            if str(error) != known.failure:
                log.warning("cannot learn which field /scale writes in %s: %s", name, printable(str(error)))
            known.failure = str(error)
        return known


def _path(definition: Object) -> Path | None:
    """Returns the path that /scale writes, or None if the served versions disagree."""
    scales = [each.get("subresources", {}).get("scale") for each in definition["spec"]["versions"] if each["served"]]
    paths = {scale["specReplicasPath"] for scale in scales if scale}
    return tuple(paths.pop().removeprefix(".").split(".")) if len(paths) == 1 else None
