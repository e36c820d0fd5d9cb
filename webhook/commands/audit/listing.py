"""`audit --list`: a row a write, the oldest first. Rows are printed as they are read, however many there are."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
import msgspec

from webhook.commands.audit.spreadsheet import write_csv
from webhook.commands.common.output import emit, say, table
from webhook.history.events import DRY_RUN, decision_of, overwritten
from webhook.history.store import History
from webhook.history.words import NOT_JUDGED, UNNAMED, owner_names, short_name, value_text
from webhook.history.writes import PastWrite
from webhook.reporting.audit_format import AuditLine, AuditViolation
from webhook.text import timestamp

_PAGE = 5000
_FATES: dict[object, str] = {True: " (let through)", False: " (refused)"}
_COLUMNS = [
    "time",
    "count",
    "decision",
    "user",
    "manager",
    "resource",
    "namespace",
    "name",
    "fields",
    "changes",
    "owners",
    "old",
    "new",
    "notes",
]


def show_list(history: History, output: str) -> int:
    """Returns how many writes there were."""
    total = rows = 0

    def counted() -> Iterator[PastWrite]:
        nonlocal total, rows
        for write in history.by_time():
            total = total + write.writes
            rows = rows + 1
            yield write

    writes = counted()
    if output == "csv":
        write_csv(_COLUMNS, map(_csv_row, writes))
    elif output == "json":
        for number, write in enumerate(writes):
            click.echo((",\n  " if number else "[\n  ") + json.dumps(_data(write)), nl=False)
        click.echo("\n]" if rows else "[]")
    elif output == "yaml":
        for write in writes:
            emit([_data(write)], output)
        click.echo("" if rows else "[]\n", nl=False)
    else:
        while page := [_row(write) for write in islice(writes, _PAGE)]:
            table(["TIME", "DECISION", "WRITER", "RESOURCE", "OBJECT", "CHANGES"], page)
            say()
    return total or rows


def _data(write: PastWrite) -> dict[str, Any]:
    line: dict[str, Any] = msgspec.to_builtins(write.line)
    return line | ({"count": write.count, "first": timestamp(write.first)} if write.since else {})


def _row(write: PastWrite) -> list[str]:
    line = write.line
    changes = "; ".join(_change(each, line) for each in line.violations) or NOT_JUDGED + _FATES.get(line.allowed, "")
    changes += f" ({write.count:,} times since {timestamp(write.first)})" if write.count > 1 else ""
    name = line.object_name + ("" if line.name else UNNAMED) + (" (on create)" if line.operation else "")
    return [timestamp(write.last), _decision(line), short_name(line.user), line.resource, name, changes]


def _decision(line: AuditLine) -> str:
    return f"{line.decision} ({DRY_RUN})" if line.dry_run else line.decision


def _change(violation: AuditViolation, line: AuditLine) -> str:
    what = " -> ".join(map(value_text, violation.values)) or violation.change
    if (decision := decision_of(violation, line)) != line.decision:
        what += f" ({decision})"
    return f"{violation.path}: {what}" + "".join(f" ({note})" for note in (violation.message, violation.reason) if note)


def _csv_row(write: PastWrite) -> list[str | int | list[str]]:
    line = write.line
    violations = write.line.violations
    values = [[_bare(value) for value in each.values or (None, None)] for each in violations]
    return [
        timestamp(write.last),
        write.count,
        _decision(line),
        line.user,
        line.manager or "",
        line.resource,
        line.namespace or "",
        line.name or "",
        [each.path for each in violations],
        [each.change for each in violations],
        [",".join(owner_names(overwritten(each, line))) for each in violations],
        [old for old, _ in values],
        [new for _, new in values],
        [each.message or each.reason or "" for each in violations],
    ]


def _bare(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else value_text(value)
