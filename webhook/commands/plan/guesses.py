"""The fields whose owner rests on a manager name, and the names that hide several accounts."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from webhook.commands.common.fences import is_a_fence
from webhook.commands.common.suggest import TO_FILL_IN
from webhook.commands.plan.fights import is_fought_over, undeclared
from webhook.commands.plan.findings import Finding, Fix, Level, PolicyEdit, affected, listed
from webhook.commands.plan.fixes import declaring, subjects
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.history.events import FieldKey, Party
from webhook.history.words import short_name
from webhook.ownership.managers import CONTROL_PLANE, SHARED, tool_of
from webhook.ownership.owners import Grade, Owner
from webhook.policy.model import Policy
from webhook.text import counted

_DECLARE = "To declare who owns each"

Guess = tuple[Policy, FieldState]


def guess_findings(states: FieldStates) -> Iterator[Finding]:
    fought = {state.key for state in states if is_fought_over(states, state)}
    guesses: dict[tuple[str, ...], list[Guess]] = {}
    holders: dict[FieldKey, set[str]] = {}
    for state in (state for state in states if state.is_listed):
        for policy in undeclared(states, state):
            if is_a_fence(policy):  # it stops only its offender, so a wrong guess there locks no owner out
                continue
            owners = state.owned.seen_by(policy).owners
            holders.setdefault(state.key, set()).update(o.user for o in owners if o.user and not o.presumed)
            if owners and all(_is_a_guess(policy, owner) for owner in owners):
                guesses.setdefault(tuple(sorted({owner.manager for owner in owners})), []).append((policy, state))
    hiding = {name: users for name in sorted(states.users) if (users := _hidden_accounts(states, name))}
    for name, users in hiding.items():
        yield _shared_name(name, users, guesses.pop((name,), []), holders, fought)
    for names, found in sorted(guesses.items(), key=lambda item: -sum(len(state.objects) for _, state in item[1])):
        if unfought := [guess for guess in found if guess[1].key not in fought]:
            yield _guessed(states, names, unfought, holders)


def _is_a_guess(policy: Policy, owner: Owner) -> bool:
    if owner.user and owner.grade is not Grade.PRESUMED:
        return owner.presumed
    return owner.manager not in CONTROL_PLANE and not policy.writers_behind(owner.manager)


def _hidden_accounts(states: FieldStates, name: str) -> list[str]:
    """Gives the restricted users behind the name, if they are not all one writer."""
    writers = [states.past.writer(Party(user)) for user in sorted(states.users[name])]
    for policy in states.planned:
        users = [w.user for w in writers if states.policies.restricting([policy], w.user, w.groups, states.now)]
        if not all(policy.are_one_writer(a, b) for a, b in combinations(users, 2)):
            return users
    return []


def _shared_name(
    name: str,
    users: Sequence[str],
    found: Sequence[Guess],
    holders: dict[FieldKey, set[str]],
    fought: set[FieldKey],
) -> Finding:
    summary = f"The manager name {name} hides {len(users)} accounts: {listed(map(short_name, users))}."
    finding = Finding(
        "shared-name", Level.WARNING if found else Level.NOTE, summary, [Party(user, name) for user in users]
    )
    if not found:
        finding.notes.append("No covered field is owned by that name alone, so there is nothing to do.")
        return finding
    finding.fields = affected((state, 0, _holder(policy, state)) for policy, state in found)
    finding.notes.append("Each of them can pass as the owner of these fields.")
    if edits := _declaring([guess for guess in found if guess[1].key not in fought], holders):
        finding.fixes.append(Fix(_DECLARE, edits))
    if any(state.key in fought for _, state in found):
        finding.notes.append("Where the field is fought over, settle the fight first.")
    return finding


def _guessed(
    states: FieldStates, names: Sequence[str], found: Sequence[Guess], holders: dict[FieldKey, set[str]]
) -> Finding:
    fields = counted(len({state.key for _, state in found}), "field")
    rows = affected((state, 0, _holder(policy, state)) for policy, state in found)
    parties = [Party("", name) for name in names]
    fix = Fix(_DECLARE, _declaring(found, holders))
    if len({tool_of(name) or name for name in names}) > 1:
        summary = f"{fields} would be contested: the managers {listed(names)} share the claim."
        return Finding("contested", Level.WARNING, summary, parties, rows, fixes=[fix] if fix.edits else [])
    summary = f"The owner of {fields} is presumed from the manager name {listed(names)}."
    notes = ["Any account that writes under that name passes, and any other is stopped."]
    grades = {owner.grade for policy, state in found for owner in state.owned.seen_by(policy).owners}
    if set(names).isdisjoint(SHARED) and all(names) and Grade.TOLERATED not in grades:
        users = sorted({user for name in names for user in states.users.get(name, ())}) or [""]
        entry = {"names": list(names), "writers": subjects(users)}
        edits = [PolicyEdit(policy.name, "append", "managers", [entry]) for policy in dict(found)]
        fix = Fix("Once you have checked who is behind the name", edits)
    return Finding("presumed", Level.WARNING, summary, parties, rows, notes, [fix] if fix.edits else [])


def _declaring(found: Sequence[Guess], holders: dict[FieldKey, set[str]]) -> list[PolicyEdit]:
    """A rule holds on every object, so it names the field's holders on all of them.

    Those who are only presumed are left for the reader to fill in, in a rule each.
    """
    guessed: dict[FieldKey, set[str]] = {}
    for _, state in found:
        guessed.setdefault(state.key, set()).update(owner.user for owner in state.owned.ownership.owners)
    open_owners = {key: users - holders[key] - {""} for key, users in guessed.items()}
    return declaring(
        (policy, state, [*holders[state.key], TO_FILL_IN + " ".join(sorted(open_owners[state.key]))])
        for policy, state in found
    )


def _holder(policy: Policy, state: FieldState) -> str:
    owners = state.owned.seen_by(policy).owners
    return (
        listed(f"{short_name(owner.user)} ({owner.evidence})" for owner in owners if owner.user) or owners[0].evidence
    )
