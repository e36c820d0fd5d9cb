"""A plan for people, on one page that starts with the verdict and the offenders, and as data."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

from webhook.commands.common.output import Coloured, emit, say, table
from webhook.commands.plan.finding_view import finding_data, height_of, party_data, print_finding, print_headline
from webhook.commands.plan.findings import Finding, Level, listed
from webhook.commands.plan.model import OpenFight, Plan, Written
from webhook.history.habits import Conduct, Habit
from webhook.history.verdicts import Ground
from webhook.history.words import conduct_data
from webhook.text import counted

T = TypeVar("T")

_MAX_OFFENDERS = 8
_MAX_OPEN = 4
_MAX_THIN = 2
_MAX_GAPS = 3
_MAX_HEADLINES = 6
_ROOM_FOR_DETAIL = 16
"""How many lines the fields and the fixes of findings may take without --full."""
_HABITS = {
    Habit.REPLAYS: "replays stale copies",
    Habit.WIPES: "wipes what it does not know",
    Habit.FORCES: "forces its own values",
}


def show_plan(plan: Plan, output: str, everything: bool) -> None:
    if output != "table":
        emit(_as_data(plan), output)
        return
    say(_verdict(plan))
    _print_offenders(plan, everything)
    if plan.written:
        _print_written(plan.written)
        _print_open(plan.open_fights, everything)
    _print_thin([conduct for conduct in plan.others if conduct.missing], everything)
    _print_findings(plan.findings, everything)
    say()
    for sentence in plan.basis:
        say(sentence)
    for gap in _first(plan.unchecked, _MAX_GAPS, everything):
        say(Coloured("Not checked: ", "yellow"), gap)
    _say_more(plan.unchecked, _MAX_GAPS, everything)
    if step := _next_step(plan):
        say(step)


def _verdict(plan: Plan) -> Coloured:
    levels = Counter(finding.level for finding in plan.findings)
    found = " and ".join(
        counted(levels[level], str(level)) for level in (Level.BLOCKER, Level.WARNING) if levels[level]
    )
    if levels[Level.BLOCKER]:
        return Coloured(f"Not ready: {found}.", "red")
    if plan.unread:
        return Coloured(f"Not ready: {' and '.join(plan.unread)} could not be read.", "red")
    if plan.written and not plan.written.fences:
        why = "each offender is already stopped" if plan.offenders else "the history shows no offender"
        return Coloured(f"Nothing to add: {why}.", "green")
    so_far = ", as far as it could be checked" if plan.unchecked else ""
    return Coloured(f"Ready to enforce{so_far}" + (f", with {found}." if found else "."), "green")


def _print_offenders(plan: Plan, everything: bool) -> None:
    if not plan.offenders:
        return
    say()
    rows = [
        [each.writer.name, _HABITS[each.habit], f"{each.overwrites:,}", f"{len(each.foreign):,}", _victims(each)]
        for each in _first(plan.offenders, _MAX_OFFENDERS, everything)
    ]
    table(["OFFENDER", "HABIT", "OVERWRITES", "FIELDS", "TAKEN FROM"], rows)
    _say_more(plan.offenders, _MAX_OFFENDERS, everything)
    for each in plan.offenders if everything else ():
        say(f"{each.writer.name}: {each.reason}")
        for key in sorted(each.foreign):
            say(f"  {key.resource} {key.path}")


def _victims(offender: Conduct) -> str:
    names = [victim.name for victim in sorted(offender.victims, key=lambda victim: (victim.is_person, victim))]
    return ", ".join(names[:2]) + (f" and {len(names) - 2:,} more" if len(names) > 2 else "")


def _print_written(written: Written) -> None:
    say()
    if written.fences:
        names = counted(len({fence.offender.writer for fence in written.fences}), "offender")
        say(f"Wrote {written.path}. It adds Strip for {names}, and for nobody else.")
    else:
        say(f"Wrote {written.path}, with no policy added.")
    if written.kept_in_audit:
        say(f"It sets {listed(written.kept_in_audit)} to Audit. Without --write, plan says why Strip is unsafe.")


def _print_open(open_fights: Sequence[OpenFight], everything: bool) -> None:
    if not open_fights:
        return
    say()
    say("These stay watched, and hold nothing up:")
    rows = [
        [
            fight.field.path,
            " and ".join(side.name for side in fight.sides),
            f"{fight.count:,}",
            "shared" if verdict.ground is Ground.SHARED else "undecided",
        ]
        for fight, verdict in _first(open_fights, _MAX_OPEN, everything)
    ]
    table(["FIELD", "BETWEEN", "WRITES", "VERDICT"], rows, indent=2)
    _say_more(open_fights, _MAX_OPEN, everything)


def _print_thin(writers: Sequence[Conduct], everything: bool) -> None:
    if writers:
        say()
    for each in _first(sorted(writers, key=lambda each: -each.overwrites), _MAX_THIN, everything):
        say(Coloured("Too early to judge ", "cyan"), f"{each.writer.name}. {each.missing}")
    _say_more(writers, _MAX_THIN, everything)


def _print_findings(findings: Sequence[Finding], everything: bool) -> None:
    """The gravest findings are shown with their fields and fixes while there is room, and the rest in one line each."""
    room = _ROOM_FOR_DETAIL
    is_brief = False
    for finding in _first(findings, _MAX_HEADLINES, everything):
        room -= height_of(finding)
        if not is_brief:
            say()
        if everything or room >= 0 or finding is findings[0]:
            print_finding(finding, everything)
        else:
            is_brief = True
            print_headline(finding)
    if not everything and len(findings) > _MAX_HEADLINES:
        say(f"And {len(findings) - _MAX_HEADLINES:,} more. --full shows each, with its fields and its fix.")
    elif is_brief:
        say("--full shows the fields and the fix of each.")


def _next_step(plan: Plan) -> str:
    if plan.written is None:
        is_due = plan.offenders and plan.blockers
        return "Next: add --write FILE, for a policy that stops the offenders and nobody else." if is_due else ""
    if not plan.written.fences or not plan.is_ready:
        return ""
    path = shlex.quote(plan.written.path)
    how = (
        f"`helm upgrade` with `--reset-values --values {path}`"
        if plan.written.is_values
        else f"`kubectl apply -f {path}`"
    )
    return f"Next: {how}. Then `fieldkeeper repair {path}` puts back what was lost."


def _first(items: Sequence[T], most: int, everything: bool) -> Sequence[T]:
    return items if everything else items[:most]


def _say_more(items: Sequence[object], most: int, everything: bool) -> None:
    if not everything and len(items) > most:
        say(f"  And {len(items) - most:,} more, which --full shows.")


def _as_data(plan: Plan) -> dict[str, Any]:
    data = {
        "ready": plan.is_ready,
        "policies": [{"name": policy.name, "action": str(policy.action)} for policy in plan.policies],
        "objects": plan.objects,
        "loggedWrites": plan.writes,
        "basis": plan.basis,
        "offenders": list(map(conduct_data, plan.offenders)),
        "otherWriters": list(map(conduct_data, plan.others)),
        "openFights": [
            fight.field._asdict()
            | {"sides": list(map(party_data, fight.sides)), "writes": fight.count, "ground": str(verdict.ground)}
            | {"reason": verdict.reason}
            for fight, verdict in plan.open_fights
        ],
        "findings": list(map(finding_data, plan.findings)),
        "notChecked": plan.unchecked,
    }
    if written := plan.written:
        added = [fence.name for fence in written.fences]
        data["written"] = {"path": written.path, "added": added, "keptInAudit": written.kept_in_audit}
    return data
