"""Runs long work beside the event loop, so that small reviews are answered meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import gevent
from gevent.event import AsyncResult, Event
from gevent.threadpool import ThreadPool

from webhook.server.deadline import Deadline

_Result = TypeVar("_Result")


class WorkThread(Generic[_Result]):
    """Does one piece of work at a time, to bound the memory. Work whose deadline passes while it waits is dropped."""

    def __init__(self) -> None:
        self._pool = ThreadPool(1)
        self._waiting: dict[AsyncResult, tuple[Callable[[], _Result], Deadline, Event]] = {}
        self._runner: gevent.Greenlet | None = None

    @contextmanager
    def run(self, work: Callable[[], _Result], deadline: Deadline) -> Iterator[_Result | None]:
        """Gives None if `work` is not done by the deadline. `work` must not raise, for the pool would print that.

        A result can be as large as the work's peak, so the next piece starts only when the block ends.
        """
        promise = AsyncResult()
        ended = Event()
        self._waiting[promise] = work, deadline, ended
        self._runner = self._runner or gevent.spawn(self._run_all)  # a greenlet that has ended is false
        try:
            yield promise.wait(max(deadline.remaining(), 0))
        finally:
            self._waiting.pop(promise, None)
            ended.set()

    def _run_all(self) -> None:
        while self._waiting:
            self._run_next()

    def _run_next(self) -> None:
        promise = next(iter(self._waiting))
        deadline = self._waiting[promise][1]
        # Under lasting overload the oldest is always about to be late, and taking it first would finish none in time.
        if deadline.remaining() < deadline.timeout / 2:
            promise = next(reversed(self._waiting))
        work, deadline, ended = self._waiting.pop(promise)
        promise.set(None if deadline.passed() else self._pool.apply(work))
        ended.wait()
