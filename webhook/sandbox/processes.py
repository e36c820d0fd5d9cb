"""Child processes and folders that cannot outlive this process, however it ends."""

import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from webhook.errors import UserError

T = TypeVar("T")
Command = Sequence[str | Path]

_MAX_RESERVED_PORTS = 200  # each takes a file descriptor
_reserved_ports: deque[int] = deque()
_ports_given: set[int] = set()


class SandboxError(UserError):
    """A part of the sandbox could not be installed, did not start, or refused a request."""


def _guard(script: str, *arguments: str) -> subprocess.Popen[bytes]:
    """A shell, in a new process group, that runs the script when its input closes.

    The kernel closes that pipe when we die, by SIGKILL too, which no `finally` or signal handler survives.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP INT TERM; read -r _; {script}", "sandbox-guard", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that only this user can read."""
    folder = tempfile.mkdtemp(prefix="fieldkeeper-")
    # A second try, because a process that is being killed at the same moment may still add a file.
    with _guard('rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }', folder):
        yield Path(folder)


class Process:
    """A running program, with its descendants. Its output is appended to `log`, or is ours if there is none."""

    def __init__(self, command: Command, log: Path | None, env: Mapping[str, str] | None = None) -> None:
        self.name = log.stem if log else Path(command[0]).name
        self.log = log
        self._guard = _guard("kill -s KILL 0")
        output = log.open("ab") if log else None
        try:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                process_group=self._guard.pid,
            )
        except OSError as error:
            self._guard.communicate()
            raise SandboxError(f"cannot run {command[0]}: {error.strerror}") from error
        finally:
            if output:
                output.close()
        self.pid = self._child.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace") if self.log else ""

    def send(self, number: int) -> None:
        """Signals the program alone, not its descendants."""
        self._child.send_signal(number)

    def wait(self, seconds: float | None = None) -> int:
        return self._child.wait(seconds)

    def stop(self, seconds: float = 30) -> int:
        """Sends SIGTERM, and SIGKILL if that has not ended it in time. Returns the exit status."""
        self.send(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self.wait(seconds)
        self.kill()
        return self.wait()

    def kill(self) -> None:
        """Sends SIGKILL to the program and its descendants."""
        if self._guard.returncode is None:  # until the guard is reaped, the group's id cannot be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        self.wait()

    def wait_until(self, ready: Callable[[], object], seconds: float = 120) -> None:
        """Fails, with the end of the log, if the program exits or is not ready in time."""
        with suppress(SandboxError):
            wait_for(self.name, lambda: not self.running or ready(), seconds)
            if self.running:
                return
        cause = f"was not ready in {seconds:g} s" if self.running else f"exited with status {self.wait()}"
        tail = "\n".join(self.output().splitlines()[-15:])
        raise SandboxError(f"{self.name} {cause}. Its log ends:\n{tail}")


def wait_for(what: str, check: Callable[[], T | None], seconds: float = 60) -> T:
    """Polls until `check` returns something true, and returns that. A connection error counts as "not yet"."""
    started = time.monotonic()
    cause = ""
    while time.monotonic() < started + seconds:
        try:
            if result := check():
                return result
            cause = ""
        except OSError as error:
            cause = f": {error}"
        # Most waits are over in milliseconds, and a long one should not take the CPU from what it waits for.
        time.sleep(min(0.002 + (time.monotonic() - started) / 4, 0.1))
    raise SandboxError(f"gave up waiting for {what} after {seconds:g} s{cause}")


def free_port() -> int:
    """A free loopback port. It is below the ephemeral range, so no client takes it while its server restarts.

    Its server may start much later, or on another loopback address. To keep other sandboxes on this machine from
    choosing it meanwhile, this process holds the UDP port of the same number.
    """
    for port in random.SystemRandom().sample(range(15000, 32000), 200):
        if port not in _ports_given:
            with socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as reservation, suppress(OSError):
                reservation.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
                _reserved_ports.append(reservation.detach())
                if len(_reserved_ports) > _MAX_RESERVED_PORTS:
                    os.close(_reserved_ports.popleft())
                _ports_given.add(port)
                return port
    raise SandboxError("found no free port on 127.0.0.1")
