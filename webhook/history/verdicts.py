"""Who is right? Every command asks `Judgement.verdict`, so all give the same answer about one history.

Events are pooled in `evidence.py`, writers are judged in `habits.py`, and each fight is then decided here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from webhook.history.events import Event, FieldKey, Party
from webhook.history.evidence import Evidence, Part
from webhook.history.fights import Fight
from webhook.history.habits import Conduct, Habit, conduct_of
from webhook.history.stale_copies import Copying
from webhook.history.store import History


class Ground(StrEnum):
    """What decides a fight, from the strongest to none."""

    DECLARED = auto()
    """A policy names the owners, or makes the field read-only."""
    COPIES = auto()
    """One side put back values that the other wrote first."""
    HABIT = auto()
    """One side is an offender, and the field is not its own."""
    SHARED = auto()
    """Both sides set the field of their own accord, so neither is wrong."""
    RECORDED = auto()
    """One side is the confirmed owner. That shows only that it came first, so the other is no offender for it."""
    UNDECIDED = auto()


@dataclass(frozen=True)
class Verdict:
    ground: Ground
    right: tuple[Party, ...] = ()
    """It is empty for a read-only field, between two offenders, and where the fight is undecided."""
    wrong: tuple[Party, ...] = ()
    reason: str = ""
    """A sentence that names the sides, and no object or value. Of an undecided fight it says what is missing."""
    copying: Copying | None = None

    @property
    def is_decided(self) -> bool:
        """Whether a side is in the wrong."""
        return bool(self.wrong)

    @property
    def sentences(self) -> tuple[str, ...]:
        """The reason, and an example from one object if there is one that may be shown."""
        if not self.copying or not self.copying.example.values:
            return (self.reason,)
        name, values = self.copying.example
        return self.reason, f"On {name}, {self.copying.copier.name} put back {', then '.join(values)}."


class Judgement:
    """The fights and the writers of one history."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.fights = sorted(evidence.fights.values(), key=lambda fight: (-fight.count, fight.field, fight.sides))
        """The busiest fight comes first."""
        self.writers = self._conducts()
        """Everyone who had a part in a fight, by `Party.identity`."""
        self._verdicts: dict[Fight, Verdict] = {}
        self._offenders = [conduct for conduct in self.writers.values() if conduct.is_offender]
        self._excuse_the_rest()

    @property
    def offenders(self) -> list[Conduct]:
        """Gives the offenders, the worst first."""
        return sorted(self._offenders, key=lambda conduct: (-conduct.overwrites, conduct.writer))

    def offenders_in(self, fights: Iterable[Fight]) -> list[Conduct]:
        """Gives the offenders that are in the wrong in any of these fights, the worst first."""
        wrong = {side for fight in fights for side in self.verdict(fight).wrong}
        return [conduct for conduct in self.offenders if conduct.writer in wrong]

    def fight_of(self, event: Event) -> Fight | None:
        key = self.evidence.key_of(event)
        return self.evidence.fights.get(key) if key else None

    def verdict(self, fight: Fight) -> Verdict:
        """The fight need not be one of the history's: an object's record can show one too."""
        if fight not in self._verdicts:
            self._verdicts[fight] = (
                _by_declaration(fight)
                or self._by_copies(fight)
                or self._by_habit(fight)
                or self._as_shared(fight)
                or _by_record(fight)
                or _undecided(fight)
            )
        return self._verdicts[fight]

    def is_offence(self, event: Event) -> bool:
        """Whether an offender changed, or tried to change, a field that is not its own."""
        conduct = self.writers.get(event.writer.identity)
        return conduct is not None and conduct.is_offender and event.is_overwrite and event.field in conduct.foreign

    def _conducts(self) -> dict[Party, Conduct]:
        parts: dict[Party, dict[FieldKey, Part]] = {}
        for key, pooled in self.evidence.fields.items():
            for party, part in pooled.parts.items():
                parts.setdefault(party, {})[key] = part
        copyings: dict[Party, dict[FieldKey, Copying]] = {}
        for fight in self.fights:
            if copying := self._copying(fight):
                copyings.setdefault(copying.copier, {})[fight.field] = copying
                # A copier that is taken for the owner is in no line as a writer.
                parts.setdefault(copying.copier, {}).setdefault(fight.field, Part())
        return {party: conduct_of(party, its, copyings.get(party, {}), self.evidence) for party, its in parts.items()}

    def _excuse_the_rest(self) -> None:
        """Names the habit of each writer that overwrote no field of another's."""
        verdicts: dict[Party, list[Verdict]] = {}
        for fight in self.fights:
            for side in fight.sides:
                verdicts.setdefault(side, []).append(self.verdict(fight))
        for party, conduct in self.writers.items():
            its = verdicts.get(party, [])
            if conduct.is_offender or any(party in verdict.wrong for verdict in its):
                continue
            if any(verdict.ground is Ground.SHARED for verdict in its):
                conduct.habit = Habit.SHARES
                conduct.reason = "It and another writer both set a field of their own accord."
                conduct.missing = ""
            elif all(party in verdict.right for verdict in its):
                conduct.habit = Habit.DEFENDS
                conduct.reason = "It wrote only fields that are its own."
                conduct.missing = ""

    def _copying(self, fight: Fight) -> Copying | None:
        if fight.is_declared or len(fight.sides) != 2:  # what a policy declares outranks what the values show
            return None
        one, other = fight.sides
        copies = self.evidence.copies
        found = copies.copying(fight.field, one, other) or copies.copying(fight.field, other, one)
        return None if found is None or self.evidence.fields[fight.field].may_be_chance(found) else found

    def _by_copies(self, fight: Fight) -> Verdict | None:
        if not (copying := self._copying(fight)):
            return None
        author = copying.author
        copier = copying.copier
        reason = (
            f"{author.name} is the author: it first wrote {copying.copies:,} values that {copier.name} later put back."
        )
        return Verdict(Ground.COPIES, (author,), (copier,), reason, copying)

    def _by_habit(self, fight: Fight) -> Verdict | None:
        found = {side: conduct for side in fight.sides if (conduct := self._offender_behind(side, fight))}
        if not found:
            return None
        right = tuple(side for side in fight.sides if side not in found)
        conduct = next(iter(found.values()))
        reason = f"{conduct.writer.name} is an offender, and this field is not its own. {conduct.reason}"
        return Verdict(Ground.HABIT, right, tuple(found), reason)

    def _offender_behind(self, side: Party, fight: Fight) -> Conduct | None:
        """A bare manager name counts as an offender's where it is a claim that the field's author overwrote."""
        for conduct in self._offenders:
            if fight.field not in conduct.foreign:
                continue
            if side == conduct.writer:
                return conduct
            if not side.user and side.manager in conduct.managers:
                others = [self.writers.get(other) for other in fight.others(side)]
                if any(other and fight.field in other.own for other in others):
                    return conduct
        return None

    def _as_shared(self, fight: Fight) -> Verdict | None:
        """Sides that keep going back to their earlier values do not share a field. They fight over it."""
        conducts = [self.writers.get(side) for side in fight.sides]
        are_authors = all(conduct and fight.field in conduct.own for conduct in conducts)
        if len(conducts) < 2 or not are_authors or fight.count < 2 or fight.returns * 2 >= fight.count:
            return None
        names = " and ".join(side.name for side in fight.sides)
        return Verdict(Ground.SHARED, fight.sides, (), f"{names} both set it of their own accord.")


