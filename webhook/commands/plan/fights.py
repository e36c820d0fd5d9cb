"""The fights that have no declared or assigned owner."""

from collections.abc import Iterator, Sequence

from webhook.commands.common.suggest import Party
from webhook.commands.plan.findings import Finding, Fix, Level, affected, listed, name_of
from webhook.commands.plan.fixes import CommandLines, declaring
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.commands.scan.fights import is_among
from webhook.commands.scan.preview import declaration
from webhook.ownership.owners import Grade, Role
from webhook.policy.model import Policy
from webhook.text import counted

_MAX_CHOICES = 4


def undeclared(states: FieldStates, state: FieldState) -> list[Policy]:
    """The planned policies under which the field belongs to whoever holds it."""
    return [
        policy
        for policy in states.covering(state)
        if not ((rule := state.owned.rules[policy]).owners or rule.read_only or rule.shared)
        and not declaration(state.owned, policy, states.policies, states.now)
    ]


def unsettled(states: FieldStates, state: FieldState) -> list[Policy]:
    """The planned policies that leave a fight over the field open."""
    if not state.sides:
        return []
    return [
        policy
        for policy in undeclared(states, state)
        if not any(owner.grade is Grade.ASSIGNED for owner in state.owned.seen_by(policy).owners)
        and not _are_one_team(policy, _distinct(state.sides))
    ]


def fight_findings(states: FieldStates, commands: CommandLines) -> Iterator[Finding]:
    by_field: dict[tuple[str, str], list[FieldState]] = {}
    for state in states:
        if unsettled(states, state):
            by_field.setdefault(state.key, []).append(state)
    alike: dict[tuple[tuple[Party, ...], Party | None], list[tuple[list[FieldState], Sequence[str]]]] = {}
    for its_states in by_field.values():
        sides = _distinct(frozenset().union(*(state.sides for state in its_states)))
        owner, why = _rightful(states, its_states, sides)
        alike.setdefault((sides, owner), []).append((its_states, why))
    for (sides, owner), fields in alike.items():
        fought = [state for its_states, _ in fields for state in its_states]
        what = "A field is" if len(fields) == 1 else f"{counted(len(fields), 'field')} are"
        between = listed(map(name_of, sides))
        if len(sides) == 1 and not sides[0].user:
            between = f"writers under {between}"
        yield Finding(
            "fight",
            Level.BLOCKER,
            f"{what} fought over by {between}, with no declared or assigned owner.",
            sides,
            affected((state, state.attempts.total(), _state_now(state)) for state in fought),
            list(fields[0][1]),
            [
                fix
                for party in ([owner] if owner else sides[:_MAX_CHOICES])
                for fix in _fixes(states, fought, party, commands)
            ],
        )


def _distinct(sides: frozenset[Party]) -> tuple[Party, ...]:
    """One for each user, and one for each manager name that none of those users wrote under."""
    known = {side.manager for side in sides if side.user}
    return tuple(sorted({Party(s.user) if s.user else s for s in sides if s.user or s.manager not in known}))


def _are_one_team(policy: Policy, sides: Sequence[Party]) -> bool:
    return len(sides) > 1 and all(side.user and policy.are_one_writer(sides[0].user, side.user) for side in sides)


def _rightful(
    states: FieldStates, fought: Sequence[FieldState], sides: Sequence[Party]
) -> tuple[Party | None, Sequence[str]]:
    """The owner, if more than a presumption shows one, and why."""
    if author := states.past.author(fought[0].key):
        # A name that only held the field once is no party to the fight.
        writers = {attempt.party for state in fought for attempt in state.attempts}
        if all(is_among(side, (author.party, *author.copiers)) for side in sides if side.user or side in writers):
            return Party(author.party.user) if author.party.user else author.party, author.evidence
        return None, [*author.evidence, "That does not decide for the other writers. Choose the owner."]
    owners = [state.owned.ownership.owners for state in fought]
    is_sure = all(len(each) == 1 and each[0].role is Role.OWNER and not each[0].presumed for each in owners)
    if is_sure and len(users := {each[0].user for each in owners}) == 1 and all(users):
        owner = Party(users.pop())
        return owner, [f"Fieldkeeper has recorded {name_of(owner)} as the confirmed owner."]
    if len(sides) == 1 and not sides[0].user:
        return None, ["Only accounts tell such writers apart. Fieldkeeper logs them once it is installed in Audit."]
    return None, ["Nothing shows which side is right. Choose the owner."]


def _state_now(state: FieldState) -> str:
    return "would stay contested" if state.owned.ownership.contested else ""


def _fixes(states: FieldStates, fought: Sequence[FieldState], party: Party, commands: CommandLines) -> Iterator[Fix]:
    who = name_of(party) if party.user else f"the account behind {name_of(party)}"
    edits = declaring((policy, state, [party.user]) for state in fought for policy in unsettled(states, state))
    if edits:
        yield Fix(f"To make {who} the owner", edits)
    if all(state.can_be_assigned for state in fought):
        purpose = "Or, only where it was fought over" if edits else f"To make {who} the owner"
        yield Fix(purpose, commands=list(commands.assign(fought, party.user)))
