"""A local copy of a resource, kept current by a list and then a watch."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from webhook.cluster.tasks import Task
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.watch import ListWatch, Selection

log = logging.getLogger(__name__)

T = TypeVar("T")

# The server ends each watch after this long. That is the only sign of life on a quiet one, so it bounds how long a
# connection that died in silence goes unnoticed.
WATCH_SECONDS = 10
_SECONDS_WITHOUT_CRD = 1


class Mirror(Generic[T]):
    """`items` maps each name to what `keep` takes from the object. Through an outage it holds what was last seen."""

    def __init__(
        self,
        client: KubeClient,
        selection: Selection,
        keep: Callable[[Object], T],
        changed: Callable[[], None],
        *,
        metadata_only: bool = False,
    ) -> None:
        self.items: dict[str, T] = {}
        self.synced = threading.Event()
        self._source = ListWatch(client, selection, metadata_only=metadata_only)
        self._resource = selection.served
        self._keep = keep
        self._changed = changed
        self._served = True

    def start(self) -> None:
        Task(f"watch-{self._resource.name}", self.follow, every=0).start()

    def follow(self) -> None:
        """Makes one list or one watch. A failure leads to a new list, as etcd may have been restored from a backup."""
        try:
            (self._watch if self._source.version else self._list)()
        except Exception as error:
            self._source.version = ""
            status = error.status if isinstance(error, ApiError) else None
            if status == 404:
                self._go_without()
            elif status != 410:
                raise

    def _go_without(self) -> None:
        """Without its CRD, a resource has no objects."""
        if self._served:
            log.warning("the cluster does not serve %s, so there are none; the chart installs its CRD", self._resource)
            self._served = False
            self._replace({})
        time.sleep(_SECONDS_WITHOUT_CRD)

    def _list(self) -> None:
        self._replace({item["metadata"]["name"]: self._keep(item) for _, item in self._source.events(WATCH_SECONDS)})
        self._served = True

    def _replace(self, listed: dict[str, T]) -> None:
        # In place, because readers hold on to `items`.
        self.items.update(listed)
        for name in self.items.keys() - listed.keys():
            del self.items[name]
        self.synced.set()
        self._changed()

    def _watch(self) -> None:
        for event, item in self._source.events(WATCH_SECONDS):
            if event == "DELETED":
                self.items.pop(item["metadata"]["name"], None)
            else:
                self.items[item["metadata"]["name"]] = self._keep(item)
            self._changed()


def without_managed_fields(item: Object) -> Object:
    item["metadata"].pop("managedFields", None)
    return item
