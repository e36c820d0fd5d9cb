"""An operator with a common bug: it patches each namespace with its cached copy of all labels, plus its own."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from webhook.sandbox import Client, SandboxError

NAMESPACES = "/api/v1/namespaces"
OWN_LABEL = "pipelines/reconciled"
SELECTOR = "example/tenant"


class Operator:
    """Nothing here is slowed down or staged: its copy goes stale only because a pass takes time."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.patches = 0
        self.delivered = 0  # patches after which its own label had the value that it sent
        self.stripped = 0  # patches that went through with a warning, which is how Strip tells a writer
        self.refused = 0  # patches that the API server refused because no webhook answered
        self._cache: dict[str, dict[str, str]] = {}
        self._stop = threading.Event()
        self._progress = threading.Condition()
        self._jobs: list[Future[None]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        listing = self.client.get(NAMESPACES, labelSelector=SELECTOR).check()
        for namespace in listing["items"]:
            self._remember(namespace)
        version = listing["metadata"]["resourceVersion"]
        with ThreadPoolExecutor(2) as pool:
            try:
                self._jobs = [pool.submit(self._watch, version), pool.submit(self._reconcile, version)]
                yield
            finally:
                self._stop.set()
        for job in self._jobs:
            job.result()

    def wait_for_patches(self, count: int) -> None:
        """Returns once it has sent this many more."""
        with self._progress:
            goal = self.patches + count
            while not self._progress.wait_for(lambda: self.patches >= goal, timeout=0.2):
                for job in self._jobs:
                    if job.done():
                        job.result()

    def _remember(self, namespace: dict[str, Any]) -> None:
        self._cache[namespace["metadata"]["name"]] = namespace["metadata"]["labels"]

    def _watch(self, version: str) -> None:
        while not self._stop.is_set():
            for event in self.client.watch(NAMESPACES, 1, labelSelector=SELECTOR, resourceVersion=version):
                if event["type"] == "ERROR":
                    raise SandboxError(f"the operator's watch failed: {event['object']['message']}")
                self._remember(event["object"])
                version = event["object"]["metadata"]["resourceVersion"]

    def _reconcile(self, run: str) -> None:
        for number in itertools.count(1):
            stamp = f"{run}-pass-{number}"
            for name, cached in sorted(self._cache.copy().items()):
                if self._stop.is_set():
                    return
                patch = {"metadata": {"labels": {**cached, OWN_LABEL: stamp}}}  # the bug: `cached` may be old by now
                reply = self.client.patch(f"{NAMESPACES}/{name}", patch, "strategic")
                with self._progress:
                    self.patches += 1
                    self.delivered += reply.ok and reply.body["metadata"]["labels"].get(OWN_LABEL) == stamp
                    self.stripped += reply.ok and bool(reply.warnings)
                    self.refused += not reply.ok and "failed calling webhook" in reply.message
                    self._progress.notify()
