"""Whether the cluster serves a policy's resources.

It asks about one group at a time: this is polled while a CRD is awaited, and full discovery can run to megabytes.
"""

import time
from contextlib import suppress

from webhook.kube.client import KubeClient
from webhook.kube.errors import ApiError, ClusterError
from webhook.policy.model import Resource

_SECONDS_IF_FOUND = 60
_SECONDS_IF_MISSING = 1


class ServedResources:
    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._names: dict[str, set[str]] = {}
        self._asked_at: dict[str, float] = {}

    def lacks(self, resource: Resource) -> bool:
        """While the cluster cannot be asked, the last answer stands. Before the first, a resource counts as served."""
        group = resource.group
        now = time.monotonic()
        patience = _SECONDS_IF_MISSING if self._known_to_lack(resource) else _SECONDS_IF_FOUND
        if group not in self._asked_at or now - self._asked_at[group] > patience:
            self._asked_at[group] = now
            with suppress(ClusterError):
                self._names[group] = self._discover(group)
        return self._known_to_lack(resource)

    def has_scale(self, resource: Resource) -> bool:
        return not self.lacks(resource) and f"{resource.name}/scale" in self._names.get(resource.group, ())

    def neighbours(self, resource: Resource) -> list[str]:
        """Lists the resources that are served in the same API group."""
        names = self._names.get(resource.group, ())
        return sorted(str(Resource(resource.group, name)) for name in names if "/" not in name)

    def _known_to_lack(self, resource: Resource) -> bool:
        return resource.group in self._names and resource.name not in self._names[resource.group]

    def _discover(self, group: str) -> set[str]:
        try:
            paths = ["/api/v1"]
            if group:
                versions = self._client.request("GET", f"/apis/{group}")["versions"]
                paths = [f"/apis/{version['groupVersion']}" for version in versions]
            entries = [entry for path in paths for entry in self._client.request("GET", path)["resources"]]
        except ApiError as error:
            if error.status != 404:
                raise
            return set()
        return {entry["name"] for entry in entries}
