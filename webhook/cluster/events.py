"""Events on the objects whose writes were stripped, denied or late, or whose writers are in a loop.

Whoever may view a namespace reads its Events. So a write to an object that they may not read gets an Event in
Fieldkeeper's own namespace, which does not say what was written.

A fight can bring hundreds of such writes a second. The request path only counts each in a table of bounded size, and a
background task sends what is due, at a bounded rate.
"""

import secrets
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import msgspec
from prometheus_client import Counter

from webhook.admission.decision import Decision
from webhook.admission.field_decision import Outcome
from webhook.admission.review import Request
from webhook.cluster.tasks import Task
from webhook.cluster.viewers import Viewers
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import EVENTS
from webhook.ownership.owners import describe
from webhook.policy.model import NAMESPACES
from webhook.reporting.loops import Loop
from webhook.text import printable, timestamp

DROPPED = Counter("fieldkeeper_events_dropped", "Stripped, denied or late writes that no Event counts.", ["reason"])
_OVERFLOW = DROPPED.labels("overflow")
_REFUSED = DROPPED.labels("refused")

MAX_SERIES = 1000
BURST = 200
PER_SECOND = 2
FIRST_PAUSE = 5
LONGEST_PAUSE = 300
"""Seconds between two updates of one Event. The pause doubles each time."""

_REASONS = {Outcome.STRIPPED: "WriteStripped", Outcome.DENIED: "WriteDenied", Outcome.LATE: "WriteLate"}
_VERBS = {"added": "add", "changed": "change", "removed": "remove", "claimed": "claim"}
_MAX_PATH = 300
_MAX_MESSAGE = 1024


class _EventKey(NamedTuple):
    """Writes that agree in all of this share one Event."""

    api_version: str
    resource: str
    namespace: str
    name: str
    uid: str
    user: str
    reason: str


@dataclass(slots=True)
class _EventSeries:
    kind: str
    first: float
    last: float = 0
    message: str = ""
    count: int = 0
    reported: int = 0
    """How many of the writes have been sent, or counted as dropped."""
    due: float = 0
    pause: float = FIRST_PAUSE
    name: str = field(default_factory=lambda: f"fieldkeeper.{secrets.token_hex(8)}")


