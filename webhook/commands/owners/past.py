"""The recent history of the fields that `owners` shows, which tells why a field holds what it does."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import UNSET, Struct

from webhook.commands.common.field_rows import OwnerRow
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import progress, trimmed_table, warn
from webhook.commands.common.values import brief
from webhook.fields.values import MISSING, same
from webhook.history.events import Event
from webhook.history.filters import Filters
from webhook.history.gaps import gaps
from webhook.history.logs.pods import NoLogsError
from webhook.history.store import History, open_history
from webhook.kube.errors import ApiError
from webhook.text import timestamp

MAX_CHANGES = 10
"""How many changes are kept of each field."""


class PastChange(Struct, kw_only=True):
    time: str
    user: str
    manager: str
    change: str
    old: Any = UNSET
    """It is unset where the history has no values, and null where the field did not exist. Likewise `new`."""
    new: Any = UNSET
    decision: str
    owners: list[OwnerRow]
    count: int


@dataclass
class Past:
    changes: dict[tuple[str, str], dict[str, deque[Event]]] = field(default_factory=dict)
    """The logged changes, oldest first, by resource and object, and then by path."""

    def of(self, stored: Stored) -> dict[str, list[Event]]:
        """Returns the object's changes by path, without those of an earlier object of the same name."""
        by_path = self.changes.get((str(stored.served), stored.key), {})
        own = {path: [event for event in events if stored.is_subject_of(event)] for path, events in by_path.items()}
        return {path: events for path, events in own.items() if events}


def read_logs(logs: Sequence[str], refs: Sequence[ResourceRef]) -> Past:
    with open_history(logs, filters=_filters(refs), progress=progress) as history:
        return _gathered(history)


def read_cluster(kube: Kube, refs: Sequence[ResourceRef]) -> Past | None:
    """Returns None, with a warning, if the user may read neither the reports nor the pods' logs."""
    is_namespaces = all(str(kube.discovery.resolve(ref.type)) == "namespaces" for ref in refs)
    namespaces = [ref.name for ref in refs] if is_namespaces else [kube.scope if kube.where(refs) else None]
    filters = _filters(refs, tuple(filter(None, namespaces)))
    try:
        with open_history((), kube.client, filters=filters, progress=progress) as history:
            return _gathered(history)
    except (NoLogsError, ApiError) as error:
        warn(f"the history is left out: {error}")
        return None


def past_change(event: Event) -> PastChange:
    old, new = event.values if event.values and not event.hides_values else (UNSET, UNSET)
    return PastChange(
        time=timestamp(event.time),
        user=event.writer.user,
        manager=event.writer.manager,
        change=event.change,
        old=old,
        new=new,
        decision=event.decision,
        owners=[OwnerRow(owner.user or "", owner.manager or "") for owner in event.owners],
        count=event.count,
    )


def origin(events: Sequence[Event], value: Any, managers: Sequence[str]) -> str | None:
    """Names the logged write that left the field as it is. `managers` are those that claim the field now."""
    event = next((each for each in reversed(events) if each.is_stored and each.values), None)
    if event is None or not event.values or not same(event.values[1], None if value is MISSING else value):
        return None
    if managers and event.writer.manager not in managers:
        return None
    old = event.values[0]
    if value is MISSING:
        return f"{event.writer.name} removed {brief(old)} ({event.decision})"
    deed = "added it" if old is None else f"wrote it over {brief(old)}"
    return f"{event.writer.name} {deed} ({event.decision})"


def print_past(changes: Sequence[tuple[str, PastChange]], value_width: int) -> None:
    """Each change comes with its field's path."""
    rows = [
        [
            each.time,
            path,
            each.user,
            _values(each, value_width),
            each.decision,
            f"{each.count:,}" if each.count > 1 else "",
        ]
        for path, each in sorted(changes, key=lambda change: change[1].time)
    ]
    trimmed_table(["TIME", "FIELD", "WRITER", "CHANGE", "DECISION", "TIMES"], rows)


def _values(change: PastChange, width: int) -> str:
    if change.old is UNSET or change.change == "claimed":
        return change.change
    return " -> ".join(brief(MISSING if value is None else value, width) for value in (change.old, change.new))


def _filters(refs: Sequence[ResourceRef], namespaces: tuple[str, ...] = ()) -> Filters:
    names = [ref.name for ref in refs if ref.name]
    return Filters(objects=tuple(names) if len(names) == len(refs) else (), namespaces=namespaces)


def _gathered(history: History) -> Past:
    past = Past()
    for event in history.events():
        if event.path:
            by_path = past.changes.setdefault((event.resource, event.object), {})
            by_path.setdefault(event.path, deque(maxlen=MAX_CHANGES)).append(event)
    for gap in gaps(history):
        warn(gap)
    return past
