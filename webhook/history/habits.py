"""Judges each writer by all that it did, on every object and field.

An offender overwrites several owners on several fields, none of which it ever sets of its own accord. A writer that
only puts its own values back does not, and neither does one that shares a field with another.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto

from webhook.history.events import FieldKey, Party
from webhook.history.evidence import Evidence, Part
from webhook.history.stale_copies import Copying, Step
from webhook.ownership.managers import tool_of
from webhook.text import counted

ENOUGH_WRITES = 3
"""One line proves little, for the API server may have tried a write on an old copy of the object and then retried."""
_ALWAYS_FOLLOWS = 6
_DAY = 86_400
_STRAY = 8
"""A sign of authorship on fewer than one in so many of the objects that a writer overwrote is an accident."""


class Habit(StrEnum):
    REPLAYS = auto()
    """It sends stale copies of others' fields."""
    WIPES = auto()
    """It removes the fields that it does not know."""
    FORCES = auto()
    """It means its values, as a deploy tool does, but the fields are others'."""
    SHARES = auto()
    """It and another writer both set a field of their own accord."""
    DEFENDS = auto()
    """It only wrote fields that are its own, after an offender had taken them."""
    THIN = auto()
    """The evidence is too thin to say."""


@dataclass(eq=False)
class Conduct:
    """What the history shows of one writer."""

    writer: Party
    habit: Habit = Habit.THIN
    managers: set[str] = field(default_factory=set)
    own: set[FieldKey] = field(default_factory=set)
    """The fields that it sets of its own accord. Others may set them too."""
    foreign: set[FieldKey] = field(default_factory=set)
    """The fields that it overwrote, and that are others'."""
    undecided: set[FieldKey] = field(default_factory=set)
    """The fields that it overwrote, of which nothing shows whose they are."""
    copied: set[FieldKey] = field(default_factory=set)
    """Those of them on which its values have the signature of a stale copy."""
    victims: set[Party] = field(default_factory=set)
    overwrites: int = 0
    """How many changes it made, or tried to make, to the foreign fields."""
    is_indiscriminate: bool = False
    """Whether its habit would reach other fields too. One that only defies a policy has not shown that."""
    reason: str = ""
    """A sentence. It names no object, value or other writer, so the writer's vendor may read it."""
    missing: str = ""
    """If the evidence is thin, a sentence that says what more is needed."""

    @property
    def is_offender(self) -> bool:
        return self.habit in (Habit.REPLAYS, Habit.WIPES, Habit.FORCES)


@dataclass
class _Trespass:
    """A writer's overwrites of some fields that are not its own, summed up."""

    fields: int
    writes: int
    victims: set[Party]
    confirmed: int
    again: int


def conduct_of(
    writer: Party, parts: dict[FieldKey, Part], copyings: dict[FieldKey, Copying], evidence: Evidence
) -> Conduct:
    """`parts` has each field in which the writer had a part, and `copyings` those on which it showed a stale copy."""
    conduct = Conduct(writer, managers=evidence.managers.get(writer, set()) - {""}, copied=set(copyings))
    for key, part in parts.items():
        if key in copyings or part.declared:
            conduct.foreign.add(key)
        elif _is_own(writer, key, evidence):
            conduct.own.add(key)
        elif part.overwrote and _is_anothers(writer, key, evidence):
            conduct.foreign.add(key)
        elif part.overwrote:
            conduct.undecided.add(key)
    foreign = {key: parts[key] for key in conduct.foreign}
    conduct.overwrites = sum(part.sets + part.removals for part in foreign.values())
    conduct.victims = {victim for part in foreign.values() for victim in part.violations if victim.user}
    conduct.victims |= {copying.author for copying in copyings.values()}
    _name_the_habit(conduct, foreign, copyings, evidence)
    return conduct


def _is_own(writer: Party, key: FieldKey, evidence: Evidence) -> bool:
    pooled = evidence.fields[key]
    return outweighs(pooled.own_writes(writer), pooled.part(writer).overwrote)


def outweighs(signs: int, overwrote: int) -> bool:
    """Says whether signs of authorship on so many objects count, beside overwrites on so many."""
    return signs > 0 and signs * _STRAY >= overwrote


def _is_anothers(writer: Party, key: FieldKey, evidence: Evidence) -> bool:
    pooled = evidence.fields[key]
    return not pooled.part(writer).sets or any(pooled.own_writes(other) for other in pooled.parts if other != writer)


