"""One entry of the history."""

from msgspec import Struct

from webhook.reporting.audit_format import AuditLine


class PastWrite(Struct, array_like=True, gc=False):
    """A write that was not clean, or several like ones of which a report has kept only the number."""

    line: AuditLine
    count: int = 1
    """How often each of its violations happened."""
    writes: int = 1
    """What it adds to the number of writes. Of a report's rows for the fields of one write, only one counts it."""
    since: float | None = None
    """If a report has not kept the time, it was between this and the line's."""

    @property
    def first(self) -> float:
        return self.since or self.last

    @property
    def last(self) -> float:
        return self.line.time.timestamp()

    @property
    def object_id(self) -> str:
        """The object's name. One that is yet to be generated has the object's uid, or the review's, in its place."""
        line = self.line
        return line.object_name if line.name else f"{line.object_name} {line.object_uid or line.uid}"
