"""The five steps: may this writer change this field, by this policy?"""

from collections.abc import Collection, Sequence
from enum import IntEnum, StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from webhook.fields.changes import ManagerId
from webhook.ownership.managers import (
    CLIENT_SIDE_APPLY,
    NAMELESS_TOOLS,
    SHARED,
    always_names_itself,
    is_same_program,
    tool_of,
)
from webhook.ownership.owners import Grade, Owner, Ownership, Role, current_ownership
from webhook.ownership.writer import Writer
from webhook.policy.model import Action, Policy, Rule, Subject


class Access(IntEnum):
    """Whether the writer may, from the mildest to the gravest."""

    ALLOWED = 0
    EXEMPTED = 1
    """It would be a violation, but for an exemption that is logged."""
    UNATTRIBUTED = 2
    CONTESTED = 3
    VIOLATION = 4


class Basis(StrEnum):
    """What decided. The first five are the steps."""

    DECLARED = auto()
    ADDED = auto()
    RECORDED = auto()
    OBSERVED = auto()
    UNATTRIBUTED = auto()
    SHARED = auto()
    ITEM = auto()
    """The writer may remove the item or the unit that holds the field."""
    TOGETHER = auto()
    VERSION = auto()
    """The owner's claim is in another version of the resource."""


class PolicyDecision(Struct, frozen=True, gc=False):
    """One policy's answer for one field."""

    access: Access
    basis: Basis
    policy: Policy
    rule: Rule | None
    owners: tuple[Owner, ...] = ()
    known_as: Owner | None = None
    """The owner that the writer passed as."""
    grade: Grade = Grade.CONFIRMED
    """How sure it is that the writer is that owner."""
    put_back: bool = False
    """The writer omitted some bookkeeping. That is never refused, and takes nothing else back with it."""
    reason: str = ""
    """The reason that the exemption gives."""
    tidies: bool = False
    """The writer passed as `known_as` only because it cleared or renamed that manager's entry."""

    @property
    def action(self) -> Action:
        return min(self.policy.action, Action.STRIP) if self.put_back else self.policy.action

    @property
    def lets_pass(self) -> bool:
        """The writer has a right to the field, which a write that is merely unattributed does not show."""
        return self.access in (Access.ALLOWED, Access.EXEMPTED, Access.CONTESTED)

    @property
    def shows_an_owner(self) -> bool:
        """The writer passed as an owner, and not because the field is free."""
        passed = self.access not in (Access.VIOLATION, Access.EXEMPTED)
        return passed and bool(self.owners or self.basis in (Basis.DECLARED, Basis.SHARED))

    @property
    def reported_basis(self) -> Basis:
        """A write whose paths cannot be compared is reported as unattributed."""
        return Basis.UNATTRIBUTED if self.basis is Basis.VERSION else self.basis


def gravest(decisions: Sequence[PolicyDecision]) -> PolicyDecision:
    if len(decisions) == 1:
        return decisions[0]
    return max(decisions, key=lambda decision: (decision.access, decision.action))


def seen_by(policy: Policy, ownership: Ownership, claims: frozenset[ManagerId]) -> Ownership:
    """A field's owners as this policy counts them: with `record: false`, by the claims alone."""
    return _with_hot_fix_kept(policy, ownership) if policy.record else current_ownership(None, claims)


def _with_hot_fix_kept(policy: Policy, ownership: Ownership) -> Ownership:
    if not (policy.keeps_hot_fixes and ownership.is_hot_fixed):
        return ownership
    fixer, *others = ownership.owners
    guests = [owner for owner in others if owner.role is Role.GUEST]
    if len(guests) < len(others) and tool_of(fixer.manager):
        fixer = replace(fixer, manager="")  # it overrode someone, so not even its own tool may follow
    return Ownership((fixer, *guests))


