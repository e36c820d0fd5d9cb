"""Background work that outlasts any error."""

import logging
import threading
import time
from collections.abc import Callable

from webhook.cluster.metrics import ERRORS
from webhook.errors import UserError
from webhook.kube.errors import ApiError
from webhook.text import printable

log = logging.getLogger(__name__)

_REMINDER_SECONDS = 300


class Task:
    """Runs `step` every so many seconds, and whenever it is woken. `rest` is the least time between two runs.

    After a failure it waits `retry` seconds, whoever wakes it.
    """

    def __init__(
        self, name: str, step: Callable[[], None], *, every: float, rest: float = 0.05, retry: float = 1
    ) -> None:
        self._name = name
        self._step = step
        self._every = every
        self._rest = rest
        self._retry = retry
        self._woken = threading.Event()
        self._errors = ERRORS.labels(name)
        self._complaint: tuple[str, float] | None = None

    def start(self) -> None:
        # Under gunicorn's gevent worker, a thread is a greenlet.
        threading.Thread(target=self._run, name=self._name, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        while True:
            self._woken.clear()
            succeeded = self.attempt()
            time.sleep(self._rest if succeeded else self._retry)
            if succeeded:
                self._woken.wait(self._every)

    def attempt(self) -> bool:
        try:
            self._step()
        except Exception as error:
            if isinstance(error, ApiError) and error.status == 409:
                self.wake()  # Another replica wrote first, and has most likely done the job.
                return True
            self._errors.inc()
            self._complain(error)
            return False
        if self._complaint:
            log.info("%s: working again", self._name)
            self._complaint = None
        return True

    def _complain(self, error: Exception) -> None:
        """A lasting fault is logged every few minutes, so that it does not bury the audit lines."""
        message = printable(str(error))
        now = time.monotonic()
        if not self._complaint or self._complaint[0] != message or now - self._complaint[1] > _REMINDER_SECONDS:
            log.error("%s: %s", self._name, message, exc_info=not isinstance(error, UserError))
            self._complaint = message, now
