"""What the history, or a watch, shows of each object's fields."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

from webhook.history.events import WATCHED, Event, Party, events_of
from webhook.history.evidence import Evidence
from webhook.history.fights import Fight
from webhook.history.store import History
from webhook.history.verdicts import Judgement
from webhook.history.watch.claims import UNKNOWN
from webhook.ownership.writer import Writer
from webhook.policy.field_rule import Verb, Via
from webhook.policy.model import implied_groups

T = TypeVar("T")

_NO_CHANGE = ("allowed", "repaired", "late")


class Attempt(NamedTuple):
    party: Party
    verb: Verb = Verb.CHANGE
    via: Via = Via.UPDATE


@dataclass(slots=True)
class FieldPast:
    """One field of one object."""

    attempts: Counter[Attempt] = field(default_factory=Counter)
    fights: frozenset[Fight] = frozenset()
    is_only_watched: bool = True


@dataclass
class Past:
    objects: dict[tuple[str, str], dict[str, FieldPast]] = field(default_factory=dict)
    """By resource and object, and then by path."""
    evidence: Evidence = field(default_factory=lambda: Evidence({}))
    writes: int = 0
    omitted: int = 0
    """Fields that the server left out of over-long lines."""
    resources: set[str] = field(default_factory=set)
    """This and `policies` hold all that any line names, whatever its time."""
    policies: set[str] = field(default_factory=set)
    _groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    _kept: dict[object, object] = field(default_factory=dict)

    @cached_property
    def judgement(self) -> Judgement:
        """It is asked for only after the history and the watch have been added."""
        return Judgement(self.evidence)

    def add_history(self, history: History) -> None:
        self.evidence = Evidence(history.users_behind)
        self._groups = history.groups
        for write, is_chosen in history.marked():
            if is_chosen:
                self.writes += write.writes
                self.omitted += write.line.omitted or 0
            for event in events_of(write):
                fight = self.evidence.add(event)
                self.resources.add(event.resource)
                self.policies.add(event.policy)
                if is_chosen and event.decision not in _NO_CHANGE and event.basis != "together":
                    self._note(event, fight)

    def add_watched(self, event: Event) -> None:
        if fight := self.evidence.add(event):
            self._note(event, fight)

    def _note(self, event: Event, fight: Fight | None) -> None:
        past = self.objects.setdefault((event.resource, event.object), {}).setdefault(event.path, FieldPast())
        if event.decision != WATCHED:
            past.is_only_watched = False
        elif not past.is_only_watched:  # the log has the field, and its lines name users
            return
        if event.writer.manager != UNKNOWN:
            past.attempts[self._shared(_attempt(event))] += event.count
        # An unattributed write may well have been the owner's own.
        if fight and not event.creates and event.decision != "unattributed":
            past.fights = self._shared(past.fights | {fight})

    def _shared(self, value: T) -> T:
        """Gives one instance for all equal values, since many objects have the same few."""
        return cast(T, self._kept.setdefault(value, value))

    def writer(self, party: Party) -> Writer:
        """Puts the party in the groups that a log has shown for it."""
        groups = self._groups.get(party.user) or implied_groups(party.user)
        return Writer(party.user, groups, party.manager or None, sure=bool(party.manager))


def _attempt(event: Event) -> Attempt:
    via = Via.CREATE if event.creates else Via.SCALE if event.scales else Via.UPDATE
    return Attempt(event.writer, Verb.REMOVE if event.removes else Verb.CHANGE, via)
