"""What `release` and `assign` tell of their work."""

from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from webhook.commands.common.field_rows import OwnerRow
from webhook.commands.common.output import emit, say, trimmed_table, warn
from webhook.commands.common.transfer.model import Transfer
from webhook.text import counted

_MAX_WARNINGS = 10


class _FieldRow(Struct):
    path: str
    owners: list[OwnerRow] = msgspec.field(name="from")
    removed: bool


class _ObjectRow(Struct):
    resource: str
    namespace: str
    name: str
    fields: list[_FieldRow]


@dataclass
class TransferReport:
    verb: str
    past_tense: str
    why_nothing: str
    """The reason to give if the fields exist, but none had to change hands."""
    to: str = ""
    found: int = 0
    """How many objects have a field that the paths name."""
    done: list[_ObjectRow] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    warnings: dict[str, None] = field(default_factory=dict)

    def add(self, transfer: Transfer) -> None:
        self.found += transfer.exists
        self.warnings.update(dict.fromkeys(transfer.warnings()))
        fields = [
            _FieldRow(each.path, [OwnerRow(owner.user, owner.manager) for owner in each.owners], each.removed)
            for each in transfer.taken()
        ]
        if fields:
            self.done.append(_ObjectRow(**transfer.stored.identity(), fields=fields))

    def show(self, output: str, searched: int, where: str, *, dry_run: bool) -> None:
        if output != "table":
            data = {"dryRun": dry_run, "searched": searched, self.past_tense: self.done, "failed": self.failures}
            emit(msgspec.to_builtins(data | ({"to": self.to} if self.to else {})), output)
        elif self.done:
            self._print_table()
            fields = counted(sum(len(each.fields) for each in self.done), "field")
            what = f"{fields} on {len(self.done):,} of {counted(searched, 'object')}{where}"
            what += f" to {self.to}" if self.to else ""
            say(f"Would {self.verb} {what} (dry run)." if dry_run else f"{self.past_tense.title()} {what}.")
        elif self.found and not self.failures:
            say(f"Nothing to {self.verb}: {self.why_nothing}.")
        for warning in list(self.warnings)[:_MAX_WARNINGS]:
            warn(warning)

    def _print_table(self) -> None:
        rows = [
            [
                each.namespace,
                f"{each.resource}/{each.name}",
                taken.path,
                ", ".join(dict.fromkeys(owner.user or owner.manager for owner in taken.owners)),
                "removed; anyone may now put it back" if taken.removed else "",
            ]
            for each in self.done
            for taken in each.fields
        ]
        trimmed_table(["NAMESPACE", "OBJECT", "FIELD", "TAKEN FROM" if self.to else "RELEASED FROM", "NOTE"], rows)
