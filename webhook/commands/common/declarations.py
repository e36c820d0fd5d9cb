"""Whether a policy, and not the record, says who holds a field."""

from webhook.policy.catalog import PolicySet
from webhook.policy.model import SERVICE_ACCOUNT, Policy, Rule
from webhook.policy.steps import Basis
from webhook.survey.fields import Owned, writer_as

ANY_ACCOUNT = f"{SERVICE_ACCOUNT}?:?"
"""Only a subject that takes in every service account matches it."""


def declaration(field: Owned, policy: Policy, policies: PolicySet, now: float) -> Rule | None:
    """Gives the rule, of this policy or one as strict, that binds the field's owners or all accounts.

    A rule that only fences in other writers says nothing of who holds the field.
    """
    if not any(rule.owners or rule.read_only for rule in field.rules.values()):
        return None
    for user in (*(owner.user for owner in field.seen_by(policy).owners if owner.user), ANY_ACCOUNT):
        for each in field.decisions(writer_as(user, ""), policies, now):
            counts = each.basis is Basis.DECLARED and each.policy.action >= policy.action
            if counts and each.rule and (each.rule.owners or each.rule.read_only):
                return each.rule
    return None
