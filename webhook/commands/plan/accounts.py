"""The owners whose service accounts do not exist. Nobody else may write their fields."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from webhook.commands.plan.fights import undeclared
from webhook.commands.plan.findings import Finding, Fix, Level, PolicyEdit, affected, listed
from webhook.commands.plan.fixes import CommandLines, as_written, subjects
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.fields import globs
from webhook.history.events import Party
from webhook.kube.client import KubeClient
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.kube.resources import NAMESPACES, SERVICE_ACCOUNTS
from webhook.policy.model import SERVICE_ACCOUNT, Policy, Subject, account_of


@dataclass
class Accounts:
    client: KubeClient
    unchecked: set[str] = field(default_factory=set)
    _listed: dict[str | None, list[str] | None] = field(default_factory=dict)

    def lacks(self, user: str) -> bool:
        """`user` may be a glob. Users and groups are no objects of the cluster, so only an account can be missing."""
        namespace, _, name = account_of(user).partition("/")
        if not name:
            return False
        if (known := self.beside(user)) is not None:
            return not any(globs.matches(user, each) for each in known)
        try:
            if "*" not in user:  # the right to get one may be there without the right to list them
                return self.client.find(SERVICE_ACCOUNTS, name, namespace) is None
        except ApiError as error:
            if ends_a_sweep(error):
                raise
        self.unchecked.add(account_of(user))
        return False

    def beside(self, user: str) -> list[str] | None:
        """The accounts of its namespace, as users. None if they may not be listed."""
        namespace = account_of(user).partition("/")[0]
        scope = None if "*" in namespace else namespace
        if scope not in self._listed:
            try:
                found = [each["metadata"] for each in self.client.objects(SERVICE_ACCOUNTS, scope, metadata_only=True)]
                self._listed[scope] = [f"{SERVICE_ACCOUNT}{each['namespace']}:{each['name']}" for each in found]
            except ApiError as error:
                if ends_a_sweep(error):
                    raise
                self._listed[scope] = None
        return self._listed[scope]

    def lacks_namespace(self, name: str) -> bool:
        try:
            return self.client.find(NAMESPACES, name) is None
        except ApiError:
            return False

    @property
    def gaps(self) -> list[str]:
        verb = "exists" if len(self.unchecked) == 1 else "exist"
        said = f"whether {listed(self.unchecked)} {verb}: you may not read service accounts there"
        return [said] if self.unchecked else []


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
    """Where the policy names owners."""
    yield from (("rules", rule.number, rule.owners) for rule in policy.rules)
    yield from (("managers", number, entry.writers) for number, entry in enumerate(policy.managers))


def _declared(states: FieldStates, user: str, accounts: Accounts, commands: CommandLines) -> Finding:
    account, writing = account_of(user), {each for users in states.users.values() for each in users}
    known = {account_of(each): each for each in (*(accounts.beside(user) or ()), *writing) if each != user}
    close = difflib.get_close_matches(account, known, n=1, cutoff=0.9)
    edits, where = [], []
    for policy in states.planned:
        for key, number, named in _places(policy):
            if any(subject.glob == user for subject in named):
                others = [str(subject) for subject in named if subject.glob != user]
                right = subjects([*others, known[close[0]]] if close else others or [""])
                edits.append(PolicyEdit(policy.name, "set", key, [_with(policy, key, number, right)], number))
                where.append(f"{key}[{number}] of {policy.name}")
    fixes = [Fix(f"If {close[0]} is meant" if close else "If the name is wrong", edits)]
    if "*" not in account:
        namespace, _, name = account.partition("/")
        lines = [commands.line("kubectl", "create", "namespace", namespace)] * accounts.lacks_namespace(namespace)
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
