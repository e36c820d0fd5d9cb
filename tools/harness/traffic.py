"""Steady writes: on each of some namespaces, a portal updates its label and an operator tries to overwrite it."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from webhook.sandbox.cluster import Cluster
from webhook.sandbox.processes import wait_for

NAMESPACES = "/api/v1/namespaces"
PORTAL_LABEL = "example/service"
OPERATOR_LABEL = "reconciled"


@dataclass
class Tally:
    writes: int = 0
    failed: list[str] = field(default_factory=list)  # "writer: cause", for each write that did not succeed
    lost: int = 0  # the operator's writes that overwrote the portal's label
    locked_out: int = 0  # successful writes that did not store the writer's own label
    stripped: int = 0  # the operator's successful writes that left the portal's label alone


class Traffic:
    """Two writers for each namespace, each in a thread of its own."""

    def __init__(self, cluster: Cluster, prefix: str, namespaces: int = 2, pause: float = 0.01) -> None:
        self.cluster = cluster
        self.pause = pause
        self.names = [f"{prefix}-{number}" for number in range(namespaces)]
        self._finished = dict.fromkeys(itertools.product(("portal", "operator"), self.names), 0)
        self._tally = Tally()
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._jobs: list[Future[None]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        for name in self.names:
            metadata = {"name": name, "labels": {PORTAL_LABEL: "first"}}
            self.cluster.client("portal").create(NAMESPACES, {"metadata": metadata}).check()
        self.cluster.client("operator")  # made here, and not by several threads at once
        with ThreadPoolExecutor(len(self._finished)) as pool:
            try:
                self._jobs = [pool.submit(self._keep_writing, *writer) for writer in self._finished]
                self.wait(1)
                yield
            finally:
                self._stop.set()

    def stop(self) -> None:
        """Returns once the last write has been answered."""
        self._stop.set()
        for job in self._jobs:
            job.result()

    @contextmanager
    def counting(self, margin: int = 10) -> Iterator[Tally]:
        """Counts the writes that start in the block, or in a margin of so many by each writer on either side."""
        tally = self._tally = Tally()
        self.wait(margin)
        yield tally
        self.wait(margin)
        self._tally = Tally()
        self.wait(1)

    def count(self, writes: int = 20) -> Tally:
        """What becomes of each writer's next writes."""
        with self.counting(margin=1) as tally:
            self.wait(writes)
        return tally

    def wait(self, writes: int) -> None:
        """Returns once each writer has finished so many more, with or without success."""
        goals = {writer: done + writes for writer, done in self._finished.items()}

        def reached() -> bool:
            for job in self._jobs:
                if job.done():
                    job.result()
            return all(self._finished[writer] >= goal for writer, goal in goals.items())

        wait_for(f"{writes} writes by each writer", reached, 180)

    def _keep_writing(self, user: str, name: str) -> None:
        while not self._stop.wait(self.pause):
            # The portal's writes make no call. Unchecked, they would make the slower operator lose every race.
            if user == "portal" and self._finished[user, name] > self._finished["operator", name] + 2:
                self._stop.wait(0.002)
                continue
            self._write(user, name, f"{user}-{self._finished[user, name]}", self._tally)
            self._finished[user, name] += 1

    def _write(self, user: str, name: str, value: str, tally: Tally) -> None:
        own = PORTAL_LABEL if user == "portal" else OPERATOR_LABEL
        patch = {"metadata": {"labels": {PORTAL_LABEL: value, own: value}}}
        try:
            reply = self.cluster.client(user).patch(f"{NAMESPACES}/{name}", patch)
            failure = None if reply.ok else f"{reply.code} {reply.message}"
        except OSError as error:
            failure = repr(error)
        with self._lock:
            tally.writes += 1
            if failure:
                tally.failed.append(f"{user}: {failure}")
                return
            stored = reply.body["metadata"]["labels"]
            tally.locked_out += stored.get(own) != value
            if user == "operator":
                tally.lost += stored.get(PORTAL_LABEL) == value
                tally.stripped += stored.get(PORTAL_LABEL) != value
