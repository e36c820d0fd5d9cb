"""The OwnershipReport, as the pods write it and as commands read it. The chart's two CRDs have the same fields.

Users keep these across upgrades, so the format only ever gains fields.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from webhook.cluster.reports.places import Place
from webhook.errors import UserError
from webhook.kube.client import Object
from webhook.policy.model import SECRETS
from webhook.reporting.audit_format import SCHEMA, AuditLine, AuditOwner, AuditViolation

MAX_FIELDS_PER_WRITE = 100
_MAX_TEXT = 1024
_MAX_OWNERS = 10

RowKey = tuple[str, str, str, str, str, str, str]


class _Stored(Struct, rename="camel", omit_defaults=True, kw_only=True):
    pass


class ValueChange(_Stored, kw_only=True):
    """What one write tried. A value is None where the field did not exist."""

    time: datetime
    old: Any = None
    new: Any = None


class ReportRow(_Stored, kw_only=True):
    """The writes of one writer to one field that got one decision. From `policy` on, it describes the last of them."""

    resource: str
    namespace: str = ""
    """For a Namespace, its own name."""
    name: str = ""
    path: str = ""
    """Empty for a write whose fields were not judged."""
    user: str
    manager: str = ""
    decision: str
    count: int
    writes: int = 0
    """A write of several fields is in the `count` of each, but in the `writes` of only one, which has its decision."""
    first: datetime
    last: datetime
    policy: str = ""
    change: str = ""
    owners: tuple[AuditOwner, ...] = ()
    basis: str = ""
    note: str = ""
    message: str = ""
    reason: str = ""
    allowed: bool | None = None
    recent: list[ValueChange] = []
    """The last few different pairs of values, oldest first. Empty where values are withheld."""

    @property
    def key(self) -> RowKey:
        return self.resource, self.namespace, self.name, self.path, self.user, self.manager, self.decision

    def as_line(self, values: ValueChange | None = None) -> AuditLine:
        """One of its writes as an audit line: that of `values`, or else the last one, with no values."""
        violation = AuditViolation(
            policy=self.policy,
            decision=self.decision,
            path=self.path,
            change=self.change,
            owners=self.owners,
            basis=self.basis,
            note=self.note or UNSET,
            message=self.message or UNSET,
            reason=self.reason or UNSET,
        )
        if values:
            violation.old, violation.new = values.old, values.new
        return AuditLine(
            schema=SCHEMA,
            time=values.time if values else self.last,
            decision=self.decision,
            user=self.user,
            manager=self.manager,
            resource=self.resource,
            namespace=self.namespace,
            name=self.name,
            allowed=UNSET if self.allowed is None else self.allowed,
            violations=[violation] if self.path else [],
        )


class Progress(_Stored, kw_only=True):
    """A replica numbers the audit lines that it counts. The report holds those of its namespace up to `serial`."""

    replica: str
    serial: int
    time: datetime


class Batch(_Stored, kw_only=True):
    """What one replica has counted for one report, from the line `first_serial` to that of `progress`."""

    namespace: str = ""
    name: str
    first_serial: int
    progress: Progress
    rows: list[ReportRow]

    @property
    def place(self) -> Place:
        return Place(self.namespace, self.name)


class ReplicaRun(_Stored, kw_only=True):
    """One server process, from its start."""

    replica: str
    started: datetime
    saved: datetime
    """All that it counted before this is in the reports."""
    due: datetime | None = None
    """By when it will save again, so what a kill can have lost. None after a clean stop."""
    uncounted: int = 0
    """Writes that are in no report, for lack of room or because a report was refused."""


class ReportTotals(_Stored, kw_only=True):
    """For `kubectl get`."""

    writes: int
    last: datetime


class OwnershipReport(_Stored, kw_only=True):
    totals: ReportTotals | None = None
    rows: list[ReportRow] = []
    complete_since: datetime | None = None
    """Rows that ended before this were dropped for room, and runs for room or for their age."""
    progress: list[Progress] = []
    progress_before: datetime | None = None
    """Stands for the replicas that were dropped from `progress`: their lines up to this time are counted."""
    runs: list[ReplicaRun] = []
    waiting: list[Batch] = []
    """Only a backlog has these. They may not be in their own reports yet."""

    @classmethod
    def of(cls, stored: Object) -> "OwnershipReport":
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError as error:
            raise UserError(f"{Place.of(stored)} cannot be read: {error}; delete it") from None

    def stored_at(self, place: Place, metadata: Object) -> Object:
        typed = {"apiVersion": place.resource.api_version, "kind": place.resource.kind}
        fields: Object = msgspec.json.decode(msgspec.json.encode(self))
        return typed | {"metadata": place.metadata | metadata} | fields

    def has_counted(self, line: AuditLine) -> bool:
        replica, _, serial = (line.counted_as or "").partition("/")
        if not serial.isdecimal():
            return False
        for progress in self.progress:
            if progress.replica == replica:
                return int(serial) <= progress.serial
        return self.progress_before is not None and line.time <= self.progress_before


def rows_of(line: AuditLine) -> Iterator[ReportRow]:
    """What one audit line adds to a report."""
    # Those with the write's own decision go first, and the very first one counts the write.
    violations = sorted(line.violations, key=lambda violation: violation.decision != line.decision)
    for number, violation in enumerate(violations[:MAX_FIELDS_PER_WRITE] or [AuditViolation(path="")]):
        # The right to read reports is not the right to read Secrets, so not even their labels' values go in.
        values = () if line.resource == str(SECRETS) else violation.values
        yield ReportRow(
            resource=line.resource,
            namespace=line.scope,
            name=(line.name or "")[:_MAX_TEXT],
            path=violation.path[:_MAX_TEXT],
            user=line.user[:_MAX_TEXT],
            manager=(line.manager or "")[:_MAX_TEXT],
            decision=violation.decision or line.decision,
            count=1,
            writes=int(number == 0),
            first=line.time,
            last=line.time,
            policy=violation.policy,
            change=violation.change,
            owners=(violation.owners or ())[:_MAX_OWNERS],
            basis=violation.basis,
            note=(violation.note or "")[:_MAX_TEXT],
            message=(violation.message or "")[:_MAX_TEXT],
            reason=(violation.reason or "")[:_MAX_TEXT],
            allowed=None if line.allowed is UNSET else line.allowed,
            recent=[ValueChange(time=line.time, old=values[0], new=values[1])] if values else [],
        )
