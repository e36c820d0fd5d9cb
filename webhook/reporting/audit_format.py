"""The audit line, as the server writes it and as commands read it.

Users archive these lines, so schema 1 only ever gains fields. Fields are written in the order in which they stand
here, and one that is UNSET is not written. Defaults and None are for lines that a log collector has thinned out.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, field

from webhook.policy.model import NAMESPACES

SCHEMA = 1
MAX_VALUE = 256
"""The characters that are kept of a value."""

_NAMESPACES = str(NAMESPACES)


class AuditOwner(Struct, frozen=True, gc=False):
    user: str | UnsetType = UNSET
    manager: str | UnsetType = UNSET
    presumed: bool | UnsetType = UNSET


class AuditViolation(Struct, kw_only=True, gc=False):
    policy: str = ""
    decision: str = ""
    path: str
    change: str = ""
    owners: tuple[AuditOwner, ...] | None = ()
    basis: str = ""
    old: Any = UNSET
    """UNSET where values are not logged, and None where the field did not exist. Likewise `new`."""
    new: Any = UNSET
    note: str | UnsetType = UNSET
    message: str | UnsetType = UNSET
    """The message of the rule that covers the field."""
    reason: str | UnsetType = UNSET
    """The reason of the exemption that let the write through."""
    claimed_by: tuple[str, ...] | UnsetType | None = field(default=UNSET, name="claimedBy")
    """The managers that claimed the old value. It shows whether an owner wrote the field since the line before."""

    @property
    def values(self) -> tuple[Any, Any] | tuple[()]:
        """The old and the new value, if they were logged. Some collectors drop a null."""
        if self.old is UNSET and self.new is UNSET:
            return ()
        return None if self.old is UNSET else self.old, None if self.new is UNSET else self.new


class AuditLine(Struct, kw_only=True, rename="camel", gc=False):
    schema: int
    time: Annotated[datetime, Meta(tz=True)]
    uid: str = ""
    decision: str
    dry_run: bool | None = False
    user: str
    groups: Sequence[str] | None = ()
    manager: str | None = ""
    resource: str
    subresource: str | None = ""
    namespace: str | None = ""
    name: str | None = ""
    object_uid: str = ""
    resource_version: str = ""
    omitted: int | UnsetType = UNSET
    """How many violations did not fit."""
    operation: str | UnsetType = UNSET
    """It is CREATE for a new object, and is left out for an update."""
    policies: Sequence[str] | UnsetType = UNSET
    """In a late line, the policies that match the object."""
    allowed: bool | UnsetType = UNSET
    """In a late line, whether the write was let through unchecked."""
    counted_as: str | UnsetType = UNSET
    """REPLICA/SERIAL, if an OwnershipReport counts this write."""
    violations: list[AuditViolation]

    @property
    def scope(self) -> str:
        """The object's namespace. For a Namespace it is the object's own name."""
        return (self.name if self.resource == _NAMESPACES else self.namespace) or ""

    @property
    def object_name(self) -> str:
        """The object as NAMESPACE/NAME. A Namespace, or an object that is in none, has only NAME."""
        name = self.name or ""
        return f"{self.namespace}/{name}" if self.namespace and self.resource != _NAMESPACES else name
