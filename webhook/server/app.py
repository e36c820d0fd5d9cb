"""The routes of the TLS port."""

import logging
import time
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import flask
from werkzeug.exceptions import BadRequest, HTTPException

from webhook.admission.decision import Decision, response
from webhook.admission.review import BadReviewError, Request, read_review
from webhook.cluster.review_paths import read_path
from webhook.reporting import metrics
from webhook.reporting.logs import Throttle
from webhook.server.bodies import BodyReader
from webhook.server.deadline import Deadline
from webhook.server.reviewer import Call, Reviewer
from webhook.server.runtime import CLOSE_CONNECTION, Runtime

log = logging.getLogger(__name__)

_ERROR_KINDS = {413: "too_large", 503: "overloaded", 500: "internal"}


class WebhookApp(flask.Flask):
    """Any status but 200 makes the API server follow the webhook's failurePolicy."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(__name__, static_folder=None)
        self._runtime = runtime
        self._reviewer = Reviewer(runtime)
        self._bodies = BodyReader()
        self._throttle = Throttle()
        self._durations = {route: metrics.DURATION.labels(route) for route in ("mutate", "validate")}
        for route in self._durations:
            self.add_url_rule(f"/{route}", methods=["POST"], endpoint=route)  # so that another method gets its 405
        self.add_url_rule("/probe", view_func=self._probe, methods=["POST"])
        self.add_url_rule("/probe/paths", view_func=self._path_trial, methods=["POST"])
        self.add_url_rule("/check/<secret>", view_func=self._check, methods=["POST"])
        self.register_error_handler(HTTPException, self._refusal)

    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Reviews are answered here, for Flask's contexts would cost about as much as the decision."""
        started = time.perf_counter()
        path = read_path(environ["PATH_INFO"])
        if path is None or path.route not in self._durations or environ["REQUEST_METHOD"] != "POST":
            return super().wsgi_app(environ, start_response)
        deadline = Deadline(environ)
        call = Call(path, deadline, self._is_believed(path.secret, environ))

        def send(answer: bytes) -> None:
            self._durations[path.route].observe(time.perf_counter() - started)
            headers = [("Content-Type", "application/json"), ("Content-Length", str(len(answer)))]
            start_response("200 OK", headers)(answer)

        try:
            with self._bodies.read(environ, deadline) as body:
                self._reviewer.answer(body, call, send)
        except BadReviewError as error:
            return self._refusal(BadRequest(str(error)))(environ, start_response)
        except HTTPException as error:
            # A late review that was never read whole cannot be logged with its object, but it is counted.
            if late := deadline.passed():
                self._reviewer.note_late(call)
            return self._refusal(error, late)(environ, start_response)
        return []

    def _is_believed(self, secret: str, environ: WSGIEnvironment) -> bool:
        if self._runtime.believes(secret):
            return True
        metrics.UNVERIFIED.inc()
        if self._throttle.allows("unverified"):
            sender = environ.get("REMOTE_ADDR")
            log.warning("a review from %s lacks the current path secret, so it is answered and not reported", sender)
        return False

    def _refusal(self, error: HTTPException, late: bool = False) -> flask.Response:
        status = error.code or 500
        kind = "late" if late else _ERROR_KINDS.get(status, "bad_request")
        metrics.ERRORS.labels(kind).inc()
        if self._throttle.allows(kind):
            log.warning("answered %s: %s", status, error.description)
        return flask.Response(f"{error.description}\n".encode(errors="replace"), status, mimetype="text/plain")

    # Only cluster mode gets the requests below, and it has loaded what they import.

    def _probe(self) -> flask.Response:
        from webhook.cluster.probe import probe_patch

        if cause := self._runtime.waiting_for():
            return flask.Response(f"not ready: {cause}\n", 503, mimetype="text/plain")
        return self._answer(lambda _request: Decision(patch=probe_patch()))

    def _path_trial(self) -> flask.Response:
        flask.request.environ[CLOSE_CONNECTION] = True  # so that the next dry run may reach another pod
        return self._probe()

    def _check(self, secret: str) -> flask.Response:
        from webhook.cluster.chart_check import check_chart

        # Reading policies takes long, so a stranger cannot ask for it.
        return self._answer(check_chart if self._is_believed(secret, flask.request.environ) else lambda _: Decision())

    def _answer(self, judge: Callable[[Request], Decision]) -> flask.Response:
        try:
            with self._bodies.read(flask.request.environ, Deadline(flask.request.environ)) as body:
                request = read_review(body)
                return flask.Response(response(request.uid, judge(request)), mimetype="application/json")
        except BadReviewError as error:
            raise BadRequest(str(error)) from None
