"""What a stored object shows of writes that Fieldkeeper did not see.

The record notes who claimed each field when a pod last saw it, so a write shows where the claims have moved since.
No trace is left by a write under an owner's manager name, or by one to a field that the record lacks.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path
from webhook.ownership.entries import names
from webhook.ownership.managers import SHARED, always_names_itself, is_same_program
from webhook.ownership.owners import FREE, Owner, Ownership, Role
from webhook.ownership.record import field_id
from webhook.policy.catalog import PolicySet
from webhook.policy.field_rule import Verb, is_open_to_all, is_stale_copy
from webhook.policy.model import Policy, Resource, account_of
from webhook.policy.steps import Access, PolicyDecision, seen_by
from webhook.survey.fields import Object, Owned, absent, recorded, survey, writer_as

Record = Mapping[str, Ownership]
"""What an object's record holds, by field id."""


class UnseenChange(Struct):
    field: Owned
    is_foreign: bool = False
    """The record knows the writer's manager name, and only as that of service accounts which may not write the field.

    Otherwise the change may have been an owner's or a person's.
    """


class UnseenChanges(Struct):
    changed: list[UnseenChange]
    """A manager that is no owner's wrote these, and no owner has written them since."""
    removed: list[UnseenChange]
    """The object lacks these, and no pod saw an owner or a person remove them."""
    unnamed: int
    """How many more are gone, of which the record holds only a hash."""
    present: list[Path]
    """The paths of all the object's fields, which can be the `known_paths` of other objects."""


def unseen_changes(
    resource: Resource,
    stored: Object,
    matching: Sequence[Policy],
    policies: PolicySet,
    now: float,
    known_paths: Iterable[Path] = (),
) -> UnseenChanges:
    """`matching` are the policies that match the object. A removed field gets its name if it is in `known_paths`."""
    fields = survey(resource, stored, matching, now)
    record = recorded(stored)
    suspects = [field for field in fields if _is_guarded(field) and is_changed_unseen(field, record)]
    changed = [change for field in suspects if (change := _judged(field, record, policies, now))]
    gone = {key for key, each in record.items() if _is_missed(each)} - {field_id(field.path) for field in fields}
    paths = [path for path in dict.fromkeys(known_paths) if gone and field_id(path) in gone]
    named = [absent(stored, path, matching, now) for path in paths]
    removed = [UnseenChange(field) for field in named if _is_guarded(field)]
    return UnseenChanges(changed, removed, len(gone) - len(named), [field.path for field in fields])


def is_changed_unseen(field: Owned, record: Record) -> bool:
    """Says whether a manager that is no owner's has changed the field unseen, and no owner has written it since."""
    last = record.get(field_id(field.path), FREE)
    if not last.owners or _is_scaled(field):
        return False
    if _has_new_claims(field, last):
        return not _is_an_owners(names(field.claimants), field, last, record)
    if not last.foreign or last.removed_at:
        return False
    guests = [owner for owner in last.owners if owner.role is Role.GUEST]
    claiming = [guest for guest in guests if guest.manager in names(field.claimants)] or guests
    if any(guest.user for guest in claiming):
        return True
    return not _is_an_owners([guest.manager for guest in claiming], field, last, record)


def _has_new_claims(field: Owned, last: Ownership) -> bool:
    """A change of value takes the claim from everyone else, so none of the managers that the record knows is left."""
    managers = names(field.claimants)
    was_claimed = bool(last.claim or last.removed_at)
    return field.whole is None and was_claimed and bool(managers) and set(managers).isdisjoint(last.claim)


def _is_an_owners(managers: Sequence[str], field: Owned, last: Ownership, record: Record) -> bool:
    """Says whether an owner writes under one of these names, on this field or on another of the object's."""
    last = last.without(Role.GUEST)
    if is_stale_copy(field.path, last, field.value):
        last = last.without(Role.DISPLACED)
    for policy in field.rules:
        if policy.record:
            last = seen_by(policy, last, field.claimants)
    owners = list(last.owners)
    if not any(policy.separate_managers for policy in field.rules):
        users = {owner.user for owner in owners}
        owners += [owner for owner in _known_users(record) if owner.user in users]
    return any(is_same_program(owner.manager, manager) for owner in owners for manager in managers)


def _judged(field: Owned, record: Record, policies: PolicySet, now: float) -> UnseenChange | None:
    """Asks the policies about the users behind the field's claims. Returns None if they had a right to the field."""
    if all(is_open_to_all(field.path, rule) for rule in field.rules.values()) and field.rules:
        return None
    last = record[field_id(field.path)]
    # Where a pod let a stranger add the field, its owner may have given it up. Where the claims have moved on since
    # the change, they no longer name its writer.
    guests = {owner.manager for owner in last.owners if owner.role is Role.GUEST and not owner.user}
    managers = names(field.claimants)
    if field.whole is not None or not (_has_new_claims(field, last) or guests.issuperset(managers)):
        return UnseenChange(field)
    before = replace(field, ownership=last.without(Role.GUEST))
    verb = Verb.ADD if last.removed_at else Verb.CHANGE
    when = min(now, _written_by(field, now))
    answers = [
        before.decisions(writer_as(user, manager), policies, when, verb)
        for manager in managers
        for user in _accounts_behind(manager, record)
    ]
    if answers and all(map(_shows_an_owner, answers)):
        return None
    return UnseenChange(field, is_foreign=bool(answers) and all(map(_is_a_violation, answers)))


def _accounts_behind(manager: str, record: Record) -> set[str]:
    """Returns the users that the record has under the name, if they are all service accounts, whose groups are known.

    Anyone may be behind a library's default name, or behind one of kubectl's.
    """
    if manager in SHARED or always_names_itself(manager) or is_same_program(manager, "kubectl"):
        return set()
    users = {owner.user for owner in _known_users(record) if owner.manager == manager}
    return users if all(map(account_of, users)) else set()


def _known_users(record: Record) -> set[Owner]:
    return {owner for each in record.values() for owner in each.owners if owner.user}


def _written_by(field: Owned, now: float) -> float:
    """Returns the latest time at which the field can have been written, which is that of its manager's last write."""
    times = [datetime.fromisoformat(entry.time).timestamp() if entry.time else now for entry in field.claims]
    return max(times, default=now)


def _shows_an_owner(decisions: Sequence[PolicyDecision]) -> bool:
    return bool(decisions) and all(each.shows_an_owner for each in decisions)


def _is_a_violation(decisions: Sequence[PolicyDecision]) -> bool:
    return any(each.access is Access.VIOLATION for each in decisions)


def _is_missed(last: Ownership) -> bool:
    """Says whether an absent field was removed unseen, or by a guest that had got it unseen."""
    if last.removed_at:
        return last.foreign and any(owner.role is Role.GUEST for owner in last.owners)
    return bool(last.owners)


def _is_guarded(field: Owned) -> bool:
    is_covered = any(not rule.shared for rule in field.rules.values()) or field.kind is FieldKind.SPLIT
    return is_covered and not _is_scaled(field)


def _is_scaled(field: Owned) -> bool:
    """A write to /scale is judged, though it cannot reach the record."""
    return any(claimant.subresource == "scale" for claimant in field.claimants)
