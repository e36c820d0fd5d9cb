"""Reads the history and the objects, and gathers the findings."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from webhook.cluster.served import ServedResources
from webhook.commands.common.installed import installed_policies, namespace_labels
from webhook.commands.common.kinds import resource_of
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import PolicyLookup
from webhook.commands.common.output import progress
from webhook.commands.common.policies import covered_types, given_policies
from webhook.commands.common.sweep import Sweep
from webhook.commands.common.watch import Watch
from webhook.commands.plan.accounts import Accounts, account_findings
from webhook.commands.plan.fights import fight_findings
from webhook.commands.plan.findings import Finding, Level, listed
from webhook.commands.plan.fixes import CommandLines
from webhook.commands.plan.guesses import guess_findings
from webhook.commands.plan.past import Past
from webhook.commands.plan.rules import rule_findings
from webhook.commands.plan.states import FieldStates
from webhook.commands.plan.writers import stopped_findings, tool_findings
from webhook.history.filters import Filters
from webhook.history.gaps import coverage_text, gaps, why_empty
from webhook.history.logs.pods import NoLogsError
from webhook.history.store import History, open_history
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.kube.resources import POLICIES
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action, Policy
from webhook.text import counted


@dataclass(frozen=True)
class PastSources:
    logs: Sequence[str]
    cluster: bool
    home: str | None
    since: float
    watch: float


@dataclass
class Plan:
    policies: list[Policy] = field(default_factory=list)
    """With the action that they were judged under."""
    objects: int = 0
    writes: int = 0
    basis: list[str] = field(default_factory=list)
    """Sentences that say what was judged, and by what."""
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The resources whose objects could not be listed."""

    @property
    def is_ready(self) -> bool:
        return not self.unread and all(finding.level is not Level.BLOCKER for finding in self.findings)


def make_plan(kube: Kube, files: Sequence[str], sources: PastSources) -> Plan:
    given, plan, past = given_policies(files), Plan(), Past()
    plan.policies = _enforcing(given, plan.basis)
    refs, installed = covered_types(kube, plan.policies), _installed(kube, plan)
    labels = namespace_labels(kube.client)
    policies = {policy.name: policy for policy in (*installed, *given, *plan.policies)}
    control_plane = *installed.control_plane, *given.control_plane
    lookup = PolicyLookup(PolicySet(policies.values(), control_plane, installed.own_namespace), labels)

    refs = [ref for ref in refs if _can_list(kube, ref, plan)]
    has_history = _read_history(kube, refs, sources, past, plan)
    if sources.watch and refs:
        has_history |= _watch(Watch(kube, refs, lookup, policies=plan.policies), sources.watch, past, plan)
    if not has_history:
        plan.unchecked.append("fights that the objects do not show, for lack of a history; give --watch or --log")

    states = FieldStates(plan.policies, lookup, PolicyLookup(installed, labels), past, time.time())
    sweep = Sweep(kube, refs, policies=plan.policies, skips_refused=True)
    sweep.run(states.add)
    for name, error in sweep.refused.items():  # a namespaceSelector needs the right to get namespaces
        _note_unread(ResourceRef(name), error, plan)
    among = kube.where(refs) + f" with {kube.selector}" * bool(kube.selector)
    plan.objects, names = states.objects, listed(f"{policy.name} ({policy.action})" for policy in plan.policies)
    plan.basis.insert(0, f"Judged {names} against {counted(states.objects, 'object')}{among}.")
    read = {ref.type for ref in refs}.difference(plan.unread)
    if gone := sum(resource in read for resource, _ in past.objects):
        plan.basis.append(f"Left out, as gone or not chosen: {counted(gone, 'object')} of the history.")

    accounts, commands = Accounts(kube.client), CommandLines(kube, files)
    findings = [
        *fight_findings(states, commands),
        *account_findings(states, accounts, commands),
        *stopped_findings(states),
        *tool_findings(states),
        *rule_findings(states, plan.unread, among),
        *guess_findings(states),
    ]
    plan.findings = sorted(findings, key=lambda finding: list(Level).index(finding.level))
    plan.unchecked += accounts.gaps
    return plan


