"""gunicorn's gevent worker, with a timed handshake, a check of the client's name, and a prompt stop."""

import logging
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gevent
from gunicorn.http.errors import InvalidRequestLine, ParseException
from gunicorn.workers.ggevent import GeventWorker

from webhook.reporting import metrics
from webhook.reporting.logs import Throttle
from webhook.server import gateway
from webhook.server.runtime import CLOSE_CONNECTION
from webhook.tls.reload import peer_names

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 5
_DRAIN_SECONDS = 1
"""After SIGTERM each answer closes its connection, and a connection that is idle for this long is closed too."""


class Worker(GeventWorker):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._idle: dict[Any, float] = {}
        """Each greenlet that waits for a request, and since when."""
        self._stopping_since: float | None = None
        self._throttle = Throttle()

    def handle(self, listener: Any, client: ssl.SSLSocket, addr: Any) -> None:
        settings = self.app.settings
        try:
            with gevent.Timeout(_HANDSHAKE_SECONDS, TimeoutError):
                client.do_handshake()
            names = peer_names(client)
            if settings.client_names and names.isdisjoint(settings.client_names):
                raise ssl.SSLError(f"its certificate is for {sorted(names)}, which --client-name does not list")
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionError, TimeoutError):
            return  # a port check, or a spare connection that the API server gave up
        except OSError as error:
            metrics.ERRORS.labels("unauthorized" if settings.client_ca else "bad_request").inc()
            if self._throttle.allows("handshake"):
                log.warning("TLS with %s failed: %s", addr[0], error.args[-1])
            return
        super().handle(listener, client, addr)

    def load_wsgi(self) -> None:
        app = self.app.wsgi()

        def closing_app(environ: Any, start_response: Any) -> Any:
            def start(status: str, *rest: Any) -> Any:
                if self._is_last_answer(environ, status):
                    start_response.__self__.req.force_close()  # gunicorn ignores an application's Connection header
                return start_response(status, *rest)

            return app(environ, start)

        self.wsgi = closing_app

    def _is_last_answer(self, environ: Any, status: str) -> bool:
        """An answer closes its connection if the pod is on its way out, or if the app asks for that.

        So does an error, which may have left a body unread.
        """
        is_leaving = not self.alive or self.app.runtime.superseded()
        return is_leaving or CLOSE_CONNECTION in environ or not status.startswith("200")

    def handle_request(self, listener_name: Any, req: Any, sock: ssl.SSLSocket, addr: Any) -> None:
        if environ := gateway.plain_review(req, sock, addr):
            response = gateway.Response(req, sock)
            for body in self.wsgi(environ, response.start_response):
                response.write(body)
        else:
            super().handle_request(listener_name, req, sock, addr)

    def handle_error(self, req: Any, client: Any, addr: Any, exc: BaseException) -> None:
        """gunicorn would log the text that it could not parse. After a wrong length, that is part of a body."""
        if isinstance(exc, ParseException):
            metrics.ERRORS.labels("bad_request").inc()
            exc = InvalidRequestLine(type(exc).__name__)
        super().handle_error(req, client, addr, exc)

    @contextmanager
    def timeout_ctx(self) -> Iterator[None]:
        """Wraps the wait for a connection's next request. `notify` ends it, which spares each request a timer."""
        waiter = gevent.getcurrent()
        self._idle[waiter] = time.monotonic()
        try:
            yield
        except gevent.GreenletExit:
            pass
        finally:
            del self._idle[waiter]

    def notify(self) -> None:
        """Closes idle connections and looks for a new certificate. gunicorn calls it every second."""
        super().notify()
        now = time.monotonic()
        self.app.tick()
        drained = self._stopping_since is not None and now - self._stopping_since >= _DRAIN_SECONDS
        for waiter, since in list(self._idle.items()):
            if self._idle.get(waiter) == since and now - since >= (_DRAIN_SECONDS if drained else self.cfg.keepalive):
                waiter.kill()

    def handle_exit(self, sig: int, frame: Any) -> None:
        self._stopping_since = self._stopping_since or time.monotonic()
        super().handle_exit(sig, frame)
