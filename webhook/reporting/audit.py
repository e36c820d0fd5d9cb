"""The audit log: one line of JSON for each write that was not clean."""

import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec
from msgspec import UNSET

from webhook.admission.decision import Decision, Violation
from webhook.admission.review import Request
from webhook.fields.values import MISSING
from webhook.ownership.owners import Owner
from webhook.reporting import metrics
from webhook.reporting.audit_format import MAX_VALUE, SCHEMA, AuditLine, AuditOwner, AuditViolation
from webhook.reporting.lines import Lines
from webhook.reporting.logs import Throttle

log = logging.getLogger(__name__)

MAX_VIOLATIONS = 1000
STANDARD_OUTPUT = "-"

Values = Literal["labels", "all", "none"]
"""Whose values are shown: those of labels and annotations, of every field, or of none."""

_encode = msgspec.json.Encoder().encode
_NOT_ASCII = re.compile("[^\n -~]")


def audit_line(request: Request, decision: Decision, now: float, values: Values = "labels") -> bytes:
    return _encoded(_line(request, decision, now, values))


def _line(request: Request, decision: Decision, now: float, values: Values) -> AuditLine:
    violations = decision.violations
    if len(violations) > MAX_VIOLATIONS:
        violations = sorted(violations, key=lambda violation: -violation.outcome)[:MAX_VIOLATIONS]
    line = AuditLine(
        schema=SCHEMA,
        time=datetime.fromtimestamp(now, UTC),
        uid=request.uid,
        decision=str(decision.outcome),
        dry_run=bool(request.dry_run),
        user=request.user_info.username,
        groups=request.user_info.groups or (),
        manager=decision.manager or "",
        resource=str(request.group_resource),
        subresource=request.sub_resource,
        namespace=request.namespace,
        name=request.name,
        object_uid=decision.object_uid,
        resource_version=decision.resource_version,
        omitted=len(decision.violations) - len(violations) or UNSET,
        operation="CREATE" if request.operation == "CREATE" else UNSET,
        violations=[_violation(violation, values) for violation in violations],
    )
    if line.decision == "late":
        line.policies = decision.policies
        line.allowed = not decision.refusal
    return line


def _encoded(line: AuditLine) -> bytes:
    encoded = _encode(line) + b"\n"
    if encoded.isascii() and b"\x7f" not in encoded:
        return encoded
    # The log is read on terminals, and JSON leaves some control characters as they are.
    return _NOT_ASCII.sub(_escape, encoded.decode()).encode()


def _escape(match: re.Match[str]) -> str:
    if match[0].isprintable():
        return match[0]
    units = match[0].encode("utf-16-be").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4))


def _violation(violation: Violation, values: Values) -> AuditViolation:
    entry = AuditViolation(
        policy=violation.policy,
        decision=str(violation.outcome),
        path=violation.path,
        change=violation.change,
        owners=tuple(map(_owner, violation.owners)),
        basis=violation.basis,
        note=violation.note or UNSET,
        message=violation.message or UNSET,
        reason=violation.reason or UNSET,
        claimed_by=violation.claimed_by or UNSET,
    )
    asked = values == "all" or (values == "labels" and violation.is_label_or_annotation)
    if asked and not (violation.old is MISSING and violation.new is MISSING):  # as both are for a Secret
        entry.old = _cut(violation.old)
        entry.new = _cut(violation.new)
    return entry


def _owner(owner: Owner) -> AuditOwner:
    if owner.user:
        return AuditOwner(owner.user, owner.manager or UNSET, owner.presumed or UNSET)
    return AuditOwner(manager=owner.manager)


def _cut(value: Any) -> Any:
    """A long map or list becomes the start of its JSON."""
    if value is MISSING:
        return None
    if isinstance(value, str):
        return value[:MAX_VALUE]
    text = _encode(value).decode()
    return value if len(text) <= MAX_VALUE else text[:MAX_VALUE]


class AuditLog:
    def __init__(self, path: str, values: Values) -> None:
        self._values = values
        self._throttle = Throttle()
        self._unreported: OSError | None = None
        self.counter: Callable[[AuditLine], str] | None = None
        """Counts a line for the OwnershipReports, and gives its `counted_as`."""
        self.lines = Lines(1 if path == STANDARD_OUTPUT else path, self._count)

    def write(self, request: Request, decision: Decision, now: float) -> None:
        line = _line(request, decision, now, self._values)
        if self.counter:
            line.counted_as = self.counter(line) or UNSET
        self.lines.write(_encoded(line))
        if self._unreported and self._throttle.allows("dropped"):
            log.error("audit lines are being dropped, and decisions go on: %s", self._unreported.strerror)
            self._unreported = None

    def _count(self, written: int, dropped: int, cause: OSError | None) -> None:
        """Counts lines. The thread that writes them calls this too, so it must not log."""
        metrics.AUDIT_LINES.inc(written)
        metrics.AUDIT_DROPPED.inc(dropped)
        self._unreported = cause or self._unreported
