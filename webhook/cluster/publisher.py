"""What a replica tells the cluster: the webhook configurations first, then each policy's status."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from webhook.cluster import metrics
from webhook.cluster.lease import BuildLease
from webhook.cluster.policies import Policies
from webhook.cluster.policy_state import Fault, PolicyState
from webhook.cluster.registration import Registration
from webhook.cluster.status import confirmation, is_overdue, status_patch, wanted_status
from webhook.cluster.tasks import Task
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import MUTATING, POLICIES

log = logging.getLogger(__name__)

_PAUSED = Fault("Paused", "the webhook configurations are annotated fieldkeeper.dev/paused=true")
# The same words on every replica, or they would overwrite each other.
_NOT_REGISTERED = Fault("NotRegistered", "the webhook configurations could not be written; the pods' log says why")
_CONFIRMATIONS_PER_ROUND = 4


class Publisher:
    def __init__(
        self,
        client: KubeClient,
        policies: Policies,
        registration: Registration,
        lease: BuildLease,
        has_authority: Callable[[], bool],
        bundle_for: Callable[[list[bytes]], bytes],
        probe_fails: Callable[[], bool],
    ) -> None:
        self._client = client
        self._policies = policies
        self._registration = registration
        self._lease = lease
        self._has_authority = has_authority
        self._bundle_for = bundle_for
        self._probe_fails = probe_fails
        self._outcome: tuple[list[PolicyState], Fault | None, datetime] = [], None, datetime.now(UTC)
        self._was_paused = False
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
        registration = self._registration
        self._note_pause()
        if policies is None or not registration.synced or not self._has_authority():
            return
        try:
            held = self._lease.hold(owner=registration.seen(MUTATING))
            if held and not registration.looks_right(policies, self._bundle_for(registration.bundles)):
                registration.write(self._policies.read_afresh, self._bundle_for)
        except ApiError as error:
            if error.status != 409:
                metrics.REGISTERED.set(0)
            if error.status in (400, 403, 404, 413, 422):
                self._conclude(states, _NOT_REGISTERED)
            raise
        metrics.REGISTERED.set(1)
        self._conclude(states, _PAUSED if registration.paused else None)

    def _note_pause(self) -> None:
        paused = self._registration.paused
        if paused != self._was_paused:
            log.warning("paused: nothing is protected" if paused else "no longer paused")
        self._was_paused = paused
        metrics.PAUSED.set(paused)

    def _conclude(self, states: list[PolicyState], obstacle: Fault | None) -> None:
        """Status follows registration, so that `kubectl wait --for=condition=Ready` means that writes are sent."""
        self._outcome = states, obstacle, datetime.now(UTC)
        self._reporting.wake()

    def _report(self) -> None:
        """A status is written when it changes, and confirmed when that is due, a few at a time."""
        states, obstacle, checked = self._outcome
        confirmed = {} if obstacle or self._probe_fails() else confirmation(checked, len(states))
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
