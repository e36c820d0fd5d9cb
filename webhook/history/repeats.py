"""Tells a write that was judged twice from two writes.

The API server gives each call to a webhook a new uid, and sends nothing that names the request behind it. So beyond
a line that was simply read twice, a repeat has to be known by its likeness to the line before.
"""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from webhook.reporting.audit_format import AuditLine

_CALM = 10
"""A pair is one write only if no third like line comes within this many windows of it."""


class Call(NamedTuple):
    """One call to the webhook."""

    id: int
    """The same for a line that is read twice."""
    digest: int
    """This is a hash of who wrote which values over which, in which object."""
    time: float
    version: str
    """This is the resourceVersion that the write was judged against."""
    refused: bool


def call_of(line: AuditLine) -> Call:
    changes = [(v.path, v.change, v.values) for v in line.violations]
    where = line.resource, line.subresource, line.namespace, line.name, line.object_uid
    digest = _digest([line.user, line.manager, where, line.dry_run, changes])
    time = line.time.timestamp()
    version = line.resource_version or line.operation or ""
    return Call(_digest(line.uid or [time, digest]), digest, time, version, line.decision == "denied")


def _digest(value: object) -> int:
    return int.from_bytes(blake2b(msgspec.json.encode(value), digest_size=8).digest(), signed=True)


def repeated(calls: Iterable[Call], window: float) -> Iterator[Call]:
    """The earlier of each two calls for one write, as the later took effect. Calls come by digest, then by time."""
    burst: list[Call] = []
    for call in calls:
        if burst and (call.digest != burst[-1].digest or call.time - burst[-1].time >= _CALM * window):
            yield from burst[:1] if _is_one_write(burst, window) else ()
            burst = []
        burst = [*burst[-2:], call]
    yield from burst[:1] if _is_one_write(burst, window) else ()


def _is_one_write(burst: list[Call], window: float) -> bool:
    """A write that loses a race is judged again at once, against the winner's version. A longer burst is a loop."""
    if len(burst) != 2 or burst[1].time - burst[0].time >= window or not all(each.version for each in burst):
        return False
    first, second = burst
    # Against one version: the same write passed /mutate and was refused by /validate, or else it was sent again.
    return first.version != second.version or (second.refused and not first.refused)
