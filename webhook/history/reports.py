"""What a cluster's OwnershipReports say: their rows, less what is also read from logs, and the time that they cover."""

from collections.abc import Iterable, Iterator

from webhook.cluster.reports.format import OwnershipReport, ReplicaRun, ReportRow, RowKey, rows_of
from webhook.cluster.reports.reading import stored_reports, whole_reports
from webhook.kube.client import KubeClient, Object
from webhook.reporting.audit_format import AuditLine
from webhook.text import counted, timestamp

Period = tuple[float, float]


class ReportHistory:
    def __init__(self, stored: Iterable[Object] = ()) -> None:
        self.notes: list[str] = []
        """What is missing even within `periods`, as sentences to show."""
        self.periods: list[Period] = []
        """When the pods were counting and saved all that they counted, in order."""
        self._rows: dict[RowKey, list[tuple[ReportRow, OwnershipReport]]] = {}
        self._taken: dict[str, set[str]] = {}
        runs: list[ReplicaRun] = []
        start = 0.0
        trimmed: list[float] = []
        for report in whole_reports(stored, self.notes):
            runs += report.runs
            since = report.complete_since.timestamp() if report.complete_since else 0
            if report.runs:
                start = max(start, since)
            elif since:
                trimmed.append(since)
            for row in report.rows:
                self._rows.setdefault(row.key, []).append((row, report))
        self.periods = _periods(runs, start)
        if full := [since for since in trimmed if since > start]:
            self.notes.append(
                f"{counted(len(full), 'report')} dropped rows from before {timestamp(max(full))} for room"
            )
        if uncounted := sum(run.uncounted for run in runs):
            self.notes.append(f"the pods could not put {counted(uncounted, 'write')} in any report")

    def subtract(self, line: AuditLine) -> None:
        """Takes out a line that the caller counts itself. Giving the same line twice does no harm."""
        replica, _, serial = (line.counted_as or "").partition("/")
        if not self._rows or not serial or serial in (taken := self._taken.setdefault(replica, set())):
            return
        taken.add(serial)
        for part in rows_of(line):
            for row, report in self._rows.get(part.key, ()):
                # An earlier line was in a row that has since been dropped.
                if row.first <= line.time <= row.last and report.has_counted(line):
                    row.count = row.count - 1
                    row.writes = max(row.writes - part.writes, 0)
                    row.recent = [values for values in row.recent if values.time != line.time]

    def rows(self) -> Iterator[ReportRow]:
        """Gives each row with what is left of `count`, `writes` and `recent`. `first` and `last` are unchanged."""
        return (row for alike in self._rows.values() for row, _ in alike if row.count > 0)


def read_reports(client: KubeClient, *namespaces: str) -> ReportHistory:
    """It is empty where there are no reports. With `namespaces` it has no `periods`, which Fieldkeeper's own keeps."""
    refusals: list[str] = []
    history = ReportHistory(stored_reports(client, namespaces, refusals))
    history.notes += refusals
    return history


def _periods(runs: list[ReplicaRun], start: float) -> list[Period]:
    """The times at which some replica was counting, and none held writes that it has not saved."""
    edges: list[tuple[float, int, int]] = []
    for run in runs:
        edges += [(run.started.timestamp(), 1, 0), (run.saved.timestamp(), -1, 0)]
        if run.due:
            edges += [(run.saved.timestamp(), 0, 1), (run.due.timestamp(), 0, -1)]
    periods: list[Period] = []
    counting = unsaved = 0
    previous = start
    for time, more_counting, more_unsaved in sorted(edges):
        if counting and not unsaved and time > previous:
            periods.append((periods.pop()[0] if periods and periods[-1][1] == previous else previous, time))
        counting = counting + more_counting
        unsaved = unsaved + more_unsaved
        previous = max(time, start)
    return periods
