"""Who owns a field after a write. A guess never becomes a fact here: a writer keeps the grade that it came in with."""

from collections.abc import Callable

from msgspec.structs import replace

from webhook.fields.changes import ManagerId
from webhook.ownership.entries import names
from webhook.ownership.managers import AUTOSCALER, is_same_program, tool_of
from webhook.ownership.owners import Grade, Owner, Ownership, Role, by_name, distinct

IsWriter = Callable[[Owner], bool]
"""Whether a recorded user is the writer, or in its team."""


def after_hot_fix(prior: Ownership, writer: Owner, is_declared: Callable[[str], bool]) -> Ownership:
    """An unrestricted writer changed the field. Those stay for whom more speaks than a name or a tolerated write."""
    if any(owner.grade is Grade.ASSIGNED and owner.user == writer.user for owner in prior.owners):
        writer = replace(writer, grade=Grade.ASSIGNED)
    others = [owner for owner in prior.owners if owner.user != writer.user or owner.role is Role.UNRESTRICTED]
    between_users = prior.contested and len({o.user for o in others if o.user and o.role is Role.OWNER}) > 1
    staying = []
    for owner in others:
        if owner.role is Role.UNRESTRICTED:
            if tool_of(owner.manager) and not is_same_program(owner.manager, writer.manager):
                staying.append(Owner("", owner.manager))
        elif owner.user:
            if between_users or owner.grade is not Grade.TOLERATED:
                staying.append(owner)
        elif owner.applies or tool_of(owner.manager) or is_declared(owner.manager):
            staying.append(owner)
    return Ownership(distinct(writer, *staying), contested=prior.contested and len(staying) > 1)


def after_violation(prior: Ownership, writer: Owner) -> Ownership:
    """It was let through, by Audit, Warn or for want of a name.

    It counts for nothing, unless nothing shows which side is right.
    """
    if prior.has_user or any(owner.manager == AUTOSCALER for owner in prior.owners):
        return prior
    return Ownership((replace(writer, grade=Grade.TOLERATED), *prior.owners), contested=bool(prior.owners))


def after_owners_write(
    prior: Ownership, writer: Owner, known_as: Owner, is_writer: IsWriter, *, overwrites: bool
) -> Ownership:
    """The writer, with its grade, passed as the owner `known_as`. Only a sure owner displaces the others."""
    if known_as.role is Role.GUEST:
        return prior
    contest = prior.contested or overwrites or writer.grade is Grade.TOLERATED
    if not contest and not writer.presumed:
        return Ownership((writer,))
    others = [
        owner
        for owner in prior.owners
        if owner.role is Role.OWNER
        and not (is_writer(owner) if owner.user else owner == known_as)
        and (contest or owner.grade is not Grade.TOLERATED)
    ]
    return Ownership((writer, *others), contested=contest and bool(others))


def after_removal(prior: Ownership, owners: Ownership) -> Ownership:
    """Those who may put the field back: `owners`, who would have it had it been changed, and those who had it."""
    users = {owner.user for owner in owners.owners} - {""}
    earlier = [owner for owner in prior.owners if owner.user not in users and owner.grade is not Grade.TOLERATED]
    return Ownership(distinct(*owners.owners, *earlier), contested=owners.contested)


def after_nameless_removal(prior: Ownership, writer: Owner, is_writer: IsWriter) -> Ownership:
    """It may well have been the owner's, so it starts no contest."""
    if any(owner.user and is_writer(owner) for owner in prior.owners):
        return prior
    return Ownership((replace(writer, grade=Grade.TOLERATED), *prior.owners), contested=prior.contested)


def after_claims_moved(
    prior: Ownership, writer: Owner, before: frozenset[ManagerId], after: frozenset[ManagerId]
) -> Ownership | None:
    """A writer that may change the field has kept its value. None hands the field to what managedFields shows.

    Only an apply that drops the field gives it up. Stale, copied or cleared managedFields were not meant so.
    """
    claim, owners = names(after), prior.owners
    if any(each.operation == "Apply" and each.manager == writer.manager for each in before - after):
        mine = [o for o in owners if o.manager == writer.manager or o.user == writer.user]
        owners = tuple([owner for owner in owners if owner not in mine or owner.manager in claim])
    elif writer.manager in claim:
        renamed = [o for o in owners if o.user == writer.user and o.manager not in claim and not o.presumed]
        owners = distinct(*(replace(o, manager=writer.manager) if o in renamed else o for o in owners))
    return Ownership(owners, contested=prior.contested and len(owners) > 1) if owners else None


def after_claims_replaced(prior: Ownership, after: frozenset[ManagerId]) -> Ownership:
    """An owner has put another object's managedFields in place of all the claims.

    A replicator does so, and means nothing by it. So does a backup tool that no policy names, and means to step aside.
    Both are served if the owner stays, and the new names may write until it does.
    """
    known = {owner.manager for owner in prior.owners}
    guests = [guest for guest in by_name(after, Role.GUEST) if guest.manager not in known]
    return Ownership((*prior.owners, *guests), contested=prior.contested)


def after_claims_erased(prior: Ownership, after: frozenset[ManagerId]) -> Ownership | None:
    """For a field that the record lacks: the names that lost their claims stay owners. None if there are none."""
    if {owner.manager for owner in prior.owners} <= set(names(after)):
        return None
    return Ownership(distinct(*prior.owners, *by_name(after)))