def _name_the_habit(
    conduct: Conduct, foreign: dict[FieldKey, Part], copyings: dict[FieldKey, Copying], evidence: Evidence
) -> None:
    removed = _summed(part for part in foreign.values() if part.removals > part.sets)
    changed = {key: part for key, part in foreign.items() if part.removals <= part.sets}
    scope = f"{counted(len(foreign), 'field')} that {'is' if len(foreign) == 1 else 'are'} not its own"
    times = counted(conduct.overwrites, "time")
    wipes = _wipes(removed)
    tramples = bool(copyings) or _tramples(conduct, changed, evidence)
    conduct.is_indiscriminate = wipes or tramples
    is_guilty = conduct.is_indiscriminate or _defies_a_policy(foreign.values())
    if wipes and (removed.fields >= len(changed) or not tramples):
        conduct.habit = Habit.WIPES
        conduct.reason = f"It removes what it does not know: {scope}, {times} in all."
    elif is_guilty and (copyings or _sends_copies(conduct, changed, evidence)):
        conduct.habit = Habit.REPLAYS
        conduct.reason = f"It sends stale copies: it overwrote {scope}, {times} in all."
    elif is_guilty:
        conduct.habit = Habit.FORCES
        conduct.reason = f"It forces its own values on {scope}, {times} in all."
    elif foreign:
        conduct.reason = f"It overwrote {scope}, {times} in all."
        conduct.missing = _what_is_missing(_summed(foreign.values()), evidence.last - evidence.first)
    else:
        conduct.reason = "Nothing shows whose the fields are that it overwrote."


def _summed(parts: Iterable[Part]) -> _Trespass:
    violating = [part for part in parts if part.violations]
    return _Trespass(
        fields=len(violating),
        writes=len({write for part in violating for write in part.writes}),
        victims={victim for part in violating for victim in part.violations},
        confirmed=sum(part.confirmed for part in violating),
        again=sum(part.again for part in violating),
    )


def _wipes(removed: _Trespass) -> bool:
    """A controller that clears one other's start-up marks has one victim, which does not put them back."""
    is_unwanted = len(removed.victims) > 1 or removed.again > 1
    return removed.fields > 1 and removed.writes >= ENOUGH_WRITES and is_unwanted


def _tramples(conduct: Conduct, changed: dict[FieldKey, Part], evidence: Evidence) -> bool:
    """People do not count as victims here, because an owner too overwrites their hot fixes."""
    victims = {
        key: {
            victim
            for victim in part.violations
            if victim.user and not victim.is_person and evidence.fields[key].own_writes(victim)
        }
        for key, part in changed.items()
    }
    telling = {key: _telling(key, part, conduct) for key, part in changed.items() if victims[key]}
    keys = [key for key, count in telling.items() if count]
    trespass = _summed(changed[key] for key in keys)
    if trespass.fields < 2 or min(trespass.writes, sum(telling.values())) <= ENOUGH_WRITES:
        return False
    back = sum(evidence.copies.steps(key, conduct.writer, Step.BACK) for key in keys)
    forward = sum(evidence.copies.steps(key, conduct.writer, Step.FORWARD) for key in keys)
    # One that shares a field comes first on about half of the older objects. One that copies it always follows.
    followed = sum(changed[key].followed for key in keys)
    has_several_victims = len(set[Party]().union(*(victims[key] for key in keys))) > 1
    if has_several_victims and trespass.fields > 2:
        # One that fills in others' defaults, once on each new object, never goes back and never does it again.
        return back + trespass.again > 0 or followed > 1
    # With so few fields or victims it may be sharing them, so more has to speak against it.
    is_sure = has_several_victims or trespass.confirmed >= ENOUGH_WRITES
    return is_sure and (followed >= _ALWAYS_FOLLOWS or (back >= ENOUGH_WRITES and back > 3 * forward))


def _telling(key: FieldKey, part: Part, conduct: Conduct) -> int:
    """Counts its violations, less the first on an object if it takes several fields: it may be setting itself up."""
    set_ups = sum(
        count
        for paths, count in part.set_ups.items()
        if not paths or any(path != key.path and FieldKey(key.resource, path) not in conduct.own for path in paths)
    )
    return part.violations.total() - set_ups


def _sends_copies(conduct: Conduct, changed: dict[FieldKey, Part], evidence: Evidence) -> bool:
    """A deploy tool writes what a manifest says, and a writer with one value for each field means that value."""
    is_a_tool = bool(conduct.managers) and all(map(tool_of, conduct.managers))
    is_constant = all(len(part.values) == 1 for part in changed.values())
    if is_a_tool or (is_constant and any(part.sets > ENOUGH_WRITES for part in changed.values())):
        return False
    back = sum(evidence.copies.steps(key, conduct.writer, Step.BACK) for key in changed)
    return conduct.is_indiscriminate or back >= ENOUGH_WRITES


def _defies_a_policy(parts: Iterable[Part]) -> bool:
    return _summed(part for part in parts if part.declared).writes >= ENOUGH_WRITES


def _what_is_missing(trespass: _Trespass, seconds: float) -> str:
    """`seconds` is how long the history is. The writer is taken to go on at the rate that it has shown."""
    lacking = ENOUGH_WRITES + 1 - trespass.writes
    if lacking > 0:
        wait = _days(seconds * lacking / max(trespass.writes, 1))
        return f"A habit takes {counted(lacking, 'more write')} over a known owner. Wait {wait}, and look again."
    return (
        "A habit takes more fields and owners, or two stale values on one object. "
        f"Wait {_days(seconds)}, or name the owner."
    )


def _days(seconds: float) -> str:
    return counted(max(math.ceil(seconds / _DAY), 1), "day")
