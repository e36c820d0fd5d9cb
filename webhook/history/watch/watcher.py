"""Lists and then watches objects for a while."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError, ClusterError
from webhook.kube.resources import ApiResource
from webhook.kube.watch import ListWatch, Selection

_LONGEST_WATCH = 60
_PAUSE = 0.5


@dataclass
class Watcher:
    """`see` is given each version of each object, and never by two threads at once."""

    client: KubeClient
    selections: Sequence[Selection]
    see: Callable[[str, ApiResource, Object], None]
    metadata_only: bool
    gaps: dict[str, None] = field(default_factory=dict)
    """Why some writes may have been missed."""
    _sources: list[ListWatch] = field(default_factory=list)
    _failures: list[Exception] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _stopped: threading.Event = field(default_factory=threading.Event)

    def list_all(self, tick: Callable[[], None]) -> None:
        self._sources = [ListWatch(self.client, each, metadata_only=self.metadata_only) for each in self.selections]
        for source in self._sources:
            self._read(source, 0, tick)

    def watch(self, seconds: float, tick: Callable[[float], None]) -> float:
        """Returns how long it watched, which is less after a Ctrl-C. `tick` is told the time that is left."""
        start = time.monotonic()
        threads = [
            threading.Thread(target=self._follow, args=(source, start + seconds), daemon=True)
            for source in self._sources
        ]
        try:
            for thread in threads:
                thread.start()
            while (running := [thread for thread in threads if thread.is_alive()]) and not self._failures:
                tick(max(start + seconds - time.monotonic(), 0))
                running[0].join(_PAUSE)
        except KeyboardInterrupt:
            seconds = time.monotonic() - start
        with self._lock:
            self._stopped.set()
        if self._failures:
            raise self._failures[0]
        return seconds

    def _follow(self, source: ListWatch, deadline: float) -> None:
        outage = ""
        served = source.selection.served
        while (left := deadline - time.monotonic()) > 0 and not self._stopped.is_set():
            try:
                self._read(source, min(math.ceil(left), _LONGEST_WATCH))
                outage = ""
            except ClusterError as error:
                status = error.status if isinstance(error, ApiError) else 503
                if status == 410:
                    self.gaps[f"the watch on {served} was broken off, so the counts may be too low"] = None
                elif status < 500 and status != 429 and not outage:  # a starting API server refuses for a moment
                    self._failures.append(error)
                    return
                else:
                    outage = str(error)
            except Exception as error:  # raised again in the command's own thread
                self._failures.append(error)
                return
            self._stopped.wait(min(_PAUSE, max(deadline - time.monotonic(), 0)))
        if outage:
            self.gaps[f"the watch on {served} ended early: {outage}"] = None

    def _read(self, source: ListWatch, seconds: int, tick: Callable[[], None] = lambda: None) -> None:
        for event, item in source.events(seconds):
            with self._lock:
                if not self._stopped.is_set():
                    self.see(event, source.selection.served, item)
            tick()
