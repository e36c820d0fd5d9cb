"""Puts into words what a history covers, and what it leaves out."""

from collections.abc import Iterator

from webhook.history.cluster import Coverage
from webhook.history.store import History
from webhook.reporting.audit_format import SCHEMA
from webhook.text import counted, timestamp

_MAX_PERIODS = 5


def gaps(history: History) -> Iterator[str]:
    """Says what could not be read."""
    for source in history.sources:
        if source.error:
            yield f"{source.name}: {source.error}"
        if source.damaged:
            hint = "" if source.audit_lines else "; export whole lines, as text or JSON"
            yield f"{source.name}: left out {counted(source.damaged, 'cut or damaged audit line')}{hint}"
        if source.newer:
            newer = counted(source.newer, "line")
            yield f"{source.name}: left out {newer} newer than schema {SCHEMA}; upgrade this tool"
        if source.api_server_events:
            yield (
                f"{source.name} is the API server's audit log, where {source.from_api_server:,} of "
                f"{counted(source.api_server_events, 'event')} have Fieldkeeper's annotations. Those name no owner "
                "and no value, so they cannot show who is right; Fieldkeeper's own log, or --cluster, can"
            )
    yield from history.coverage.notes if history.coverage else ()


def why_empty(history: History) -> str:
    if history.filtered or history.dry_runs or history.undated:
        return "No write to report."
    if history.coverage or any(source.api_server_events for source in history.sources):
        return "No write to report. Clean writes are not logged."
    read = counted(sum(source.lines for source in history.sources), "line")
    return (
        f"No audit line was found in {read}. That does not show that nothing happened: check that this is "
        "Fieldkeeper's log, and that it was exported with whole lines, as text, JSON or CSV in UTF-8."
    )


def left_out(history: History) -> list[str]:
    counts = [
        (history.repeats, counted(history.repeats, "repeat") + " of a write already counted"),
        (history.dry_runs, counted(history.dry_runs, "dry run") + " (see --dry-runs)"),
        (history.filtered, counted(history.filtered, "line") + " outside the filters"),
        (history.undated, counted(history.undated, "write") + " in the reports that may be outside the period"),
    ]
    return [text for count, text in counts if count]


def coverage_text(coverage: Coverage) -> str:
    shown = [f"{timestamp(start)} to {timestamp(end)}" for start, end in coverage.periods[-_MAX_PERIODS:]]
    earlier = len(coverage.periods) - len(shown)
    if earlier:
        shown.insert(0, counted(earlier, "earlier period"))
    periods = "; ".join(shown) or "no period in full"
    if coverage.has_reports:
        caveat = ", but for what the warnings name" if coverage.notes else ""
        return f"Covered by the reports and logs{caveat}: {periods}."
    return f"Covered by the log of every present replica: {periods}. Logs of deleted pods, and rotated ones, are gone."
