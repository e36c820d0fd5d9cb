"""Compares each version of a watched object with the one before, and tells what changed as events."""

import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from webhook.admission.secrecy import shown
from webhook.fields.paths import Path, dotted
from webhook.fields.values import canonical
from webhook.history.events import WATCHED, Event, Party
from webhook.history.watch.claims import Gone, claims_of, moved_claims
from webhook.history.watch.values import ChangedValue, changed_values, digested
from webhook.kube.resources import ApiResource
from webhook.ownership.entries import NOBODY, ManagedFields
from webhook.ownership.managers import SHARED
from webhook.ownership.owners import FREE
from webhook.ownership.record import field_id, read_record
from webhook.policy.model import Resource
from webhook.reporting.audit_format import AuditOwner
from webhook.survey.fields import Object, managed_fields

MOVED = "moved"
"""The basis of an event in which the claim went from one manager to another."""
RETURNED = "returned"
"""The basis of an event in which a value came back that the field had left under the same manager name."""

_MAX_GONE = 200
_MAX_RUNS = 50_000
_MAX_VALUES = 16

Wanted = Callable[[ApiResource, Object, Path], bool]


class WatchedWrites:
    """Gives `tell` an event for each change to a wanted field, even one that its holder made."""

    def __init__(self, wanted: Wanted, tell: Callable[[Event], None]) -> None:
        self._wanted = wanted
        self._tell = tell
        self._last: dict[str, bytes] = {}
        """Each object, digested and compressed."""
        self._gone: dict[str, dict[Path, Gone]] = {}
        self._runs: dict[tuple[str, Path], tuple[str, list[int]]] = {}
        """For an object's field, the latest manager and the hashes of the values under it. The oldest is first."""
        self.writes = 0

    @property
    def objects(self) -> int:
        return len(self._last)

    def see(self, kind: str, served: ApiResource, data: Object) -> None:
        uid = data["metadata"].get("uid") or f"{served} {_name_of(data)}"
        if kind == "DELETED":
            self._last.pop(uid, None)
            self._gone.pop(uid, None)
            return
        if kind == "MODIFIED":
            self.writes += 1
        kept = digested(Resource(served.group, served.name), data)
        previous = self._last.get(uid)
        self._last[uid] = zlib.compress(msgspec.json.encode(kept))
        if previous is not None and previous != self._last[uid]:
            old = msgspec.json.decode(zlib.decompress(previous))
            for event in self._events(uid, _Write(served, old, kept)):
                self._tell(event)

    def _events(self, uid: str, write: "_Write") -> Iterator[Event]:
        before = claims_of(write.resource, write.old_entries)
        after = claims_of(write.resource, write.new_entries)
        changes = {change.path: change for change in changed_values(write.resource, write.old, write.new)}
        gone = self._gone.pop(uid, {})
        for path, loser, winner in moved_claims(write.old_entries, write.new_entries, before, after, gone):
            if self._wanted(write.served, write.new, path):
                self._runs.pop((uid, path), None)
                change = changes.pop(path, None)
                if change:
                    self._comes_back(uid, change, winner, has_moved=True)
                yield write.event(path, winner, loser, MOVED, change)
        if gone:
            self._gone[uid] = dict(list(gone.items())[-_MAX_GONE:])
        for path, change in changes.items():
            was = before.get(path, frozenset())
            now = after.get(path, frozenset())
            name = min(now - was or now or was, default="")
            if name and name not in NOBODY and self._wanted(write.served, write.new, path):
                has_moved = path in gone or bool(was and name not in was)
                basis = RETURNED if self._comes_back(uid, change, name, has_moved) else ""
                yield write.event(path, name, name, basis, change)

    def _comes_back(self, uid: str, change: ChangedValue, name: str, has_moved: bool) -> bool:
        old = hash(canonical(change.old))
        new = hash(canonical(change.new))
        last, values = self._runs.pop((uid, change.path), (name, [old]))
        if has_moved or last != name:
            values = []
        self._runs[uid, change.path] = name, [*values[-_MAX_VALUES:], new]
        if len(self._runs) > _MAX_RUNS:
            del self._runs[next(iter(self._runs))]
        return new in values


class _Write:
    """Two versions of an object that follow each other."""

    def __init__(self, served: ApiResource, old: Object, new: Object) -> None:
        self.served = served
        self.resource = Resource(served.group, served.name)
        self.old = old
        self.new = new
        self.old_entries = managed_fields(old)
        self.new_entries = managed_fields(new)

    def event(self, path: Path, manager: str, earlier: str, basis: str, change: ChangedValue | None) -> Event:
        """`manager` made the change, and `earlier` held the field."""
        writer = _party(self.new_entries, path, manager)
        holder = _party(self.old_entries, path, earlier)
        # Values that go back and forth under a name may be two programs'. Under a known user they are its own.
        is_another = basis == MOVED or (basis == RETURNED and not writer.user)
        is_another |= bool(writer.user and holder.user and writer.user != holder.user)
        # The holder of the value that a watch finds first may be the one that copied it, so it is only presumed.
        owner = AuditOwner(holder.user or msgspec.UNSET, holder.manager, presumed=True)
        visible = shown(self.resource, path)
        values: tuple[Any, Any] | tuple[()] = (change.old, change.new) if change else ()
        now = time.time()
        return Event(
            time=now,
            first=now,
            resource=str(self.served),
            object=_name_of(self.new),
            object_id=_name_of(self.new),
            namespace=self.new["metadata"].get("namespace") or "",
            path=dotted(visible.path),
            writer=writer,
            owners=(owner,) if is_another else (),
            change="removed" if change and change.new is None else "changed",
            values=values,
            hides_values=not visible.with_value,
            decision=WATCHED,
            basis=basis,
        )


def _party(version: ManagedFields, path: Path, manager: str) -> Party:
    """Adds to a manager name the user that the record shows behind it, if it shows one."""
    recorded = read_record(version.record).ownerships.get(field_id(path), FREE)
    for place, owner in enumerate(recorded.owners):
        # The record follows each write only while nothing shows who is right. Otherwise it names the owner throughout.
        is_the_latest = place == 0 and (owner.presumed or recorded.contested)
        if owner.user and owner.manager == manager and (is_the_latest or manager not in SHARED):
            return Party(owner.user, manager)
    return Party("", manager)


def _name_of(data: Object) -> str:
    metadata = data["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if metadata.get("namespace") else str(metadata["name"])
