"""The one rule for a field: may this writer add, change or remove it, by each policy that covers it?

The webhook asks here, and so does every command that predicts the webhook, through `survey`. In order:

1. A policy has no say if it does not restrict the writer. On a CREATE only a rule with `onCreate` has one.
2. The five steps of `steps.py` find whether the writer is an owner.
3. Bookkeeping locks nobody out, unless a rule names the key exactly.
4. A violation by a writer whose exemption has an end or a reason is let through, and logged.

`reasons.py` puts an answer into words.
"""

from collections.abc import Callable, Collection, Iterable
from enum import StrEnum, auto
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from webhook.fields.changes import ManagerId
from webhook.fields.paths import Path
from webhook.ownership import managers
from webhook.ownership.owners import Owner, Ownership, Role
from webhook.ownership.record import fingerprint
from webhook.ownership.writer import Writer
from webhook.policy import steps
from webhook.policy.catalog import PolicySet
from webhook.policy.known import anyone_may_set
from webhook.policy.model import Policy, Rule, Subject
from webhook.policy.steps import Access, Basis, PolicyDecision


class Verb(StrEnum):
    ADD = auto()
    CHANGE = auto()
    """Moving a claim on the field counts as changing it."""
    REMOVE = auto()


class Via(StrEnum):
    """The kind of request."""

    UPDATE = auto()
    CREATE = auto()
    SCALE = auto()


class Field(Struct, frozen=True, gc=False):
    """A field as it is stored before the write."""

    path: Path
    rules: dict[Policy, Rule]
    """Each covering policy's rule for it."""
    ownership: Ownership
    """Its owners. An absent field has those that it last had, if it was removed recently or unseen."""
    claims: frozenset[ManagerId] = frozenset()
    is_tracked: bool = True
    """False if the object once had no managedFields at all. Having no claim then does not show that a field is free."""


class Attempt(Struct, frozen=True, gc=False):
    """What a writer does to one field. The facts after `value` come from the whole write, which a survey lacks."""

    writer: Writer
    verb: Verb
    via: Via = Via.UPDATE
    value: Any = UNSET
    """The value that is written, or MISSING. Left unset, it stands for a value that the field has never had."""
    waived: Collection[Policy] = ()
    """The policies by which the writer may remove the list item that holds the field."""
    incomparable: tuple[Owner, ...] = ()
    """The managers that lose a claim by this write, in a version of the resource whose paths differ."""
    was_caught: bool = False
    """/mutate saw the writer's name, found a violation and put the claims back, which hides the name from /validate."""
    tidied: Collection[str] = ()
    """The managers whose whole entries go, in a write that changes nothing but managedFields."""


class Standing(Struct, frozen=True, gc=False):
    """How the policies treat one user at one time, whatever the field."""

    restricting: set[Policy]
    excusing: dict[Policy, Subject]
    """The policies that would restrict the user, but for an exemption that has an end or a reason."""
    is_control_plane: Callable[[str], bool]
    now: float

    def checks(self, policy: Policy) -> bool:
        return policy in self.restricting or policy in self.excusing


def standing_of(
    user: str, groups: tuple[str, ...], among: Collection[Policy], policies: PolicySet, now: float, namespace: str
) -> Standing:
    """`namespace` is that of the object's `Target`, since an exemption may hold only there."""
    excusing = {
        policy: excuse
        for policy in among
        if policy.exempt and (excuse := policy.excuse(user, groups, now, policies.is_control_plane(user), namespace))
    }
    restricting = policies.restricting(among, user, groups, now, namespace)
    return Standing(restricting, excusing, policies.is_control_plane, now)


def judge_field(
    field: Field, attempt: Attempt, standing: Standing, among: Iterable[Policy] | None = None
) -> list[PolicyDecision]:
    """Returns the answer of each policy that has a say. `among` narrows the policies that are asked."""
    decisions = []
    for policy in field.rules if among is None else among:
        rule = field.rules[policy]
        if not standing.checks(policy) or not is_judged(policy, rule, attempt):
            continue
        decision = _by_the_steps(policy, rule, field, attempt, standing.now)
        if decision.access is not Access.ALLOWED:
            decision = _allowing_for_bookkeeping(decision, field, attempt, standing)
        decisions += unless_exempt(decision, standing)
    return decisions


