"""Turns the body of a review into its answer, within the API server's deadline."""

import errno
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import gevent
from werkzeug.exceptions import ServiceUnavailable

from webhook.admission.decide import decide
from webhook.admission.decision import Decision, response
from webhook.admission.failure import on_failure
from webhook.admission.review import BadReviewError, Request, read_review
from webhook.cluster.review_paths import ReviewPath
from webhook.policy.catalog import Labels, NamespaceLabels, Target
from webhook.server.bodies import SMALL_BODY, size_class
from webhook.server.deadline import Deadline
from webhook.server.reporter import Reporter
from webhook.server.runtime import Runtime
from webhook.server.threads import WorkThread

Send = Callable[[bytes], None]
_Answer = tuple[Decision, bytes]

_MANY_KEYS = 1000


class Call(NamedTuple):
    """How a review came."""

    path: ReviewPath
    deadline: Deadline
    is_believed: bool
    """Whether it is known to come from the API server. Any other review is answered, and leaves no trace."""


class Reviewer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._reporter = Reporter(runtime)
        self._threads = None, WorkThread[_Answer | Exception](), WorkThread[_Answer | Exception]()
        """There is one thread for each larger size class. A small review is judged at once, on the event loop."""

    def answer(self, body: bytearray, call: Call, send: Send) -> None:
        """Raises BadReviewError, or ServiceUnavailable."""
        if cause := self._runtime.waiting_for():  # a restarted worker is called before the kubelet finds it unready
            raise ServiceUnavailable(f"not ready: {cause}")
        review = _Review(body, self._runtime, call)
        if call.deadline.passed():
            self._answer_late(review, send)
        elif thread := self._threads[size_class(len(body))]:
            review.prepare_to_wait()
            with thread.run(review.judge, call.deadline) as result:
                self._answer_with(review, result, send)
        else:
            self._answer_with(review, review.judge(), send)

    def note_late(self, call: Call) -> None:
        if call.is_believed:
            for observer in self._runtime.late_observers:
                observer(call.path, call.deadline.waited())

    def _answer_with(self, review: "_Review", result: _Answer | Exception | None, send: Send) -> None:
        if isinstance(result, BadReviewError):
            raise result
        if isinstance(result, Exception) and review.call.is_believed:
            self._reporter.internal_error(review.request, result)
        if result is None or review.call.deadline.passed():
            self._answer_late(review, send)
        elif isinstance(result, Exception):
            send(response(review.request.uid, review.unjudged(late=False)))
        elif len(result[1]) > SMALL_BODY:
            self._send_large(review, *result, send)
        else:
            self._report(review, result[0])
            send(result[1])

    def _answer_late(self, review: "_Review", send: Send) -> None:
        """The API server comes to the same end whether this answer still reaches it or not."""
        decision = review.unjudged(late=True)
        self._report_late(review, decision)
        send(response(review.request.uid, decision))

    def _send_large(self, review: "_Review", decision: Decision, answer: bytes, send: Send) -> None:
        """Sending a large answer can take longer than the margin, so it is reported only once it has been sent."""
        deadline = review.call.deadline
        grace = deadline.margin / 2
        in_time = False
        try:
            # This is an error that gunicorn takes for the end of the connection.
            with gevent.Timeout(deadline.remaining() + grace, ConnectionResetError(errno.ECONNRESET, "too late")):
                send(answer)
            in_time = deadline.remaining() + grace > 0
        finally:
            if in_time:
                self._report(review, decision)
            else:
                self._report_late(review, review.unjudged(late=True))

    def _report(self, review: "_Review", decision: Decision) -> None:
        if review.call.is_believed:
            self._reporter.decision(review.request, decision, review.now, review.final)

    def _report_late(self, review: "_Review", decision: Decision) -> None:
        self.note_late(review.call)
        if review.call.is_believed:
            self._reporter.late(review.request, decision, review.now)


class _Review:
    """A request, with the policies, the time and the namespace's labels as they were when it came."""

    def __init__(self, body: bytearray, runtime: Runtime, call: Call) -> None:
        self._body = body
        self._policies = runtime.policies
        self.call = call
        self.final = call.path.route == "validate"
        self.now = time.time()
        self._namespace_labels = runtime.namespace_labels and _asking_once(runtime.namespace_labels)
        self._request: Request | None = None

    @property
    def request(self) -> Request:
        request = self._request = self._request or read_review(self._body)
        return request

    def prepare_to_wait(self) -> None:
        request = self.request
        # Looking the namespace up may call the API server, whose client works only on the event loop.
        with suppress(Exception):  # it is raised again when the review is judged
            self._policies.matching(Target(request.group_resource, "", request.namespace), self._namespace_labels)
        if len(request.object or ()) + len(request.old_object or ()) > _MANY_KEYS:
            self._request = None  # parsed, such objects take twenty times the memory that is reserved for the body

    def judge(self) -> _Answer | Exception:
        try:
            labels = self._namespace_labels
            closed = self.call.path.fails_closed
            decision = decide(self.request, self._policies, self.now, labels, final=self.final, closed=closed)
            return decision, response(self.request.uid, decision)
        except Exception as error:
            return error

    def unjudged(self, late: bool) -> Decision:
        closed = self.call.path.fails_closed
        return on_failure(self.request, self._policies, self.now, self._namespace_labels, late=late, closed=closed)


def _asking_once(look_up: NamespaceLabels) -> NamespaceLabels:
    """Looks each namespace up only once. Unlike functools.cache, it remembers an error too."""
    results: dict[str, Labels | Exception | None] = {}

    def labels(namespace: str) -> Labels | None:
        if namespace not in results:
            try:
                results[namespace] = look_up(namespace)
            except Exception as error:
                results[namespace] = error
        if isinstance(result := results[namespace], Exception):
            raise result
        return result

    return labels
