"""Keeps the journal on the Lease up to date. Every replica adds its outages, and the newest build writes the rest."""

import time
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from webhook.cluster.journal import ANNOTATION, Journal, Outage, joined, journal_in
from webhook.cluster.lease import BuildLease
from webhook.cluster.tasks import Task
from webhook.kube.client import Object

_MAX_PROBLEMS = 20
_MAX_PROBLEM_LENGTH = 1000
_SECONDS_BETWEEN_EXTENSIONS = 3


class JournalWriter:
    def __init__(self, lease: BuildLease) -> None:
        self._lease = lease
        self._outages: list[Outage] = []
        self._extended_at = 0.0
        self._was_reached = False
        self._policy_digest = ""
        self._problems: list[str] | None = None
        self._task = Task("journal", self.save, every=1)
        self.start = self._task.start

    def note_outage(self, cause: str, start: datetime) -> None:
        """Notes an outage that has lasted until now. Its times are widened to whole seconds."""
        end = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        self._outages = joined([*self._outages, Outage(start.replace(microsecond=0), end, cause)])

    def note_reached(self) -> None:
        if not self._was_reached:
            self._was_reached = True
            self._task.wake()

    def note_registration(self, policy_digest: str, problems: list[str]) -> None:
        """`policy_digest` is empty if the webhooks could not be written, and then the last one stands."""
        self._policy_digest = policy_digest
        self._problems = [problem[:_MAX_PROBLEM_LENGTH] for problem in problems[:_MAX_PROBLEMS]]
        self._task.wake()

    def save(self) -> None:
        """Makes no request if the Lease, as last read, already says it all."""
        stored = journal_in(self._lease.seen) or Journal()
        wanted = self._added_to(stored)
        if self._lease.seen is None or wanted == stored:
            return
        only_extends = len(wanted.outages) == len(stored.outages) and stored == replace(wanted, outages=stored.outages)
        if only_extends and time.monotonic() - self._extended_at < _SECONDS_BETWEEN_EXTENSIONS:
            return
        self._lease.annotate(ANNOTATION, self._text_for)
        self._extended_at = time.monotonic()

    def _text_for(self, lease: Object) -> str:
        return msgspec.json.encode(self._added_to(journal_in(lease) or Journal())).decode()

    def _added_to(self, stored: Journal) -> Journal:
        outages = joined([*stored.outages, *self._outages])
        journal = replace(stored, outages=outages, was_reached=stored.was_reached or self._was_reached)
        if not self._lease.held or self._problems is None:
            return journal
        return replace(journal, problems=self._problems, policy_digest=self._policy_digest or stored.policy_digest)