def is_judged(policy: Policy, rule: Rule, attempt: Attempt) -> bool:
    """A CREATE is judged only by a rule that asks for it, and a restorer's never."""
    if attempt.via is not Via.CREATE:
        return True
    return rule.on_create and not policy.restores(attempt.writer.user, attempt.writer.groups)


def unless_exempt(decision: PolicyDecision, standing: Standing) -> list[PolicyDecision]:
    """Of an exempt writer, only what would have been a violation is of interest."""
    excuse = standing.excusing.get(decision.policy)
    if excuse is None:
        return [decision]
    if decision.access is Access.VIOLATION:
        return [replace(decision, access=Access.EXEMPTED, reason=excuse.reason)]
    return []


def _by_the_steps(policy: Policy, rule: Rule, field: Field, attempt: Attempt, now: float) -> PolicyDecision:
    declared = steps.declared(policy, field.rules, attempt.writer)
    if policy in attempt.waived:
        is_unclaimed = attempt.verb is not Verb.ADD and not field.claims and not field.ownership.owners
        if declared is None or is_unclaimed:
            return PolicyDecision(Access.ALLOWED, Basis.ITEM, policy, rule)
    return declared or by_ownership(policy, rule, field, attempt, now)


def by_ownership(policy: Policy, rule: Rule | None, field: Field, attempt: Attempt, now: float) -> PolicyDecision:
    """Steps 2 to 5, which decide where no rule declares anything. A list item around covered fields has no rule."""
    writer = attempt.writer
    ownership = field.ownership
    if is_stale_copy(field.path, ownership, attempt.value):
        ownership = ownership.without(Role.DISPLACED)
    if attempt.verb is Verb.ADD:
        return steps.added(policy, rule, ownership, writer, now)
    ownership = steps.seen_by(policy, ownership, field.claims)
    if not ownership.owners and attempt.incomparable:
        return PolicyDecision(Access.UNATTRIBUTED, Basis.VERSION, policy, rule, attempt.incomparable)
    if not ownership.owners and attempt.verb is Verb.REMOVE and not field.is_tracked:
        return steps.unattributed(policy, rule, ())
    decision = steps.owned(policy, rule, ownership, writer)
    if attempt.via is Via.SCALE and decision.access is not Access.ALLOWED:
        # /scale shows no record, so another name proves nothing: it may be a recorded owner's.
        return steps.unattributed(policy, rule, ownership.owners)
    if attempt.tidied and decision.known_as is None:
        decision = steps.tidying(policy, decision, writer, attempt.tidied)
    if attempt.was_caught and decision.access is Access.UNATTRIBUTED:
        return replace(decision, access=Access.VIOLATION, basis=Basis.OBSERVED)
    return decision


def is_stale_copy(path: Path, ownership: Ownership, value: Any) -> bool:
    """Whether a hot fix has replaced this very value."""
    replaced = ownership.replaced
    return bool(replaced) and value is not UNSET and fingerprint(path, value).startswith(replaced)


def is_open_to_all(path: Path, rule: Rule) -> bool:
    """Whether this is a mark that anyone may set, whoever holds it and whatever the rule declares."""
    return anyone_may_set(path) and not rule.names_exactly(path)


def _allowing_for_bookkeeping(
    decision: PolicyDecision, field: Field, attempt: Attempt, standing: Standing
) -> PolicyDecision:
    """Anyone may set a restart's mark.

    A writer that omits such a mark, or a field that the control plane alone wrote, never knew of it. The field is put
    back, and the rest of the write stands.
    """
    if decision.rule and decision.rule.names_exactly(field.path):
        return decision
    is_open = anyone_may_set(field.path)
    if attempt.verb is not Verb.REMOVE:
        return PolicyDecision(Access.ALLOWED, Basis.SHARED, decision.policy, decision.rule) if is_open else decision
    is_control_plane = standing.is_control_plane
    if is_open or (_is_the_control_planes(field.ownership, standing) and not is_control_plane(attempt.writer.user)):
        return replace(decision, access=Access.VIOLATION, known_as=None, put_back=True)
    return decision


def _is_the_control_planes(ownership: Ownership, standing: Standing) -> bool:
    owners = ownership.without(Role.DISPLACED).owners
    return bool(owners) and all(
        standing.is_control_plane(owner.user) if owner.user else owner.manager in managers.CONTROL_PLANE
        for owner in owners
    )
