"""A summary as a table, as CSV and as data, and what it leaves out."""

from typing import Any

import msgspec

from webhook.commands.audit.listing import show_list
from webhook.commands.audit.spreadsheet import write_csv
from webhook.commands.audit.suggestion import show_suggestion
from webhook.commands.common.output import emit, say, table, warn
from webhook.history.cluster import Coverage
from webhook.history.gaps import coverage_text, gaps, left_out, why_empty
from webhook.history.store import History
from webhook.history.summary import Group, Summary, summarize
from webhook.history.verdicts import Judgement, judge
from webhook.history.words import NONE, NOT_JUDGED, UNNAMED, conduct_data, owner_names, short_name
from webhook.text import counted, timestamp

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
        writes = show_list(history, output)
        period = ""
    else:
        judgement = judge(history)
        summary = summarize(history, judgement)
        if summary.omitted:
            warn(f"the server left {counted(summary.omitted, 'field')} out of over-long lines")
        writes = summary.writes
        period = " from {} to {}".format(*_period(summary))
        if suggested:
            show_suggestion(summary, judgement, output)
            return
        _show_summary(summary, judgement, history, output)
    if in_words:
        say(f"{counted(writes, 'write')}{period}." if writes else why_empty(history))
        if told := left_out(history):
            say(f"Left out: {'; '.join(told)}.")
    elif not (writes or history.coverage or any(source.audit_lines for source in history.sources)):
        warn(why_empty(history))


def _show_coverage(history: History, coverage: Coverage, err: bool) -> None:
    for source in history.sources:
        reach = f"since {timestamp(source.since)}" if source.since else "not read" if source.error else "empty"
        say(f"{source.name}: {counted(source.audit_lines, 'audit line')}, log {reach}", err=err)
    if coverage.has_reports:
        say(f"OwnershipReports: {counted(coverage.from_reports, 'more write')}", err=err)
    say(coverage_text(coverage), err=err)
    say(err=err)


def _show_summary(summary: Summary, judgement: Judgement, history: History, output: str) -> None:
    if output == "csv":
        write_csv(_CSV_COLUMNS, map(_csv_row, summary.groups))
    elif output != "table":
        emit(_as_data(summary, judgement, history), output)
    elif summary.writes:
        headers = ["COUNT", "OFFENDER", "RESOURCE", "FIELD", "OWNER", "DECISION", "OBJECTS", "FIRST", "LAST"]
        table(headers, map(_row, summary.groups))
        say()
        # The table lists an owner that takes its field back as well, so the reader is told who is at fault.
        for conduct in judgement.offenders_in(summary.fights):
            say(f"{conduct.writer.name} is an offender. {conduct.reason}")
        for fight in dict.fromkeys(each for g in summary.groups if "contested" in g.decisions for each in g.fights):
            if (verdict := judgement.verdict(fight)).copying:
                say(f"{fight.field.resource} {fight.field.path}: {verdict.reason}")


def _decisions(group: Group) -> str:
    decisions = group.decisions.most_common()
    return ",".join(name if len(decisions) == 1 else f"{name}:{count}" for name, count in decisions)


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
        sorted(group.managers),
        group.resource,
        group.path,
        owner_names(group.owners),
        _decisions(group),
        sorted(group.policies),
        group.object_count,
        group.objects,
        timestamp(group.first),
        timestamp(group.last),
    ]


def _period(summary: Summary) -> tuple[str | None, str | None]:
    return (timestamp(summary.first), timestamp(summary.last)) if summary.writes else (None, None)


def _as_data(summary: Summary, judgement: Judgement, history: History) -> dict[str, Any]:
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
        "offenders": list(map(conduct_data, judgement.offenders_in(summary.fights))),
        "groups": [_group_data(group, judgement) for group in summary.groups],
    }


def _group_data(group: Group, judgement: Judgement) -> dict[str, Any]:
    data = {
        "count": group.count,
        "user": group.user,
        "managers": sorted(group.managers),
        "resource": group.resource,
        "path": group.path,
        "owners": msgspec.to_builtins(group.owners),
        "decisions": dict(group.decisions.most_common()),
        "policies": sorted(group.policies),
        "objectCount": group.object_count,
        "objects": group.objects,
        "first": timestamp(group.first),
        "last": timestamp(group.last),
    }
    if group.notes:
        data["notes"] = sorted(group.notes)
    for verdict in map(judgement.verdict, group.fights):
        if verdict.copying:
            data["author"] = {"user": verdict.copying.author.user, "evidence": list(verdict.sentences)}
    return data
