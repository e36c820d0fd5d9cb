"""The ops port: probes and metrics, in a thread of their own so that no review keeps them waiting."""

import socket
from collections.abc import Callable

import flask
from gevent import monkey, pywsgi
from gevent.socket import socket as GeventSocket
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

_IDLE_SECONDS = 5
_MAX_CONNECTIONS = 1000


def ops_app(not_ready: Callable[[], str]) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)

    @app.get("/healthz")
    def healthz() -> flask.Response:
        return flask.Response("ok\n", mimetype="text/plain")

    @app.get("/readyz")
    def readyz() -> flask.Response:
        cause = not_ready()
        return flask.Response(f"{cause or 'ok'}\n", 503 if cause else 200, mimetype="text/plain")

    @app.get("/metrics")
    def metrics() -> flask.Response:
        return flask.Response(generate_latest(), content_type=CONTENT_TYPE_LATEST)

    return app


class _OpsHandler(pywsgi.WSGIHandler):  # type: ignore[misc]
    def handle(self) -> None:
        self.socket.settimeout(_IDLE_SECONDS)
        super().handle()

    def log_error(self, *_: object) -> None:
        """Logs nothing, because a malformed request to this port needs nobody's attention."""


def serve_in_thread(listener: socket.socket, app: flask.Flask) -> None:
    def serve() -> None:
        own = GeventSocket(fileno=listener.detach())  # a gevent socket belongs to the thread that made it
        pywsgi.WSGIServer(own, app, spawn=_MAX_CONNECTIONS, log=None, handler_class=_OpsHandler).serve_forever()

    monkey.get_original("_thread", "start_new_thread")(serve, ())
