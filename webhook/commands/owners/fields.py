"""The fields of one object, each with who holds it, what happened to it, and whether a given user may change it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from webhook.commands.common.exact_paths import exact_paths
from webhook.commands.common.field_rows import FieldRow, field_row, print_fields
from webhook.commands.common.logged_paths import logged_paths
from webhook.commands.common.named_fields import named_fields, overlaps, suggestion
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import say
from webhook.commands.common.values import shown_path
from webhook.commands.owners.past import Past, PastChange, origin, past_change, print_past
from webhook.commands.owners.permission import Asker, Permission, print_permissions
from webhook.errors import UserError
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import spell
from webhook.history.events import Event
from webhook.policy.model import Policy
from webhook.survey.fields import Owned, absent


class OwnersRow(FieldRow, kw_only=True):
    history: list[PastChange] | UnsetType = UNSET
    """The field's last logged changes, oldest first. It is set if a history was read."""
    may: Permission | UnsetType = UNSET


@dataclass(frozen=True)
class FieldQuery:
    patterns: Sequence[Pattern]
    lookup: PolicyLookup
    past: Past | None
    asker: Asker | None
    must_exist: bool
    """Whether it is an error that the paths name no field."""

    def rows(self, stored: Stored) -> list[OwnersRow]:
        policies = self.lookup.matching(stored)
        events = self.past.of(stored) if self.past else {}
        found = named_fields(stored, policies, self.patterns)
        # A path that leads into one part of a split value is that part's.
        fields = found.fields or [field for field in found.around if field.whole is not None]
        fields = [*fields, *self._absent(stored, policies, [*fields, *found.around], events)]
        if self.patterns and self.must_exist and not fields:
            text = " or ".join(map(spell, self.patterns))
            fix = suggestion(stored, policies, text) or "; leave out PATH to see all"
            raise UserError(f"{stored} has no field {text}{fix}")
        return [self._row(stored, field, events) for field in fields]

    def print(self, rows: Sequence[OwnersRow], value_width: int) -> None:
        print_fields(rows, value_width)
        if changes := [(row.path, change) for row in rows for change in row.history or ()]:
            say()
            say("Recent history. A write that the policies allow is not logged.")
            print_past(changes, value_width)
        if self.asker:
            say()
            say(f"May {self.asker.user} change {'it' if len(rows) == 1 else 'them'}?")
            print_permissions([(row.path, row.may) for row in rows if row.may])

    def _absent(
        self, stored: Stored, policies: Sequence[Policy], present: Sequence[Owned], events: dict[str, list[Event]]
    ) -> Iterator[Owned]:
        """Yields the named fields that the object lacks, if the history, the record or --may has something to say."""
        logged = {text: logged_paths(text) for text in events}
        named = {shown_path(stored.resource, path): [path] for each in self.patterns for path in exact_paths(each)}
        for text, paths in (named | logged).items():
            is_named = any(overlaps(pattern, path) for pattern in self.patterns or [()] for path in paths)
            if not is_named or any(_overlap(path, field.path) for path in paths for field in present):
                continue
            readings = [absent(stored.data, path, policies, time.time()) for path in paths]
            field = next((each for each in readings if each.ownership.owners), readings[0])
            if text in logged or field.ownership.owners or (self.asker and field.rules):
                yield field

    def _row(self, stored: Stored, field: Owned, events: dict[str, list[Event]]) -> OwnersRow:
        row = OwnersRow(**asdict(field_row(stored, field)))
        if self.past:
            its_events = events.get(row.path, [])
            row.history = list(map(past_change, its_events))
            if note := origin(its_events, field.value, [each.manager for each in row.managers]):
                row.notes.insert(0, note)
        if self.asker:
            row.may = self.asker.permission(field, self.lookup.policies, time.time())
        return row


def _overlap(a: Sequence[str], b: Sequence[str]) -> bool:
    """Whether one path leads to the other."""
    return all(mine == theirs for mine, theirs in zip(a, b, strict=False))
