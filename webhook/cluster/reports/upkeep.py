"""Goes over all reports now and then, for what no new write would bring about.

It drops old rows, withdraws those that a namespace's viewers may not read, and brings the OpenReports up to date.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from webhook.cluster.reports.format import OwnershipReport, ReportRow
from webhook.cluster.reports.merging import bounded, with_withdrawn
from webhook.cluster.reports.open_reports import OpenReports
from webhook.cluster.reports.places import Place, place_for_withdrawn
from webhook.cluster.reports.store import ReportStore
from webhook.cluster.tasks import Task
from webhook.cluster.viewers import Viewers
from webhook.errors import UserError
from webhook.kube.client import Object
from webhook.kube.errors import UnreachableError

_FIRST_PAUSE = timedelta(minutes=1)
"""The pause doubles after each sweep. Early ones find what the pods that a rollout replaces still wrote."""
_LONGEST_PAUSE = timedelta(hours=1)


class Upkeep:
    def __init__(
        self,
        store: ReportStore,
        open_reports: OpenReports,
        viewers: Viewers,
        interval: timedelta,
        max_age: timedelta,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._store = store
        self._open_reports = open_reports
        self._viewers = viewers
        self._interval = interval
        self._max_age = max_age
        self._clock = clock
        self._due = clock()
        self._pause = _FIRST_PAUSE
        self._swept_under: object = None

    def start(self) -> None:
        seconds = self._interval.total_seconds()
        Task("report-expiry", self.run, every=seconds, retry=seconds).start()

    def run(self) -> None:
        """Sweeps when that is due, and at once when viewers' rights change or the OpenReports CRDs appear."""
        if self._viewers.readable is None:
            self._viewers.refresh()
        self._open_reports.refresh()
        circumstances = (self._viewers.readable, self._open_reports.served)
        if circumstances != self._swept_under or self._clock() >= self._due:
            self._swept_under = circumstances
            self._due = self._clock() + min(self._pause, self._max_age)
            self._pause = min(self._pause * 2, _LONGEST_PAUSE)
            self.sweep()

    def sweep(self) -> None:
        """A report that cannot be read or written holds up no other."""
        failures = []
        for stored in self._store.with_rows():
            try:
                self._tend(stored)
            except UnreachableError:
                raise
            except UserError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _tend(self, stored: Object) -> None:
        place = Place.of(stored)
        report = OwnershipReport.of(stored)
        if self._unviewable(place, report) or self._bounded(report) != report:
            self._store.update(place, lambda fresh: self._bounded(self._withdraw(place, fresh)))
        else:
            self._open_reports.show(stored, report.rows)

    def _withdraw(self, place: Place, report: OwnershipReport) -> OwnershipReport:
        """Stores the unviewable rows elsewhere, and only then returns the report without them."""
        if not (withdrawn := self._unviewable(place, report)):
            return report
        self._store.update(
            place_for_withdrawn(place.namespace), lambda other: self._bounded(with_withdrawn(other, report, withdrawn))
        )
        return replace(report, rows=[row for row in report.rows if row not in withdrawn])

    def _unviewable(self, place: Place, report: OwnershipReport) -> list[ReportRow]:
        if not place.namespace:
            return []
        return [row for row in report.rows if not self._viewers.may_read_in(row.namespace, row.resource)]

    def _bounded(self, report: OwnershipReport) -> OwnershipReport:
        return bounded(report, self._clock() - self._max_age)
