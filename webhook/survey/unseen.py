"""What a stored object shows of writes that Fieldkeeper did not see.

Three kinds of write leave no trace: one under the manager name that already held the claim, one that adds a field, and
one that brings an older record back with its stale managedFields. Nothing shows who removed a field, either.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path
from webhook.ownership.entries import names
from webhook.ownership.managers import is_same_program
from webhook.ownership.owners import Ownership, Role
from webhook.ownership.record import field_id
from webhook.policy.model import Policy, Resource
from webhook.survey.fields import Object, Owned, absent, recorded, survey


class UnseenChanges(Struct):
    changed: list[Owned]
    """A manager that is no owner's wrote these, and no owner has written them since."""
    removed: list[Owned]
    """The record has these as present, and the object lacks them. Their owner may have removed them itself."""
    unnamed: int
    """How many more are gone, of which the record holds only a hash."""
    present: list[Path]
    """The paths of all the object's fields, which can be the `known_paths` of other objects."""


def unseen_changes(
    resource: Resource, stored: Object, policies: Sequence[Policy], now: float, known_paths: Iterable[Path] = ()
) -> UnseenChanges:
    """`policies` are those that match the object. A removed field gets its name if it is among `known_paths`."""
    fields = survey(resource, stored, policies, now)
    record = recorded(stored)
    changed = [field for field in fields if _is_guarded(field) and is_changed_unseen(field, record.values())]
    present = {field_id(field.path) for field in fields}
    gone = {key for key, each in record.items() if each.owners and not each.removed_at} - present
    named = [
        absent(stored, path, policies, now) for path in dict.fromkeys(known_paths) if gone and field_id(path) in gone
    ]
    return UnseenChanges(
        changed, list(filter(_is_guarded, named)), len(gone) - len(named), [field.path for field in fields]
    )


def is_changed_unseen(field: Owned, record: Iterable[Ownership] = ()) -> bool:
    """The rest of the object's `record` shows under which other names the field's owners write."""
    ownership = field.ownership
    if ownership.foreign and not ownership.removed_at:
        return True
    # A change of value takes the claim from everyone else, so none of the managers that the record knows is left.
    managers = names(field.claimants)
    owners = [owner for owner in ownership.owners if owner.role in (Role.OWNER, Role.UNRESTRICTED)]
    was_claimed = bool(ownership.claim or ownership.removed_at)
    if field.whole is not None or not (managers and owners and was_claimed) or set(managers) & set(ownership.claim):
        return False
    users = {owner.user for owner in owners} - {""}
    owners += [owner for each in record for owner in each.owners if owner.user in users]
    return not any(is_same_program(owner.manager, manager) for owner in owners for manager in managers)


def _is_guarded(field: Owned) -> bool:
    """A write to /scale is judged, though it cannot reach the record."""
    is_covered = any(not rule.shared for rule in field.rules.values()) or field.kind is FieldKind.SPLIT
    return is_covered and not any(claimant.subresource == "scale" for claimant in field.claimants)
