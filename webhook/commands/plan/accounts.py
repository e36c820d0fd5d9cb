"""The owners whose service accounts do not exist. Nobody else may write their fields."""

from collections.abc import Iterator, Sequence
from typing import Any

from webhook.commands.common.accounts import Accounts
from webhook.commands.plan.fights import undeclared
from webhook.commands.plan.findings import Finding, Fix, Level, PolicyEdit, affected, listed
from webhook.commands.plan.fixes import CommandLines, as_written, subjects
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.history.events import Party
from webhook.policy.model import Policy, Subject, account_of


def account_gaps(accounts: Accounts) -> list[str]:
    verb = "exists" if len(accounts.unchecked) == 1 else "exist"
    said = f"whether {listed(accounts.unchecked)} {verb}: you may not read service accounts there"
    return [said] if accounts.unchecked else []


def account_findings(states: FieldStates, accounts: Accounts, commands: CommandLines) -> Iterator[Finding]:
    named = [subject for policy in states.planned for _, _, its in _places(policy) for subject in its]
    for user in dict.fromkeys(subject.glob for subject in named if not subject.is_group):
        if accounts.lacks(user):
            yield _declared(states, user, accounts, commands)
    held: dict[str, list[FieldState]] = {}
    for state in states:
        # Beside another owner, or in a fight, a missing account does not keep the field from everyone.
        owners = {o for policy in undeclared(states, state) for o in state.owned.seen_by(policy).owners}
        if state.is_listed and len(users := {owner.user for owner in owners}) == 1:
            held.setdefault(users.pop(), []).append(state)
    for user, its_states in sorted(held.items()):
        if accounts.lacks(user):
            yield Finding(
                "missing-owner",
                Level.BLOCKER,
                f"The service account {account_of(user)} is a recorded owner, and does not exist.",
                [Party(user)],
                affected((state, 0, "") for state in its_states),
                ["Whichever account has replaced it would be stopped."],
                [Fix("To free its fields for the next writer", commands=commands.release(its_states, user))],
            )


def _places(policy: Policy) -> Iterator[tuple[str, int, Sequence[Subject]]]:
    """Yields each place where the policy names owners."""
    yield from (("rules", rule.number, rule.owners) for rule in policy.rules)
    yield from (("managers", number, entry.writers) for number, entry in enumerate(policy.managers))


def _declared(states: FieldStates, user: str, accounts: Accounts, commands: CommandLines) -> Finding:
    account = account_of(user)
    meant = accounts.meant(user, {each for users in states.users.values() for each in users})
    edits = []
    where = []
    for policy in states.planned:
        for key, number, named in _places(policy):
            if any(subject.glob == user for subject in named):
                others = [str(subject) for subject in named if subject.glob != user]
                right = subjects([*others, meant] if meant else others or [""])
                edits.append(PolicyEdit(policy.name, "set", key, [_with(policy, key, number, right)], number))
                where.append(f"{key}[{number}] of {policy.name}")
    fixes = [Fix(f"If {account_of(meant)} is meant" if meant else "If the name is wrong", edits)]
    if "*" not in account:
        namespace, _, name = account.partition("/")
        lines = []
        if accounts.lacks_namespace(namespace):
            lines.append(commands.line("kubectl", "create", "namespace", namespace))
        lines.append(commands.line("kubectl", "create", "serviceaccount", name, "-n", namespace))
        fixes.append(Fix("If the name is right and its program is yet to be installed", commands=lines))
    owned = [
        s for s in states if s.is_listed and any(Subject(user) in s.owned.rules[p].owners for p in states.covering(s))
    ]
    summary = f"The service account {account} is an owner in {listed(where)}, and does not exist."
    return Finding(
        "missing-owner", Level.BLOCKER, summary, [Party(user)], affected((s, 0, "") for s in owned), fixes=fixes
    )


def _with(policy: Policy, key: str, number: int, named: list[dict[str, str]]) -> dict[str, Any]:
    if key == "rules":
        return as_written(policy, policy.rules[number]) | {"owners": named}
    return dict(policy.document["spec"][key][number]) | {"writers": named}
