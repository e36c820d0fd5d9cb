"""Who owns a field after a write. A guess never becomes a fact here: a writer keeps the grade that it came in with."""

from collections.abc import Callable

from msgspec.structs import replace

from webhook.fields.changes import ManagerId
from webhook.ownership.entries import names
from webhook.ownership.managers import AUTOSCALER, CONTROL_PLANE, is_same_program, tool_of
from webhook.ownership.owners import Grade, Owner, Ownership, Role, by_name, distinct

IsWriter = Callable[[Owner], bool]
"""Whether a recorded user is the writer, or in its team."""

_MAX_REPLACED = 4
"""How many replaced values a field remembers: the first, which was the displaced owner's own, and the latest."""


def after_hot_fix(prior: Ownership, writer: Owner, replaced: str, is_declared: Callable[[str], bool]) -> Ownership:
    """An unrestricted writer changed the field. `replaced` is the fingerprint of the value that was there.

    An owner stays if more speaks for it than a name or a tolerated write. One that is known by its name alone is
    displaced, since it may have stolen its claim. A tolerated writer or a guest goes.
    """
    if any(owner.grade is Grade.ASSIGNED and owner.user == writer.user for owner in prior.owners):
        writer = replace(writer, grade=Grade.ASSIGNED)
    others = [owner for owner in prior.owners if owner.user != writer.user or owner.role is Role.UNRESTRICTED]
    between_users = prior.contested and len({o.user for o in others if o.user and o.role is Role.OWNER}) > 1

    def stays(owner: Owner) -> bool:
        if owner.user:
            return between_users or owner.grade is not Grade.TOLERATED
        return bool(owner.applies or tool_of(owner.manager) or is_declared(owner.manager))

    staying = []
    displaced = []
    for owner in others:
        if owner.role is Role.UNRESTRICTED:
            if tool_of(owner.manager) and not is_same_program(owner.manager, writer.manager):
                staying.append(Owner("", owner.manager))
        elif owner.role is Role.OWNER and stays(owner):
            staying.append(owner)
        elif owner.role is not Role.GUEST and not owner.user and owner.manager not in CONTROL_PLANE:
            displaced.append(replace(owner, role=Role.DISPLACED))
    first, *later = dict.fromkeys([*prior.replaced, replaced])
    return Ownership(
        distinct(writer, *staying, *displaced),
        contested=prior.contested and len(staying) > 1,
        replaced=(first, *later[1 - _MAX_REPLACED :]) if displaced else (),
    )


def after_violation(prior: Ownership, writer: Owner) -> Ownership:
    """The write was let through, by Audit, by Warn or for want of a name.

    It counts for nothing, unless nothing shows which side is right.
    """
    if prior.has_user or any(owner.manager == AUTOSCALER for owner in prior.owners):
        return prior
    return Ownership((replace(writer, grade=Grade.TOLERATED), *prior.owners), contested=bool(prior.owners))


def after_revival(prior: Ownership, writer: Owner) -> Ownership:
    """A stranger added a field that had been removed unseen. It is a guest, as if it had done that unseen too."""
    return replace(prior, owners=(*prior.owners, replace(writer, role=Role.GUEST)), foreign=True)


def after_owners_write(
    prior: Ownership, writer: Owner, known_as: Owner, is_writer: IsWriter, *, overwrites: bool
) -> Ownership:
    """The writer, with its grade, passed as the owner `known_as`. Only a sure owner puts the others out."""
    if known_as.role is Role.GUEST:
        return replace(prior, foreign=True)
    contest = prior.contested or overwrites or writer.grade is Grade.TOLERATED
    if not contest and not writer.presumed:
        return Ownership((writer,))
    sides = (Role.OWNER, Role.DISPLACED) if contest else (Role.OWNER,)
    others = [
        owner
        for owner in prior.owners
        if owner.role in sides
        and not (is_writer(owner) if owner.user else owner == known_as)
        and (contest or owner.grade is not Grade.TOLERATED)
    ]
    return Ownership((writer, *others), contested=contest and bool(others), replaced=prior.replaced)


def after_removal(prior: Ownership, changed: Ownership) -> Ownership:
    """Those may put the field back who had it, and those who would have it had it been `changed` instead."""
    staying = [owner for owner in changed.owners if owner.role is not Role.DISPLACED]
    users = {owner.user for owner in staying} - {""}
    earlier = [
        owner
        for owner in prior.owners
        if owner.user not in users and owner.grade is not Grade.TOLERATED and owner.role is not Role.GUEST
    ]
    return Ownership(distinct(*staying, *earlier), contested=changed.contested, replaced=prior.replaced)


def after_nameless_removal(prior: Ownership, writer: Owner, is_writer: IsWriter) -> Ownership:
    """The removal may well have been the owner's, so it starts no contest."""
    if not prior.owners or any(owner.user and is_writer(owner) for owner in prior.owners):
        return prior
    return replace(prior, owners=(replace(writer, grade=Grade.TOLERATED), *prior.owners))


def after_claims_moved(
    prior: Ownership, writer: Owner, before: frozenset[ManagerId], after: frozenset[ManagerId]
) -> Ownership | None:
    """A writer that may change the field has kept its value. None hands the field to what managedFields shows.

    Only an apply that drops the field gives it up. Stale, copied or cleared managedFields were not meant so.
    """
    claim = names(after)
    owners = prior.owners
    if any(each.operation == "Apply" and each.manager == writer.manager for each in before - after):
        mine = [o for o in owners if o.manager == writer.manager or o.user == writer.user]
        owners = tuple([owner for owner in owners if owner not in mine or owner.manager in claim])
    elif writer.manager in claim:
        renamed = [o for o in owners if o.user == writer.user and o.manager not in claim and not o.presumed]
        owners = distinct(*(replace(o, manager=writer.manager) if o in renamed else o for o in owners))
    return replace(prior, owners=owners, contested=prior.contested and len(owners) > 1) if owners else None


def after_tidying(prior: Ownership, user: str, known_as: Owner) -> Ownership:
    """The user cleared or renamed the entry of a manager, and is presumed to be that manager. The name stays too."""
    return replace(prior, owners=(Owner(user, known_as.manager, grade=Grade.PRESUMED), *prior.owners))


def after_claims_replaced(prior: Ownership, after: frozenset[ManagerId]) -> Ownership:
    """An owner has put another object's managedFields in place of all the claims.

    A replicator does so, and means nothing by it. So does a backup tool that no policy names, and means to step aside.
    Both are served if the owner stays, and the new names may write until it does.
    """
    known = {owner.manager for owner in prior.owners}
    guests = [guest for guest in by_name(after, Role.GUEST) if guest.manager not in known]
    return replace(prior, owners=(*prior.owners, *guests))


def after_claims_erased(prior: Ownership, after: frozenset[ManagerId]) -> Ownership | None:
    """The record lacks the field, and the names that lost their claims stay its owners. None if there are none."""
    if {owner.manager for owner in prior.owners} <= set(names(after)):
        return None
    return Ownership(distinct(*prior.owners, *by_name(after)))
