"""Tells the metrics, the logs and the observers what became of a review."""

import logging
import time
import traceback

from webhook.admission.decision import Decision
from webhook.admission.field_decision import Outcome
from webhook.admission.review import Request
from webhook.policy.model import NAMESPACES
from webhook.reporting import metrics
from webhook.reporting.logs import Throttle
from webhook.reporting.loops import LoopDetector
from webhook.server.runtime import Runtime

log = logging.getLogger(__name__)


class Reporter:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._loops = LoopDetector()
        self._throttle = Throttle()

    def decision(self, request: Request, decision: Decision, now: float, final: bool = False) -> None:
        """Never raises, for a fault here must not change the answer."""
        if final and not decision.refusal:  # /mutate has counted what /validate lets pass
            return
        try:
            self._runtime.screen(request, decision, lambda: self._record(request, decision, now))
        except Exception as error:
            self.internal_error(request, error)

    def _record(self, request: Request, decision: Decision, now: float) -> None:
        try:
            if not request.dry_run:
                metrics.count(request.group_resource, decision)
            if decision.violations or decision.outcome is Outcome.LATE:
                self._log(request, decision, now)
        except Exception as error:
            self.internal_error(request, error)

    def late(self, request: Request, decision: Decision, now: float) -> None:
        metrics.ERRORS.labels("late").inc()
        if self._throttle.allows("late"):
            fate = "is refused" if decision.refusal else "may pass unchecked"
            log.warning("%s: a write by %s is late, and %s", _subject(request), request.user_info.username, fate)
        self.decision(request, decision, now)

    def internal_error(self, request: Request, error: Exception) -> None:
        metrics.ERRORS.labels("internal").inc()
        if self._throttle.allows(kind := type(error).__name__):
            # Without the error's own text, which may quote a Secret.
            frames = traceback.extract_tb(error.__traceback__)[-8:]
            where = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
            log.error("internal error in review %s of %s: %s at %s", request.uid, _subject(request), kind, where)

    def _log(self, request: Request, decision: Decision, now: float) -> None:
        if self._runtime.audit:
            self._runtime.audit.write(request, decision, now)
        for observer in self._runtime.observers:
            observer(request, decision)
        if loop := self._loops.observe(request, decision, time.monotonic()):
            metrics.note_loop(loop.policy, request.group_resource)
            log.warning("%s: %s", _subject(request), loop.message)
            for loop_observer in self._runtime.loop_observers:
                loop_observer(request, decision, loop)


def _subject(request: Request) -> str:
    namespaced = request.namespace and request.group_resource != NAMESPACES
    return f"{request.group_resource} {f'{request.namespace}/' if namespaced else ''}{request.name}"
