"""Who owns a field, and on what evidence."""

from collections.abc import Collection
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from webhook.fields.changes import ManagerId
from webhook.ownership.entries import name_of, names
from webhook.ownership.managers import AUTOSCALER, RESTORE_TOOLS


class Role(IntEnum):
    OWNER = 0
    UNRESTRICTED = 1
    """It wrote the field unchecked, so it does not stay when another such writer follows."""
    GUEST = 2
    """It got the field in a way that Fieldkeeper did not see. It may write until an owner or a person does."""
    DISPLACED = 3
    """Only its name spoke for it when a hot fix replaced its value. It may come back with a new value."""


class Grade(IntEnum):
    """Why a user is recorded as an owner. Writing the field again does not raise it."""

    CONFIRMED = 0
    """It set the field when that was free, or a policy named it."""
    ASSIGNED = 1
    PRESUMED = 2
    """It wrote under the name of an older claim."""
    TOLERATED = 3
    """Its write was a violation, or unattributed, and was let through."""


class Owner(Struct, frozen=True, gc=False):
    user: str
    """Empty for an owner known only by its manager name."""
    manager: str
    role: Role = Role.OWNER
    grade: Grade = Grade.CONFIRMED
    applies: bool = False
    """For an owner known only by name: its claim was made by a server-side apply."""

    @property
    def presumed(self) -> bool:
        """Whether this is a user of whom it is only a guess that it owns the field."""
        return self.grade >= Grade.PRESUMED or self.role is Role.GUEST

    @property
    def evidence(self) -> str:
        """The grade, as people are shown it."""
        if self.role is Role.DISPLACED:
            return "displaced"
        if self.role is Role.GUEST and self.user:
            return "guest"
        if not self.user:
            return "name only"
        return "confirmed" if self.grade is Grade.ASSIGNED else self.grade.name.lower()


class Ownership(Struct, frozen=True, gc=False):
    owners: tuple[Owner, ...] = ()
    """The latest writer first. With none, the field is free."""
    claim: tuple[str, ...] = ()
    """The managers that claimed the field when it was last seen. Any other got its claim unseen."""
    contested: bool = False
    removed_at: int = 0
    """When the field was removed, in Unix time; 0 while it exists."""
    replaced: tuple[str, ...] = ()
    """The fingerprints of the values that hot fixes replaced. From a displaced owner, such a value is a stale copy."""
    foreign: bool = False
    """A guest wrote the value. For a removed field: the removal was let through, but was not a sure owner's."""

    @property
    def has_user(self) -> bool:
        return any(owner.user for owner in self.owners)

    @property
    def is_hot_fixed(self) -> bool:
        return bool(self.owners) and self.owners[0].role is Role.UNRESTRICTED

    def without(self, role: Role) -> "Ownership":
        return replace(self, owners=tuple([owner for owner in self.owners if owner.role is not role]))


FREE = Ownership()


def current_ownership(recorded: Ownership | None, claims: frozenset[ManagerId]) -> Ownership:
    """Who owns an existing field, by the record and its claims together."""
    for manager_id in claims:
        if manager_id.subresource == "scale" and manager_id.manager == AUTOSCALER:
            return Ownership((Owner("", AUTOSCALER),))
    if recorded is None:
        return Ownership(by_name(claims))
    unseen = [manager_id for manager_id in claims if name_of(manager_id) not in recorded.claim]
    # An assignment says who may write, so a stale copy that lands unseen does not let the former owner back in.
    if not unseen or any(owner.grade is Grade.ASSIGNED for owner in recorded.owners):
        return recorded
    guests = by_name(unseen, Role.GUEST if recorded.owners else Role.OWNER)
    # A change of value takes the claim from everyone else. The mark keeps that known once the claims have moved again.
    was_changed = bool(recorded.claim or recorded.removed_at) and set(recorded.claim).isdisjoint(names(claims))
    return replace(recorded, owners=distinct(*recorded.owners, *guests), foreign=recorded.foreign or was_changed)


def part_ownership(
    recorded: Ownership | None, whole: Ownership, claims: frozenset[ManagerId], partial: bool
) -> Ownership:
    """Who owns a part of a split value. One that the record lacks belongs to the whole value's owner."""
    if recorded is not None and not recorded.removed_at:
        return recorded
    if recorded is None and not partial:
        return whole
    # The record lost track of this part, so whoever last wrote the value may have put it there.
    return Ownership(distinct(*(recorded or whole).owners, *by_name(claims, Role.GUEST)))


def by_name(claims: Collection[ManagerId], role: Role = Role.OWNER) -> tuple[Owner, ...]:
    applying = [name_of(each) for each in claims if each.operation == "Apply"]
    return tuple(
        [Owner("", name, role, applies=name in applying) for name in names(claims) if name not in RESTORE_TOOLS]
    )


def distinct(*owners: Owner) -> tuple[Owner, ...]:
    return tuple(dict.fromkeys(owners))


def describe(owners: tuple[Owner, ...], separator: str = ", ") -> str:
    shown = [
        f"{owner.user} (manager {owner.manager})" if owner.user and owner.manager else owner.user or owner.manager
        for owner in owners[:3]
    ]
    return separator.join(shown) + (f" and {len(owners) - 3} more" if len(owners) > 3 else "")
