"""What the page tells, worked out from the history in two passes."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from webhook.commands.report.charts import TimeChart
from webhook.history.events import STOPPED
from webhook.history.stale_copies import Copying
from webhook.history.store import History
from webhook.history.summary import Group, Summary
from webhook.history.verdicts import Ground, Judgement, Verdict
from webhook.history.words import owner_names, short_name
from webhook.history.writes import PastWrite
from webhook.reporting.audit_format import AuditViolation

MAX_FIGHTS, MAX_STEPS = 12, 8
NOBODY = "nobody (read-only or unowned)"


@dataclass(frozen=True)
class TimelineStep:
    """One write in a fight's timeline."""

    write: PastWrite
    violation: AuditViolation

    @property
    def decision(self) -> str:
        return self.violation.decision or self.write.line.decision


@dataclass(eq=False)
class FieldFight:
    """All that was logged of one field of one resource, whichever side wrote."""

    resource: str
    path: str
    groups: list[Group]
    verdicts: list[Verdict]
    object_count: int = 0
    _last_object: str | None = None
    _latest: list[tuple[bool, float, int, TimelineStep]] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(group.count for group in self.groups)

    @property
    def first(self) -> float:
        return min(group.first for group in self.groups)

    @property
    def last(self) -> float:
        return max(group.last for group in self.groups)

    @property
    def decisions(self) -> Counter[str]:
        return sum((group.decisions for group in self.groups), Counter())

    @property
    def writers(self) -> list[str]:
        return list(dict.fromkeys(short_name(group.user) for group in self.groups))

    @property
    def owners(self) -> list[str]:
        names = owner_names(owner for group in self.groups for owner in group.owners)
        return [name.replace("(presumed)", " (presumed)") for name in names]

    @property
    def policies(self) -> list[str]:
        return sorted({policy for group in self.groups for policy in group.policies})

    @property
    def notes(self) -> list[str]:
        return sorted({note for group in self.groups for note in group.notes})

    @property
    def copied(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.copying), None)

    @property
    def stops_the_author(self) -> bool:
        author = self.copied.right[0] if self.copied else None
        return any(fight.over_confirmed[author] for group in self.groups for fight in group.fights if author)

    @property
    def is_undecided(self) -> bool:
        return any(verdict.ground is Ground.UNDECIDED for verdict in self.verdicts)

    @property
    def steps(self) -> list[TimelineStep]:
        """The latest, oldest first."""
        return sorted((step for *_, step in self._latest), key=lambda step: (not step.write.since, step.write.last))

    def note(self, step: TimelineStep, serial: int) -> None:
        name = step.write.line.object_name
        self.object_count, self._last_object = self.object_count + (name != self._last_object), name
        keep = heapq.heappush if len(self._latest) < MAX_STEPS else heapq.heappushpop
        keep(self._latest, (not step.write.since, step.write.last, serial, step))


@dataclass
class Offender:
    """A writer whose client needs mending."""

    name: str
    count: int = 0
    managers: set[str] = field(default_factory=set)
    fights: list[FieldFight] = field(default_factory=list)
    copies: Copying | None = None
    """A fight in which it showed the signature of a stale copy."""


@dataclass
class PageFacts:
    summary: Summary
    fights: list[FieldFight]
    """The busiest first. Only the first MAX_FIGHTS have timelines."""
    chart: TimeChart
    decisions: Counter[str] = field(default_factory=Counter)
    """Of whole writes."""
    object_count: int = 0

    @property
    def stopped(self) -> int:
        return sum(self.decisions[decision] for decision in STOPPED)

    @property
    def all_are_stopped(self) -> bool:
        return all(decision in STOPPED for group in self.summary.groups for decision in group.decisions)

    @property
    def flows(self) -> Counter[tuple[str, str]]:
        """How many changes each writer made to each owner's fields."""
        flows = Counter[tuple[str, str]]()
        for group in self.summary.groups:
            if changes := group.count - group.decisions["late"] - group.decisions["exempted"]:
                owners = owner_names(group.owners, graded=False)
                flows[short_name(group.user), ", ".join(owners) or NOBODY] += changes
        return flows

    @property
    def offenders(self) -> list[Offender]:
        """The busiest first. An author that was only taking its field back is none, nor a side of an open fight."""
        found: dict[str, Offender] = {}
        for fight in self.fights:
            for side, verdict in {side: each for each in fight.verdicts for side in each.wrong}.items():
                groups = [group for group in fight.groups if group.user == side.user]
                offender = found.setdefault(side.name, Offender(side.name))
                # A copier that is taken for the owner is in no line as a writer.
                offender.count += sum(group.count for group in groups) or (
                    verdict.copying.copies if verdict.copying else 0
                )
                offender.managers |= {manager for group in groups for manager in group.managers}
                offender.fights.append(fight)
                offender.copies = offender.copies or verdict.copying
        return sorted(found.values(), key=lambda offender: -offender.count)


def gather(history: History, summary: Summary, judgement: Judgement) -> PageFacts:
    fights: dict[tuple[str, str], FieldFight] = {}
    for group in summary.groups:
        if group.path:
            key = group.resource, group.path
            told_of = fights.setdefault(key, FieldFight(*key, [], []))
            told_of.groups.append(group)
            told_of.verdicts += map(judgement.verdict, group.fights)
    facts = PageFacts(summary, sorted(fights.values(), key=lambda f: -f.count), TimeChart(summary.first, summary.last))
    told = {(fight.resource, fight.path): fight for fight in facts.fights[:MAX_FIGHTS]}
    last_object, serials = None, count()
    for write in history.by_object():
        line = write.line
        facts.decisions[line.decision] += write.writes
        facts.chart.add(write.first, write.last, line.decision, write.writes)
        facts.object_count += (line.resource, line.object_name) != last_object
        last_object = line.resource, line.object_name
        for violation in {each.path: each for each in line.violations}.values():
            if fight := told.get((line.resource, violation.path)):
                fight.note(TimelineStep(write, violation), next(serials))
    return facts
