"""What the cluster remembers: its OwnershipReports and its pods' logs, with no write in both."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from webhook.cluster.reports.format import ReportRow
from webhook.history.logs.lines import LogSource
from webhook.history.logs.pods import NoLogsError, logs_since, read_pods
from webhook.history.reports import Period, read_reports
from webhook.history.writes import PastWrite
from webhook.kube.client import KubeClient
from webhook.kube.errors import ClusterError
from webhook.reporting.audit_format import AuditLine


@dataclass
class Coverage:
    periods: list[Period] = field(default_factory=list)
    """The periods of which no write is missing, except as the notes say. They are in order."""
    notes: list[str] = field(default_factory=list)
    has_reports: bool = False
    from_reports: int = 0
    """Writes that were in no log."""


def read_cluster(
    client: KubeClient,
    home: str | None,
    namespaces: Sequence[str],
    lines_of_files: Iterable[AuditLine],
    sources: list[LogSource],
    coverage: Coverage,
) -> Iterator[PastWrite]:
    """Adds to `sources`, and fills in `coverage`. A tenant gets only the reports of `namespaces`."""
    now = time.time()
    reports = read_reports(client)
    if reports.notes and not reports.periods and namespaces and "*" not in "".join(namespaces):
        reports = read_reports(client, *namespaces)
    coverage.has_reports = bool(reports.periods or next(reports.rows(), None))
    coverage.notes += reports.notes
    try:
        for lines in lines_of_files, read_pods(client, home, sources):
            for line in lines:
                reports.subtract(line)
                yield PastWrite(line)
    except (NoLogsError, ClusterError) as error:
        if not coverage.has_reports:
            raise
        coverage.notes.append(f"only the reports were read: {error}")
    for write in _writes(reports.rows()):
        coverage.from_reports += write.writes
        yield write
    coverage.periods = _with_logs(reports.periods, logs_since(sources), now)


def _with_logs(periods: list[Period], since: float | None, now: float) -> list[Period]:
    """The logs add only the time since the last save. A gap before that is of a pod whose log may be gone."""
    if since is None:
        return periods
    if periods and since <= periods[-1][1]:
        return [*periods[:-1], (periods[-1][0], max(now, periods[-1][1]))]
    return [*periods, (since, now)]


def _writes(rows: Iterable[ReportRow]) -> Iterator[PastWrite]:
    """A write for each pair of values that a row kept, and one that stands for the rest of its count."""
    single: dict[tuple[object, ...], PastWrite] = {}
    for row in rows:
        recent = row.recent[-row.count :]
        for number, values in enumerate(recent):
            line = row.as_line(values)
            key = (row.resource, row.namespace, row.name, row.user, values.time)
            write = single.setdefault(key, PastWrite(line, writes=0))
            write.writes += number < row.writes
            if write.line is not line:  # another field of the same write
                write.line.violations += line.violations
                write.line.decision = line.decision if number < row.writes else write.line.decision
        if rest := row.count - len(recent):
            yield PastWrite(row.as_line(), rest, max(row.writes - len(recent), 0), row.first.timestamp())
    yield from single.values()
