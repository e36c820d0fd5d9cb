"""A decision, and the AdmissionReview that carries it."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from webhook.admission.envelope import Envelope
from webhook.admission.field_decision import FieldChange, FieldDecision, FieldDecisions, Outcome
from webhook.admission.secrecy import shown
from webhook.admission.way_out import Obstacle, obstacle_of
from webhook.admission.write import Write
from webhook.fields.jsonpatch import Operation
from webhook.fields.paths import ANNOTATIONS, LABELS, Path, dotted
from webhook.fields.values import MISSING
from webhook.ownership.entries import names
from webhook.ownership.owners import Owner
from webhook.policy.model import Policy
from webhook.policy.steps import Basis

_NOTES = {Basis.VERSION: "the owner's claim is in another version of the resource, whose paths cannot be compared"}
_MAX_ANNOTATED = 20


class Violation(Struct, gc=False):
    """One field of a write that was not clean. Of a Secret it holds no value but a label's, in its path neither."""

    policy: str
    outcome: Outcome
    field: Path
    path: str
    change: str
    owners: tuple[Owner, ...]
    basis: Basis
    old: Any
    new: Any
    note: str = ""
    message: str = ""
    """The rule's own words to the writer."""
    reason: str = ""
    """The reason that the exemption gives, if the outcome is EXEMPTED."""
    claimed_by: tuple[str, ...] = ()
    """The managers that claimed the old value. A part of a split value has no claims of its own."""
    obstacle: Obstacle = Obstacle.OWNED

    @property
    def is_label_or_annotation(self) -> bool:
        return self.field[:2] in (LABELS, ANNOTATIONS)


def violations_of(
    fields: FieldDecisions, notes: Mapping[FieldChange, str], write: Write, *, final: bool
) -> list[Violation]:
    """/validate reports only what it refuses, since /mutate has reported the rest."""
    found = []
    for change, field in fields.items():
        if (decisive := field.decisive) and field.is_reported and (field.outcome is Outcome.DENIED or not final):
            path, with_value = shown(write.envelope.resource, change.path, field.claimed.path)
            old, new = (change.old, change.new) if with_value else (MISSING, MISSING)
            note = notes.get(field.claimed) or field.claimed.note or change.note or _NOTES.get(decisive.basis, "")
            violation = Violation(
                policy=decisive.policy.name,
                outcome=field.outcome,
                field=path,
                path=dotted(path),
                change=change.verb,
                owners=decisive.owners,
                basis=decisive.reported_basis,
                old=old,
                new=new,
                note=note,
                message=decisive.rule.message if decisive.rule else "",
                reason=decisive.reason,
                claimed_by=() if field.whole else names(change.before),
                obstacle=obstacle_of(field, decisive, write.writer),
            )
            found.append(violation)
    return found


class Decision(Struct, gc=False):
    outcome: Outcome = Outcome.ALLOWED
    violations: list[Violation] = []
    patch: list[Operation] = []
    warnings: list[str] = []
    refusal: str = ""
    """Why the write is refused. Empty if it is not."""
    code: int = 403
    manager: str | None = None
    policies: tuple[str, ...] = ()
    """The names of those that matched the object."""
    object_uid: str = ""
    resource_version: str = ""
    """The version of the stored object that the write was judged against."""
    overflow: int = 0
    """How many fields did not fit in the record."""
    fields: list[FieldDecision] = []
    """Every field that was looked at, to explain the decision. These do hold a Secret's values."""
    notes: dict[FieldChange, str] = {}
    """Why a split value is restored whole."""


def decision_on(envelope: Envelope, policies: tuple[Policy, ...]) -> Decision:
    """Returns a decision that says which write it is about, and so far allows it."""
    return Decision(
        manager=envelope.option_manager or None,
        policies=tuple([policy.name for policy in policies]),
        object_uid=envelope.old_metadata.uid,
        resource_version=envelope.old_metadata.resource_version or "",
    )


def response(uid: str, decision: Decision) -> bytes:
    answer: dict[str, Any] = {"uid": uid, "allowed": not decision.refusal}
    if decision.refusal:
        reason = "Forbidden" if decision.code == 403 else "InternalError"
        answer["status"] = {"code": decision.code, "reason": reason, "message": decision.refusal}
    if decision.patch:
        answer["patchType"], answer["patch"] = "JSONPatch", msgspec.json.encode(decision.patch)  # bytes go as base64
    if decision.warnings:
        answer["warnings"] = decision.warnings
    if decision.outcome:
        first = decision.violations[:_MAX_ANNOTATED]
        answer["auditAnnotations"] = {
            "decision": str(decision.outcome),
            "policies": ",".join({violation.policy: None for violation in first}),
            "fields": " ".join([violation.path[:256] for violation in first]),
        }
    return msgspec.json.encode({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": answer})
