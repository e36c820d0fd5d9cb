"""One write: what it changes of the covered fields, their claims before and after, and who is writing."""

from typing import Any

import msgspec
from msgspec import Struct

from webhook.admission.envelope import Envelope
from webhook.admission.review import Metadata
from webhook.fields.builtin import TIED
from webhook.fields.changes import Change, FieldKind
from webhook.fields.diff import MAX_FIELDS, Walk
from webhook.fields.documents.limits import Budget
from webhook.fields.paths import Path
from webhook.fields.values import MISSING
from webhook.ownership.entries import Entry, ManagedFields, read_managed_fields
from webhook.ownership.record import MAX_BYTES, Record, read_record
from webhook.ownership.repair import unmerged
from webhook.ownership.versions import incomparable_losers
from webhook.ownership.writer import Entries, Writer, manager_of
from webhook.policy.catalog import PolicySet
from webhook.policy.field_rule import Via
from webhook.policy.model import FINALIZERS, SECRETS, Policy
from webhook.policy.resources import is_built_in
from webhook.policy.scope import UNRULED, RuleScope

RELEASE_MANAGER = "fieldkeeper-release"
"""A write under this name asks to free the fields that its own copy of the record shows as free."""
ASSIGN_MANAGER = "fieldkeeper-assign"
"""A write under this name asks for the assignments in its own copy of the record."""
REPAIR_MANAGER = "fieldkeeper-repair"
"""A write under this name asks that the fields which it changes go to the owners in its own copy of the record."""

_ETCD_LIMIT = 1536 * 1024 - 4096
"""etcd's default for a request, less room for its key and framing."""


class Write(Struct, frozen=True, gc=False):
    envelope: Envelope
    old: ManagedFields
    new: ManagedFields
    entries: Entries
    """The new entries, without any merge into `ancient-changes` that this write caused."""
    record: Record
    """The stored one."""
    changes: Change[RuleScope]
    writer: Writer
    via: Via
    room: int | None
    """The bytes that etcd has left, if the write has no managedFields and the old ones would not fit.

    The API server sends such a write once more without them when etcd refuses it, and they must then stay out.
    """

    @property
    def subresource(self) -> str:
        return self.envelope.subresource

    @property
    def covers_only_metadata(self) -> bool:
        """Whether the old object has nothing else that a rule reaches, which holds for every CREATE."""
        return len(self.changes.old) == 1

    @property
    def claims_show_the_author(self) -> bool:
        """Merged entries hide whose claims moved, and /scale shows too few of them."""
        return self.entries is self.new.entries and self.via is not Via.SCALE

    def surely_stores(self, change: Change[RuleScope]) -> bool:
        """Whether the API server is known to keep this change."""
        return (
            not self.subresource
            or self.via is Via.SCALE
            or change.path[:1] == (f"f:{self.subresource}",)
            or any(each.subresource == self.subresource for each in change.before)
        )

    def discards(self, path: Path) -> bool:
        """Whether the API server is known to drop this write's change there."""
        resource = self.envelope.resource
        if path[:1] == ("f:status",):
            if self.subresource:
                return False
            return is_built_in(resource) or any(each.subresource == "status" for each in self.old.entries)
        return self.subresource == "status" and (path[:1] not in ((), ("f:metadata",)) or not is_built_in(resource))

    def tidied_managers(self) -> frozenset[str]:
        """Returns the managers whose whole entries go, if the write changes nothing but managedFields."""
        gone = frozenset(each.manager for each in self.old.entries.keys() - self.entries.keys())
        if not gone or self.room is not None or not self.envelope.changes_only_managed_fields:
            return frozenset()
        return gone

    def compared_with(self, value: dict[str, Any]) -> Change[RuleScope]:
        """How a version of the new object differs from the old one, in fields that no rule covers too."""
        now = {manager_id: entry.fields for manager_id, entry in self.entries.items()}
        return Walk[RuleScope](room=MAX_FIELDS).compare(UNRULED, self.changes.old, value, self.old.claims(), now)

    def incomparable_losers(self) -> list[str]:
        return incomparable_losers(self.old.entries, self.entries, self.envelope.api_version, self._old_section)

    def _old_section(self, key: str) -> Any:
        old = self.envelope.old_object
        return msgspec.json.decode(old[key]) if key in old else MISSING


def read_write(envelope: Envelope, policies: PolicySet, matching: tuple[Policy, ...]) -> Write:
    seen: dict[bytes, Entry | None] = {}
    sections: dict[bytes, Any] = {}
    old = read_managed_fields(envelope.old_metadata.managed_fields, seen, sections)
    new = read_managed_fields(envelope.new_metadata.managed_fields, seen, sections)
    entries = unmerged(old.entries, new.entries)

    # During a deletion nothing is judged but the finalizers that rules name.
    scope = policies.scope(matching, FINALIZERS) if envelope.is_deleting else policies.scope(matching)
    everything = envelope.option_manager in (RELEASE_MANAGER, ASSIGN_MANAGER) and not envelope.is_create
    open_values = not envelope.is_create or any(policy.has_on_create for policy in matching)
    walk: Walk[RuleScope] = Walk(
        everything, envelope.resource == SECRETS, open_values, room=MAX_FIELDS, budget=Budget()
    )
    claims = {manager_id: entry.fields for manager_id, entry in entries.items()}
    changes = walk.compare(scope, *_covered_sections(envelope, scope), old.claims(), claims)

    manager: str | None = envelope.option_manager
    sure = bool(manager)
    if not manager:
        told_apart = (change for change in changes.fields() if change.kind is not FieldKind.BULK)
        manager, sure = manager_of(told_apart, old.entries, entries, envelope.subresource)
    user = envelope.request.user_info
    writer = Writer(user.username, user.groups or (), manager, sure)
    room = None if new.entries or new.record else _room(envelope)
    return Write(envelope, old, new, entries, read_record(old.record), changes, writer, envelope.via, room)


def _room(envelope: Envelope) -> int | None:
    room = _ETCD_LIMIT - sum(map(len, (envelope.request.object or {}).values()))
    return room if room < len(envelope.old_metadata.managed_fields) + MAX_BYTES else None


def _covered_sections(envelope: Envelope, scope: RuleScope) -> tuple[dict[str, Any], dict[str, Any]]:
    """The two objects, with only the top-level fields that a rule reaches, and those that are tied to them."""
    raw_old = envelope.old_object
    raw_new = envelope.request.object or {}
    old: dict[str, Any] = {"metadata": _coverable(envelope.old_metadata)}
    new: dict[str, Any] = {"metadata": _coverable(envelope.new_metadata)}
    for key in raw_old | raw_new:
        if key != "metadata" and (scope.child(f"f:{key}") or (key in TIED and scope.child(f"f:{TIED[key]}"))):
            if key in raw_old:
                old[key] = msgspec.json.decode(raw_old[key])
            if key in raw_new:
                new[key] = old[key] if raw_new[key] == raw_old.get(key) else msgspec.json.decode(raw_new[key])
    return old, new


def _coverable(metadata: Metadata) -> dict[str, Any]:
    fields = {
        "labels": metadata.labels,
        "annotations": metadata.annotations,
        "finalizers": metadata.finalizers,
        "ownerReferences": metadata.owner_references,
    }
    return {key: value for key, value in fields.items() if value is not None}