def declared(policy: Policy, rules: dict[Policy, Rule], writer: Writer) -> PolicyDecision | None:
    """Step 1, if it applies. `rules` holds each policy's rule for the field."""
    rule = rules[policy]
    if rule.owners or rule.read_only:
        if _is_named(policy, rule, writer):
            return PolicyDecision(Access.ALLOWED, Basis.DECLARED, policy, rule)
        return PolicyDecision(
            Access.VIOLATION, Basis.DECLARED, policy, rule, tuple([Owner(str(s), "") for s in rule.owners])
        )
    if rule.shared:
        return PolicyDecision(Access.ALLOWED, Basis.SHARED, policy, rule)
    if len(rules) > 1 and any(
        other.action >= policy.action and _is_named(other, rules[other], writer) for other in rules
    ):
        return PolicyDecision(Access.ALLOWED, Basis.DECLARED, policy, rule)
    return None


def added(policy: Policy, rule: Rule | None, last: Ownership, writer: Writer, now: float) -> PolicyDecision:
    """Step 2. `last` are the owners that the field had when it was last there."""
    was_removed_unseen = policy.record and bool(last.owners) and not last.removed_at
    if not (was_removed_unseen or is_recent(last, policy, now)):
        return PolicyDecision(Access.ALLOWED, Basis.ADDED, policy, rule)
    decision = owned(policy, rule, _with_hot_fix_kept(policy, last), writer, Basis.ADDED)
    if was_removed_unseen and decision.known_as is None:
        # Its owner may have given it up long ago, so a stranger is let in, but only as a guest.
        return PolicyDecision(Access.CONTESTED, Basis.ADDED, policy, rule, decision.owners)
    return decision


def is_recent(removal: Ownership, policy: Policy, now: float) -> bool:
    """Whether the removal still keeps others from putting the field back. Under `hotFixes: Keep` a person's does."""
    if not (policy.record and removal.removed_at):
        return False
    grace = policy.removal_grace
    return (grace > 0 and now - removal.removed_at < grace) or (policy.keeps_hot_fixes and removal.is_hot_fixed)


def owned(
    policy: Policy, rule: Rule | None, ownership: Ownership, writer: Writer, basis: Basis | None = None
) -> PolicyDecision:
    """Steps 3 to 5."""
    basis = basis or (Basis.RECORDED if ownership.has_user else Basis.OBSERVED)
    owners = ownership.owners
    if not owners:
        return PolicyDecision(Access.ALLOWED, basis, policy, rule)
    fits = [(fit, owner) for owner in owners if (fit := _fit(policy, owner, writer)) is not _Fit.NO]
    fit, owner = min(fits, key=lambda each: each[0], default=(_Fit.NO, owners[0]))
    if fit < _Fit.UNKNOWN:
        latest = owners[0]
        in_dispute = (
            ownership.contested
            or owner.role is Role.DISPLACED
            or fit is _Fit.SAME_NAME
            or (fit is _Fit.NAME and latest.grade is Grade.PRESUMED)
        )
        access = Access.CONTESTED if in_dispute and not is_the_writer(policy, latest, writer) else Access.ALLOWED
        by_name = Grade.CONFIRMED if fit is _Fit.LISTED else Grade.PRESUMED
        grade = owner.grade if fit in (_Fit.USER, _Fit.TOLERATED) else by_name
        return PolicyDecision(access, basis, policy, rule, owners, owner, grade)
    # Once a person has written the field, the names that stay beside it give a nameless write no benefit of the doubt.
    unsure = [
        o.manager
        for _, o in fits
        if not ownership.is_hot_fixed or o.user or o.role is Role.GUEST or o.manager in NAMELESS_TOOLS
    ]
    if not unsure:
        return PolicyDecision(Access.VIOLATION, basis, policy, rule, owners)
    if all(map(always_names_itself, unsure)):
        return PolicyDecision(Access.VIOLATION, Basis.UNATTRIBUTED, policy, rule, owners)
    return unattributed(policy, rule, owners)


