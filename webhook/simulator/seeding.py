"""Gives an object the managedFields and the record that its owners' writes would have left."""

from collections.abc import Sequence
from dataclasses import dataclass

from webhook.admission.secrecy import shown
from webhook.errors import UserError
from webhook.fields.changes import ManagerId
from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern, covers, leading_keys
from webhook.fields.spelling import spell
from webhook.ownership.entries import Entry, names
from webhook.ownership.owners import Owner, Ownership, Role
from webhook.ownership.record import Record, field_id, write_record
from webhook.simulator.fieldsets import applied, fields_of
from webhook.simulator.kinds import Object
from webhook.simulator.managed import tree_of, with_entries
from webhook.simulator.server import Server
from webhook.survey.fields import Owned, survey, target_of
from webhook.text import timestamp

_AGE = 3600


@dataclass(frozen=True)
class Claimant:
    user: str
    """Empty for an owner from before the install, of which only managedFields tell."""
    groups: tuple[str, ...]
    manager: str
    applies: bool = False
    patterns: tuple[Pattern, ...] = ()
    """With none, it owns what no other claimant names."""


def seeded(server: Server, manifest: Object, claimants: Sequence[Claimant], now: float) -> Object:
    fields = fields_of(manifest, server.kind.shape)
    places = applied(fields)
    claims: dict[ManagerId, set[Path]] = {}
    for path in places:
        for claimant in _owning(claimants, path):
            claims.setdefault(_holder(claimant, path, manifest, server), set()).add(path)
    entries = [Entry(who, manifest["apiVersion"], timestamp(now - _AGE), tree_of(claims[who])) for who in claims]
    stored = with_entries(manifest, entries)

    resource = server.kind.resource
    policies = server.policies.matching(target_of(resource, stored), server.namespace_labels)
    ownerships: dict[str, Ownership] = {}
    for field in survey(resource, stored, policies, now):
        places.add(field.path)
        owning = _owning(claimants, field.path)
        recording = [policy for policy in field.rules if policy.record]
        # A part that nobody names belongs to the owner of the whole, as one older than the record does.
        named = field.whole is None or owning != _owning(claimants, field.whole)
        if named and (field.whole or recording) and (field.whole or any(claimant.user for claimant in owning)):
            owners = tuple(_owner(claimant, field, server, now) for claimant in owning)
            ownerships[field_id(field.path)] = Ownership(owners, names(entry.manager_id for entry in field.claims))
    for pattern in (pattern for claimant in claimants for pattern in claimant.patterns):
        if not any(covers(pattern, path) for path in places):
            keys = tuple(f"f:{key}" for key in leading_keys(pattern))
            text = spell(pattern if shown(resource, keys).with_value else pattern[: len(keys)])
            raise UserError(f"the object has no field {text} to own; a part of a value needs a policy that splits it")
    record = write_record(Record(ownerships), manifest["apiVersion"])[0] if ownerships else None
    return with_entries(manifest, [*entries, record])


def _owning(claimants: Sequence[Claimant], path: Path) -> list[Claimant]:
    """Those with the deepest path that covers this one; several are co-owners."""
    depths = [
        max((len(pattern) for pattern in claimant.patterns or [()] if covers(pattern, path)), default=-1)
        for claimant in claimants
    ]
    return [claimant for claimant, depth in zip(claimants, depths, strict=True) if depth == max(*depths, 0)]


def _holder(claimant: Claimant, path: Path, manifest: Object, server: Server) -> ManagerId:
    subresource = "status" if path[0] == "f:status" and "status" in server.kind.subresources else ""
    if claimant.applies:
        return ManagerId(claimant.manager, "Apply", subresource)
    return ManagerId(claimant.manager, "Update", subresource, manifest["apiVersion"])


def _owner(claimant: Claimant, field: Owned, server: Server, now: float) -> Owner:
    restricting = server.policies.restricting(field.rules, claimant.user, claimant.groups, now, field.namespace)
    restricted = not claimant.user or restricting
    return Owner(claimant.user, claimant.manager, Role.OWNER if restricted else Role.UNRESTRICTED)
