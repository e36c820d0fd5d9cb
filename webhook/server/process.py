"""Runs the server under gunicorn: a master that only restarts, and one gevent worker."""

import logging
import signal
import socket
import sys
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter

from webhook import __version__
from webhook.errors import UserError
from webhook.policy.catalog import PolicySet
from webhook.policy.futile import futile
from webhook.reporting import metrics
from webhook.reporting.audit import STANDARD_OUTPUT, AuditLog
from webhook.reporting.lines import Lines, check_writable
from webhook.reporting.logs import log_to
from webhook.server.runtime import Runtime
from webhook.server.settings import Settings
from webhook.server.tuning import tune
from webhook.tls.reload import ReloadingContext, server_context

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 500
"""Each connection can hold a small body and its TLS buffers, outside any budget."""
_FLUSH_SECONDS = 2
_OPTIONS = {
    # With threads, each spare connection of the API server's would block one.
    "worker_class": "webhook.server.worker.Worker",
    "workers": 1,
    "worker_connections": MAX_CONNECTIONS,
    # It must outlast the 90 s for which the API server keeps an idle connection, or writes fail.
    "keepalive": 120,
    "graceful_timeout": 15,
    "do_handshake_on_connect": True,  # the worker has done it
    "control_socket_disable": True,
    "forwarded_allow_ips": "",
    "loglevel": "warning",
}


def run(settings: Settings) -> None:
    """Checks what can be checked, so that a mistake ends the command and is not retried. Returns after SIGTERM."""
    waits_for_certificate = settings.watch and settings.tls_cert.is_file() and not settings.tls_cert.stat().st_size
    if not waits_for_certificate:
        server_context(settings.tls_cert, settings.tls_key, settings.client_ca)
    if settings.audit_log != STANDARD_OUTPUT:
        check_writable(settings.audit_log)
    listeners = _listen(settings.bind, "--bind"), _listen(settings.ops_bind, "--ops-bind")
    _Master(_GunicornApp(settings, *listeners)).run()


def _listen(address: str, flag: str) -> socket.socket:
    host, colon, port = address.rpartition(":")
    if not (colon and port.isascii() and port.isdigit() and int(port) < 2**16):
        raise UserError(f'{flag} takes HOST:PORT, or :PORT for every interface, and "{address}" is neither')
    both = not host and socket.has_dualstack_ipv6()
    host = host.strip("[]")
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, int(port)), family=family, backlog=2048, dualstack_ipv6=both)
    except OSError as error:
        raise UserError(f"cannot listen on {address} ({flag}): {str(error.strerror).partition(' (')[0]}") from None


class _Master(Arbiter):  # type: ignore[misc]
    def start(self) -> None:
        log_to(None)
        super().start()

    def handle_hup(self) -> None:
        """Ignores the signal. A reload would cut handshakes, and certificates and logs are reopened without one."""

    handle_usr2 = handle_hup


class _GunicornApp(BaseApplication):  # type: ignore[misc]
    """All but `__init__` and `load_config` runs in the worker, after the fork and gevent's patches."""

    def __init__(self, settings: Settings, listener: socket.socket, ops_listener: socket.socket) -> None:
        self.settings = settings
        self._descriptor = listener.detach()
        self._ops_listener = ops_listener
        self._tls = ReloadingContext(
            settings.tls_cert, settings.tls_key, settings.client_ca, metrics.CERTIFICATE_EXPIRY.set
        )
        self.runtime = Runtime(PolicySet(settings.policies, settings.control_plane, settings.namespace))
        self._outputs: list[Lines] = []
        self._has_certificate = False
        super().__init__()

    def load_config(self) -> None:
        own = {
            "bind": f"fd://{self._descriptor}",
            "certfile": str(self.settings.tls_cert),
            "ssl_context": lambda _config, _default: self._tls,
            "post_worker_init": lambda worker: self._start(worker),
            "worker_exit": lambda _master, _worker: self._stop(),
        }
        for name, value in (_OPTIONS | own).items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from webhook.server.app import WebhookApp

        settings = self.settings
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        audit = AuditLog(settings.audit_log, settings.audit_values)
        errors = Lines(sys.stderr.fileno())
        self._outputs = [audit.lines, errors]
        log_to(errors)
        self.runtime.audit = audit
        metrics.POLICIES.set_function(lambda: len(self.runtime.policies))
        return WebhookApp(self.runtime)

    def _start(self, worker: Any) -> None:
        from webhook.server import ops

        def not_ready() -> str:
            if not worker.alive:
                return "stopping"
            return self.runtime.waiting_for() or ("" if self._has_certificate else "waiting for a certificate")

        if self.settings.watch:
            from webhook.server import watch

            watch.start(self.settings, self.runtime)
        self.tick()
        ops.serve_in_thread(self._ops_listener, ops.ops_app(not_ready))
        tune()
        for policy in self.settings.policies:
            for problem in futile(policy):
                log.warning("policy %s: %s", policy.name, problem)
        count = len(self.settings.policies)
        log.info("Fieldkeeper %s is listening on %s; policies from files: %d", __version__, self.settings.bind, count)

    def tick(self) -> None:
        self._has_certificate = self._tls.refresh() is not None

    def _stop(self) -> None:
        try:
            for callback in self.runtime.on_stop:
                callback()
        finally:
            for output in self._outputs:
                output.flush(_FLUSH_SECONDS)