def _enforcing(given: PolicySet, basis: list[str]) -> list[Policy]:
    """Files that enforce nothing yet are asked about as they would be under Strip."""
    enforcing = [policy for policy in given if policy.action >= Action.STRIP]
    if not enforcing:
        basis.append("The files enforce nothing yet, so they are judged as they would be under Strip.")
        return [replace(policy, action=Action.STRIP) for policy in given]
    if others := [f"{policy.name} ({policy.action})" for policy in given if policy not in enforcing]:
        basis.append(f"Left out, since it stops no write: {listed(others)}.")
    return enforcing


def _installed(kube: Kube, plan: Plan) -> PolicySet:
    try:
        return installed_policies(kube.client, required=True)
    except ApiError as error:
        refusal = _refusal(error)
        if not ServedResources(kube.client).lacks(resource_of(POLICIES)):  # without the CRD, there is nothing to miss
            plan.unchecked.append(f"the policies that are in force: {refusal}")
        return PolicySet([])


def _can_list(kube: Kube, ref: ResourceRef, plan: Plan) -> bool:
    try:
        next(kube.objects([ref], metadata_only=True), None)
    except ApiError as error:
        _note_unread(ref, error, plan)
    return ref.type not in plan.unread


def _note_unread(ref: ResourceRef, error: ApiError, plan: Plan) -> None:
    plan.unchecked.append(f"{ref.type}: {_refusal(error)}")
    plan.unread.append(ref.type)


def _refusal(error: ApiError) -> str:
    if ends_a_sweep(error):
        raise error
    return error.reason


def _watch(watch: Watch, seconds: float, past: Past, plan: Plan) -> bool:
    """Returns whether it could watch."""
    try:
        watched = watch.run(seconds, past.add_watched)
    except ApiError as error:
        plan.unchecked.append(f"the writes of the moment: {_refusal(error)}")
        return False
    plan.basis.append(f"Watched {counted(watched.writes, 'write')} in {watched.seconds:g}s.")
    plan.unchecked += [f"some writes: {gap}" for gap in watched.gaps]
    return True


def _read_history(kube: Kube, refs: Sequence[ResourceRef], sources: PastSources, past: Past, plan: Plan) -> bool:
    """Whether there is any."""
    # -n does not narrow the objects that are in no namespace, so it must not narrow their history.
    is_narrowed = all(kube.discovery.resolve(ref.type).namespaced for ref in refs)
    filters = Filters(since=sources.since, namespaces=(kube.scope,) if kube.scope and is_narrowed else ())
    if sources.cluster:
        try:
            with open_history(sources.logs, kube.client, sources.home, filters, progress=progress) as history:
                return _take(history, past, plan)
        except (NoLogsError, ApiError) as error:
            if not ServedResources(kube.client).lacks(resource_of(POLICIES)):
                plan.unchecked.append(f"the cluster's history: {error}")
    if not sources.logs:
        return False
    with open_history(sources.logs, filters=filters, progress=progress) as history:
        return _take(history, past, plan)


def _take(history: History, past: Past, plan: Plan) -> bool:
    past.add_history(history)
    plan.writes = past.writes
    plan.unchecked += [f"part of the history: {gap}" for gap in gaps(history)]
    if past.omitted:
        plan.unchecked.append(f"{counted(past.omitted, 'field')} that over-long audit lines left out")
    if not history.coverage and not any(source.audit_lines for source in history.sources):
        plan.unchecked.append(f"the logs: {why_empty(history)}")
        return False
    covered = f" {coverage_text(history.coverage)}" if history.coverage else ""
    plan.basis.append(f"The history has {counted(plan.writes, 'logged write')}.{covered}")
    return True
