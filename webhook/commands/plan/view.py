"""A plan for people, and as data."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from webhook.commands.common.output import Coloured, emit, say, table
from webhook.commands.common.suggest import TO_FILL_IN, mapping_lines
from webhook.commands.plan.findings import AffectedField, Finding, Fix, Level, PolicyEdit
from webhook.commands.plan.run import Plan
from webhook.text import counted

_COLOURS = {Level.BLOCKER: "red", Level.WARNING: "yellow", Level.NOTE: "cyan"}
_IN_FULL, _IN_BRIEF = 3, 20
"""How many findings of one kind are shown with their fields and fixes, and how many at all."""
_MAX_ROWS, _MAX_LINES, _MAX_COMMANDS, _MAX_COMMAND = 5, 20, 3, 400
_MAX_EXAMPLES = 20


def show_plan(plan: Plan, output: str, everything: bool) -> None:
    if output != "table":
        emit(_as_data(plan), output)
        return
    for sentence in plan.basis:
        say(sentence)
    shown, total = Counter[tuple[str, Level]](), Counter((each.kind, each.level) for each in plan.findings)
    for finding in plan.findings:
        kind = finding.kind, finding.level
        shown[kind] += 1
        if everything or shown[kind] <= _IN_FULL:
            say()
            _print(finding, everything)
        elif shown[kind] <= _IN_BRIEF:
            if shown[kind] == _IN_FULL + 1:
                say()
            _headline(finding)
        if not everything and shown[kind] == total[kind] > _IN_FULL:
            more = f"And {total[kind] - _IN_BRIEF:,} more like these. " * (total[kind] > _IN_BRIEF)
            say(f"  {more}--full shows the fields and the fix of each.")
    say()
    for gap in plan.unchecked:
        say(Coloured("Not checked: ", "yellow"), gap)
    say(_verdict(plan))


def _verdict(plan: Plan) -> Coloured:
    levels = Counter(finding.level for finding in plan.findings)
    found = " and ".join(
        counted(levels[level], str(level)) for level in (Level.BLOCKER, Level.WARNING) if levels[level]
    )
    if levels[Level.BLOCKER]:
        return Coloured(f"Not ready: {found}.", "red")
    if plan.unread:
        return Coloured(f"Not ready: {' and '.join(plan.unread)} could not be read.", "red")
    so_far = ", as far as it could be checked" * bool(plan.unchecked)
    return Coloured(f"Ready to enforce{so_far}{f', with {found}' * bool(found)}.", "green")


def _headline(finding: Finding) -> None:
    say(Coloured(f"{finding.level.title()}: ", _COLOURS[finding.level]), finding.summary)


def _print(finding: Finding, everything: bool) -> None:
    _headline(finding)
    if rows := finding.fields if everything else finding.fields[:_MAX_ROWS]:
        _print_fields(rows)
    if more := len(finding.fields) - len(rows):
        say(f"  And {more:,} more, which --full shows.")
    for note in finding.notes:
        say(f"  {note}")
    for fix in finding.fixes:
        _print_fix(fix, everything)
    if any(map(_has_a_blank, finding.fixes)):
        say(f"  Put the right service account in place of {TO_FILL_IN}.")


def _print_fields(rows: Sequence[AffectedField]) -> None:
    has_writes = any(row.writes for row in rows)
    cells = [
        [row.resource, row.path, f"{row.writes:,}" * has_writes, f"{len(row.objects):,}", min(row.objects), row.detail]
        for row in rows
    ]
    columns = zip(["RESOURCE", "FIELD", "WRITES", "OBJECTS", "EXAMPLE", "NOTE"], *cells, strict=True)
    headers, *lines = zip(*(column for column in columns if any(column[1:])), strict=True)
    table(headers, lines, indent=2)


def _print_fix(fix: Fix, everything: bool) -> None:
    steps = [(_instruction(edit), list(_lines(edit))) for edit in fix.edits]
    steps += [("run", fix.commands)] * bool(fix.commands)
    is_long = (
        sum(len(lines) + 1 for _, lines in steps) > _MAX_LINES
        or len(fix.commands) > _MAX_COMMANDS
        or any(len(command) > _MAX_COMMAND for command in fix.commands)
    )
    start = f"{fix.purpose},"
    if is_long and not everything:
        what = "run the commands" if fix.commands else "use the policy lines"
        say(f"  {start} {what} that --full shows.")
        return
    for number, (instruction, lines) in enumerate(steps):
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
    yield from [f"{edit.key}:"] * is_whole
    for item in edit.value:
        yield from ("  " * is_whole + f"{' ' if n else '-'} {line}" for n, line in enumerate(mapping_lines(item)))


def _as_data(plan: Plan) -> dict[str, Any]:
    return {
        "ready": plan.is_ready,
        "policies": [{"name": policy.name, "action": str(policy.action)} for policy in plan.policies],
        "objects": plan.objects,
        "loggedWrites": plan.writes,
        "basis": plan.basis,
        "findings": list(map(_finding_data, plan.findings)),
        "notChecked": plan.unchecked,
    }


def _finding_data(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "level": str(finding.level),
        "summary": finding.summary,
        "writers": [{key: name for key, name in party._asdict().items() if name} for party in finding.parties],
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
