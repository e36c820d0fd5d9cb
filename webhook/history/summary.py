"""Counts the changes that the filters choose, by writer, field and owner. It concludes nothing."""

import math
from collections import Counter
from dataclasses import dataclass, field

from webhook.history.events import DRY_RUN, Event, Party, events_of, party_of
from webhook.history.fights import MAX_NAMES, Fight
from webhook.history.store import History
from webhook.history.verdicts import Judgement
from webhook.reporting.audit_format import AuditOwner

GroupKey = tuple[str, str, str, frozenset[Party]]


@dataclass(slots=True, eq=False)
class Group:
    """The writes of one user to one field with the same owners. A late write that was not judged has no path."""

    user: str
    resource: str
    path: str
    count: int = 0
    first: float = math.inf
    last: float = 0
    decisions: Counter[str] = field(default_factory=Counter)
    managers: set[str] = field(default_factory=set)
    policies: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)
    """The rules' messages, and the exemptions' reasons."""
    fights: dict[Fight, None] = field(default_factory=dict)
    """The fights that these writes belong to."""
    object_count: int = 0
    objects: list[str] = field(default_factory=list)
    """The first MAX_NAMES of them, in order."""
    _owners: set[AuditOwner] = field(default_factory=set)
    _last_object: str | None = None

    @property
    def owners(self) -> list[AuditOwner]:
        return sorted(self._owners, key=party_of)

    @property
    def weight(self) -> int:
        """Counts the changes that rank the group. Exempted ones and dry runs do not."""
        return self.count - self.decisions["exempted"] - self.decisions[DRY_RUN]

    def add(self, event: Event, fight: Fight | None) -> None:
        self.count += event.count
        self.first = min(self.first, event.first)
        self.last = max(self.last, event.time)
        self.decisions[event.outcome] += event.count
        self._owners.update(event.owners)
        for names, name in (
            (self.managers, event.writer.manager),
            (self.policies, event.policy),
            (self.notes, event.note),
        ):
            if name:
                names.add(name)
        if fight:
            self.fights[fight] = None
        if event.object_id != self._last_object:
            self._last_object = event.object_id
            self.object_count += 1
            if len(self.objects) < MAX_NAMES:
                self.objects.append(event.object)


@dataclass
class Summary:
    writes: int = 0
    first: float = math.inf
    last: float = 0
    omitted: int = 0
    """Fields that the server left out of over-long lines."""
    groups: list[Group] = field(default_factory=list)
    """The busiest first."""

    @property
    def fights(self) -> list[Fight]:
        """The fights of which at least one write is shown."""
        return list(dict.fromkeys(fight for group in self.groups for fight in group.fights))


def summarize(history: History, judgement: Judgement) -> Summary:
    summary = Summary()
    groups: dict[GroupKey, Group] = {}
    for write in history.by_object():
        summary.writes += write.writes
        summary.first = min(summary.first, write.first)
        summary.last = max(summary.last, write.last)
        summary.omitted += write.line.omitted or 0
        for event in events_of(write):
            owners = frozenset(party_of(owner).identity for owner in event.owners)
            key = event.writer.user, event.resource, event.path, owners
            if key not in groups:
                groups[key] = Group(*key[:3])
            groups[key].add(event, judgement.fight_of(event))
    summary.groups = sorted(
        groups.values(), key=lambda g: (-g.weight, -g.count, g.user, g.resource, g.path, *map(party_of, g.owners))
    )
    # A filter may have hidden the row of a report that counts a write, and left its other fields.
    summary.writes = max([summary.writes, *(group.count for group in summary.groups)])
    return summary
