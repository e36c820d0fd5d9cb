"""The one Secret that Fieldkeeper may read: that of its own certificate."""

import base64
from collections.abc import Callable, Mapping

from webhook.cluster.mirror import Mirror, without_managed_fields
from webhook.kube.client import KubeClient, Object
from webhook.kube.resources import SECRETS
from webhook.kube.watch import Selection


class OwnSecret:
    def __init__(self, client: KubeClient, namespace: str, name: str, changed: Callable[[], None]) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self.mirror = Mirror(client, Selection(SECRETS, namespace, name=name), without_managed_fields, changed)

    def __str__(self) -> str:
        return f"Secret {self._namespace}/{self._name}"

    def seen(self) -> Object | None:
        return self.mirror.items.get(self._name)

    def create_empty(self) -> None:
        """Creates the Secret. If another replica has just made it, and perhaps filled it, it stays as it is."""
        self._client.apply(SECRETS, {"metadata": {"name": self._name, "namespace": self._namespace}})

    def replace(self, seen: Object, data: Mapping[str, bytes]) -> None:
        """Raises a 409 if the Secret has changed since it was seen, so that only one of several replicas writes it."""
        patch = {
            "metadata": {"resourceVersion": seen["metadata"]["resourceVersion"]},
            "data": {key: base64.b64encode(value).decode() for key, value in data.items()},
        }
        self._client.patch(SECRETS, self._name, self._namespace, patch)


def decoded(secret: Object) -> dict[str, bytes]:
    return {key: base64.b64decode(value or "") for key, value in secret.get("data", {}).items()}
