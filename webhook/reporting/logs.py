"""The server's own log, on standard error."""

import logging
import time

from webhook.reporting.lines import Lines
from webhook.text import printable

_SECONDS_BETWEEN_REPEATS = 10
_MAX_MESSAGE = 4000


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        return f"{moment} {record.levelname} {printable(record.message[:_MAX_MESSAGE])}"

    def format(self, record: logging.LogRecord) -> str:
        # Indented, so that nothing in a traceback can pass for an audit line.
        return "\n  ".join(map(printable, super().format(record).split("\n")))


class _LinesHandler(logging.Handler):
    def __init__(self, lines: Lines) -> None:
        super().__init__()
        self._lines = lines

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.write(self.format(record).encode(errors="backslashreplace") + b"\n")


def log_to(lines: Lines | None) -> None:
    """Without `lines`, logging waits for standard error."""
    handler = _LinesHandler(lines) if lines else logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.root.handlers = [handler]
    logging.root.level = logging.WARNING
    logging.getLogger("webhook").setLevel(logging.INFO)
    gunicorn = logging.getLogger("gunicorn.error")
    gunicorn.handlers = []
    gunicorn.propagate = True


class Throttle:
    """Limits how often a fault is logged, so that one which comes with each request does not bury the audit lines."""

    def __init__(self) -> None:
        self._next: dict[str, float] = {}

    def allows(self, kind: str) -> bool:
        now = time.monotonic()
        if now < self._next.get(kind, 0):
            return False
        self._next[kind] = now + _SECONDS_BETWEEN_REPEATS
        return True
