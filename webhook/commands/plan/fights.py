"""The fights that enforcing the policies would not settle, or would settle against a rightful writer."""

from collections.abc import Iterator, Sequence

from webhook.commands.common.declarations import declaration
from webhook.commands.common.traces import shows_a_write_by
from webhook.commands.plan.findings import Finding, Fix, Level, affected, listed
from webhook.commands.plan.fixes import CommandLines, declaring
from webhook.commands.plan.model import OpenFight
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.history.events import Party
from webhook.history.fights import Fight
from webhook.history.verdicts import Ground
from webhook.ownership.owners import Grade
from webhook.policy.model import Policy
from webhook.text import counted

_MAX_CHOICES = 4


def undeclared(states: FieldStates, state: FieldState) -> list[Policy]:
    """Gives the planned policies under which the field belongs to whoever holds it."""
    return [
        policy
        for policy in states.covering(state)
        if not ((rule := state.owned.rules[policy]).owners or rule.read_only or rule.shared)
        and not declaration(state.owned, policy, states.policies, states.now)
    ]


def unsettled(states: FieldStates, state: FieldState, fight: Fight) -> list[Policy]:
    """Gives the planned policies that leave this fight over the field open."""
    if _is_in_hand(states, state, fight):
        return []
    return [
        policy
        for policy in undeclared(states, state)
        if not any(owner.grade is Grade.ASSIGNED for owner in state.owned.seen_by(policy).owners)
        and not _are_one_team(policy, fight.sides)
        and any(states.may_restrict(policy, side) for side in fight.sides)
    ]


def _is_in_hand(states: FieldStates, state: FieldState, fight: Fight) -> bool:
    """Says whether the fight needs no choice of an owner.

    An offender's fights are settled all at once, by its fence. A write that was stopped in a confirmed owner's favour
    is the policy at work, and one line against such an owner is no fight.
    """
    verdict = states.judgement.verdict(fight)
    if verdict.ground is Ground.HABIT:
        return True
    ownership = state.owned.ownership
    confirmed = {Party(owner.user) for owner in ownership.owners if owner.user and not owner.presumed}
    if ownership.contested or verdict.ground is Ground.SHARED:
        return False
    if verdict.ground is Ground.COPIES:
        return confirmed.issuperset(verdict.right)
    if not fight.count or fight.over_confirmed.total() < fight.count:
        return False
    return fight.stopped == fight.count or (fight.count == 1 and bool(confirmed))


def open_fights(states: FieldStates) -> list[OpenFight]:
    """Gives the fights that a fence does not settle, the busiest first."""
    fights = {fight for state in states for fight in state.fights if unsettled(states, state, fight)}
    ordered = sorted(fights, key=lambda fight: (-fight.count, fight.field, fight.sides))
    found = (OpenFight(fight, states.judgement.verdict(fight)) for fight in ordered)
    return [each for each in found if each.verdict.ground is not Ground.COPIES]


def is_fought_over(states: FieldStates, state: FieldState) -> bool:
    return any(unsettled(states, state, fight) for fight in state.fights)


def fight_findings(states: FieldStates, commands: CommandLines) -> Iterator[Finding]:
    """Fights between the same sides, with the same verdict, make one finding."""
    alike: dict[tuple[tuple[Party, ...], tuple[Party, ...], Ground], list[tuple[Fight, FieldState]]] = {}
    for state in states:
        for fight in sorted(state.fights, key=lambda fight: fight.sides):
            if unsettled(states, state, fight):
                verdict = states.judgement.verdict(fight)
                alike.setdefault((fight.sides, verdict.right, verdict.ground), []).append((fight, state))
    for (sides, right, ground), found in alike.items():
        fields = len({state.key for _, state in found})
        is_sure = any(_is_beyond_doubt(fight, state) for fight, state in found)
        verb = "may be" if not is_sure else "is" if fields == 1 else "are"
        what = f"A field {verb}" if fields == 1 else f"{counted(fields, 'field')} {verb}"
        between = listed(side.name for side in sides)
        if len(sides) == 1 and not sides[0].user:
            between = f"writers under {between}"
        fought = list({id(state): state for _, state in found}.values())
        choices = [right] if right else [(side,) for side in sides[:_MAX_CHOICES]]
        how = "written" if ground is Ground.SHARED else "fought over"
        yield Finding(
            "fight",
            Level.BLOCKER if is_sure else Level.WARNING,
            f"{what} {how} by {between}, with no declared or assigned owner.",
            sides,
            affected((state, state.attempts.total(), _state_now(state)) for state in fought),
            [*states.judgement.verdict(found[0][0]).sentences, *([] if right else ["Choose the owner."])],
            [fix for owners in choices for fix in _fixes(states, found, owners, commands)],
        )


def _is_beyond_doubt(fight: Fight, state: FieldState) -> bool:
    """A single line may be of a try that was never stored, so the object has to bear it out."""
    if fight.count > 1 or state.owned.ownership.contested:
        return True
    return any(shows_a_write_by(state.owned, attempt.party) for attempt in state.attempts)


def _are_one_team(policy: Policy, sides: Sequence[Party]) -> bool:
    return len(sides) > 1 and all(side.user and policy.are_one_writer(sides[0].user, side.user) for side in sides)


def _state_now(state: FieldState) -> str:
    return "would stay contested" if state.owned.ownership.contested else ""


def _fixes(
    states: FieldStates, found: Sequence[tuple[Fight, FieldState]], owners: Sequence[Party], commands: CommandLines
) -> Iterator[Fix]:
    who = listed(owner.name if owner.user else f"the account behind {owner.name}" for owner in owners)
    purpose = f"To make {who} the {'owner' if len(owners) == 1 else 'owners'}"
    users = [owner.user for owner in owners]
    edits = declaring((policy, state, users) for fight, state in found for policy in unsettled(states, state, fight))
    if edits:
        yield Fix(purpose, edits)
    fought = [state for _, state in found]
    if len(users) == 1 and all(state.can_be_assigned for state in fought):
        lines = list(commands.assign(fought, users[0]))
        yield Fix("Or, only where it was fought over" if edits else purpose, commands=lines)
