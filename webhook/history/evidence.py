"""Pools what the events show: the fights, and each writer's part in each field over all objects.

Nothing is concluded here. Memory grows with the fields and the writers, and not with the objects or the events.
"""

import math
from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from webhook.history.events import Event, FieldKey, Party, party_of
from webhook.history.fights import Fight, FightKey
from webhook.history.stale_copies import MAX_OBJECTS, Copying, StaleCopies, Step, recently_used
from webhook.ownership.managers import SHARED
from webhook.reporting.audit_format import AuditOwner

MAX_FIGHTS = 50_000
_FEW_VALUES = 8
_MAX_WRITES = 10
_MAX_SET_UPS = 16


@dataclass(slots=True)
class Part:
    """One writer's part in one field."""

    held: int = 0
    """On how many objects a policy or the record showed it as the owner, outside any contest."""
    opened: int = 0
    """On how many it changed a value that nobody had changed since the install, so that no copy of it was stale."""
    renewed: int = 0
    """On how many it wrote a value that it cannot have copied."""
    overwrote: int = 0
    """On how many it overwrote another."""
    again: int = 0
    """How often it overwrote another on an object where it had done so before, and the value had come back."""
    continued: int = 0
    """On how many it changed a value whose claim it held, so that there was no change of another's to undo."""
    values: set[str] = field(default_factory=set)
    """The first two different values that it wrote, on any object."""
    sets: int = 0
    removals: int = 0
    violations: Counter[Party] = field(default_factory=Counter)
    """Its overwrites outside any contest, by whose field it was. In a contest it may only take its own value back."""
    followed: int = 0
    """On how many objects its first overwrite came after a change by a presumed owner."""
    set_ups: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Its first violations on an object that were part of a write to several fields, by the paths of that write."""
    confirmed: int = 0
    """How many violations were against a confirmed or declared owner."""
    declared: int = 0
    writes: set[tuple[str, float]] = field(default_factory=set)
    """The object and the time of the first few violations. They tell several writes from one with several fields."""


@dataclass(slots=True)
class FieldEvidence:
    parts: dict[Party, Part] = field(default_factory=dict)
    _values: set[str] = field(default_factory=set)

    def part(self, party: Party) -> Part:
        return self.parts.get(party) or self.parts.setdefault(party, Part())

    def own_writes(self, party: Party) -> int:
        """Counts the signs that the writer sets this field of its own accord, and does not merely copy it."""
        part = self.parts.get(party) or Part()
        # Among a few values, one that looks new may be a copy of what came and went between two lines. Only the
        # claim then shows that nobody wrote in between.
        return part.held + part.opened + (part.renewed if len(self._values) > _FEW_VALUES else part.continued)

    def may_be_chance(self, copying: Copying) -> bool:
        """Among a few values, a writer that also sets the field of its own accord hits on the other's by chance."""
        part = self.parts.get(copying.copier) or Part()
        has_few_values = len(self._values) <= _FEW_VALUES and part.overwrote > 1
        return has_few_values and part.opened + part.continued > 0 and copying.copies <= _FEW_VALUES

    def note_values(self, event: Event) -> None:
        if len(self._values) <= _FEW_VALUES:
            self._values.update(repr(value) for value in event.values if value is not None)


