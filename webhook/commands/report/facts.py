"""Counts what the page shows. Who is right, and who is an offender, comes from the `Judgement` alone."""

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count

from webhook.commands.report.charts import Series, TimeAxis
from webhook.history.events import DRY_RUN, STOPPED, Event, FieldKey, Party, events_of
from webhook.history.fights import Fight
from webhook.history.habits import Conduct
from webhook.history.store import History
from webhook.history.summary import Summary
from webhook.history.verdicts import Ground, Judgement, Verdict
from webhook.history.writes import PastWrite

MAX_STEPS = 8


@dataclass(slots=True)
class Tally:
    """Counts some changes. It takes them one object after the other."""

    outcomes: Counter[str] = field(default_factory=Counter)
    fields: Counter[FieldKey] = field(default_factory=Counter)
    namespaces: set[str] = field(default_factory=set)
    objects: int = 0
    first: float = math.inf
    last: float = 0
    _last_object: tuple[str, str] | None = None

    def add(self, event: Event, namespace: str) -> None:
        if event.path:
            self.outcomes[event.outcome] += event.count
            self.fields[event.field] += event.count
        if namespace:
            self.namespaces.add(namespace)
        if self._last_object != (event.resource, event.object_id):
            self._last_object = event.resource, event.object_id
            self.objects += 1
        self.first = min(self.first, event.first)
        self.last = max(self.last, event.time)

    @property
    def changes(self) -> int:
        return self.outcomes.total()

    @property
    def stopped(self) -> int:
        return sum(self.outcomes[decision] for decision in STOPPED)

    @property
    def let_through(self) -> int:
        """Counts the changes that took effect with no exemption."""
        return self.changes - self.stopped - self.outcomes["exempted"] - self.outcomes[DRY_RUN]


@dataclass(slots=True)
class WriterRow:
    """One writer's writes. An offender's row counts only its offences, and its other writes apart."""

    writer: Party
    conduct: Conduct | None
    """It is None for a writer that had no part in any fight."""
    trend: Series
    tally: Tally = field(default_factory=Tally)
    managers: set[str] = field(default_factory=set)
    other_writes: int = 0
    _writes: int = 0

    @property
    def is_offender(self) -> bool:
        return self.conduct is not None and self.conduct.is_offender

    @property
    def writes(self) -> int:
        """Of a report's rows for the fields of one write only one counts it, and that row may not be among these."""
        return max([self._writes, *self.tally.fields.values()])

    def add(self, write: PastWrite, events: list[Event]) -> None:
        """`events` are those of the write that count in this row."""
        if not events:
            self.other_writes += write.writes
            return
        self._writes += write.writes
        for event in events:
            self.tally.add(event, write.line.scope)
            self.trend.add(event.first, event.time, "", event.count)
            if event.writer.manager:
                self.managers.add(event.writer.manager)


@dataclass(slots=True)
class FieldRow:
    """The changes of one fight, or else one writer's changes to a field that nobody fought over."""

    key: FieldKey
    sides: tuple[Party, ...]
    verdict: Verdict | None
    tally: Tally = field(default_factory=Tally)
    writers: Counter[Party] = field(default_factory=Counter)
    policies: set[str] = field(default_factory=set)
    notes: dict[str, None] = field(default_factory=dict)
    example: Event | None = None
    """A change to the object of the verdict's example. There is none if the filters hide that object."""
    stops_the_right_side: bool = False
    _latest: list[tuple[bool, float, int, Event]] = field(default_factory=list)

    @property
    def is_undecided(self) -> bool:
        return self.verdict is not None and self.verdict.ground is Ground.UNDECIDED

    @property
    def steps(self) -> list[Event]:
        """Gives the latest changes, the oldest first. Those whose values were kept are preferred."""
        return [event for *_, event in sorted(self._latest)]

    def add(self, event: Event, namespace: str, serial: int) -> None:
        self.tally.add(event, namespace)
        self.writers[event.writer.identity] += event.count
        if event.policy:
            self.policies.add(event.policy)
        if event.note:
            self.notes[event.note] = None
        if verdict := self.verdict:
            if verdict.copying and verdict.copying.example.object == event.object:
                self.example = event
            if verdict.is_decided and event.is_violation and event.writer.identity in verdict.right:
                self.stops_the_right_side = True
        keep = heapq.heappush if len(self._latest) < MAX_STEPS else heapq.heappushpop
        keep(self._latest, (event.first == event.time, event.time, serial, event))


