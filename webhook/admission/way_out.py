"""Tells apart the ways in which a writer is stopped, since each has one way out that fits it."""

from enum import Enum, auto

from webhook.admission.field_decision import FieldDecision
from webhook.ownership.managers import always_names_itself
from webhook.ownership.owners import Role
from webhook.ownership.writer import Writer
from webhook.policy.field_rule import is_stale_copy
from webhook.policy.steps import Basis, PolicyDecision, passes_as


class Obstacle(Enum):
    OWNED = auto()
    TOGETHER = auto()
    BOOKKEEPING = auto()
    DECLARED = auto()
    READ_ONLY = auto()
    REMOVED = auto()
    KEPT_HOT_FIX = auto()
    STALE_VALUE = auto()
    """The writer is a displaced owner, and sent the value that the hot fix replaced."""
    CONTESTED = auto()
    """Others contest the field, so after a release it would go to whichever of them writes first."""
    NAMELESS = auto()
    UNTRACKED = auto()


def obstacle_of(field: FieldDecision, decisive: PolicyDecision, writer: Writer) -> Obstacle:
    policy = decisive.policy
    prior = field.prior
    if decisive.basis is Basis.TOGETHER:
        return Obstacle.TOGETHER
    if decisive.put_back:
        return Obstacle.BOOKKEEPING
    if decisive.basis is Basis.DECLARED:
        return Obstacle.DECLARED if decisive.owners else Obstacle.READ_ONLY
    if policy.record and policy.keeps_hot_fixes and prior.is_hot_fixed:
        return Obstacle.KEPT_HOT_FIX
    if policy.record and is_stale_copy(field.change.path, prior, field.change.new):
        displaced = [owner for owner in prior.owners if owner.role is Role.DISPLACED]
        if any(passes_as(policy, owner, writer) for owner in displaced):
            return Obstacle.STALE_VALUE
    if decisive.basis is Basis.ADDED:
        return Obstacle.REMOVED
    if decisive.basis is Basis.UNATTRIBUTED and not decisive.owners:
        return Obstacle.UNTRACKED
    is_nameless = decisive.basis is Basis.UNATTRIBUTED and writer.manager is None
    if is_nameless and not all(always_names_itself(owner.manager) for owner in decisive.owners):
        return Obstacle.NAMELESS
    return Obstacle.CONTESTED if policy.record and prior.contested else Obstacle.OWNED
