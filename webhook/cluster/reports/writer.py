"""Counts audit lines in memory, and saves them in the background.

Each round first stores all that is counted as a backlog, and then adds it to a bounded number of reports.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from webhook.cluster.reports.backlog import Backlog
from webhook.cluster.reports.format import Batch, Progress, ReplicaRun, ReportRow, RowKey, rows_of
from webhook.cluster.reports.merging import add_row, bounded, with_batches, with_runs
from webhook.cluster.reports.places import COVERAGE_NAME, Place, place_for
from webhook.cluster.reports.store import ReportStore
from webhook.cluster.tasks import Task
from webhook.cluster.viewers import Viewers
from webhook.errors import UserError
from webhook.kube.errors import UnreachableError
from webhook.reporting.audit_format import AuditLine
from webhook.reporting.logs import Throttle

log = logging.getLogger(__name__)

MAX_WAITING_ROWS = 20_000
MAX_WAITING_ROWS_PER_REPORT = 500
REPORTS_PER_ROUND = 50
RETRY_FOR = timedelta(minutes=10)
ABANDONED_AFTER = timedelta(minutes=2)
"""How long a backlog may be overdue before another replica takes it over."""


@dataclass
class _Waiting:
    """What is counted for one report, and not yet in it."""

    since: datetime
    closed: list[Batch] = field(default_factory=list)
    """These never change again: a write that failed may have been stored all the same."""
    rows: dict[RowKey, ReportRow] = field(default_factory=dict)
    """The batch that is still growing. It holds the lines from `first_serial` to `progress`."""
    first_serial: int = 0
    progress: Progress | None = None
    refused_since: datetime | None = None

    @property
    def size(self) -> int:
        return len(self.rows) + sum(len(batch.rows) for batch in self.closed)

    def batches(self, place: Place) -> list[Batch]:
        if not self.progress:
            return list(self.closed)
        growing = Batch(
            namespace=place.namespace,
            name=place.name,
            first_serial=self.first_serial,
            progress=self.progress,
            rows=list(self.rows.values()),
        )
        return [*self.closed, growing]

    def close(self, place: Place) -> None:
        self.closed = self.batches(place)
        self.rows = {}
        self.progress = None


@dataclass
class _Run:
    """A time in which the API server sent writes to this replica."""

    started: datetime
    ended: datetime | None = None
    uncounted: int = 0


class ReportWriter:
    """`home` is Fieldkeeper's own namespace. Nothing is written until `start`."""

    def __init__(
        self,
        store: ReportStore,
        backlog: Backlog,
        viewers: Viewers,
        home: str,
        interval: timedelta,
        max_age: timedelta,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._store = store
        self._backlog = backlog
        self._viewers = viewers
        self._home = home
        self._interval = interval
        self._max_age = max_age
        self._clock = clock
        self._serial = 0
        self._waiting: dict[Place, _Waiting] = {}
        self._waiting_rows = 0
        self._backed_up = clock()
        """All that was counted before this time is in a report or in the backlog."""
        self._runs: list[_Run] = []
        self._stopping = False
        self._saving = threading.Lock()
        self._throttle = Throttle()
        seconds = interval.total_seconds()
        self._task = Task("reports", self.save, every=seconds, retry=seconds)

    def start(self) -> None:
        self._task.start()

    def count(self, line: AuditLine) -> str:
        """Returns the line's `counted_as`, or nothing if it is not counted. It does no I/O."""
        if line.dry_run:
            return ""
        rows = list(rows_of(line))
        place = place_for(self._viewers, line.scope, line.resource)
        waiting = self._waiting.get(place) or _Waiting(line.time)
        new = len({row.key for row in rows if row.key not in waiting.rows})
        if new and (waiting.size + new > MAX_WAITING_ROWS_PER_REPORT or self._waiting_rows + new > MAX_WAITING_ROWS):
            self._leave_out(1, "too many different fields are waiting to be saved")
            return ""
        self._serial += 1
        if not waiting.progress:
            waiting.first_serial = self._serial
        waiting.progress = Progress(replica=self._backlog.replica, serial=self._serial, time=line.time)
        for row in rows:
            add_row(waiting.rows, row)
        self._waiting[place] = waiting
        self._waiting_rows += new
        return f"{self._backlog.replica}/{self._serial}"

    def set_reached(self, reached: bool) -> None:
        """A time in which no write was sent here, as under the off switch, must not pass for one with no fights."""
        running = bool(self._runs) and not self._runs[-1].ended
        if reached and not running and not self._stopping:
            self._runs.append(_Run(self._clock()))
            self._task.wake()  # so that even an early kill shows as a gap
        elif running and not reached:
            self._runs[-1].ended = self._clock()

    def save(self, limit: int = REPORTS_PER_ROUND) -> None:
        """One round, for the reports that have waited longest. A step that is refused holds up no other."""
        refusals = []

        def attempt(step: Callable[[], None], what: object) -> None:
            try:
                step()
            except UnreachableError:
                raise
            except UserError as error:
                refusals.append(UserError(f"{what}: {error}"))

        with self._saving:
            if not self._stopping:
                attempt(self._take_over, "the other pods' backlogs")
            attempt(self._back_up, "the backlog")
            for place in list(self._waiting)[:limit]:
                attempt(partial(self._save_report, place), place)
            if not self._waiting:
                attempt(self._back_up, "the backlog")
            self._save_runs()
        if refusals:
            raise refusals[0]

    def stop(self) -> None:
        """A last round. What is then still waiting is in the backlog, which another replica takes over at once."""
        self._stopping = True
        self.set_reached(False)
        self.save()

    @property
    def _oldest(self) -> datetime:
        return self._clock() - self._max_age

    def _take_over(self) -> None:
        if self._waiting_rows >= MAX_WAITING_ROWS:
            return
        for batch in self._backlog.take_over(self._clock()):
            waiting = self._waiting.setdefault(batch.place, _Waiting(self._clock()))
            if batch not in waiting.closed:
                waiting.closed.append(batch)
                self._waiting_rows += len(batch.rows)

    def _back_up(self) -> None:
        now = self._clock()
        batches = [batch for place, waiting in self._waiting.items() for batch in waiting.batches(place)]
        self._backlog.replace(batches, now if self._stopping else now + self._interval + ABANDONED_AFTER)
        self._backed_up = now

    def _save_report(self, place: Place) -> None:
        waiting = self._waiting[place] = self._waiting.pop(place)  # to the back of the queue
        waiting.close(place)
        began = self._clock()
        try:
            self._store.update(place, lambda report: bounded(with_batches(report, waiting.closed), self._oldest))
        except UserError as error:
            if not _is_namespace_gone(place, error):
                waiting.refused_since = waiting.refused_since or began
                if began - waiting.refused_since >= RETRY_FOR:
                    writes = sum(row.writes for batch in waiting.closed for row in batch.rows)
                    self._leave_out(writes, "their report cannot be written")
                    self._forget_closed(place, began)
                raise
        self._forget_closed(place, began)

    def _forget_closed(self, place: Place, closed_at: datetime) -> None:
        waiting = self._waiting[place]
        self._waiting_rows -= sum(len(batch.rows) for batch in waiting.closed)
        waiting.closed = []
        waiting.since = closed_at
        waiting.refused_since = None
        if not waiting.rows:
            del self._waiting[place]

    def _save_runs(self) -> None:
        now = self._clock()
        saved = max(self._backed_up, min([now, *(waiting.since for waiting in self._waiting.values())]))
        runs = [
            ReplicaRun(
                replica=self._backlog.replica,
                started=run.started,
                saved=max(run.started, min(saved, run.ended or saved)),
                due=None if run.ended and run.ended <= saved else now + 2 * self._interval,
                uncounted=run.uncounted,
            )
            for run in self._runs
        ]
        if runs:
            self._store.update(Place(self._home, COVERAGE_NAME), lambda report: with_runs(report, runs, self._oldest))
            del self._runs[: sum(not run.due for run in runs[:-1])]

    def _leave_out(self, writes: int, cause: str) -> None:
        if self._runs:
            self._runs[-1].uncounted += writes
        if self._throttle.allows(cause):
            log.warning("some writes are left out of the OwnershipReports: %s", cause)


def _is_namespace_gone(place: Place, error: UserError) -> bool:
    """A namespace takes its report with it."""
    return f'namespaces "{place.namespace}" not found' in str(error) or "is being terminated" in str(error)
