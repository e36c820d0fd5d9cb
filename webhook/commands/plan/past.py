"""What the history, or a watch, shows of each object's fields."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.commands.audit.history import History
from webhook.commands.audit.summary import Summary, facts_of
from webhook.commands.audit.writes import PastWrite
from webhook.commands.common.suggest import Party
from webhook.commands.scan.fights import Author, FieldKey, Fights
from webhook.commands.scan.handovers import UNKNOWN
from webhook.ownership.managers import CONTROL_PLANE
from webhook.ownership.writer import Writer
from webhook.policy.model import implied_groups

_NO_CHANGE = ("allowed", "repaired", "late")
_RETURNS_OF_A_FIGHT = 2
"""A value that comes back once may be a rollback."""


class Attempt(NamedTuple):
    party: Party
    creates: bool = False
    scales: bool = False


@dataclass(slots=True)
class FieldPast:
    attempts: Counter[Attempt] = field(default_factory=Counter)
    sides: set[Party] = field(default_factory=set)
    """Those who overwrote, and those who were overwritten. Empty if there was no fight."""
    is_only_watched: bool = False


@dataclass
class Past:
    objects: dict[tuple[str, str], dict[str, FieldPast]] = field(default_factory=dict)
    """By resource and object, and then by path."""
    summary: Summary = field(default_factory=Summary)
    watched: Fights | None = None
    _groups: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def add_history(self, history: History) -> None:
        for write in history.by_object():
            self.summary.add(write)
            self._add(write)

    def _add(self, write: PastWrite) -> None:
        line = write.line
        writer, is_create = Party(line.user, line.manager or ""), line.operation == "CREATE"
        if line.groups:
            self._groups[line.user] = tuple(line.groups)
        # The parts of a Secret's value are all logged under the value's path.
        for violation in {each.path: each for each in line.violations}.values():
            facts = facts_of(violation, line)
            if facts.decision in _NO_CHANGE or facts.basis == "together":
                continue
            past = self._of(line.resource, line.object_name, violation.path)
            past.attempts[Attempt(writer, is_create, line.subresource == "scale")] += write.count
            # An unattributed write may well have been the owner's own.
            if facts.is_overwrite and not is_create and facts.decision != "unattributed":
                owners = (Party(owner.user or "", owner.manager or "") for owner in facts.owners)
                past.sides |= {writer, *(o for o in owners if "*" not in o.user and not o.user.startswith("group:"))}

    def add_watch(self, fights: Fights) -> None:
        """After the history. Where that has the field, its counts stand, for they name users."""
        self.watched = fights
        for (resource, path), fight in fights.fights.items():
            returns = sum(times for name, times in fight.returns.items() if name not in CONTROL_PLANE)
            for name, writes in fight.objects.items():
                past = self._of(resource, name, path)
                if not past.attempts:
                    past.is_only_watched = True
                    past.attempts.update({Attempt(fight.party(m)): n for m, n in writes.items() if m != UNKNOWN})
                if fight.goes_both_ways or returns >= _RETURNS_OF_A_FIGHT:
                    past.sides.update(fight.sides)

    def _of(self, resource: str, name: str, path: str) -> FieldPast:
        return self.objects.setdefault((resource, name), {}).setdefault(path, FieldPast())

    def author(self, key: FieldKey) -> Author | None:
        if found := self.summary.authorship(*key):
            return Author(Party(found.author), tuple(map(Party, found.copiers)), found.evidence)
        return self.watched.author(key) if self.watched else None

    def writer(self, party: Party) -> Writer:
        """In the groups that a log has shown for it. Reports and the record keep none."""
        groups = self._groups.get(party.user) or implied_groups(party.user)
        return Writer(party.user, groups, party.manager or None, sure=bool(party.manager))