def _by_declaration(fight: Fight) -> Verdict | None:
    if not fight.is_declared:
        return None
    writer, *owners = fight.sides
    names = ", ".join(owner.name for owner in owners)
    reason = f"A policy gives it to {names}." if owners else f"A policy keeps it from {writer.name}."
    return Verdict(Ground.DECLARED, tuple(owners), (writer,), reason)


def _by_record(fight: Fight) -> Verdict | None:
    """It holds if every overwrite was the same side's, against the confirmed owner, and there was more than one."""
    if len(fight.sides) < 2 or len(fight.overwrites) != 1 or fight.count < 2:
        return None
    (writer,) = fight.overwrites
    if fight.over_confirmed[writer] < fight.count:
        return None
    (owner,) = fight.others(writer)
    return Verdict(
        Ground.RECORDED, (owner,), (writer,), f"Fieldkeeper has recorded {owner.name} as the confirmed owner."
    )


def _undecided(fight: Fight) -> Verdict:
    if len(fight.sides) == 1 and not fight.sides[0].user:
        reason = (
            "Values go back and forth under one manager name, which may hide two programs. "
            "To tell them apart by their accounts, install Fieldkeeper in Audit."
        )
    elif fight.count == 1:
        reason = "There was only one such write, and one line alone decides nothing."
    else:
        reason = "Nothing shows which side is right."
    return Verdict(Ground.UNDECIDED, reason=reason)


def judge(history: History) -> Judgement:
    """Judges all that was read. The history's filters choose what is shown, and have no say here."""
    return judge_events(history.events(everything=True), history.users_behind)


def judge_events(events: Iterable[Event], users_behind: Mapping[str, set[str]]) -> Judgement:
    """Each object's events come in the order of time. `users_behind` says who wrote under each manager name."""
    evidence = Evidence(users_behind)
    for event in events:
        evidence.add(event)
    return Judgement(evidence)
