"""Writes lines from a thread of its own, so that a full disk or a stalled reader never holds up a decision."""

import errno
import os
import select
import sys
import time
from _thread import allocate_lock, start_new_thread
from collections import deque
from collections.abc import Callable

from webhook.errors import UserError

MAX_WAITING_BYTES = 8 * 2**20
_BATCH_SECONDS = 0.02
"""The pause after each write. Waking the thread for each line of a busy log would cost more than making the line."""
_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_CLOEXEC

# Bound before gevent patches them: the thread must be a real one.
_sleep = time.sleep
_select = select.select

Report = Callable[[int, int, OSError | None], None]
"""A callback that is told how many lines were written, how many dropped, and why."""


def check_writable(path: str) -> None:
    try:
        os.close(os.open(path, _FLAGS | os.O_NONBLOCK, 0o640))
    except OSError as error:
        if error.errno != errno.ENXIO:  # a named pipe whose reader has yet to come
            raise UserError(f"cannot write to {path}: {error.strerror}") from None


class Lines:
    def __init__(self, target: str | int, report: Report = lambda *_: None) -> None:
        """`target` is a file's path, or a descriptor."""
        self._target = target
        self._report = report
        self._descriptor = target if isinstance(target, int) else None
        self._waiting: deque[bytes] = deque()
        # Each is added to by one side only, so neither needs a lock.
        self._bytes_in = self._bytes_out = 0
        self._mid_line = False
        self._asleep = allocate_lock()
        self._asleep.acquire()
        start_new_thread(self._run, ())

    def write(self, line: bytes) -> None:
        """Takes one line, with its newline."""
        if self._bytes_in - self._bytes_out > MAX_WAITING_BYTES:
            self._report(0, 1, OSError(errno.EAGAIN, "its reader is not keeping up"))
            return
        self._bytes_in += len(line)
        self._waiting.append(line)
        if self._asleep.locked():
            self._asleep.release()

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._bytes_out < self._bytes_in and time.monotonic() < deadline:
            _sleep(_BATCH_SECONDS)

    def _run(self) -> None:
        while self._asleep.acquire() and not sys.is_finalizing():
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if batch:
                self._write_out(batch)
                self._bytes_out += sum(map(len, batch))
                _sleep(_BATCH_SECONDS)

    def _write_out(self, batch: list[bytes]) -> None:
        data = b"".join(batch)
        done = 0
        failure = None
        try:
            descriptor = self._open()
            if self._mid_line:  # a failed write cut a line, which must not spoil the next
                self._mid_line = not _write(descriptor, b"\n")
            while done < len(data):
                done += _write(descriptor, memoryview(data)[done:])
        except OSError as error:
            failure = error
        if done:
            self._mid_line = data[done - 1] != ord("\n")
        written = data.count(b"\n", 0, done) if failure else len(batch)
        self._report(written, max(len(batch) - written, 0), failure)

    def _open(self) -> int:
        """Opens the file anew if it has been rotated away."""
        if self._descriptor is not None:
            if isinstance(self._target, int) or _is_same_file(self._target, self._descriptor):
                return self._descriptor
            stale = self._descriptor
            self._descriptor = None
            self._mid_line = False
            os.close(stale)
        self._descriptor = os.open(str(self._target), _FLAGS, 0o640)
        self._mid_line = _ends_mid_line(str(self._target))
        return self._descriptor


def _write(descriptor: int, data: bytes | memoryview) -> int:
    while True:
        try:
            return os.write(descriptor, data)
        except BlockingIOError:  # whoever shares the pipe has made it non-blocking
            _select([], [descriptor], [])


def _is_same_file(path: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError:
        return False


def _ends_mid_line(path: str) -> bool:
    """Says whether the file's last line is unfinished, as it is after its writer was killed."""
    if not (os.path.isfile(path) and os.path.getsize(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
