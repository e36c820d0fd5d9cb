"""Reads the reports whole: each with the rows that are still in a backlog."""

from collections.abc import Iterable, Iterator, Sequence

from webhook.cluster.reports.format import Batch, OwnershipReport
from webhook.cluster.reports.merging import with_batches
from webhook.cluster.reports.places import Place
from webhook.errors import UserError
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import CLUSTER_REPORTS, REPORTS, ApiResource


def stored_reports(client: KubeClient, namespaces: Sequence[str], notes: list[str]) -> Iterator[Object]:
    """The ClusterOwnershipReports, and the OwnershipReports of these namespaces or of all. A refusal adds a note.

    The backlogs come first. A batch that leaves one meanwhile is then in a report that is read later.
    """
    yield from _listed(client, CLUSTER_REPORTS, None, notes)
    for namespace in dict.fromkeys(namespaces or [""]):
        yield from _listed(client, REPORTS, namespace, notes)


def whole_reports(stored: Iterable[Object], notes: list[str]) -> Iterator[OwnershipReport]:
    """A report that cannot be read adds a note."""
    reports: dict[Place, OwnershipReport] = {}
    waiting: dict[Place, list[Batch]] = {}
    for each in stored:
        try:
            report = OwnershipReport.of(each)
        except UserError as error:
            notes.append(str(error))
            continue
        reports[Place.of(each)] = report
        for batch in report.waiting:
            waiting.setdefault(batch.place, []).append(batch)
    for place in {**reports, **waiting}:
        yield with_batches(reports.get(place, OwnershipReport()), waiting.get(place, ()))


def _listed(client: KubeClient, resource: ApiResource, namespace: str | None, notes: list[str]) -> Iterator[Object]:
    try:
        yield from client.objects(resource, namespace, limit=50)
    except ApiError as error:
        if error.status == 403:
            notes.append(f"the {resource.kind}s are left out: {error}")
        elif error.status != 404:  # which means that the CRD is not installed
            raise
