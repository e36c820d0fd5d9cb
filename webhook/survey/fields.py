"""Who owns each field of a stored object, and whether a user may change it, by the same rule as a decision."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import inf
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from webhook.admission.field_decision import FieldChange
from webhook.admission.prior import prior_ownership
from webhook.fields.changes import FieldKind, ManagerId
from webhook.fields.diff import Walk
from webhook.fields.paths import Path, content, is_item
from webhook.fields.values import MISSING
from webhook.ownership.entries import Entry, ManagedFields, read_managed_fields
from webhook.ownership.owners import FREE, Ownership, current_ownership
from webhook.ownership.record import field_id, is_tracked, read_record
from webhook.ownership.writer import Writer
from webhook.policy import steps
from webhook.policy.catalog import PolicySet, Target
from webhook.policy.field_rule import Attempt, Field, Verb, Via, judge_field, standing_of
from webhook.policy.model import (
    METADATA_FIELDS,
    NAME_LABEL,
    NAMESPACES,
    SECRETS,
    Action,
    Policy,
    Resource,
    Rule,
    implied_groups,
)
from webhook.policy.reasons import why, why_unchecked
from webhook.policy.scope import EVERYTHING, RuleScope
from webhook.policy.steps import Access, PolicyDecision

Object = dict[str, Any]

_scope = lru_cache(maxsize=64)(RuleScope.of)


class Answer(Struct, frozen=True):
    """Whether a writer may do something to a field, and why."""

    decisive: PolicyDecision | None
    """The gravest answer of any policy. None if no policy has a say."""
    reason: str
    """A clause such as "it belongs to portal"."""

    @property
    def is_violation(self) -> bool:
        return self.decisive is not None and self.decisive.access is Access.VIOLATION

    @property
    def is_stopped(self) -> bool:
        """Whether the webhook would strip or refuse it."""
        return self.decisive is not None and self.is_violation and self.decisive.action >= Action.STRIP


class Owned(Struct):
    path: Path
    value: Any
    """As stored, a Secret's too. The path of a part can hold values as well."""
    kind: FieldKind
    """LEAF; ITEM, whose fields follow it; or SPLIT, whose parts do."""
    ownership: Ownership
    claims: list[Entry]
    """The managedFields entries that claim it; for a part, those that claim the whole value."""
    whole: Path | None
    """For a part, the path of the split value."""
    rules: dict[Policy, Rule]
    """Each given policy's rule for it."""
    note: str = ""
    namespace: str = ""
    """The object's, as in its `Target`."""
    is_tracked: bool = True
    """Whether the object has had managedFields all its life."""

    @property
    def claimants(self) -> frozenset[ManagerId]:
        return frozenset(entry.manager_id for entry in self.claims)

    def seen_by(self, policy: Policy) -> Ownership:
        return steps.seen_by(policy, self.ownership, self.claimants)

    def decisions(
        self, writer: Writer, policies: PolicySet, now: float, verb: Verb = Verb.CHANGE, via: Via = Via.UPDATE
    ) -> list[PolicyDecision]:
        """Returns what each policy that has a say would answer, if a write did this to the field and nothing else.

        The value that is written is taken to be a new one, and not one that a hot fix has replaced.
        A field that is absent can only be added, and so can any field of a CREATE, whatever `verb` says.
        """
        ownership = self.ownership
        if via is Via.CREATE:
            verb, ownership = Verb.ADD, FREE
        elif self.value is MISSING:
            verb = Verb.ADD
        elif via is Via.SCALE:  # it shows no record
            ownership = current_ownership(None, self.claimants)
        standing = standing_of(writer.user, writer.groups, self.rules, policies, now, self.namespace)
        field = Field(self.path, self.rules, ownership, self.claimants, self.is_tracked)
        value = MISSING if verb is Verb.REMOVE else UNSET
        return judge_field(field, Attempt(writer, verb, via, value), standing)

    def ask(
        self, writer: Writer, policies: PolicySet, now: float, verb: Verb = Verb.CHANGE, via: Via = Via.UPDATE
    ) -> Answer:
        """Sums up `decisions` in one answer, with its reason."""
        if decisions := self.decisions(writer, policies, now, verb, via):
            decisive = steps.gravest(decisions)
            return Answer(decisive, why(decisive, writer.user))
        if not self.rules:
            return Answer(None, "no rule covers it")
        if via is Via.CREATE:
            return Answer(None, "no rule judges this writer's CREATE")
        policy = next(iter(self.rules))
        return Answer(None, why_unchecked(policy, writer.user, writer.groups, policies, now, self.namespace))

    def violation(self, writer: Writer, policies: PolicySet, now: float) -> PolicyDecision | None:
        """Returns the reason that this writer may not change the value, or None if it may."""
        answer = self.ask(writer, policies, now)
        return answer.decisive if answer.is_violation else None


