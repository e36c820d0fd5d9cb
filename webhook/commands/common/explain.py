"""Why a write was decided as it was, field by field. Of a Secret it holds no value but a label's."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from webhook.admission.decision import Decision
from webhook.admission.envelope import Envelope
from webhook.admission.field_decision import FieldDecision, Outcome, Silence
from webhook.admission.review import Request
from webhook.commands.common.explain_notes import notes
from webhook.commands.common.values import shown_path, shown_value
from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path, is_item
from webhook.fields.values import MISSING
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action, Policy, Resource
from webhook.policy.reasons import why, why_unchecked
from webhook.policy.scope import RuleScope
from webhook.policy.steps import Access, Basis, PolicyDecision
from webhook.simulator.fieldsets import Branch, compare, fields_of
from webhook.simulator.objects import nests_too_deep
from webhook.simulator.shapes import Shape

_STEPS = list(Basis)[:5]
_REPLICAS = ("spec", "replicas")


class Reason(Struct, omit_defaults=True):
    policy: str
    rule: int | None
    """Its index in `spec.rules`. None for an item that only holds covered fields."""
    why: str
    step: int | None = None
    basis: str = ""
    finding: str = ""
    decisive: bool = False


class FieldReport(Struct, omit_defaults=True):
    path: str
    change: str
    result: str
    old: Any = msgspec.UNSET
    new: Any = msgspec.UNSET
    reasons: list[Reason] = []
    note: str = ""


class Explanation(Struct):
    decision: str
    resource: str
    subresource: str
    namespace: str
    name: str
    user: str
    manager: str
    policies: list[str]
    notes: list[str]
    fields: list[FieldReport]
    told: list[str]
    """The warnings or the refusal that the client gets."""


def explain(request: Request, decision: Decision, policies: PolicySet, now: float, shape: Shape) -> Explanation:
    envelope, user = Envelope(request), request.user_info
    matching = tuple(policy for policy in policies if policy.name in decision.policies)
    namespace = envelope.target.namespace
    restricting = policies.restricting(matching, user.username, user.groups or (), now, namespace)
    unchecked = {
        policy: why_unchecked(policy, user.username, user.groups or (), policies, now, namespace)
        for policy in set(matching) - restricting
    }
    decided = list(_worth_telling(decision.fields))
    if envelope.is_create or envelope.is_deleting:  # few rules look at such a write
        decided = [field for field in decided if field.by_policy]
    fields = [_report(field, decision, envelope, unchecked) for field in decided]
    is_scale = envelope.subresource == "scale"
    knows_fields = not is_scale or (
        not decision.fields and policies.scale_path(envelope.resource, matching) == _REPLICAS
    )
    if matching and knows_fields and not (envelope.is_create or envelope.is_deleting):
        fields += _undecided(request, decision.fields, policies.scope(matching), shape)
    said = list(notes(envelope, matching, policies))
    if matching and envelope.is_create and any(policy.has_on_create for policy in unchecked):
        said += [f"By {policy.name}, {unchecked[policy]}." for policy in matching if policy in unchecked]
    if matching and is_scale and not fields and not said:
        said.append("The write changes no field that a rule covers.")
    return Explanation(
        decision=str(decision.outcome),
        resource=str(envelope.resource),
        subresource=request.sub_resource,
        namespace=request.namespace,
        name=envelope.target.name,
        user=user.username,
        manager=decision.manager or "",
        policies=list(decision.policies),
        notes=said,
        fields=fields,
        told=[decision.refusal] if decision.refusal else decision.warnings,
    )


def _worth_telling(decided: list[FieldDecision]) -> Iterator[FieldDecision]:
    """An item that comes or goes whole speaks for its fields, and a split value's parts speak for it."""
    items = {field.change.path for field in decided if field.change.kind is FieldKind.ITEM and field.change.differs}
    items &= {field.change.path for field in decided if field.by_policy or field.is_reported}
    for field in decided:
        change, whole = field.change, field.whole
        inside = any(change.path[:depth] in items for depth in range(len(change.path)))
        spoken_for = inside or (whole and not whole.by_parts) or (field.by_parts and not field.by_policy)
        # An item that stays is only the way to its fields. Its own owner has no say in their changes.
        has_news = change.differs or (not whole and change.kind is not FieldKind.ITEM and change.before != change.after)
        if field.is_reported or (not spoken_for and change.scope.rules and has_news):
            yield field


