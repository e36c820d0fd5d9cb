"""The routes of the TLS port."""

import logging
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import flask
from werkzeug.exceptions import BadRequest, HTTPException

from webhook.admission.decision import Decision, response
from webhook.admission.review import BadReviewError, read_review
from webhook.reporting import metrics
from webhook.reporting.logs import Throttle
from webhook.server.bodies import BodyReader
from webhook.server.deadline import Deadline
from webhook.server.reviewer import Reviewer

log = logging.getLogger(__name__)

_ERROR_KINDS = {413: "too_large", 503: "overloaded", 500: "internal"}


class WebhookApp(flask.Flask):
    """Any status but 200 makes the API server follow the webhook's failurePolicy."""

    def __init__(self, reviewer: Reviewer) -> None:
        super().__init__(__name__, static_folder=None)
        self._reviewer = reviewer
        self._bodies = BodyReader()
        self._throttle = Throttle()
        self._durations = {f"/{route}": metrics.DURATION.labels(route) for route in ("mutate", "validate")}
        for route in self._durations:
            self.add_url_rule(route, methods=["POST"], endpoint=route)  # so that another method gets its 405
        self.add_url_rule("/probe", view_func=self._probe, methods=["POST"])
        self.register_error_handler(HTTPException, self._refusal)

    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        """Reviews are answered here, for Flask's contexts would cost about as much as the decision."""
        route = environ["PATH_INFO"]
        started = time.perf_counter()
        if route not in self._durations or environ["REQUEST_METHOD"] != "POST":
            return super().wsgi_app(environ, start_response)
        deadline = Deadline(environ)

        def send(answer: bytes) -> None:
            self._durations[route].observe(time.perf_counter() - started)
            headers = [("Content-Type", "application/json"), ("Content-Length", str(len(answer)))]
            start_response("200 OK", headers)(answer)

        try:
            with self._bodies.read(environ, deadline) as body:
                self._reviewer.answer(body, route == "/validate", deadline, send)
        except BadReviewError as error:
            return self._refusal(BadRequest(str(error)))(environ, start_response)
        except HTTPException as error:
            # A late review that was never read whole cannot be logged with its object, but it is counted.
            return self._refusal(error, late=deadline.passed())(environ, start_response)
        return []

    def _refusal(self, error: HTTPException, late: bool = False) -> flask.Response:
        status = error.code or 500
        kind = "late" if late else _ERROR_KINDS.get(status, "bad_request")
        metrics.ERRORS.labels(kind).inc()
        if self._throttle.allows(kind):
            log.warning("answered %s: %s", status, error.description)
        return flask.Response(f"{error.description}\n".encode(errors="replace"), status, mimetype="text/plain")

    def _probe(self) -> flask.Response:
        from webhook.cluster.probe import probe_patch  # only cluster mode is probed, and has loaded this already

        try:
            with self._bodies.read(flask.request.environ, Deadline(flask.request.environ)) as body:
                uid = read_review(body).uid
        except BadReviewError as error:
            raise BadRequest(str(error)) from None
        return flask.Response(response(uid, Decision(patch=probe_patch())), mimetype="application/json")
