"""Reads and writes reports, which several replicas change at once."""

from collections.abc import Callable, Iterator

from webhook.cluster.reports.backlog import BACKLOG_LABEL
from webhook.cluster.reports.format import OwnershipReport
from webhook.cluster.reports.open_reports import OpenReports
from webhook.cluster.reports.places import REPORT_NAME, Place
from webhook.kube.client import FIELD_MANAGER, KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import CLUSTER_REPORTS, REPORTS

_TRIES = 5

Change = Callable[[OwnershipReport], OwnershipReport]


class ReportStore:
    def __init__(self, client: KubeClient, open_reports: OpenReports) -> None:
        self._client = client
        self._open_reports = open_reports

    def update(self, place: Place, change: Change) -> None:
        """Creates, replaces or deletes the report. If another replica writes first, `change` is applied afresh."""
        for tries_left in reversed(range(_TRIES)):
            try:
                self._update(place, change)
                return
            except ApiError as error:
                if error.status == 404 and '" not found' not in error.reason:
                    cause = f"the cluster does not serve {place.resource}; install its CRD, or turn reports off"
                    raise ApiError(404, cause) from error
                if error.status != 409 or not tries_left:
                    raise

    def with_rows(self) -> Iterator[Object]:
        """Every stored report but the coverage and the backlogs."""
        yield from self._client.objects(REPORTS, fields=f"metadata.name={REPORT_NAME}", limit=10)
        yield from self._client.objects(CLUSTER_REPORTS, labels=f"!{BACKLOG_LABEL}", limit=10)

    def _update(self, place: Place, change: Change) -> None:
        stored = self._client.find(place.resource, place.name, place.namespace)
        path = place.resource.path(place.namespace, place.name)
        report = change(OwnershipReport.of(stored) if stored else OwnershipReport())
        if not report.rows and not report.runs:
            if stored:
                unchanged = {"preconditions": {"resourceVersion": stored["metadata"]["resourceVersion"]}}
                self._client.request("DELETE", path, unchanged)
                self._open_reports.show(stored, [])
            return
        if stored:
            body = report.stored_at(place, stored["metadata"])
            stored = self._client.request("PUT", path, body, query={"fieldManager": FIELD_MANAGER})
        else:
            stored = self._client.create(place.resource, report.stored_at(place, {}))
        if report.rows:
            self._open_reports.show(stored, report.rows)
