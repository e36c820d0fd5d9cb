"""Finds the policies that cannot do what they seem to say. `lint`, `plan` and `status` all show what this finds."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.policy.catalog import PolicySet
from webhook.policy.conflicts import Conflict, TooManyToCompareError, conflicts
from webhook.policy.futile import futile
from webhook.policy.model import Action, Policy, Rule, Subject, account_of
from webhook.policy.parse.reader import Problem
from webhook.policy.reach import dead_ends, idle_settings

_NAMED = 3


class Finding(NamedTuple):
    policy: Policy
    problem: Problem
    """This has the place in the policy, the cause and the fix."""
    is_error: bool
    """An error is certain to be a mistake. Anything else is a warning, and may be meant."""
    other: Policy | None = None
    """This is the second policy, if the problem lies between two."""

    def __str__(self) -> str:
        return f"policy {self.policy.name}: {self.problem}"


def findings(policies: PolicySet) -> list[Finding]:
    """Returns the errors and then the warnings, of each policy alone and of the policies together."""
    found = []
    for policy in policies:
        errors = [*futile(policy), *dead_ends(policy, policies)]
        found += [Finding(policy, problem, True) for problem in errors]
        found += [Finding(policy, problem, False) for problem in idle_settings(policy)]
    found += _between(policies)
    return sorted(found, key=lambda finding: not finding.is_error)


def _between(policies: PolicySet) -> Iterator[Finding]:
    try:
        for conflict in conflicts(policies):
            problem = Problem(("spec", "rules", conflict.rule.number, "owners"), _explained(conflict))
            yield Finding(conflict.policy, problem, conflict.locks_out_all, conflict.other)
    except TooManyToCompareError:
        said = "these policies declare too many owners for all to be compared, so some conflicts may not be shown"
        yield Finding(policies.policies[0], Problem(("spec", "rules"), said), False)


def _explained(conflict: Conflict) -> str:
    other = conflict.other
    cause = f"rules[{conflict.other_rule.number}] of policy {other.name} {_declared(conflict.other_rule)}"
    fix = "a writer must pass every policy, so name the same owners in both, or keep their objects or fields apart"
    if conflict.locks_out_all:
        return f"none of these owners may write {conflict.field}, since {cause}; {fix}"
    effect = "may not write" if other.action >= Action.STRIP else "will be logged for writing"
    return f"where both policies match, {_listed(conflict.stopped)} {effect} {conflict.field}, since {cause}; {fix}"


def _declared(rule: Rule) -> str:
    return "makes it read-only" if rule.read_only else f"gives it to {_listed(rule.owners)}"


def _listed(subjects: tuple[Subject, ...]) -> str:
    names = ", ".join(account_of(str(subject)) or str(subject) for subject in subjects[:_NAMED])
    return names if len(subjects) <= _NAMED else f"{names} and {len(subjects) - _NAMED} more"
