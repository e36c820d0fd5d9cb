"""What a replica tells the cluster: the webhook configurations first, then each policy's status."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Protocol

from webhook.cluster import metrics
from webhook.cluster.journal import digest_of
from webhook.cluster.journal_writer import JournalWriter
from webhook.cluster.lease import BuildLease
from webhook.cluster.policies import Policies
from webhook.cluster.policy_state import Fault, PolicyState
from webhook.cluster.registration import REFUSALS, Registration
from webhook.cluster.status import confirmation, is_overdue, status_patch, wanted_status
from webhook.cluster.tasks import Task
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import MUTATING, POLICIES
from webhook.policy.catalog import PolicySet
from webhook.text import counted

log = logging.getLogger(__name__)

_PAUSED = Fault("Paused", "the webhook configurations are annotated fieldkeeper.dev/paused=true")
# The same words on every replica, or they would overwrite each other.
_NOT_REGISTERED = Fault("NotRegistered", "the webhook configurations could not be written; the pods' log says why")
_CONFIRMATIONS_PER_ROUND = 4
_MAX_NAMED = 10


class Authority(Protocol):
    """The source of the caBundle."""

    def known(self) -> bool: ...

    def bundle(self, registered: list[bytes]) -> bytes: ...


@dataclass(frozen=True)
class Circumstances:
    """What the publisher asks of the pod's other parts."""

    may_start: Callable[[], bool]
    spent_secret: Callable[[], str]
    probe_fails: Callable[[], bool]
    chart_mistakes: Callable[[], str]
    unlisted: Collection[str]
    """The names of the policies that come from plain files, which no command can find in the cluster."""


class Publisher:
    def __init__(
        self,
        client: KubeClient,
        policies: Policies,
        registration: Registration,
        lease: BuildLease,
        journal: JournalWriter,
        authority: Authority,
        circumstances: Circumstances,
    ) -> None:
        self._client = client
        self._policies = policies
        self._registration = registration
        self._lease = lease
        self._journal = journal
        self._authority = authority
        self._circumstances = circumstances
        self._outcome: tuple[list[PolicyState], Fault | None, datetime] = [], None, datetime.now(UTC)
        self._was_paused = False
        self._digest = lru_cache(maxsize=1)(self._digest_of)
        self._registering = Task("registration", self._register, every=2)
        self._reporting = Task("status", self._report, every=30, rest=0.5)

    def start(self) -> None:
        self._registering.start()
        self._reporting.start()

    def wake(self) -> None:
        self._registering.wake()

    def _register(self) -> None:
        policies = self._policies.current
        states = self._policies.states
        self._note_pause()
        if policies is None or not (self._registration.synced and self._authority.known()):
            return
        if not self._circumstances.may_start():
            return
        try:
            self._bring_up_to_date(policies)
        except ApiError as error:
            if error.status != 409:
                metrics.REGISTERED.set(0)
            if error.status in (*REFUSALS, 404):
                self._journal.note_registration("", [_NOT_REGISTERED.message, *self._problems()])
                self._conclude(states, _NOT_REGISTERED)
            raise
        metrics.REGISTERED.set(not self._circumstances.spent_secret())
        self._journal.note_registration(self._digest(policies), [*self._lack_of_room(policies), *self._problems()])
        self._conclude(states, _PAUSED if self._registration.paused else None)

    def _bring_up_to_date(self, policies: PolicySet) -> None:
        registration = self._registration
        held = self._lease.hold(owner=registration.seen(MUTATING))
        spent = self._circumstances.spent_secret()
        if not held:
            # This replica may be the only one that knows of a failed call.
            if spent:
                registration.ask_for_next_secret(spent)
        elif spent or not registration.looks_right(policies, self._authority.bundle(registration.bundles)):
            registration.write(self._policies.read_afresh, self._authority.bundle, spent)

    def _digest_of(self, policies: PolicySet) -> str:
        return digest_of(policy for policy in policies if policy.name not in self._circumstances.unlisted)

    def _problems(self) -> list[str]:
        problems = [f"policy {name}: {reason}" for name, reason in self._registration.rejected.items()]
        if mistakes := self._circumstances.chart_mistakes():
            problems.insert(0, f"the chart's policies have a mistake, so the last good ones stay in force: {mistakes}")
        return problems

    def _lack_of_room(self, policies: PolicySet) -> list[str]:
        """Returns one sentence if some policies fail open. Only the replica that registers them works that out."""
        if not self._lease.held:
            return []
        left_out = self._registration.unprotected(policies, self._authority.bundle(self._registration.bundles))
        if not left_out:
            return []
        named = [f"{policy.name} on {resource}" for policy, resource in left_out[:_MAX_NAMED]]
        rest = f", and {len(left_out) - _MAX_NAMED:,} more" if len(left_out) > _MAX_NAMED else ""
        return [
            f"there is no room for the conditions of {counted(len(dict(left_out)), 'policy', 'policies')}, so an "
            "outage can lose their values; use fewer different policies, or `match.namespaces` in place of namespace "
            f"selectors: {', '.join(named)}{rest}"
        ]

    def _note_pause(self) -> None:
        paused = self._registration.paused
        if paused != self._was_paused:
            log.warning("paused: nothing is protected" if paused else "no longer paused")
        self._was_paused = paused
        metrics.PAUSED.set(paused)

    def _conclude(self, states: list[PolicyState], obstacle: Fault | None) -> None:
        """Status follows registration, so that `kubectl wait --for=condition=Ready` means that writes are sent."""
        rejected = self._registration.rejected
        has_mistake = bool(self._circumstances.chart_mistakes())
        metrics.POLICIES_NOT_READY.set(len(self._policies.faulty | rejected.keys()) + has_mistake)
        states = [_with_rejection(state, rejected) for state in states]
        self._outcome = states, obstacle, datetime.now(UTC)
        self._reporting.wake()

    def _report(self) -> None:
        """A status is written when it changes, and confirmed when that is due, a few at a time."""
        states, obstacle, checked = self._outcome
        confirmed = {} if obstacle or self._circumstances.probe_fails() else confirmation(checked, len(states))
        allowance = _CONFIRMATIONS_PER_ROUND
        refusals = []
        for state in sorted(states, key=lambda state: state.resource.get("status", {}).get("confirmedAt", "")):
            old = state.resource.get("status", {})
            status = wanted_status(state, obstacle, datetime.now(UTC))
            if status == old:
                if not (confirmed and allowance and is_overdue(old, checked, intervals=1)):
                    continue
                allowance -= 1
            if self._lease.held and (refusal := self._write_status(state, status | confirmed)):
                refusals.append(refusal)
        if refusals:  # only now, so that one policy holds up no other's status
            raise refusals[0]

    def _write_status(self, state: PolicyState, status: Object) -> ApiError | None:
        name = state.resource["metadata"]["name"]
        try:
            self._client.patch(POLICIES, name, None, status_patch(state, status), subresource="status")
        except ApiError as error:
            # After a 404 or 409 the policy has changed or gone, and the watch will bring the news.
            return None if error.status in (404, 409) else ApiError(error.status, f"policy {name}: {error.reason}")
        return None


def _with_rejection(state: PolicyState, rejected: dict[str, str]) -> PolicyState:
    """A rejected policy protects less than it says, which matters more than any other fault that it has."""
    reason = rejected.get(state.resource["metadata"]["name"]) if state.in_force else None
    return replace(state, fault=Fault("RuleRejected", reason)) if reason else state
