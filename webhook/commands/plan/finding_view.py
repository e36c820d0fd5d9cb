"""One finding for people, with its fields and its fixes, and as data."""

from collections.abc import Iterator, Sequence
from typing import Any

from webhook.commands.common.output import Coloured, say, table
from webhook.commands.common.suggest import TO_FILL_IN, item_lines, mapping_lines
from webhook.commands.plan.findings import AffectedField, Finding, Fix, Level, PolicyEdit
from webhook.history.events import Party

_COLOURS = {Level.BLOCKER: "red", Level.WARNING: "yellow", Level.NOTE: "cyan"}
_MAX_ROWS = 4
_MAX_LINES = 10
_MAX_COMMANDS = 3
_MAX_COMMAND = 400
_MAX_FIXES = 2
_MAX_EXAMPLES = 20


def height_of(finding: Finding) -> int:
    """Says about how many lines the finding takes without --full."""
    fixes = sum(1 if _is_long(fix) else _height(fix) for fix in finding.fixes[:_MAX_FIXES])
    return 3 + min(len(finding.fields), _MAX_ROWS + 1) + len(finding.notes) + fixes


def print_headline(finding: Finding) -> None:
    say(Coloured(f"{finding.level.title()}: ", _COLOURS[finding.level]), finding.summary)


def print_finding(finding: Finding, everything: bool) -> None:
    print_headline(finding)
    if rows := finding.fields if everything else finding.fields[:_MAX_ROWS]:
        _print_fields(rows)
    if more := len(finding.fields) - len(rows):
        say(f"  And {more:,} more, which --full shows.")
    for note in finding.notes:
        say(f"  {note}")
    fixes = finding.fixes if everything else finding.fixes[:_MAX_FIXES]
    for fix in fixes:
        _print_fix(fix, everything)
    if len(fixes) < len(finding.fixes):
        say("  --full shows the other choices.")
    if any(map(_has_a_blank, fixes)):
        say(f"  Put the right service account in place of {TO_FILL_IN}.")


def _print_fields(rows: Sequence[AffectedField]) -> None:
    has_writes = any(row.writes for row in rows)
    cells = [
        [
            row.resource,
            row.path,
            f"{row.writes:,}" if has_writes else "",
            f"{len(row.objects):,}",
            min(row.objects),
            row.detail,
        ]
        for row in rows
    ]
    columns = zip(["RESOURCE", "FIELD", "WRITES", "OBJECTS", "EXAMPLE", "NOTE"], *cells, strict=True)
    headers, *lines = zip(*(column for column in columns if any(column[1:])), strict=True)
    table(headers, lines, indent=2)


def _steps(fix: Fix) -> list[tuple[str, list[str]]]:
    steps = [(_instruction(edit), list(_lines(edit))) for edit in fix.edits]
    return [*steps, ("run", fix.commands)] if fix.commands else steps


def _height(fix: Fix) -> int:
    return sum(len(lines) + 1 for _, lines in _steps(fix))


def _is_long(fix: Fix) -> bool:
    has_long_commands = len(fix.commands) > _MAX_COMMANDS or any(len(each) > _MAX_COMMAND for each in fix.commands)
    return has_long_commands or _height(fix) > _MAX_LINES


def _print_fix(fix: Fix, everything: bool) -> None:
    start = f"{fix.purpose},"
    if _is_long(fix) and not everything:
        what = "run the commands" if fix.commands else "use the policy lines"
        say(f"  {start} {what} that --full shows.")
        return
    for number, (instruction, lines) in enumerate(_steps(fix)):
        say(f"  {'And' if number else start} {instruction}{':' if lines else '.'}")
        for line in lines:
            say(f"    {line}")


def _has_a_blank(fix: Fix) -> bool:
    return any(TO_FILL_IN in line for line in (*fix.commands, *(line for edit in fix.edits for line in _lines(edit))))


def _instruction(edit: PolicyEdit) -> str:
    policy = f"policy {edit.policy}"
    if edit.how == "remove":
        return f"remove {_place(edit)} from {policy}" if edit.key else f"remove {policy}"
    if edit.how == "set":
        return f"set this in {policy}" if edit.number is None else f"replace {_place(edit)} of {policy} with this"
    return f"{'put this first' if edit.how == 'prepend' else 'add this'} under `{edit.key}:` in {policy}"


def _place(edit: PolicyEdit) -> str:
    return edit.key if edit.number is None else f"{edit.key}[{edit.number}]"


def _lines(edit: PolicyEdit) -> Iterator[str]:
    if edit.how == "remove":
        return
    if not isinstance(edit.value, list):
        yield from mapping_lines({edit.key: edit.value})
        return
    is_whole = edit.how == "set" and edit.number is None
    if is_whole:
        yield f"{edit.key}:"
    for item in edit.value:
        yield from (f"  {line}" if is_whole else line for line in item_lines(item))


def party_data(party: Party) -> dict[str, str]:
    return {key: name for key, name in party._asdict().items() if name}


def finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "level": str(finding.level),
        "summary": finding.summary,
        "writers": list(map(party_data, finding.parties)),
        "fields": [
            {
                "resource": row.resource,
                "path": row.path,
                "writes": row.writes,
                "objects": len(row.objects),
                "examples": sorted(row.objects)[:_MAX_EXAMPLES],
                "note": row.detail,
            }
            for row in finding.fields
        ],
        "notes": finding.notes,
        "fixes": [
            {
                "purpose": fix.purpose,
                "edits": [
                    {"policy": e.policy, "how": e.how, "at": _place(e), "lines": "\n".join(_lines(e))}
                    for e in fix.edits
                ],
                "commands": fix.commands,
            }
            for fix in finding.fixes
        ],
    }
