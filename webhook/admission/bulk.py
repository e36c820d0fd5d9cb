"""A map or list in which more changes than can be told apart in time. Only an owner of all of it may write it.

Padding must be no way round a policy, so every doubt counts against the writer.
"""

from webhook.admission.field_decision import FieldChange
from webhook.admission.write import Write
from webhook.fields.changes import ManagerId
from webhook.ownership.owners import FREE, Ownership, by_name
from webhook.policy import steps
from webhook.policy.field_rule import Attempt, Field, Standing, Verb, judge_field
from webhook.policy.model import Policy
from webhook.policy.steps import PolicyDecision


def judge_in_bulk(change: FieldChange, write: Write, standing: Standing) -> list[PolicyDecision]:
    """Each policy gives its gravest answer for any rule at or below this place, and any owner who may have a field."""
    attempt = Attempt(write.writer, Verb.CHANGE, write.via)
    found = []
    for policy in filter(standing.checks, change.scope.policies):
        at_stake = [
            (ownership, frozenset(ManagerId(owner.manager) for owner in ownership.owners))
            for ownership in _at_stake(policy, change, write, standing.now) or [FREE]
        ]
        decisions = [
            decision
            for rule in change.scope.rules_within(policy)
            for ownership, claims in at_stake
            for decision in judge_field(Field(change.path, {policy: rule}, ownership, claims), attempt, standing)
        ]
        if decisions:
            found.append(steps.gravest(decisions))
    return found


def _at_stake(policy: Policy, change: FieldChange, write: Write, now: float) -> list[Ownership]:
    """The record does not say where its fields are, so it is searched by the names that claim something here."""
    named = by_name(change.before)
    managers = {owner.manager for owner in named}
    recorded = [
        each
        for each in dict.fromkeys(write.record.ownerships.values() if policy.record else ())
        if (steps.is_recent(each, policy, now) if each.removed_at else not each.claim or managers & {*each.claim})
    ]
    known = {name for each in recorded if each.owners for name in each.claim}
    return recorded + [Ownership((owner,)) for owner in named if owner.manager not in known]
