"""Stores all that a replica has counted, in a few requests, before it goes to the many reports that it belongs in.

A backlog is a set of ClusterOwnershipReports with `waiting` batches. A replica replaces its own in each round. One that
its replica has stopped replacing is taken over by another. Commands read backlogs with the reports, so a write is in
the history from the first round after it was counted.
"""

import secrets
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby

import msgspec

from webhook.cluster.reports.format import Batch, OwnershipReport
from webhook.cluster.reports.places import Place
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import CLUSTER_REPORTS

BACKLOG_LABEL = "fieldkeeper.dev/backlog"
"""Its value is the replica whose backlog the report is a part of."""
_ABANDONED_AFTER = "fieldkeeper.dev/abandoned-after"
_PART_BYTES = 512 * 2**10


class Backlog:
    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self.replica = secrets.token_hex(5)
        self._held: set[str] = set()
        """The names of the stored parts that this replica answers for."""

    def take_over(self, now: datetime) -> Iterator[Batch]:
        """The batches of abandoned backlogs. Their parts stay stored until the next `replace`."""
        for listed in list(self._client.objects(CLUSTER_REPORTS, labels=BACKLOG_LABEL, metadata_only=True)):
            metadata = listed["metadata"]
            if metadata["labels"][BACKLOG_LABEL] == self.replica:
                self._held.add(metadata["name"])  # the answer to its creation may have been lost
            elif metadata["name"] not in self._held and _is_abandoned(metadata, now):
                stored = self._client.find(CLUSTER_REPORTS, metadata["name"])
                yield from OwnershipReport.of(stored).waiting if stored else ()
                self._held.add(metadata["name"])

    def replace(self, batches: list[Batch], abandoned_after: datetime) -> None:
        """The new parts are stored before the old ones go, so a kill at any moment loses nothing that was stored."""
        old = list(self._held)
        metadata = {
            "labels": {BACKLOG_LABEL: self.replica},
            "annotations": {_ABANDONED_AFTER: abandoned_after.isoformat()},
        }
        for part in _parts(batches):
            place = Place("", f"backlog.{self.replica}.{secrets.token_hex(4)}")
            self._client.create(CLUSTER_REPORTS, OwnershipReport(waiting=part).stored_at(place, metadata))
            self._held.add(place.name)
        for name in old:
            try:
                self._client.request("DELETE", CLUSTER_REPORTS.path(name=name))
            except ApiError as error:
                if error.status != 404:
                    raise
            self._held.remove(name)


def _is_abandoned(metadata: Object, now: datetime) -> bool:
    return datetime.fromisoformat(metadata["annotations"][_ABANDONED_AFTER]) <= now


def _parts(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    """The batches of one report stay together, since they must be added in their order."""
    part: list[Batch] = []
    size = 0
    for _, group in groupby(batches, key=lambda batch: batch.place):
        together = list(group)
        more = len(msgspec.json.encode(together))
        if part and size + more > _PART_BYTES:
            yield part
            part = []
            size = 0
        part += together
        size += more
    if part:
        yield part
