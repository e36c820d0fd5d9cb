"""Puts into words why a policy lets a writer at a field, or does not."""

from webhook.ownership.owners import Grade, Role, describe
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Policy
from webhook.policy.steps import Access, Basis, PolicyDecision

UNTRACKED = "no managedFields were kept that could show whose it is"


def why(decision: PolicyDecision, user: str) -> str:
    """Returns a clause such as "it belongs to portal". `user` is the writer."""
    reason = _by_basis(decision, user)
    if decision.access is not Access.EXEMPTED:
        return reason
    return f"{reason}, but the writer is exempt" + (f": {decision.reason}" if decision.reason else "")


def why_unchecked(
    policy: Policy, user: str, groups: tuple[str, ...], policies: PolicySet, now: float, namespace: str
) -> str:
    """Returns the reason that a policy which covers the field has no say over this user."""
    if policy.exempts(user, groups, now, namespace):
        return "the writer is exempt"
    if policies.is_control_plane(user):
        return "the control plane is restricted only by its exact name, or kubelets by their group"
    return "the policy does not restrict the writer"


def _by_basis(decision: PolicyDecision, user: str) -> str:
    owners = describe(decision.owners)
    allowed = decision.access is Access.ALLOWED
    match decision.basis:
        case Basis.SHARED:
            return "anyone may write it"
        case Basis.TOGETHER:
            return "it goes together with a field that is stripped"
        case Basis.ITEM:
            return "the writer may remove the item or the unit that holds it"
        case Basis.VERSION:
            return f"the claim of {owners} is in another version, whose paths cannot be compared"
        case Basis.DECLARED if allowed:
            return "the writer is a declared owner"
        case Basis.DECLARED:
            return f"only {owners} may write it" if owners else "it is read-only"
        case Basis.UNATTRIBUTED:
            return f"nothing shows that the writer is {owners}" if owners else UNTRACKED
        case Basis.ADDED if decision.access is Access.CONTESTED and decision.known_as is None:
            return f"it was removed unseen and still belongs to {owners}, so the writer may only stand in"
        case Basis.ADDED if owners:
            return f"it was removed a short while ago, and {'' if allowed else 'only '}{owners} may put it back"
    if decision.known_as and decision.known_as.role is Role.DISPLACED:
        return "a hot fix displaced the writer, which may come back with any value but the one that was replaced"
    if decision.known_as and decision.tidies:
        return f"the writer only tidies the entry of {decision.known_as.manager}, and is presumed to be that manager"
    if decision.access is Access.CONTESTED:
        return f"it is contested between {owners}"
    if not owners:
        return "a new field is free" if decision.basis is Basis.ADDED else "it has no owner"
    if not allowed:
        is_kept = decision.policy.keeps_hot_fixes and decision.owners[0].role is Role.UNRESTRICTED
        return f"it belongs to {owners}" + (", whose hot fix is kept until it is released" if is_kept else "")
    teammate = decision.known_as.user if decision.known_as else ""
    if teammate not in ("", user) and decision.policy.are_one_writer(teammate, user):
        return f"the writer is in a team with an owner: {owners}"
    grade = f"a {decision.grade.name.lower()}" if decision.grade >= Grade.PRESUMED else "an"
    return f"the writer is {grade} owner: {owners}"