class Events:
    """An observer of decisions. `home` is Fieldkeeper's own namespace. Nothing is sent until `start`."""

    def __init__(
        self, client: KubeClient, viewers: Viewers, home: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._client = client
        self._viewers = viewers
        self._home = home
        self._clock = clock
        self._series: OrderedDict[_EventKey, _EventSeries] = OrderedDict()
        self._lock = threading.Lock()
        self._allowance = float(BURST)
        self._refilled = clock()
        self._kind = lru_cache(maxsize=64)(self._look_up_kind)

    def start(self) -> None:
        Task("events", self.send_due, every=0.5).start()

    def __call__(self, request: Request, decision: Decision) -> None:
        if not request.dry_run and decision.outcome in _REASONS:
            self._add(request, decision, _REASONS[decision.outcome], _message(request.user_info.username, decision))

    def loop(self, request: Request, decision: Decision, loop: Loop) -> None:
        self._add(request, decision, "WriteLoop", loop.message[:_MAX_MESSAGE])

    def _add(self, request: Request, decision: Decision, reason: str, message: str) -> None:
        user = request.user_info.username
        # A Namespace's Events go into that namespace, where its tenant looks.
        namespace = request.name if request.group_resource == NAMESPACES else request.namespace
        if self._viewers.may_read_in(namespace, str(request.group_resource)):
            api_version = f"{request.resource.group}/{request.resource.version}".lstrip("/")
            resource = request.resource.resource
            key = _EventKey(api_version, resource, namespace, request.name, decision.object_uid, user, reason)
            kind = _stated_kind(request)
        else:
            key = _EventKey("v1", "namespaces", self._home, self._home, "", user, reason)
            kind = "Namespace"
            message = f"{user} wrote to an object that the role view may not read; see `fieldkeeper audit --cluster`"
        now = time.time()
        with self._lock:
            series = self._series.pop(key, None) or _EventSeries(kind, now)
            series.count += 1
            series.last = now
            series.message = message
            self._series[key] = series
            if len(self._series) > MAX_SERIES:
                _, quietest = self._series.popitem(last=False)
                _OVERFLOW.inc(quietest.count - quietest.reported)
                quietest.reported = quietest.count

    def send_due(self) -> None:
        """New Events go first, and then the updates that have waited longest."""
        now = self._clock()
        self._allowance = min(BURST, self._allowance + (now - self._refilled) * PER_SECOND)
        self._refilled = now
        with self._lock:
            due = [(key, each) for key, each in self._series.items() if each.count > each.reported and each.due <= now]
        for key, series in sorted(due, key=lambda pair: pair[1].due)[: int(self._allowance)]:
            if series.count > series.reported:  # it may have been pushed out while others were sent
                self._allowance -= 1
                self._send(key, series)

    def _send(self, key: _EventKey, series: _EventSeries) -> None:
        count = series.count
        series.due = self._clock() + series.pause
        series.pause = min(series.pause * 2, LONGEST_PAUSE)
        try:
            # An apply creates or updates, so an Event that has expired comes back, and a repeat does no harm.
            self._client.apply(EVENTS, self._event(key, series))
        except ApiError as error:
            if error.status >= 500 or error.status == 429:
                raise
            _REFUSED.inc(max(0, count - series.reported))
            series.reported = max(count, series.reported)
            # A namespace that is going takes no new Events, which is no fault of the install.
            if error.status != 404 and "is being terminated" not in error.reason:
                raise
        series.reported = max(count, series.reported)

    def _event(self, key: _EventKey, series: _EventSeries) -> Object:
        kind = series.kind or self._kind(key.api_version, key.resource)
        about = {"apiVersion": key.api_version, "kind": kind, "namespace": key.namespace, "name": key.name}
        return {
            "metadata": {"name": series.name, "namespace": key.namespace},
            "involvedObject": {**about, "uid": key.uid},
            "type": "Warning",
            "reason": key.reason,
            "message": printable(series.message)[:_MAX_MESSAGE],
            "count": series.count,
            "firstTimestamp": timestamp(series.first),
            "lastTimestamp": timestamp(series.last),
            "source": {"component": "fieldkeeper"},
            "reportingComponent": "fieldkeeper",
            "reportingInstance": socket.gethostname(),
        }

    def _look_up_kind(self, api_version: str, resource: str) -> str:
        served = self._client.request("GET", f"/{'apis' if '/' in api_version else 'api'}/{api_version}")
        return next((each["kind"] for each in served["resources"] if each["name"] == resource), "")


def _stated_kind(request: Request) -> str:
    """Empty on /scale, where the review holds a Scale and not the object."""
    raw = (request.object or {}).get("kind")
    kind = msgspec.json.decode(raw) if raw and request.sub_resource != "scale" else ""
    return kind if isinstance(kind, str) else ""


def _message(user: str, decision: Decision) -> str:
    """It holds no values, for those who may read Events may not be allowed to read the object."""
    if decision.outcome is Outcome.LATE:
        fate = "was refused" if decision.refusal else "may have passed unchecked"
        policies = ", ".join(decision.policies)
        return f"a write by {user} could not be judged in time, and {fate}, under policy {policies}"[:_MAX_MESSAGE]
    fields = [violation for violation in decision.violations if violation.outcome is decision.outcome]
    first = next((violation for violation in fields if violation.basis != "together"), fields[0])
    path = first.path if len(first.path) <= _MAX_PATH else f"{first.path[:_MAX_PATH]}..."
    whose = f"belongs to {describe(first.owners)}" if first.owners else "is read-only"
    more = f" (and {len(fields) - 1} more)" if len(fields) > 1 else ""
    what = f"{user} may not {_VERBS[first.change]} {path}{more}"
    advice = f". {first.message}" if first.message else ""
    return f"{what}: it {whose}, under policy {first.policy}{advice}"[:_MAX_MESSAGE]