def _report(field: FieldDecision, decision: Decision, envelope: Envelope, unchecked: dict[Policy, str]) -> FieldReport:
    change, whole, resource = field.change, field.claimed, envelope.resource
    by_policy = field.by_policy
    if field.decisive and field.decisive not in by_policy:
        by_policy = [*by_policy, field.decisive]
    reasons = [_reason(each, each is field.decisive, envelope.request.user_info.username) for each in by_policy]
    unchecked = {p: text for p, text in unchecked.items() if all(each.policy is not p for each in by_policy)}
    reasons += [Reason(p.name, rule.number, unchecked[p]) for p, rule in change.scope.rules.items() if p in unchecked]
    path = shown_path(resource, change.path, whole.path)
    old, new = (_value(resource, change.path, value) for value in (change.old, change.new))
    result, note = str(field.outcome), decision.notes.get(whole, whole.note)
    if field.discarded:
        result, note = "discarded", "the API server does not store this field through this endpoint"
    elif field.silence is Silence.LEFT_TO_VALIDATE:
        result, note = str(Outcome.ALLOWED), note or "/validate refuses the write if the API server stores this field"
    elif field.outcome is Outcome.ALLOWED and any(each.access is Access.VIOLATION for each in by_policy):
        note = note or "only claims moved, which this policy leaves as they are"
    elif field.decisive and field.decisive.put_back and field.decisive.action is Action.STRIP:
        note = note or "it is bookkeeping that the write left out, so it is put back and the rest stands"
    unique = list({msgspec.json.encode(reason): reason for reason in reasons}.values())
    return FieldReport(path, change.verb, result, old, new, unique, note)


def _reason(each: PolicyDecision, decisive: bool, user: str) -> Reason:
    basis = each.reported_basis
    step = _STEPS.index(basis) + 1 if basis in _STEPS else None
    rule = each.rule.number if each.rule else None
    return Reason(each.policy.name, rule, why(each, user), step, str(basis), each.access.name.lower(), decisive)


def _undecided(request: Request, decided: list[FieldDecision], scope: RuleScope, shape: Shape) -> Iterator[FieldReport]:
    """The rest of the write. Values are left out, as they are of no matter to the decision."""
    objects = (msgspec.json.decode(msgspec.json.encode(raw)) for raw in (request.old_object, request.object))
    old, new = (fields_of(each | {"metadata": each.get("metadata") or {}}, shape) for each in objects)
    ruled = {field.change.path for field in decided if field.change.differs}
    holding_ruled = {path[:depth] for path in ruled for depth in range(len(path))}
    for path in sorted(set().union(*compare(old, new)) - holding_ruled):
        is_field = is_item(path[-1]) or not isinstance(new.get(path, old.get(path)), Branch)
        if is_field and not any(path[: depth + 1] in ruled for depth in range(len(path))):
            ruled.add(path)
            change = "added" if path not in old else "removed" if path not in new else "changed"
            note = "its claim did not move, so the change is not this writer's" if _covers(scope, path) else ""
            shown = shown_path(request.group_resource, path)
            yield FieldReport(shown, change, "allowed", note=note or "no rule covers it")


def _covers(scope: RuleScope | None, path: Path) -> bool:
    for element in path:
        scope = scope and scope.child(element)
    return bool(scope and scope.covered)


def _value(resource: Resource, path: Path, value: Any) -> Any:
    if value is MISSING:
        return msgspec.UNSET
    return "<nested too deeply to show>" if nests_too_deep(value) else shown_value(resource, path, value)