@dataclass
class PageFacts:
    chart: Series
    total: Tally = field(default_factory=Tally)
    late: int = 0
    """The writes that could not be judged in time."""
    late_allowed: int = 0
    offenders: list[WriterRow] = field(default_factory=list)
    """The busiest first, as in the next two."""
    others: list[WriterRow] = field(default_factory=list)
    rows: list[FieldRow] = field(default_factory=list)
    """The fights come before the other changes."""
    lost: defaultdict[Party, list[FieldRow]] = field(default_factory=lambda: defaultdict(list))
    """The fights in which each writer is in the wrong."""

    @property
    def fights(self) -> list[FieldRow]:
        return [row for row in self.rows if row.verdict]

    @property
    def undecided(self) -> list[FieldRow]:
        return [row for row in self.rows if row.is_undecided]

    @property
    def unexplained(self) -> list[WriterRow]:
        """Gives the writers that are in the wrong in some fight, but show no habit."""
        return [row for row in self.others if row.conduct and self.lost.get(row.writer)]


def gather(history: History, summary: Summary, judgement: Judgement, now: float) -> PageFacts:
    """The summary has at least one write."""
    axis = _axis(history, summary, now)
    facts = PageFacts(Series(axis))
    writers = {
        each.writer: WriterRow(each.writer, each, Series(axis)) for each in judgement.offenders_in(summary.fights)
    }
    rows: dict[Fight | tuple[FieldKey, Party], FieldRow] = {}
    serials = count()
    for write in history.by_object():
        line = write.line
        events = list(events_of(write))
        writer = events[0].writer.identity
        if writer not in writers:
            writers[writer] = WriterRow(writer, judgement.writers.get(writer), Series(axis))
        is_offender = writers[writer].is_offender
        writers[writer].add(write, [each for each in events if not is_offender or judgement.is_offence(each)])
        if line.decision == "late" and not line.dry_run:
            facts.late += write.writes
            facts.late_allowed += write.writes if line.allowed is not False else 0
        for event in events:
            facts.total.add(event, line.scope)
            if not event.path:
                continue
            facts.chart.add(event.first, event.time, event.outcome, event.count)
            fight = judgement.fight_of(event)
            key = fight or (event.field, writer)
            if key not in rows:
                verdict = judgement.verdict(fight) if fight else None
                rows[key] = FieldRow(event.field, fight.sides if fight else (writer,), verdict)
            rows[key].add(event, line.scope, next(serials))
    for row in sorted(writers.values(), key=lambda row: (-row.writes, -row.tally.changes, row.writer)):
        (facts.offenders if row.is_offender else facts.others).append(row)
    facts.rows = sorted(rows.values(), key=lambda row: (not row.verdict, -row.tally.changes, row.key, row.sides))
    for field_row in facts.rows:
        for side in field_row.verdict.wrong if field_row.verdict else ():
            facts.lost[side].append(field_row)
    return facts


def _axis(history: History, summary: Summary, now: float) -> TimeAxis:
    """The axis spans the period that was asked for, or else the whole history, so that a writer's quiet days show."""
    known = history.coverage.periods if history.coverage else [history.span or (summary.first, summary.last)]
    times = [summary.first, summary.last, *(time for period in known for time in period)]
    filters = history.filters
    is_asked_for = filters.since > 0 or filters.until < math.inf
    end = max(now, *times) if is_asked_for else max(times)
    return TimeAxis(filters.since or min(times), min(filters.until, end), known)
