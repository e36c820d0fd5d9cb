"""A fight: the overwrites of one field between the same sides, on however many objects."""

import dataclasses
import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from webhook.history.events import Event, FieldKey, Party

MAX_NAMES = 20


class FightKey(NamedTuple):
    field: FieldKey
    sides: tuple[Party, ...]
    """Two writers, in order of name. There is one where values go back and forth under a single manager name.

    Where a policy declares the owners, the writer comes first and they follow. A read-only field has none.
    """
    is_declared: bool = False


@dataclass(eq=False, slots=True)
class Fight:
    """Two tenants' fights over one label have other sides, so they are two fights, each with a verdict of its own."""

    field: FieldKey
    sides: tuple[Party, ...]
    is_declared: bool = False
    overwrites: Counter[Party] = dataclasses.field(default_factory=Counter)
    """How often each side changed, or tried to change, what the other held."""
    over_confirmed: Counter[Party] = dataclasses.field(default_factory=Counter)
    """How many of those were violations against a confirmed owner."""
    stopped: int = 0
    """How many overwrites were stripped or refused."""
    returns: int = 0
    """How many overwrites went back to an earlier value."""
    first: float = math.inf
    last: float = 0
    object_count: int = 0
    objects: list[str] = dataclasses.field(default_factory=list)
    """The first MAX_NAMES of them."""
    namespaces: set[str] = dataclasses.field(default_factory=set)
    """Up to one more than MAX_NAMES."""

    @property
    def count(self) -> int:
        return self.overwrites.total()

    def others(self, side: Party) -> tuple[Party, ...]:
        return tuple(each for each in self.sides if each != side)

    def add(self, event: Event, writer: Party, *, on_a_new_object: bool, returns: bool) -> None:
        self.overwrites[writer] += event.count
        if event.has_confirmed_owners:
            self.over_confirmed[writer] += event.count
        if not event.is_stored:
            self.stopped += event.count
        if returns:
            self.returns += 1
        self.first = min(self.first, event.first)
        self.last = max(self.last, event.time)
        if on_a_new_object:
            self.object_count += 1
            if len(self.objects) < MAX_NAMES:
                self.objects.append(event.object)
            if len(self.namespaces) <= MAX_NAMES:
                self.namespaces.add(event.namespace)