def writer_as(user: str, manager: str) -> Writer:
    """A user who writes under that name, in the groups that authentication gives it."""
    return Writer(user, implied_groups(user), manager, sure=True)


def target_of(resource: Resource, stored: Object) -> Target:
    """What `PolicySet.matching` takes."""
    metadata = stored.get("metadata") or {}
    name = metadata.get("name") or metadata.get("generateName") or ""
    namespace = name if resource == NAMESPACES else metadata.get("namespace") or ""
    return Target(resource, name, namespace, [metadata.get("labels") or {}])


def managed_fields(stored: Object) -> ManagedFields:
    return read_managed_fields(msgspec.json.encode((stored.get("metadata") or {}).get("managedFields")), {})


def recorded(stored: Object) -> dict[str, Ownership]:
    """What the record holds, by `field_id`. Those are hashes, so a removed field can be looked up but not listed."""
    return read_record(managed_fields(stored).record).ownerships


def survey(resource: Resource, stored: Object, policies: Sequence[Policy] = (), now: float = inf) -> list[Owned]:
    """`policies` are those that match the object. They say which values are split, and which fields are covered."""
    managed = managed_fields(stored)
    record = read_record(managed.record)
    namespace = target_of(resource, stored).namespace

    def visit(change: FieldChange, whole: tuple[FieldChange, Ownership] | None) -> Iterator[Owned]:
        if change.is_field:
            ownership = prior_ownership(record, field_id(change.path), change, whole, now)
            claimed = whole[0] if whole else change
            claims = [entry for manager_id, entry in managed.entries.items() if manager_id in claimed.before]
            rules = {policy: rule for policy, rule in change.scope.rules.items() if policy is not EVERYTHING}
            whole_path = claimed.path if whole else None
            yield Owned(
                change.path,
                change.old,
                change.kind,
                ownership,
                claims,
                whole_path,
                rules,
                change.note,
                namespace,
                is_tracked(managed, record),
            )
            whole = whole or ((change, ownership) if change.kind is FieldKind.SPLIT else None)
        for child in change.children:
            yield from visit(child, whole)

    return list(visit(_diff(resource, stored, stored, managed, policies), None))


def absent(stored: Object, path: Path, policies: Sequence[Policy], now: float) -> Owned:
    """Returns a field that the object lacks, with those who may put it back. `policies` are those that match."""
    scope: RuleScope | None = _scope(tuple(policies))
    for element in path:
        item = content(element) if is_item(element) else None
        scope = scope and scope.child(element, item, item)
    rules = dict(scope.rules) if scope else {}
    last = recorded(stored).get(field_id(path), FREE)
    is_kept = not last.removed_at or any(steps.is_recent(last, policy, now) for policy in rules)
    metadata = stored.get("metadata") or {}
    is_namespace = stored.get("kind") == "Namespace" or NAME_LABEL in (metadata.get("labels") or {})
    namespace = metadata.get("namespace") or (metadata.get("name", "") if is_namespace else "")
    return Owned(path, MISSING, FieldKind.LEAF, last if is_kept else FREE, [], None, rules, "", namespace)


def compared(resource: Resource, meant: Object, stored: Object, policies: Sequence[Policy] = ()) -> FieldChange:
    """How `stored` differs from `meant`, as if one write had changed every value and moved no claim."""
    return _diff(resource, meant, stored, managed_fields(stored), policies)


def _diff(resource: Resource, old: Object, new: Object, managed: ManagedFields, rules: Sequence[Policy]) -> FieldChange:
    walk, claims = Walk[RuleScope](everything=old is new, secret=resource == SECRETS), managed.claims()
    return walk.compare(_scope((*rules, EVERYTHING)), _coverable(old), _coverable(new), claims, claims)


def _coverable(stored: Object) -> Object:
    metadata = stored.get("metadata") or {}
    kept = {key: metadata[key] for key in METADATA_FIELDS if metadata.get(key) is not None}
    return {"metadata": kept} | {key: value for key, value in stored.items() if key != "metadata"}
