"""Finds reconcile loops: what is left of a stripped write is stored, which wakes its writer, who tries again.

A resync on a timer is too slow to be taken for one, and a burst too short. A writer that only retries stores nothing.
"""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, NamedTuple

import jsonpatch
import msgspec

from webhook.admission.decision import Decision
from webhook.admission.field_decision import Outcome
from webhook.admission.review import RawObject, Request
from webhook.fields.jsonpatch import patch_between

SECONDS = 10
PER_SECOND = 1.5
LONGEST_PAUSE = 3
"""A loop lasts this long, at this rate or more, with no longer pause."""
MAX_TRACKED = 5000
"""How many pairs of an object and a writer are followed. A pod could not answer more loops than that."""
_MAX_COMPARISONS = 4
"""How often whole objects are compared for one pair in one period. Not every write of a loop stores something."""
_MAX_PATH = 150
_BOOKKEEPING = ("/metadata/managedFields", "/metadata/resourceVersion", "/metadata/generation")


class Loop(NamedTuple):
    policy: str
    message: str
    """It names the writer, the fields and the cure, and holds no values."""


@dataclass(slots=True)
class _Period:
    start: float
    last: float
    resource_version: str
    writes: int = 0
    comparisons: int = 0


class LoopDetector:
    def __init__(self) -> None:
        self._periods: OrderedDict[int, _Period] = OrderedDict()

    def observe(self, request: Request, decision: Decision, now: float) -> Loop | None:
        """Gives a lasting loop once in each period. `now` is monotonic."""
        if decision.outcome is not Outcome.STRIPPED or request.dry_run:
            return None
        key = hash((decision.object_uid, request.user_info.username))
        version = decision.resource_version
        period = self._periods.pop(key, None)
        if period is None or now - period.last > LONGEST_PAUSE:
            period = _Period(now, now, version)
        self._periods[key] = period
        if len(self._periods) > MAX_TRACKED:
            self._periods.popitem(last=False)
        if version == period.resource_version:
            return None
        period.writes = period.writes + 1
        period.last = now
        period.resource_version = version
        if now - period.start < SECONDS:
            return None
        rate = period.writes / (now - period.start)
        period.comparisons = period.comparisons + 1
        # The object also changes when its owner is busy, and this writer only answers with no-ops.
        left = _what_is_left(request, decision) if rate >= PER_SECOND else ""
        if left or rate < PER_SECOND or period.comparisons == _MAX_COMPARISONS:
            self._periods[key] = _Period(now, now, version)
        return _loop(request.user_info.username, decision, left, rate) if left else None


def _what_is_left(request: Request, decision: Decision) -> str:
    """Returns the JSON Pointer of a field that the stripped write still changes, or an empty string."""
    old = request.old_object or {}
    new = request.object or {}
    sections = {key for key in old | new if old.get(key) != new.get(key)}
    sections |= {operation["path"].split("/")[1] for operation in decision.patch}
    patch = [operation for operation in decision.patch if not operation["path"].startswith(_BOOKKEEPING)]

    def decoded(raw: RawObject) -> dict[str, Any]:
        return {key: msgspec.json.decode(value) for key, value in raw.items() if key in sections}

    changes = patch_between(decoded(old), jsonpatch.apply_patch(decoded(new), patch, in_place=True))
    return next((each["path"] for each in changes if not each["path"].startswith(_BOOKKEEPING)), "")


def _loop(user: str, decision: Decision, left: str, rate: float) -> Loop:
    stripped = [violation for violation in decision.violations if violation.outcome is Outcome.STRIPPED]
    first = next((violation for violation in stripped if violation.basis != "together"), stripped[0])
    return Loop(
        first.policy,
        f"{user} is in a loop, at {rate * 60:,.0f} writes a minute: policy {first.policy} strips its change to "
        f"{first.path[:_MAX_PATH]}, and its change to {left[:_MAX_PATH]} is stored and wakes it again. "
        "To end it, make the writer leave the stripped field alone; or let it write the field, with "
        "`fieldkeeper assign` or the policy's owners, shared or exempt; or use action: Deny, which stores nothing",
    )
