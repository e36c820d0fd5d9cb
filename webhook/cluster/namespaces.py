"""The labels of namespaces, for policies with a namespaceSelector."""

import logging
from collections.abc import Callable

import gevent

from webhook.cluster.metrics import ERRORS
from webhook.cluster.mirror import Mirror
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ClusterError
from webhook.kube.resources import NAMESPACES
from webhook.kube.watch import Selection
from webhook.policy.catalog import Labels, UnknownNamespaceError
from webhook.reporting.logs import Throttle

log = logging.getLogger(__name__)

_ASK_SECONDS = 0.5


class Namespaces:
    def __init__(self, client: KubeClient, changed: Callable[[], None]) -> None:
        self.mirror = Mirror(client, Selection(NAMESPACES), _labels, changed, metadata_only=True)
        self._client = client
        self._errors = ERRORS.labels("namespace-lookup")
        self._throttle = Throttle()

    def labels(self, name: str) -> Labels | None:
        """Returns None if there is no such namespace. Other reviews go on while the API server is asked.

        Its answer is not kept, for it could overwrite a newer one from the watch.
        """
        if (known := self.mirror.items.get(name)) is not None:
            return known
        cause = f"no answer came within {_ASK_SECONDS} s"
        try:
            with gevent.Timeout(_ASK_SECONDS, False):
                namespace = self._client.find(NAMESPACES, name)
                return None if namespace is None else _labels(namespace)
        except ClusterError as error:
            cause = str(error)
        self._errors.inc()
        if self._throttle.allows("lookup"):
            log.error("cannot read the labels of namespace %s, so failurePolicy decides: %s", name, cause)
        raise UnknownNamespaceError(name)


def _labels(namespace: Object) -> dict[str, str]:
    return dict(namespace["metadata"].get("labels") or {})
