"""Reads what a plan rests on: the policies in force, the history, a watch and the objects. It notes what it cannot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from webhook.cluster.served import ServedResources
from webhook.commands.common.fences import is_a_fence
from webhook.commands.common.installed import installed_policies, namespace_labels
from webhook.commands.common.kinds import resource_of
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import PolicyLookup, Stored, resources_of
from webhook.commands.common.past import PastSources, open_past
from webhook.commands.common.policies import covered_types
from webhook.commands.common.sweep import Sweep
from webhook.commands.common.watch import Watch
from webhook.commands.plan.model import Plan
from webhook.commands.plan.past import Past
from webhook.commands.plan.states import FieldStates
from webhook.history.gaps import coverage_text, gaps, why_empty
from webhook.history.store import History
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.kube.resources import POLICIES
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Policy
from webhook.text import counted


@dataclass
class Reading:
    """`policies` are those whose fields are read. They are among `given`, or stand in for their namesakes there."""

    kube: Kube
    given: PolicySet
    policies: Sequence[Policy]
    plan: Plan
    writes_fences: bool = False
    """If so, the fences in force are left out, so that they do not pass for the evidence that they rest on."""
    past: Past = field(default_factory=Past, init=False)
    with_history: set[str] = field(default_factory=set, init=False)
    """The resources whose writes Fieldkeeper has judged, or a watch has seen."""

    def __post_init__(self) -> None:
        refs = covered_types(self.kube, self.policies)
        self.installed = self._installed()
        self.refs = [ref for ref in refs if self._can_list(ref)]
        self._labels = namespace_labels(self.kube.client)
        kept = [policy for policy in self.installed if not (self.writes_fences and is_a_fence(policy))]
        by_name = {policy.name: policy for policy in (*kept, *self.given, *self.policies)}
        control_plane = *self.installed.control_plane, *self.given.control_plane
        self.lookup = PolicyLookup(
            PolicySet(by_name.values(), control_plane, self.installed.own_namespace), self._labels
        )

    @property
    def among(self) -> str:
        """Words that follow a count, and say how the search was narrowed."""
        return self.kube.where(self.refs) + (f" with {self.kube.selector}" if self.kube.selector else "")

    def read_history(self, sources: PastSources) -> None:
        with open_past(self.kube, self.refs, sources, self.plan.unchecked.append) as history:
            self.past.add_history(history)
            self._note_reach(history)

    def watch(self, seconds: float) -> None:
        try:
            watched = Watch(self.kube, self.refs, self.lookup, policies=self.policies).run(
                seconds, self.past.add_watched
            )
        except ApiError as error:
            self.plan.unchecked.append(f"the writes of the moment: {_refusal(error)}")
            return
        self.with_history.update(ref.type for ref in self.refs)
        self.plan.basis.append(f"Watched {counted(watched.writes, 'write')} in {watched.seconds:g}s.")
        self.plan.unchecked += [f"some writes: {gap}" for gap in watched.gaps]

    def read_objects(self, *groups: Sequence[Policy]) -> list[FieldStates]:
        """Gives the fields that each group of policies covers, from one sweep."""
        in_force = PolicyLookup(self.installed, self._labels)
        found = [FieldStates(group, self.lookup, in_force, self.past, time.time()) for group in groups]

        def visit(stored: Stored) -> None:
            its_past = self.past.objects.pop((str(stored.served), stored.key), {})
            for states in found:
                states.add(stored, dict(its_past))

        sweep = Sweep(self.kube, self.refs, policies=self.policies, skips_refused=True)
        sweep.run(visit)
        for name, error in sweep.refused.items():  # a namespaceSelector needs the right to get namespaces
            self._note_unread(name, error)
        self.plan.objects = sweep.objects
        read = {ref.type for ref in self.refs}.difference(self.plan.unread)
        if gone := sum(resource in read for resource, _ in self.past.objects):
            self.plan.basis.append(f"Left out, as gone or not chosen: {counted(gone, 'object')} of the history.")
        return found

    def _note_reach(self, history: History) -> None:
        plan = self.plan
        plan.writes = self.past.writes
        plan.unchecked += [f"part of the history: {gap}" for gap in gaps(history)]
        if self.past.omitted:
            plan.unchecked.append(f"{counted(self.past.omitted, 'field')} that over-long audit lines left out")
        has_lines = any(source.audit_lines > source.from_api_server for source in history.sources)
        if not history.coverage and not has_lines:
            if history.sources and not any(source.audit_lines for source in history.sources):
                plan.unchecked.append(f"the logs: {why_empty(history)}")
            return
        # Clean writes are not logged, so a policy in force with no line of its own has a history too.
        named = [policy for policy in self.policies if policy.name in self.past.policies]
        self.with_history |= self.past.resources | set(map(str, resources_of([*self.installed, *named])))
        covered = f" {coverage_text(history.coverage)}" if history.coverage else ""
        plan.basis.append(f"The history has {counted(plan.writes, 'logged write')}.{covered}")

    def _installed(self) -> PolicySet:
        try:
            return installed_policies(self.kube.client, required=True)
        except ApiError as error:
            refusal = _refusal(error)
            if not ServedResources(self.kube.client).lacks(resource_of(POLICIES)):  # else there is nothing to miss
                self.plan.unchecked.append(f"the policies that are in force: {refusal}")
            return PolicySet([])

    def _can_list(self, ref: ResourceRef) -> bool:
        try:
            next(self.kube.objects([ref], metadata_only=True), None)
        except ApiError as error:
            self._note_unread(ref.type, error)
        return ref.type not in self.plan.unread

    def _note_unread(self, resource: str, error: ApiError) -> None:
        self.plan.unchecked.append(f"{resource}: {_refusal(error)}")
        self.plan.unread.append(resource)


def _refusal(error: ApiError) -> str:
    if ends_a_sweep(error):
        raise error
    return error.reason