class Evidence:
    def __init__(self, users_behind: Mapping[str, set[str]]) -> None:
        self.users_behind = users_behind
        """Who has written under each manager name."""
        self.fights: dict[FightKey, Fight] = {}
        self.fields: dict[FieldKey, FieldEvidence] = {}
        self.managers: dict[Party, set[str]] = {}
        """The names under which each writer overwrote."""
        self.copies = StaleCopies()
        self.first = math.inf
        self.last = 0.0
        self.left_out = 0
        """The overwrites that came after MAX_FIGHTS fights, and belong to none of them."""
        self._keys = lru_cache(maxsize=4096)(self._key)
        self._counted = OrderedDict[tuple[FieldKey, str], set[object]]()

    def add(self, event: Event) -> Fight | None:
        """Takes each object's events in the order of time, and returns the fight that this one belongs to."""
        self.first = min(self.first, event.first)
        self.last = max(self.last, event.time)
        key = self.key_of(event)
        if key is None:
            if not event.is_violation:  # a watch also sees a holder change its own value
                self.copies.add(event)
            return None
        if key not in self.fights:
            if len(self.fights) >= MAX_FIGHTS:
                self.left_out += event.count
                return None
            self.fights[key] = Fight(*key)
        fight = self.fights[key]
        step = self.copies.add(event)
        counted = recently_used(self._counted, (event.field, event.object_id), set, MAX_OBJECTS)
        writer = self.side_of(event.writer)
        fight.add(event, writer, on_a_new_object=_is_first(counted, fight), returns=step is Step.BACK)
        self.managers.setdefault(writer, set()).add(event.writer.manager)
        pooled = self.fields.get(event.field) or self.fields.setdefault(event.field, FieldEvidence())
        pooled.note_values(event)
        _add_overwrite(pooled.part(writer), event, fight.others(writer), step, counted)
        if event.change == "changed" and self._held_the_claim(event) and _is_first(counted, (writer, "continued")):
            pooled.part(writer).continued += 1
        _add_holders(pooled, event, counted)
        return fight

    def key_of(self, event: Event) -> FightKey | None:
        """Says which fight the event belongs to, if any."""
        if not event.is_overwrite:
            return None
        return self._keys(event.field, event.writer, event.owners, event.is_declared)

    def _key(self, key: FieldKey, party: Party, named: tuple[AuditOwner, ...], is_declared: bool) -> FightKey:
        writer = self.side_of(party)
        owners = [self.side_of(party_of(owner)) for owner in named]
        if is_declared:
            return FightKey(key, (writer, *sorted(set(owners) - {writer})), is_declared=True)
        # A person's hot fix leaves the field with the program that owns it, so that program is the other side.
        others = sorted((owner for owner in owners if owner != writer), key=lambda o: (not o.user, o.is_person))
        return FightKey(key, tuple(sorted([writer, *others[:1]])))

    def _held_the_claim(self, event: Event) -> bool:
        name = event.writer.manager
        return event.claimed_by == (name,) and self.side_of(Party("", name)) == event.writer.identity

    def side_of(self, party: Party) -> Party:
        """A manager name stands for a user if it is no library's default, and just one user was seen behind it."""
        users = self.users_behind.get(party.manager, ())
        if not party.user and len(users) == 1 and party.manager not in SHARED:
            return Party(*users)
        return party.identity


def _add_overwrite(part: Part, event: Event, others: tuple[Party, ...], step: Step, counted: set[object]) -> None:
    writer = event.writer.identity
    is_first_there = _is_first(counted, (writer, "overwrote"))
    if is_first_there:
        part.overwrote += 1
        part.again += event.count - 1
    elif step is not Step.NEW:
        part.again += event.count
    if event.removes:
        part.removals += event.count
    else:
        part.sets += event.count
        if event.values and len(part.values) < 2:
            part.values.add(repr(event.values[1]))
    if step is Step.NEW and _is_first(counted, (writer, "renewed")):
        part.renewed += 1
    if not (event.is_violation or event.starts_a_contest):
        return
    if event.basis == "observed" and event.change == "changed" and _is_first(counted, (writer, "opened")):
        part.opened += 1
    part.violations[others[0] if others else Party()] += event.count
    if is_first_there and len(event.paths) > 1 and event.count == 1:
        paths = event.paths if event.paths in part.set_ups or len(part.set_ups) < _MAX_SET_UPS else ()
        part.set_ups[paths] += 1
    if is_first_there and all(owner.presumed for owner in event.owners) and event.owners:
        part.followed += 1
    if event.has_confirmed_owners:
        part.confirmed += event.count
    if event.is_declared:
        part.declared += event.count
    for number in range(min(event.count, _MAX_WRITES - len(part.writes))):
        part.writes.add((event.object_id, event.time - number))


def _add_holders(pooled: FieldEvidence, event: Event, counted: set[object]) -> None:
    """A presumed owner counts only as the sole one, and only if no earlier event shows how it came by the field."""
    is_untouched = _is_first(counted, "touched")
    if not (event.is_violation or event.starts_a_contest):
        return
    for owner in event.owners:
        is_sure = not owner.presumed or (len(event.owners) == 1 and is_untouched and event.change != "added")
        if owner.user and is_sure and _is_first(counted, (owner.user, "held")):
            pooled.part(Party(owner.user)).held += 1


def _is_first(counted: set[object], fact: object) -> bool:
    """Says whether the fact is new for this field of this object, and notes it."""
    is_new = fact not in counted
    counted.add(fact)
    return is_new
