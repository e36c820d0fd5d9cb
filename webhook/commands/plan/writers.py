"""The writers that would be stopped, and the deploy tools that would not notice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.commands.common.suggest import Party
from webhook.commands.plan.fights import unsettled
from webhook.commands.plan.findings import AffectedField, Finding, Fix, Level, PolicyEdit, affected, listed, name_of
from webhook.commands.plan.fixes import declaring
from webhook.commands.plan.past import Attempt
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.commands.scan.fights import is_among
from webhook.commands.scan.preview import ANY_ACCOUNT
from webhook.ownership.managers import CONTROL_PLANE, tool_of
from webhook.ownership.writer import Writer
from webhook.policy.model import Action, Policy
from webhook.policy.steps import Access, Basis, PolicyDecision, scaled
from webhook.text import counted


class Stop(NamedTuple):
    state: FieldState
    writes: int
    decisions: list[PolicyDecision]


def stopped_findings(states: FieldStates) -> Iterator[Finding]:
    stops: dict[Party, list[Stop]] = {}
    for state in states:
        for attempt, writes in _writers(states, state).items():
            party = attempt.party
            if decisions := _against(states, state, attempt):
                stops.setdefault(Party(party.user) if party.user else party, []).append(Stop(state, writes, decisions))
    ordered = sorted(stops.items(), key=lambda item: (-sum(stop.writes for stop in item[1]), not item[0].user, item[0]))
    return (_stopped(states, party, its_stops) for party, its_stops in ordered)


def _writers(states: FieldStates, state: FieldState) -> Counter[Attempt]:
    """Clean writes are not logged, so a field's holders and declared owners count as its writers too."""
    writers = Counter(state.attempts)
    if state.is_listed:
        known = [Party(owner.user, owner.manager) for owner in state.owned.ownership.owners]
        declared = [subject for policy in states.covering(state) for subject in state.owned.rules[policy].owners]
        known += [Party(each.glob) for each in declared if not each.is_group and "*" not in each.glob]
        writers.update({Attempt(party): 0 for party in known})
    return writers


def _against(states: FieldStates, state: FieldState, attempt: Attempt) -> list[PolicyDecision]:
    """A writer that is known by its name alone is stopped if every account that may be behind the name is."""
    party = attempt.party
    users = [party.user]
    if not party.user:
        if party.manager in CONTROL_PLANE:
            return []
        behind = [each for policy in state.owned.rules for each in policy.writers_behind(party.manager)]
        if any(each.is_group or "*" in each.glob for each in behind):
            return []
        users = [each.glob for each in behind] or sorted(states.users.get(party.manager, [ANY_ACCOUNT]))
    found: list[PolicyDecision] = []
    for user in users:
        writer = states.past.writer(Party(user, party.manager))
        found = [
            each
            for each in state.owned.decisions(writer, states.policies, states.now)
            if each.access is Access.VIOLATION and each.action >= Action.STRIP
            if _holds_for(attempt, each, state, writer)
        ]
        if not found:
            break
    return found


def _holds_for(attempt: Attempt, decision: PolicyDecision, state: FieldState, writer: Writer) -> bool:
    """A violation of an update need not be one of a CREATE, or on /scale."""
    policy, rule = decision.policy, decision.rule
    if attempt.creates:
        return bool(rule and rule.on_create and policy.judges_creation(writer.user, writer.groups))
    if attempt.scales and decision.basis is not Basis.DECLARED:
        return scaled(policy, rule, state.owned.seen_by(policy), writer).access is Access.VIOLATION
    return True


def _stopped(states: FieldStates, party: Party, stops: Sequence[Stop]) -> Finding:
    rows = affected((stop.state, stop.writes, _why(stop.decisions)) for stop in stops)
    keys = dict.fromkeys(stop.state.key for stop in stops)
    fields = counted(len(keys), "field")
    summary = f"{name_of(party)} would be stopped from changing {fields}."
    if not party.user:
        summary = f"Manager {party.manager} may be stopped from changing {fields}."
    finding = Finding("stopped", Level.WARNING, summary, [party], rows)
    if not party.user:
        finding.notes.append("Its account is not known. It passes if that is an owner, or is not restricted.")
    authors = {key: author for key in keys if (author := states.past.author(key))}
    copied = {key for key, author in authors.items() if is_among(party, author.copiers)}
    if authored := [author for author in authors.values() if is_among(party, [author.party])]:
        finding.notes += ["It seems to be the rightful writer.", *authored[0].evidence]
    fought = {stop.state.key for stop in stops if unsettled(states, stop.state)}
    if copied == keys.keys():
        finding.level = Level.NOTE
        finding.notes += ["That is as it should be: it writes stale copies."]
    elif fought:
        finding.notes += ["Where the field is fought over, settle the fight first."]
    wanted = [
        (each.policy, stop.state, [*_owners(each), party.user])
        for stop in stops
        if stop.state.key not in copied | fought
        for each in stop.decisions
    ]
    if edits := declaring(wanted):
        finding.fixes.append(Fix("If it should go on writing", edits))
    return finding


def _owners(decision: PolicyDecision) -> list[str]:
    """One that is only presumed is left for the reader to fill in."""
    return ["" if owner.presumed else owner.user for owner in decision.owners]


def _why(decisions: Sequence[PolicyDecision]) -> str:
    decision = max(decisions, key=lambda each: each.action)
    owners = listed(name_of(Party(owner.user, owner.manager)) for owner in decision.owners)
    return f"{decision.action} by {decision.policy.name}: " + (
        f"it belongs to {owners}" if owners else "it is read-only"
    )


def tool_findings(states: FieldStates) -> Iterator[Finding]:
    found: dict[Policy, list[tuple[str, AffectedField]]] = {}
    for (policy, manager, resource), objects in states.tools.items():
        if policy.action is Action.STRIP and _may_be_restricted(states, policy, manager):
            found.setdefault(policy, []).append(
                (manager, AffectedField(resource, "", set(objects), 0, tool_of(manager) or ""))
            )
    for policy, rows in found.items():
        tools = {row.detail for _, row in rows}
        yield Finding(
            "deploy-tool",
            Level.WARNING,
            f"Policy {policy.name} would strip writes to objects that are deployed by {listed(tools)}.",
            [Party("", manager) for manager in dict(rows)],
            [row for _, row in rows],
            ["A deploy tool reports success on a release that was stripped in part. Under Deny the release fails."],
            [Fix("To refuse such writes whole", [PolicyEdit(policy.name, "set", "action", str(Action.DENY))])],
        )


def _may_be_restricted(states: FieldStates, policy: Policy, manager: str) -> bool:
    writers = [states.past.writer(Party(user)) for user in states.users.get(manager, ())]
    return not writers or any(states.policies.restricting([policy], w.user, w.groups, states.now) for w in writers)
