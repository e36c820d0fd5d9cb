"""The writers that would be stopped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.commands.common.declarations import ANY_ACCOUNT
from webhook.commands.plan.fights import is_fought_over, undeclared
from webhook.commands.plan.findings import Finding, Fix, Level, affected, listed
from webhook.commands.plan.fixes import declaring
from webhook.commands.plan.past import Attempt
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.history.events import Party
from webhook.history.habits import Conduct
from webhook.history.verdicts import Ground
from webhook.ownership.managers import CONTROL_PLANE
from webhook.policy.model import Action
from webhook.policy.steps import Access, PolicyDecision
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
            if decisions := stopping(states, state, attempt):
                stops.setdefault(states.judgement.evidence.side_of(party), []).append(Stop(state, writes, decisions))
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


def stopping(states: FieldStates, state: FieldState, attempt: Attempt) -> list[PolicyDecision]:
    """Gives the decisions that would strip or refuse the attempt.

    A writer that is known by its name alone is stopped if every account that may be behind the name is.
    """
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
        decisions = state.owned.decisions(writer, states.policies, states.now, attempt.verb, attempt.via)
        # Bookkeeping that a writer omits is put back, and the rest of its write stands.
        found = [
            each
            for each in decisions
            if each.access is Access.VIOLATION and each.action >= Action.STRIP and not each.put_back
        ]
        if not found:
            break
    return found


def _stopped(states: FieldStates, party: Party, stops: Sequence[Stop]) -> Finding:
    rows = affected((stop.state, stop.writes, _why(stop.decisions)) for stop in stops)
    keys = dict.fromkeys(stop.state.key for stop in stops)
    fields = counted(len(keys), "field")
    summary = f"{party.name} would be stopped from changing {fields}."
    if not party.user:
        summary = f"Manager {party.manager} may be stopped from changing {fields}."
    finding = Finding("stopped", Level.WARNING, summary, [party], rows)
    if not party.user:
        finding.notes.append("Its account is not known. It passes if that is an owner, or is not restricted.")
    conduct = states.judgement.writers.get(party) or Conduct(party)
    foreign = conduct.foreign.intersection(keys) if conduct.is_offender else set()
    verdicts = [(stop.state, states.judgement.verdict(fight)) for stop in stops for fight in stop.state.fights]
    proven = [(state, verdict) for state, verdict in verdicts if verdict.ground in (Ground.COPIES, Ground.HABIT)]
    if rightful := [(state, verdict) for state, verdict in proven if party in verdict.right]:
        finding.notes += ["It seems to be the rightful writer.", *rightful[0][1].sentences]
        # Only a policy may say otherwise.
        if any(undeclared(states, state) for state, _ in rightful):
            finding.level = Level.BLOCKER
    fought = {stop.state.key for stop in stops if is_fought_over(states, stop.state)}
    if conduct.is_offender and not rightful and conduct.own.isdisjoint(keys):
        finding.level = Level.NOTE
        finding.notes += [f"That is as it should be. {conduct.reason}"]
        return finding
    if fought:
        finding.notes += ["Where the field is fought over, settle the fight first."]
    wanted = [
        (each.policy, stop.state, [*_owners(each), party.user])
        for stop in stops
        if stop.state.key not in foreign | fought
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
    owners = listed(Party(owner.user, owner.manager).name for owner in decision.owners)
    return f"{decision.action} by {decision.policy.name}: " + (
        f"it belongs to {owners}" if owners else "it is read-only"
    )
