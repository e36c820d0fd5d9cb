"""A summary as a table, as CSV and as data, and what it leaves out."""

from collections.abc import Iterator
from typing import Any

import msgspec

from webhook.commands.audit.cluster import Coverage
from webhook.commands.audit.history import History
from webhook.commands.audit.listing import show_list
from webhook.commands.audit.spreadsheet import write_csv
from webhook.commands.audit.suggestion import show_suggestion
from webhook.commands.audit.summary import Group, Summary, summarize
from webhook.commands.audit.words import NONE, NOT_JUDGED, UNNAMED, owner_names, short_name
from webhook.commands.common.output import emit, say, table, warn
from webhook.reporting.audit_format import SCHEMA
from webhook.text import counted, timestamp

_MAX_PERIODS = 5
_CSV_COLUMNS = [
    "count",
    "user",
    "managers",
    "resource",
    "field",
    "owners",
    "decisions",
    "policies",
    "objectCount",
    "objects",
    "first",
    "last",
]


def show(history: History, output: str, *, listed: bool, suggested: bool) -> None:
    for gap in gaps(history):
        warn(gap)
    in_words = output == "table" and not suggested
    if history.coverage and (listed or suggested or output in ("table", "csv")):
        _show_coverage(history, history.coverage, err=not in_words)
    if listed:
        writes, period = show_list(history, output), ""
    else:
        summary = summarize(history)
        if summary.omitted:
            warn(f"the server left {counted(summary.omitted, 'field')} out of over-long lines")
        writes, period = summary.writes, " from {} to {}".format(*_period(summary))
        if suggested:
            show_suggestion(summary, output)
            return
        _show_summary(summary, history, output)
    if in_words:
        say(f"{counted(writes, 'write')}{period}." if writes else why_empty(history))
        if told := left_out(history):
            say(f"Left out: {'; '.join(told)}.")
    elif not (writes or history.coverage or any(source.audit_lines for source in history.sources)):
        warn(why_empty(history))


def gaps(history: History) -> Iterator[str]:
    """What could not be read."""
    for source in history.sources:
        if source.error:
            yield f"{source.name}: {source.error}"
        if source.damaged:
            hint = "" if source.audit_lines else "; export whole lines, as text or JSON"
            yield f"{source.name}: left out {counted(source.damaged, 'cut or damaged audit line')}{hint}"
        if source.newer:
            newer = counted(source.newer, "line")
            yield f"{source.name}: left out {newer} newer than schema {SCHEMA}; upgrade this tool"
    yield from history.coverage.notes if history.coverage else ()


def why_empty(history: History) -> str:
    if history.filtered or history.dry_runs or history.undated:
        return "No write to report."
    if history.coverage:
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
    periods = "; ".join([counted(earlier, "earlier period")] * bool(earlier) + shown) or "no period in full"
    if coverage.has_reports:
        return f"Covered by the reports and logs{', but for what the warnings name' * bool(coverage.notes)}: {periods}."
    return f"Covered by the log of every present replica: {periods}. Logs of deleted pods, and rotated ones, are gone."


def _show_coverage(history: History, coverage: Coverage, err: bool) -> None:
    for source in history.sources:
        reach = f"since {timestamp(source.since)}" if source.since else "not read" if source.error else "empty"
        say(f"{source.name}: {counted(source.audit_lines, 'audit line')}, log {reach}", err=err)
    if coverage.has_reports:
        say(f"OwnershipReports: {counted(coverage.from_reports, 'more write')}", err=err)
    say(coverage_text(coverage), err=err)
    say(err=err)


def _show_summary(summary: Summary, history: History, output: str) -> None:
    if output == "csv":
        write_csv(_CSV_COLUMNS, map(_csv_row, summary.groups))
    elif output != "table":
        emit(_as_data(summary, history), output)
    elif summary.writes:
        headers = ["COUNT", "OFFENDER", "RESOURCE", "FIELD", "OWNER", "DECISION", "OBJECTS", "FIRST", "LAST"]
        table(headers, map(_row, summary.groups))
        say()
        # Under a contest both sides are listed as offenders, so the reader is told which of them is right.
        for resource, path in dict.fromkeys((g.resource, g.path) for g in summary.groups if "contested" in g.decisions):
            if authorship := summary.authorship(resource, path):
                say(f"{resource} {path}: {authorship.evidence[0]}")


def _decisions(group: Group) -> str:
    decisions = group.decisions.most_common()
    return ",".join(name if len(decisions) == 1 else f"{name}:{count}" for name, count in decisions)


def _policies(group: Group) -> list[str]:
    return sorted({facts.policy for facts in group.facts} - {""})


def _row(group: Group) -> list[str]:
    return [
        str(group.count),
        short_name(group.user),
        group.resource,
        group.path or NOT_JUDGED,
        ",".join(owner_names(group.owners)) or NONE,
        _decisions(group),
        (group.objects[0] or UNNAMED) + (f",+{group.object_count - 1}" if group.object_count > 1 else ""),
        timestamp(group.first),
        timestamp(group.last),
    ]


def _csv_row(group: Group) -> list[str | int | list[str]]:
    return [
        group.count,
        group.user,
        sorted(group.managers - {""}),
        group.resource,
        group.path,
        owner_names(group.owners),
        _decisions(group),
        _policies(group),
        group.object_count,
        group.objects,
        timestamp(group.first),
        timestamp(group.last),
    ]


def _period(summary: Summary) -> tuple[str | None, str | None]:
    return (timestamp(summary.first), timestamp(summary.last)) if summary.writes else (None, None)


def _as_data(summary: Summary, history: History) -> dict[str, Any]:
    first, last = _period(summary)
    data: dict[str, Any] = {"writes": summary.writes, "first": first, "last": last}
    if coverage := history.coverage:
        periods = [{"from": timestamp(start), "to": timestamp(end)} for start, end in coverage.periods]
        data["covered"] = periods[-1] if periods else None
        data |= {"coveredPeriods": periods, "fromReports": coverage.from_reports, "gaps": list(gaps(history))}
    return data | {
        "leftOut": {
            "repeats": history.repeats,
            "dryRuns": history.dry_runs,
            "filtered": history.filtered,
            "undated": history.undated,
            "damaged": sum(source.damaged for source in history.sources),
            "newerSchema": sum(source.newer for source in history.sources),
        },
        "sources": [
            {"name": source.name, "lines": source.lines, "auditLines": source.audit_lines}
            | ({"since": timestamp(source.since)} if source.since else {})
            | ({"error": source.error} if source.error else {})
            for source in history.sources
        ],
        "groups": [_group_data(group, summary) for group in summary.groups],
    }


def _group_data(group: Group, summary: Summary) -> dict[str, Any]:
    data = {
        "count": group.count,
        "user": group.user,
        "managers": sorted(group.managers - {""}),
        "resource": group.resource,
        "path": group.path,
        "owners": msgspec.to_builtins(group.owners),
        "decisions": dict(group.decisions.most_common()),
        "policies": _policies(group),
        "objectCount": group.object_count,
        "objects": group.objects,
        "first": timestamp(group.first),
        "last": timestamp(group.last),
    }
    if group.notes:
        data["notes"] = sorted(group.notes)
    if shown := summary.authorship(group.resource, group.path):
        data["author"] = {"user": shown.author, "evidence": list(shown.evidence)}
    return data
