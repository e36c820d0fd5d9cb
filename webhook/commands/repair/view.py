"""What `repair` tells of its work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from webhook.commands.common.field_rows import OwnerRow
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import emit, say, trimmed_table
from webhook.commands.common.values import brief
from webhook.commands.repair.mends import Mending
from webhook.fields.values import MISSING
from webhook.history.events import Party
from webhook.text import counted, timestamp

_MAX_ROWS = 20
_VALUE_WIDTH = 32


class _ObjectRow(Struct):
    resource: str
    namespace: str
    name: str

    @property
    def cells(self) -> list[str]:
        return [self.namespace, f"{self.resource}/{self.name}"]


class RestoredRow(_ObjectRow, rename="camel"):
    path: str
    was: Any
    """What the offender left. Like `value`, it is null for a field that is not there."""
    value: Any
    taken_by: str
    taken_at: str
    owners: list[OwnerRow]


class LeftRow(_ObjectRow, rename="camel"):
    path: str
    written_by: str
    written_at: str
    cause: str
    reason: str


class FailedRow(_ObjectRow):
    error: str


@dataclass
class RepairReport:
    dry_run: bool
    objects: int = 0
    """How many objects the history shows an overwrite of."""
    restored: list[RestoredRow] = field(default_factory=list)
    left: list[LeftRow] = field(default_factory=list)
    failed: list[FailedRow] = field(default_factory=list)

    @property
    def progress(self) -> str:
        return f"{'would put' if self.dry_run else 'put'} back {counted(len(self.restored), 'field')}"

    def add(self, mending: Mending) -> None:
        place = _place(mending.stored)
        for mend in mending.mends:
            was, value = (None if each is MISSING else each for each in (mend.field.value, mend.value))
            owners = [OwnerRow(owner.user, owner.manager) for owner in mend.owners]
            offender, moment = mend.offence.writer.user, timestamp(mend.offence.time)
            self.restored.append(RestoredRow(*place, mend.path, was, value, offender, moment, owners))
        for left in mending.left:
            writer, moment = left.offence.writer.user, timestamp(left.offence.time)
            cause = left.doubt.name.lower().replace("_", "-")
            self.left.append(LeftRow(*place, left.path, writer, moment, cause, left.doubt.value))

    def fail(self, stored: Stored, error: Exception) -> None:
        self.failed.append(FailedRow(*_place(stored), str(error)))

    def show(self, output: str, full: bool) -> None:
        if output != "table":
            data = {"restored": self.restored, "left": self.left, "failed": self.failed}
            emit(msgspec.to_builtins({"dryRun": self.dry_run, "objects": self.objects} | data), output)
            return
        limit = None if full else _MAX_ROWS
        say(self._verdict())
        if self.restored:
            headers = ["NAMESPACE", "OBJECT", "FIELD", "FROM", "BACK TO", "TAKEN BY", "OWNER"]
            _section("", headers, list(map(_restored_cells, self.restored)), limit)
        if self.left:
            _section("Left as they are:", *self._left_table(full), limit)
        if self.failed:
            _section("Failed:", ["NAMESPACE", "OBJECT", "ERROR"], [[*e.cells, e.error] for e in self.failed], limit)

    def _verdict(self) -> str:
        objects = counted(len({(row.resource, row.namespace, row.name) for row in self.restored}), "object")
        fields = counted(len(self.restored), "field")
        if self.restored:
            sentences = [
                f"Would put back {fields} on {objects} (dry run)."
                if self.dry_run
                else f"Put back {fields} on {objects}."
            ]
        elif self.left or self.failed:
            sentences = ["Nothing was put back."]
        else:
            sentences = [
                f"Nothing to put back. The history shows overwrites of {counted(self.objects, 'covered object')}."
            ]
        if self.left:
            sentences.append(
                f"{counted(len(self.left), 'field')} {'is' if len(self.left) == 1 else 'are'} left in doubt."
            )
        if self.failed:
            sentences.append(f"{counted(len(self.failed), 'object')} could not be repaired.")
        return " ".join(sentences)

    def _left_table(self, full: bool) -> tuple[list[str], list[list[str]]]:
        if full:
            rows = [[*row.cells, row.path, Party(row.written_by).name, row.reason] for row in self.left]
            return ["NAMESPACE", "OBJECT", "FIELD", "WRITTEN BY", "WHY"], rows
        counts = Counter((row.resource, row.path, row.reason) for row in self.left)
        examples = {(row.resource, row.path, row.reason): row for row in reversed(self.left)}
        rows = [
            [key[1], f"{count:,}", "/".join(filter(None, [examples[key].namespace, examples[key].name])), key[2]]
            for key, count in counts.most_common()
        ]
        return ["FIELD", "OBJECTS", "EXAMPLE", "WHY"], rows


def _place(stored: Stored) -> tuple[str, str, str]:
    return str(stored.served), stored.namespace, stored.name


def _restored_cells(row: RestoredRow) -> list[str]:
    values = [brief(MISSING if each is None else each, _VALUE_WIDTH) for each in (row.was, row.value)]
    owners = ", ".join(dict.fromkeys(Party(owner.user, owner.manager).name for owner in row.owners))
    return [*row.cells, row.path, *values, Party(row.taken_by).name, owners]


def _section(title: str, headers: Sequence[str], rows: Sequence[Sequence[str]], limit: int | None) -> None:
    say()
    if title:
        say(title)
    trimmed_table(headers, rows[:limit])
    if limit is not None and len(rows) > limit:
        say(f"... and {len(rows) - limit:,} more; --full lists them all.")
