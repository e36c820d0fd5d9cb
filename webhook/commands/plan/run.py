"""Judges the given policies against the history and the objects, and with --write adds a fence for each offender."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from webhook.commands.common.accounts import Accounts
from webhook.commands.common.fences import Fence, is_a_fence
from webhook.commands.common.kube import Kube
from webhook.commands.common.past import PastSources
from webhook.commands.plan.accounts import account_findings, account_gaps
from webhook.commands.plan.fences import fences_for
from webhook.commands.plan.fights import fight_findings, open_fights
from webhook.commands.plan.files import check_target, read_policy_files, save
from webhook.commands.plan.findings import Finding, Level, listed
from webhook.commands.plan.fixes import CommandLines
from webhook.commands.plan.guesses import guess_findings
from webhook.commands.plan.model import Plan, Written
from webhook.commands.plan.offenders import offender_findings
from webhook.commands.plan.policy_text import are_values, check_form, with_fences
from webhook.commands.plan.reading import Reading
from webhook.commands.plan.rules import policy_findings, rule_findings
from webhook.commands.plan.states import FieldStates
from webhook.commands.plan.tools import tool_findings
from webhook.commands.plan.writers import stopped_findings
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action, Policy
from webhook.text import counted


def make_plan(kube: Kube, paths: Sequence[str], sources: PastSources, watch: float) -> Plan:
    """Says whether the policies are safe to enforce as they are."""
    _, given = read_policy_files(paths)
    plan = Plan()
    plan.policies = _as_enforced(given, plan.basis)
    reading = _read_past(Reading(kube, given, plan.policies, plan), sources, watch)
    (states,) = reading.read_objects(plan.policies)
    _add_writers(plan, states)
    _add_findings(reading, [*_history_findings(reading), *_findings(reading, states, paths)])
    return plan


def write_plan(kube: Kube, paths: Sequence[str], sources: PastSources, watch: float, target: str) -> Plan:
    """Saves the policies with the fences. Whatever is in Audit stays there, so it cannot hold the fences up."""
    check_target(target)
    files, given = read_policy_files(paths)
    check_form(files)
    plan = Plan(list(given))
    reading = _read_past(Reading(kube, given, plan.policies, plan, writes_fences=True), sources, watch)
    enforcing = [policy for policy in given if policy.action >= Action.STRIP]
    covered, enforced = reading.read_objects(plan.policies, enforcing)
    _add_writers(plan, covered)
    lacking = list(_history_findings(reading))
    findings = [each for each in _findings(reading, enforced, paths) if each.kind != "offender"]

    # A policy that is enforced today is never weakened here, and one that is not yet is not switched on unsafely.
    in_force = {policy.name for policy in reading.installed if policy.action >= Action.STRIP}
    is_unsafe = bool(lacking or plan.unread or any(offender_findings(plan.offenders, enforced)))
    is_unsafe |= any(finding.level is Level.BLOCKER for finding in findings)
    new = [policy for policy in enforcing if policy.name not in in_force and not is_a_fence(policy)]
    kept_in_audit = [policy.name for policy in new] if is_unsafe else []
    if kept_in_audit and not in_force.intersection(policy.name for policy in enforcing):
        findings = []

    fences = _named(list(fences_for(plan.offenders, covered, reading.installed)), reading)
    save(target, with_fences(files, fences, kept_in_audit))
    plan.written = Written(target, fences, are_values(files), kept_in_audit)
    _add_findings(reading, [*lacking, *findings])
    return plan


def _as_enforced(given: PolicySet, basis: list[str]) -> list[Policy]:
    """Files that enforce nothing yet are asked about as they would be under Strip."""
    enforcing = [policy for policy in given if policy.action >= Action.STRIP]
    if not enforcing:
        basis.append("The files enforce nothing yet, so they are judged as they would be under Strip.")
        return [replace(policy, action=Action.STRIP) for policy in given]
    if others := [f"{policy.name} ({policy.action})" for policy in given if policy not in enforcing]:
        basis.append(f"Left out, since it stops no write: {listed(others)}.")
    return enforcing


def _read_past(reading: Reading, sources: PastSources, watch: float) -> Reading:
    reading.read_history(sources)
    if watch and reading.refs:
        reading.watch(watch)
    return reading


def _add_writers(plan: Plan, states: FieldStates) -> None:
    """Names the writers that fought over a covered field of an object that still exists."""
    judgement = states.judgement
    fights = {fight for state in states for fight in state.fights}
    plan.offenders = judgement.offenders_in(fights)
    writers = {side for fight in fights for side in fight.overwrites if side.user}
    others = (judgement.writers[side] for side in sorted(writers) if side in judgement.writers)
    plan.others = [conduct for conduct in others if not conduct.is_offender]
    plan.open_fights = open_fights(states)


def _history_findings(reading: Reading) -> Iterator[Finding]:
    if unknown := [ref.type for ref in reading.refs if ref.type not in reading.with_history]:
        yield Finding(
            "no-history",
            Level.BLOCKER,
            f"There is no history of the writes to {listed(unknown)}, so nothing shows who would be stopped.",
            notes=["Run the policy in Audit for a few days first. Or give its log with --log, or use --watch 10m."],
        )


def _findings(reading: Reading, states: FieldStates, paths: Sequence[str]) -> list[Finding]:
    plan = reading.plan
    accounts = Accounts(reading.kube.client)
    commands = CommandLines(reading.kube, paths)
    findings = [
        *policy_findings(states),
        *fight_findings(states, commands),
        *offender_findings(plan.offenders, states),
        *account_findings(states, accounts, commands),
        *stopped_findings(states),
        *tool_findings(states),
        *rule_findings(states, plan.unread, reading.among),
        *guess_findings(states),
    ]
    plan.unchecked += account_gaps(accounts)
    return findings


def _add_findings(reading: Reading, findings: list[Finding]) -> None:
    plan = reading.plan
    plan.findings = sorted(findings, key=lambda finding: list(Level).index(finding.level))
    names = listed(f"{policy.name} ({policy.action})" for policy in plan.policies)
    plan.basis.insert(0, f"Judged {names} against {counted(plan.objects, 'object')}{reading.among}.")


def _named(fences: list[Fence], reading: Reading) -> list[Fence]:
    """A name that is taken is not used again. A fence that only the cluster has is replaced by its new namesake."""
    taken = {policy.name for policy in reading.lookup.policies}
    for fence in fences:
        fence.take_a_name(taken)
        taken.add(fence.name)
    return fences
