"""Reads, from the changes to one field of one object, what an offender took from it.

Clean writes are not logged. So the value that an offender overwrote counts as rightful, unless the history shows that
an offender had left that one too. Then the search goes on with the write that left it. So the field becomes what it
would be if the offenders had been stopped, and a fight between other writers stays as it stood.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from webhook.fields.values import same
from webhook.history.events import Event, Party, party_of
from webhook.ownership.managers import SHARED
from webhook.reporting.audit_format import MAX_VALUE


class Standing(Enum):
    """What is known of one change."""

    RIGHTFUL = auto()
    UNDECIDED = auto()
    OFFENCE = auto()
    REPLAY = auto()
    """An offence by a writer whose habit is to send stale copies."""

    @property
    def is_wrong(self) -> bool:
        return self in (Standing.OFFENCE, Standing.REPLAY)


class Doubt(StrEnum):
    """Why a field is listed and left as it is."""

    UNDECIDED = "the fight is undecided; declare its owners in the policy, or assign it"
    ONE_LINE = "only one line shows the change, and it may be of a try that was never stored; check the value"
    SECRET = "a Secret's values are never logged"
    HIDDEN = "the history holds no values for it; see --audit-values"
    CUT = f"the history holds only the first {MAX_VALUE} characters of the value"
    TOO_EARLY = "the history begins after the last rightful value was lost"
    NO_PLACE = "what held the field is gone, or cannot be edited"
    TOGETHER = "it goes together with a field that cannot be put back"


@dataclass(frozen=True)
class Loss:
    last: Event
    """The offence that left the field as it is."""
    first: Event
    """The offence that took the rightful value. It is `last` too, unless offences followed one another."""

    @property
    def rightful(self) -> Any:
        """The value to put back. It is None if the field was rightly absent."""
        return old_value(self.first)


def trail_of(events: Sequence[Event], value: Any) -> list[Event]:
    """Keeps the changes that were stored. `value` is what the field holds now, or None.

    A report keeps a writer's last few values, and only the number of the rest. That remainder has the time of the last
    of them all, so it is moved to where it began.
    """
    changes = [event for event in events if event.is_stored and event.change != "claimed"]
    latest = {event.writer: event.time for event in changes if event.values}

    def moment(event: Event) -> tuple[float, bool]:
        is_remainder = not event.values and latest.get(event.writer, 0) >= event.time
        return (event.first if is_remainder else event.time), bool(event.values)

    return _one_for_each_version(sorted(changes, key=moment), value)


def _one_for_each_version(changes: Sequence[Event], value: Any) -> list[Event]:
    """Only one write can follow a version of an object. The others lost a race, or were tried on a cached copy.

    The stored one left the value that came next. If none did, a clean write came after, and the latest stands for all.
    """
    tries: dict[str | int, list[Event]] = {}
    for number, event in enumerate(changes):
        tries.setdefault(event.version or number, []).append(event)
    trail = []
    for rivals in reversed(tries.values()):
        trail.append(next((event for event in rivals if same(new_value(event), value)), rivals[-1]))
        value = old_value(trail[-1])
    return trail[::-1]


def loss_in(trail: Sequence[Event], standing: Callable[[Event], Standing]) -> Loss | Doubt | None:
    """Returns None if the last change was a rightful one. `standing` judges a change."""
    *earlier, last = trail
    if standing(last) is Standing.RIGHTFUL:
        return None
    if standing(last) is Standing.UNDECIDED:
        return Doubt.UNDECIDED
    first = last
    while earlier and first.values and _follows(first, earlier[-1], standing):
        first = earlier.pop()
    if not has_values(last) or not has_values(first):
        return Doubt.HIDDEN
    if is_cut(new_value(last)) or is_cut(old_value(first)):
        return Doubt.CUT
    # A run of offences that reaches a report's remainder may go on inside it.
    runs_out = first is not last and bool(earlier) and not earlier[-1].values and standing(earlier[-1]).is_wrong
    if runs_out or _left_it(first.writer, first):
        return Doubt.TOO_EARLY
    return Loss(last, first)


def has_values(event: Event) -> bool:
    return bool(event.values) and not event.hides_values


def old_value(event: Event) -> Any:
    return event.values[0] if event.values else None


def new_value(event: Event) -> Any:
    return event.values[1] if event.values else None


def is_cut(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= MAX_VALUE


def _follows(event: Event, previous: Event, standing: Callable[[Event], Standing]) -> bool:
    """Whether `event` overwrote what the offence `previous` had left, with no rightful write in between."""
    if not standing(previous).is_wrong or not previous.values or not event.values:
        return False
    if not same(new_value(previous), old_value(event)):
        return False
    # The values agree. An owner may still have changed the field and changed it back.
    left_it = _left_it(previous.writer, event)
    if left_it is not None:
        return left_it
    # A replayer that has written one value has a cause to write another only if the field has held that one since.
    return not (standing(event) is Standing.REPLAY and event.writer.identity == previous.writer.identity)


def _left_it(writer: Party, event: Event) -> bool | None:
    """Whether the claims show that this writer had left the value that `event` overwrote. None if they cannot tell."""
    if not event.claimed_by or not writer.manager:
        return None
    if event.claimed_by != (writer.manager,):
        return False
    is_a_shared_name = writer.manager in SHARED or any(
        party_of(owner).manager == writer.manager for owner in event.owners
    )
    return None if is_a_shared_name else True
