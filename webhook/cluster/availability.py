"""Learns of outages, and passes each on to the journal and to the gate."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from webhook.cluster import metrics
from webhook.cluster.gate import Gate
from webhook.cluster.journal import DOWN, LATE, PAUSED, UNREACHABLE, journal_in
from webhook.cluster.journal_writer import JournalWriter
from webhook.cluster.lease import renewed_at
from webhook.cluster.probe import CallFailedError, probe_once
from webhook.cluster.review_paths import ReviewPath
from webhook.kube.client import KubeClient
from webhook.kube.errors import ApiError, ClusterError, UnreachableError
from webhook.kube.resources import LEASES
from webhook.routing.webhooks import TIMEOUT_SECONDS


class Availability:
    """`replace_secret` is called when the path secret is spent."""

    def __init__(self, gate: Gate, journal: JournalWriter, replace_secret: Callable[[], None]) -> None:
        self._gate = gate
        self._journal = journal
        self._replace_secret = replace_secret
        self.has_looked_back = False
        self._last_good: datetime | None = None
        """When the API server last reached a pod, as far as this one knows. A new install has no such time."""
        self._cause = DOWN
        self._in_outage = False
        self._is_reached = False
        self._last_tick: float | None = None

    def look_back(self, client: KubeClient, namespace: str, name: str) -> None:
        """Finds out whether another pod answers, before this one does. If none does, the Lease says since when."""
        with suppress(ApiError):  # the registration needs the Lease too, and reports a missing right
            lease = client.find(LEASES, name, namespace)
            journal = journal_in(lease)
            if lease and journal and journal.was_reached:
                self._last_good = renewed_at(lease)
        failure = probe_once(client, namespace, name)
        if isinstance(failure, UnreachableError):
            raise failure
        self.probed(failure)
        self._is_reached = False  # whoever answered, it was not this pod
        self.has_looked_back = True

    def probed(self, failure: ClusterError | None) -> None:
        call_failed = isinstance(failure, CallFailedError)
        if self._last_good and (call_failed or (self._in_outage and not failure)):
            self._journal.note_outage(self._cause, self._last_good)
        self._in_outage = call_failed or (self._in_outage and failure is not None)
        if not failure:
            self._last_good = datetime.now(UTC)
            self._cause = UNREACHABLE
            self._journal.note_reached()
        self._is_reached = failure is None
        self._gate.note_probe(call_failed)
        self._replace_spent_secret()

    def paused(self) -> None:
        """Is called again and again while the off switch is on."""
        now = datetime.now(UTC)
        self._journal.note_outage(PAUSED, now)
        self._last_good = self._last_good and now
        self._in_outage = False

    def answered_late(self, path: ReviewPath, waited: float) -> None:
        self._journal.note_outage(LATE, datetime.now(UTC) - timedelta(seconds=waited))
        if path.fails_closed:
            self._gate.note_late_answer(path.secret)
            self._replace_spent_secret()

    def tick(self) -> None:
        """Is called several times a second. A long gap shows that the pod stood still, and could not answer."""
        now = time.monotonic()
        gap = now - (self._last_tick or now)
        self._last_tick = now
        if gap >= TIMEOUT_SECONDS and self._is_reached:
            self._journal.note_outage(LATE, datetime.now(UTC) - timedelta(seconds=gap))
            self._gate.note_stall()
            self._replace_spent_secret()

    def _replace_spent_secret(self) -> None:
        if self._gate.spent_secret:
            metrics.REGISTERED.set(0)
            self._replace_secret()
