"""What the values of a field show about who is right.

A stale copy has a signature: on one object, its writer puts back different values, each of which the other side wrote
first. That other side is the author. A writer that always sets one value shows nothing. A copy also goes back in time,
whereas a writer that picks among a few values goes forward as often as back.

Under a contest both sides' overwrites are seen. Under Audit or Strip only the violator's are, and the other side's
writes are known from the values that the violator found there.
"""

import json
from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

from webhook.history.events import Event, FieldKey, Party, party_of

K = TypeVar("K")
V = TypeVar("V")

MAX_OBJECTS = 10_000
_MAX_VALUES = 32
_DIFFERENT_VALUES = 2
_MARGIN = 4
"""An author returns to an old value now and then too. The copies must be more than this many times as frequent."""
_BACK_FOR_EACH_FORWARD = 3
_MAX_EXAMPLES = 3
_MAX_SHOWN = 60
_ABSENT = "null"

_text = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


class Step(Enum):
    """Where a write took a field, among the values that the history has shown of it on that object."""

    BACK = auto()
    FORWARD = auto()
    """To a known value that came later than the one it replaced."""
    NEW = auto()
    """To a value never seen before, straight after the last known write, so that there was nothing to copy it from."""
    UNKNOWN = auto()


class Example(NamedTuple):
    object: str
    values: tuple[str, ...]
    """The values are JSON. There are none where they may not be shown."""


class Copying(NamedTuple):
    """The signature of a stale copy, between two writers."""

    copier: Party
    author: Party
    copies: int
    """How many of the author's values the copier put back."""
    example: Example


@dataclass(slots=True)
class _ObjectValues:
    """One field on one object. Values are kept by their hashes, in the order in which they first appeared."""

    current: int | None = None
    first_writers: dict[int, Party | None] = field(default_factory=dict)
    recurring: set[int] = field(default_factory=set)
    """The values that were written more than once."""
    last_writer: Party | None = None
    put_back: dict[int, tuple[Party, Party, str]] = field(default_factory=dict)
    """Who put each back, whose it was, and the value as it is shown."""


class StaleCopies:
    """Takes each object's events in the order of time. It forgets the objects that it has not seen for longest."""

    def __init__(self) -> None:
        self._objects = OrderedDict[tuple[FieldKey, str], _ObjectValues]()
        self._copies = Counter[tuple[FieldKey, Party, Party]]()
        """This and `_signatures` are keyed by field, copier and first writer."""
        self._signatures: dict[tuple[FieldKey, Party, Party], Example] = {}
        self._steps = Counter[tuple[FieldKey, Party, Step]]()

    def add(self, event: Event) -> Step:
        if not event.values or event.is_cut:  # values that were cut may differ further on
            return Step.UNKNOWN
        values = recently_used(self._objects, (event.field, event.object_id), _ObjectValues, MAX_OBJECTS)
        old = _text(event.values[0])
        new = _text(event.values[1])
        follows_the_last = hash(old) == values.current
        if not follows_the_last:
            self._note(values, event, _last_writer(event, is_first=values.current is None), old, stored=True)
        step = _step(values, old, new, follows_the_last, event.writer.identity)
        self._steps[event.field, event.writer.identity, step] += 1
        if new != old:
            self._note(values, event, event.writer.identity, new, event.is_stored)
        values.current = hash(new if event.is_stored else old)
        values.last_writer = event.writer.identity
        return step

    def steps(self, key: FieldKey, writer: Party, step: Step) -> int:
        return self._steps[key, writer, step]

    def copying(self, key: FieldKey, copier: Party, author: Party) -> Copying | None:
        """Gives the signature if `copier` has shown it against `author`, and `author` has not shown it back."""
        example = self._signatures.get((key, copier, author))
        if example is None or (key, author, copier) in self._signatures:
            return None
        copies = self._copies[key, copier, author]
        if copies <= _MARGIN * self._copies[key, author, copier]:
            return None
        onward = self.steps(key, copier, Step.FORWARD) + self.steps(key, copier, Step.NEW)
        if self.steps(key, copier, Step.BACK) < _BACK_FOR_EACH_FORWARD * onward:
            return None
        return Copying(copier, author, copies, example)

    def _note(self, values: _ObjectValues, event: Event, writer: Party | None, text: str, stored: bool) -> None:
        if text == _ABSENT:  # nobody is the author of an absence
            return
        if hash(text) not in values.first_writers:
            if stored:  # what was never stored cannot be copied
                values.first_writers[hash(text)] = writer
                _trim(values.first_writers, _MAX_VALUES)
            return
        values.recurring = {hash(text), *values.recurring.intersection(values.first_writers)}
        first = values.first_writers[hash(text)]
        if not first or not writer or first == writer or hash((writer, text)) in values.put_back:
            return
        shown = text if len(text) <= _MAX_SHOWN else text[:_MAX_SHOWN] + "..."
        values.put_back[hash((writer, text))] = writer, first, shown
        _trim(values.put_back, _MAX_VALUES)
        pair = event.field, writer, first
        self._copies[pair] += 1
        alike = [value for *sides, value in values.put_back.values() if sides == [writer, first]][:_MAX_EXAMPLES]
        known = self._signatures.get(pair)
        if len(alike) >= _DIFFERENT_VALUES and (known is None or len(alike) > len(known.values)):
            self._signatures[pair] = Example(event.object, () if event.hides_values else tuple(alike))


def _last_writer(event: Event, is_first: bool) -> Party | None:
    """Says who wrote the value that the event found, if the owners that it names show that."""
    others = [owner for owner in event.owners if owner.user != event.writer.user]
    # The record has the latest writer first. Declared owners, and managers that came unseen, are in no such order.
    in_order = not event.is_declared and (event.decision == "contested" or all(owner.user for owner in others))
    if not others or not others[0].user or not (in_order or len(others) == 1):
        return None
    if is_first and others[0].presumed:  # it may have copied that value before the history began
        return None
    return party_of(others[0]).identity


def _step(values: _ObjectValues, old: str, new: str, follows_the_last: bool, writer: Party) -> Step:
    if new in (_ABSENT, old):
        return Step.UNKNOWN
    if hash(new) not in values.first_writers:
        return Step.NEW if follows_the_last and old != _ABSENT else Step.UNKNOWN
    earlier = next(each for each in values.first_writers if each in (hash(old), hash(new)))
    if earlier == hash(new):
        return Step.BACK
    # The other side may keep returning to one resting value. A copy of what it wrote in between is still a copy.
    was_its_own = follows_the_last and values.last_writer == writer
    return Step.FORWARD if was_its_own or hash(new) in values.recurring else Step.UNKNOWN


def recently_used(entries: OrderedDict[K, V], key: K, new: Callable[[], V], size: int) -> V:
    """Gives the entry, which is made if need be. Beyond `size`, the entry that was used longest ago is dropped."""
    if key not in entries:
        entries[key] = new()
    entries.move_to_end(key)
    _trim(entries, size)
    return entries[key]


def _trim(oldest_first: dict[Any, Any], size: int) -> None:
    if len(oldest_first) > size:
        del oldest_first[next(iter(oldest_first))]
