"""Adds to an OwnershipReport, and keeps it within its bounds of size and age."""

from collections.abc import Iterable
from datetime import datetime

import msgspec
from msgspec.structs import replace

from webhook.cluster.reports.format import Batch, OwnershipReport, Progress, ReplicaRun, ReportRow, ReportTotals, RowKey

MAX_RECENT = 6
MAX_ROW_BYTES = 256 * 2**10
"""The size of all the rows of one report."""
MAX_REPLICAS = 50
MAX_RUNS = 500


def add_row(rows: dict[RowKey, ReportRow], row: ReportRow) -> None:
    """Puts a new row, the sum of both, in place of the row with that key. Rows themselves never change."""
    if known := rows.get(row.key):
        recent = sorted([*known.recent, *row.recent], key=lambda each: each.time)
        # A loop that repeats one pair must not push out the pairs that show a stale copy.
        different = [
            each
            for number, each in enumerate(recent, 1)
            if not any((later.old, later.new) == (each.old, each.new) for later in recent[number:])
        ]
        row = replace(
            row if row.last >= known.last else known,
            count=known.count + row.count,
            writes=known.writes + row.writes,
            first=min(known.first, row.first),
            recent=different[-MAX_RECENT:],
        )
    rows[row.key] = row


def with_batches(report: OwnershipReport, batches: Iterable[Batch]) -> OwnershipReport:
    """Adds each counted write once, however often its batch is given: after a lost answer, or by two replicas.

    Two backlogs can hold one batch at different sizes. The larger is taken.
    """
    for batch in sorted(batches, key=lambda each: (each.first_serial, -each.progress.serial)):
        replica = batch.progress.replica
        if not any(each.replica == replica and each.serial >= batch.first_serial for each in report.progress):
            rows = {row.key: row for row in report.rows}
            for row in batch.rows:
                add_row(rows, row)
            report = _with_progress(replace(report, rows=list(rows.values())), [batch.progress])
    return report


def with_withdrawn(report: OwnershipReport, source: OwnershipReport, withdrawn: list[ReportRow]) -> OwnershipReport:
    """Takes over rows from `source`. Doing so again, with the same rows or later states of them, doubles nothing."""
    rows = {row.key: row for row in report.rows}
    for row in withdrawn:
        known = rows.get(row.key)
        if known and known.first == row.first:
            rows[row.key] = max(known, row, key=lambda each: each.count)
        elif not known or known.last < row.first:
            add_row(rows, row)
    before = _latest(report.progress_before, source.progress_before)
    since = _latest(report.complete_since, source.complete_since)
    report = replace(report, rows=list(rows.values()), progress_before=before, complete_since=since)
    return _with_progress(report, source.progress)


def _with_progress(report: OwnershipReport, newer: list[Progress]) -> OwnershipReport:
    updated = {each.replica for each in newer}
    replicas = [*newer, *(each for each in report.progress if each.replica not in updated)]
    before = _latest(report.progress_before, *(each.time for each in replicas[MAX_REPLICAS:]))
    return replace(report, progress=replicas[:MAX_REPLICAS], progress_before=before)


def bounded(report: OwnershipReport, oldest: datetime) -> OwnershipReport:
    """Keeps the newest rows that fit, newest first, and no row or value from before `oldest`."""
    rows: list[ReportRow] = []
    size = 0
    complete_since = report.complete_since
    for row in sorted((row for row in report.rows if row.last >= oldest), key=lambda row: row.last, reverse=True):
        row = replace(row, recent=[each for each in row.recent if each.time >= oldest])
        size += len(msgspec.json.encode(row))
        if size > MAX_ROW_BYTES:
            complete_since = _latest(complete_since, row.last)
            break
        rows.append(row)
    totals = ReportTotals(writes=sum(row.writes for row in rows), last=rows[0].last) if rows else None
    return replace(report, rows=rows, totals=totals, complete_since=complete_since)


def with_runs(report: OwnershipReport, own: list[ReplicaRun], oldest: datetime) -> OwnershipReport:
    by_start = {(run.replica, run.started): run for run in (*report.runs, *own)}
    runs = sorted((run for run in by_start.values() if _end(run) >= oldest), key=_end, reverse=True)
    complete_since = _latest(report.complete_since, oldest, *map(_end, runs[MAX_RUNS:]))
    return replace(report, runs=runs[:MAX_RUNS], complete_since=complete_since)


def _end(run: ReplicaRun) -> datetime:
    return run.due or run.saved


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)
