"""The one kind of event, which logs, reports and watches all become: one writer's change to one field."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct

from webhook.fields import globs
from webhook.history.writes import PastWrite
from webhook.ownership import managers
from webhook.policy.catalog import CONTROL_PLANE
from webhook.policy.model import account_of
from webhook.reporting.audit_format import MAX_VALUE, AuditLine, AuditOwner, AuditViolation

STOPPED = "denied", "stripped", "repaired"
"""The decisions after which the field is as it was."""
DRY_RUN = "dry run"
WATCHED = "watched"
"""The decision of an event that a watch saw, and that Fieldkeeper did not judge."""


class FieldKey(NamedTuple):
    """A field on any object of one resource. Both are spelt as they are shown."""

    resource: str
    path: str


class Party(NamedTuple):
    """A writer, known by its authenticated user, its manager name, or both."""

    user: str = ""
    manager: str = ""

    @property
    def identity(self) -> "Party":
        """A user is one writer, under whichever manager name."""
        return Party(self.user) if self.user else self

    @property
    def name(self) -> str:
        return account_of(self.user) or self.user or f"manager {self.manager or '(unnamed)'}"

    @property
    def is_person(self) -> bool:
        """Whether this is a user that is no service account."""
        return bool(self.user) and not account_of(self.user)

    def may_be(self, other: "Party") -> bool:
        """Compares the users where both have one, and otherwise the manager names."""
        return self.user == other.user if self.user and other.user else self.manager == other.manager


def party_of(owner: AuditOwner) -> Party:
    return Party(owner.user or "", owner.manager or "")


class Event(Struct, kw_only=True, gc=False):
    """One change to one field, or several like ones of which a report has kept only the number."""

    time: float
    first: float
    """When the first of `count` changes was made."""
    count: int = 1
    resource: str
    object: str
    """NAMESPACE/NAME, or NAME. The name is empty while the API server has yet to generate it."""
    object_id: str
    """The same as `object`, except that it tells objects with generated names apart."""
    object_uid: str = ""
    """A report keeps none."""
    version: str = ""
    """The resourceVersion that the write was judged against, if the source tells."""
    namespace: str = ""
    """It is empty for an object that is in no namespace. A Namespace may have its own name here."""
    path: str
    """It is empty for a write whose fields were not judged."""
    writer: Party
    owners: tuple[AuditOwner, ...] = ()
    """Who held the field, the latest writer first. Of a contested field, only the sides that were overwritten."""
    claimed_by: tuple[str, ...] = ()
    """The managers that claimed the old value, if the source tells."""
    change: str = "changed"
    values: tuple[Any, Any] | tuple[()] = ()
    """The old and the new value, if they are known. None stands for a field that is not there."""
    hides_values: bool = False
    """The values are digests, which can be compared and must not be shown."""
    decision: str
    """What became of this change. Every change of a refused write is `denied`."""
    basis: str = ""
    policy: str = ""
    note: str = ""
    """The rule's message, or the exemption's reason."""
    paths: tuple[str, ...] = ()
    """All the paths of the line, this one among them."""
    starts_a_contest: bool = False
    """Whether the field had one presumed owner until this writer came, under the same manager name."""
    creates: bool = False
    scales: bool = False
    dry_run: bool = False

    @property
    def field(self) -> FieldKey:
        return FieldKey(self.resource, self.path)

    @property
    def outcome(self) -> str:
        """Gives the decision, except for a dry run, which changes nothing whatever Fieldkeeper answers."""
        return DRY_RUN if self.dry_run else self.decision

    @property
    def is_stored(self) -> bool:
        return self.decision not in STOPPED and not self.dry_run

    @property
    def removes(self) -> bool:
        return self.change == "removed"

    @property
    def is_cut(self) -> bool:
        """Whether a value may be only the start of the real one."""
        return any(isinstance(value, str) and len(value) >= MAX_VALUE for value in self.values)

    @property
    def is_declared(self) -> bool:
        return self.basis == "declared"

    @property
    def is_overwrite(self) -> bool:
        """Whether the writer changed, or tried to change, what another held. Only such an event is part of a fight.

        Nobody fought over a field that went back with another, that an exemption opened, or that only lost its claim.
        """
        if self.dry_run or self.basis == "together" or self.decision in ("allowed", "exempted", "late", "repaired"):
            return False
        return self.is_declared or (bool(self.owners) and not self._omits_bookkeeping)

    @property
    def is_violation(self) -> bool:
        """Whether Fieldkeeper was sure that the writer is none of the field's owners."""
        return self.decision not in ("contested", "unattributed", WATCHED)

    @property
    def has_confirmed_owners(self) -> bool:
        """A manager name proves nothing: an offender's earlier overwrites may have earned it the claim."""
        return self.is_violation and all(owner.user and not owner.presumed for owner in self.owners)

    @property
    def _omits_bookkeeping(self) -> bool:
        """A writer that leaves out what the control plane alone wrote, such as a revision, never knew of it."""
        return self.removes and all(map(_is_the_control_plane, self.owners))


def events_of(write: PastWrite) -> Iterator[Event]:
    """Gives one event for each path of a write. A write that was not judged gives one, with no path."""
    line = write.line
    violations = line.violations or [AuditViolation(path="", policy=",".join(line.policies or ()))]
    # The parts of a Secret's value are all logged under the value's path.
    by_path = {each.path: each for each in violations}
    paths = tuple(by_path)
    for violation in by_path.values():
        decision = decision_of(violation, line)
        yield Event(
            time=write.last,
            first=write.first,
            count=write.count,
            resource=line.resource,
            object=line.object_name,
            object_id=write.object_id,
            object_uid=line.object_uid,
            version=line.resource_version or "",
            namespace=line.namespace or "",
            path=violation.path,
            writer=Party(line.user, line.manager or ""),
            owners=overwritten(violation, line),
            claimed_by=violation.claimed_by or (),
            change=violation.change,
            values=violation.values,
            decision=decision,
            basis=violation.basis,
            policy=violation.policy,
            note=violation.message or violation.reason or "",
            paths=paths,
            starts_a_contest=decision == "contested" and _names_one_other(violation, line),
            creates=line.operation == "CREATE",
            scales=line.subresource == "scale",
            dry_run=bool(line.dry_run),
        )


def _names_one_other(violation: AuditViolation, line: AuditLine) -> bool:
    owners = violation.owners or ()
    return len(owners) == 1 and bool(owners[0].presumed) and owners[0].user != line.user


@lru_cache(maxsize=1024)
def _is_the_control_plane(owner: AuditOwner) -> bool:
    return globs.any_matches(CONTROL_PLANE, owner.user) if owner.user else owner.manager in managers.CONTROL_PLANE


def decision_of(violation: AuditViolation, line: AuditLine) -> str:
    return "denied" if line.decision == "denied" else violation.decision or line.decision


def overwritten(violation: AuditViolation, line: AuditLine) -> tuple[AuditOwner, ...]:
    """Gives the owners that the line names. In a contest the writer is among them, and is left out."""
    owners = violation.owners or ()
    if (violation.decision or line.decision) != "contested":
        return owners
    writer = Party(line.user, line.manager or "")
    return tuple(owner for owner in owners if not party_of(owner).may_be(writer)) or owners