def tidying(policy: Policy, decision: PolicyDecision, writer: Writer, gone: Collection[str]) -> PolicyDecision:
    """A write that only clears or renames the entries of the managers `gone` is taken for those managers' own.

    That holds where a name is all that is known of the owners. The entries of kubectl are people's, and another tool
    that takes them over is not tidying; only the step from client-side to server-side apply is, which names no manager.
    """
    if policy.protect_unattributed or any(owner.user for owner in decision.owners):
        return decision
    for owner in decision.owners:
        is_upgrade = owner.manager == CLIENT_SIDE_APPLY and writer.manager is None
        is_anothers = policy.writers_behind(owner.manager) or (always_names_itself(owner.manager) and not is_upgrade)
        if owner.manager in gone and not is_anothers:
            return replace(
                decision, access=Access.ALLOWED, basis=Basis.OBSERVED, known_as=owner, grade=Grade.PRESUMED, tidies=True
            )
    return decision


def unattributed(policy: Policy, rule: Rule | None, owners: tuple[Owner, ...]) -> PolicyDecision:
    access = Access.VIOLATION if policy.protect_unattributed else Access.UNATTRIBUTED
    return PolicyDecision(access, Basis.UNATTRIBUTED, policy, rule, owners)


def declared_writers(policy: Policy, rule: Rule) -> tuple[Subject, ...]:
    """Returns the rule's `owners`, and every member of a team that one of them is in."""
    if not policy.teams:
        return rule.owners
    users = [owner for owner in rule.owners if not owner.is_group]
    teams = [
        team
        for team in policy.teams
        if any(team.has(owner.glob) or owner.matches(member.glob, ()) for owner in users for member in team.members)
    ]
    return tuple(dict.fromkeys([*rule.owners, *(member for team in teams for member in team.members)]))


def _is_named(policy: Policy, rule: Rule, writer: Writer) -> bool:
    return any(subject.matches(writer.user, writer.groups) for subject in declared_writers(policy, rule))


def is_the_writer(policy: Policy, owner: Owner, writer: Writer) -> bool:
    """Whether the owner's user is the writer, or in its team. Under `separateManagers` the manager must match too."""
    if not owner.user or not policy.are_one_writer(owner.user, writer.user):
        return False
    return not policy.separate_managers or owner.manager in ("", writer.manager)


def passes_as(policy: Policy, owner: Owner, writer: Writer) -> bool:
    return _fit(policy, owner, writer) < _Fit.UNKNOWN


class _Fit(IntEnum):
    """What shows that the writer is a certain owner, from the strongest evidence to none."""

    LISTED = auto()
    """The policy's `managers` says who is behind the name."""
    USER = auto()
    NAME = auto()
    SAME_NAME = auto()
    """Another user has been presumed to be behind this name."""
    TOLERATED = auto()
    GUEST = auto()
    UNKNOWN = auto()
    """Only the writer's manager name could tell, and it has none."""
    NO = auto()


def _fit(policy: Policy, owner: Owner, writer: Writer) -> _Fit:
    presumed = owner.grade is Grade.PRESUMED
    listed = policy.writers_behind(owner.manager) if policy.managers else ()
    if owner.user and not (presumed and listed):
        if is_the_writer(policy, owner, writer):
            return _Fit.TOLERATED if owner.grade is Grade.TOLERATED else _Fit.USER
        if writer.manager is None and (
            policy.are_one_writer(owner.user, writer.user) or (presumed and owner.manager in SHARED)
        ):
            return _Fit.UNKNOWN
        # What a person wrote by running a tool, the tool's next run may change.
        by_a_tool = owner.role is Role.UNRESTRICTED and tool_of(owner.manager)
        if not (presumed or by_a_tool) or (
            writer.manager is None and not listed and owner.manager not in NAMELESS_TOOLS
        ):
            return _Fit.NO
    if listed:
        fit = _Fit.LISTED if any(subject.matches(writer.user, writer.groups) for subject in listed) else _Fit.NO
    elif writer.manager is None:
        return _Fit.UNKNOWN
    elif is_same_program(owner.manager, writer.manager):
        fit = _Fit.SAME_NAME if presumed else _Fit.NAME
    else:
        fit = _Fit.NO
    return max(fit, _Fit.GUEST) if owner.role is Role.GUEST else fit
