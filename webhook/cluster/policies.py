"""The policies in force: those of the files, and the cluster's custom resources."""

import logging
from collections.abc import Callable, Iterable, Sequence

from webhook.cluster.mirror import Mirror, without_managed_fields
from webhook.cluster.namespaces import Namespaces
from webhook.cluster.policy_state import Fault, PolicyState, PolicyVersions
from webhook.cluster.scale_paths import ScalePaths
from webhook.cluster.served import ServedResources
from webhook.cluster.tasks import Task
from webhook.fields.paths import Path
from webhook.kube.client import KubeClient
from webhook.kube.errors import ApiError
from webhook.kube.resources import POLICIES
from webhook.kube.watch import Selection
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Policy, Resource
from webhook.text import printable

log = logging.getLogger(__name__)


class Policies:
    """`current` is None until the first full list. `changed` is called whenever it or `states` may have changed."""

    def __init__(
        self,
        client: KubeClient,
        from_files: Sequence[Policy],
        control_plane: tuple[str, ...],
        own_namespace: str,
        changed: Callable[[], None],
    ) -> None:
        self.current: PolicySet | None = None
        self.states: list[PolicyState] = []
        self.awaits_files = False
        """While this is set, nothing is put in force until `replace_files` is called."""
        self._client = client
        self._from_files = list(from_files)
        self._changed = changed
        self._control_plane = control_plane
        self._own_namespace = own_namespace
        self._made_from: object = None
        self._members: list[Policy] = []
        self._file_faults: dict[str, Fault] = {}
        served = ServedResources(client)
        self._versions = PolicyVersions(served, {policy.name for policy in from_files})
        self._scales = ScalePaths(client, served)
        self._scale_paths: dict[Resource, Path] = {}
        self._task = Task("policies", self._update, every=2)
        self._resources = Mirror(client, Selection(POLICIES), without_managed_fields, self._task.wake)
        self.namespaces = Namespaces(client, self._namespaces_changed)
        self._needs_namespaces = self._awaits_namespaces = False

    def start(self) -> None:
        self._resources.start()
        self._task.start()

    @property
    def faulty(self) -> set[str]:
        """The names of the policies that have a fault of their own."""
        return {each.resource["metadata"]["name"] for each in self.states if each.fault} | self._file_faults.keys()

    def replace_files(self, policies: list[Policy], control_plane: tuple[str, ...]) -> None:
        if [each.document for each in policies] != [each.document for each in self._from_files]:
            log.info("the chart's policies have changed")
            self._from_files = policies
            self._versions.taken_names = {policy.name for policy in policies}
        self._control_plane = control_plane
        self.awaits_files = False
        self._task.wake()

    def read_afresh(self) -> PolicySet:
        """Lists the policies anew, for a write that must not rest on a watch that lags."""
        try:
            resources = list(self._client.objects(POLICIES))
        except ApiError as error:
            if error.status != 404:  # which means that the CRD is not installed
                raise
            resources = []
        return self._set_of(self._members_of(self._versions.states(resources)))

    def _update(self) -> None:
        if self.awaits_files or not self._resources.synced.is_set():
            return
        states = self._versions.states(self._resources.items.values())
        members = self._members_of(states)
        waiting = self._waiting_for_namespaces(members)
        if waiting and self.current is None:
            return
        if waiting:
            # Until the namespaces are listed, such a policy stays as it was, and holds up no other.
            unchanged = [policy for policy in self._members if policy.name in waiting]
            members = [policy for policy in members if policy.name not in waiting] + unchanged
            states = [each for each in states if each.resource["metadata"]["name"] not in waiting]
        self._scale_paths = self._scales.of(resource for policy in members for resource in policy.match.resources)
        self._log_changes(states)
        self.current = self._set_of(members)
        self._made_from = self._inputs(members)
        self._members = members
        self.states = states
        self._check_files()
        self._changed()

    def _check_files(self) -> None:
        """A policy from a file has no status, so only the log can say that it covers nothing."""
        faults = {policy.name: fault for policy in self._from_files if (fault := self._versions.unserved(policy))}
        for name, fault in faults.items() - self._file_faults.items():
            log.warning("policy %s: %s", name, printable(fault.message))
        self._file_faults = faults

    def _members_of(self, states: Iterable[PolicyState]) -> list[Policy]:
        return self._from_files + [each.in_force.policy for each in states if each.in_force]

    def _set_of(self, members: list[Policy]) -> PolicySet:
        """Returns the same set for the same policies, so that what was derived from it is not derived again."""
        if self.current is not None and self._inputs(members) == self._made_from:
            return self.current
        return PolicySet(members, self._control_plane, self._own_namespace, scale_paths=self._scale_paths)

    def _inputs(self, members: list[Policy]) -> object:
        return list(map(id, members)), self._control_plane, self._scale_paths

    def _waiting_for_namespaces(self, members: list[Policy]) -> set[str]:
        selecting = {policy.name for policy in members if policy.match.namespace_selector is not None}
        if selecting and not self._needs_namespaces:
            self._needs_namespaces = self._awaits_namespaces = True
            self.namespaces.mirror.start()
        return set() if self.namespaces.mirror.synced.is_set() else selecting

    def _namespaces_changed(self) -> None:
        if self._awaits_namespaces:
            self._awaits_namespaces = False
            self._task.wake()

    def _log_changes(self, states: list[PolicyState]) -> None:
        before = dict(map(_summary, self.states))
        for name, summary in map(_summary, states):
            if before.pop(name, None) != summary:
                log.info("policy %s: %s", name, printable(summary))
        for name in before.keys() - self._resources.items.keys():
            log.info("policy %s: deleted", name)


def _summary(state: PolicyState) -> tuple[str, str]:
    summary = f"generation {state.in_force.generation} is in force" if state.in_force else "not in force"
    return state.resource["metadata"]["name"], f"{summary}; {state.fault.message}" if state.fault else summary
