"""Counts the objects on which each field has each holder. It keeps a row for each pair, and no object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from webhook.commands.common.field_rows import OwnerRow
from webhook.commands.common.named_fields import named_fields, without_items
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import trimmed_table
from webhook.commands.common.suggest import Proposal
from webhook.commands.common.values import ABSENT, shown_path
from webhook.fields.patterns import Pattern
from webhook.history.events import Party
from webhook.ownership.managers import tool_of

MAX_ROWS = 20_000
"""Keys that differ from object to object, such as ids, would otherwise make the rows grow with the objects."""

Fact = TypeVar("Fact")


@dataclass(slots=True)
class Count:
    example: str
    objects: int = 0


class Counts(Generic[Fact]):
    def __init__(self) -> None:
        self.rows: dict[Fact, Count] = {}
        self.left_out = 0

    def add(self, fact: Fact, stored: Stored) -> None:
        if fact in self.rows or len(self.rows) < MAX_ROWS:
            self.rows.setdefault(fact, Count(stored.key)).objects += 1
        else:
            self.left_out += 1


class Holder(NamedTuple):
    user: str
    manager: str
    grade: str

    @property
    def is_confirmed(self) -> bool:
        return self.grade == "confirmed"

    def row(self) -> OwnerRow:
        return OwnerRow(self.user, self.manager, self.grade if self.user else "")


class CensusRow(Struct):
    resource: str
    path: str
    owners: list[OwnerRow]
    contested: bool
    policies: list[str]
    objects: int
    example: str


class Held(NamedTuple):
    resource: str
    path: str
    owners: tuple[Holder, ...]
    contested: bool
    policies: tuple[str, ...]


class Census:
    def __init__(self, lookup: PolicyLookup, patterns: Sequence[Pattern]) -> None:
        self._lookup = lookup
        self._patterns = patterns
        self.counts = Counts[Held]()

    def add(self, stored: Stored) -> None:
        facts = {
            Held(
                str(stored.served),
                shown_path(stored.resource, field.path, field.whole),
                tuple(sorted({Holder(o.user, o.manager, o.evidence) for o in field.ownership.owners})),
                field.ownership.contested,
                tuple(policy.name for policy in field.rules),
            )
            for field in without_items(named_fields(stored, self._lookup.matching(stored), self._patterns).fields)
        }
        for fact in facts:
            self.counts.add(fact, stored)

    def rows(self) -> list[CensusRow]:
        """Gives the rows in order of field, with each field's commonest holder first."""
        ordered = sorted(self.counts.rows.items(), key=lambda item: (*item[0][:2], -item[1].objects, item[1].example))
        return [
            CensusRow(
                resource=held.resource,
                path=held.path,
                owners=[owner.row() for owner in held.owners],
                contested=held.contested,
                policies=list(held.policies),
                objects=count.objects,
                example=count.example,
            )
            for held, count in ordered
        ]

    def proposals(self, namespace: str) -> Iterator[Proposal]:
        """A field with several holders may be fought over, and a scan cannot tell which of them is right.

        A user who is only presumed is left at its manager name, so that no suggestion declares it the owner.
        """
        holders: dict[tuple[str, str], set[frozenset[str]]] = {}
        for held in self.counts.rows:
            if held.owners:
                programs = frozenset(tool_of(owner.manager) or owner.manager or owner.user for owner in held.owners)
                users = frozenset(owner.user for owner in held.owners if owner.is_confirmed)
                holders.setdefault((held.resource, held.path), set()).add(programs | users)
        for held in self.counts.rows:
            parties = tuple(Party(o.user if o.is_confirmed or held.contested else "", o.manager) for o in held.owners)
            if parties:
                is_open = held.contested or len(holders[held.resource, held.path]) > 1
                yield Proposal(held.resource, held.path, parties, parties if is_open else (), namespace=namespace)


def print_census(rows: Sequence[CensusRow]) -> None:
    several = len({row.resource for row in rows}) > 1
    lines = [
        [
            row.resource if several else "",
            row.path,
            ", ".join(dict.fromkeys(owner.manager for owner in row.owners if owner.manager)) or ABSENT,
            ", ".join(dict.fromkeys(_graded(owner) for owner in row.owners if owner.user)),
            f"{row.objects:,}",
            row.example,
            ", ".join(row.policies),
            "contested" if row.contested else "",
        ]
        for row in rows
    ]
    trimmed_table(["RESOURCE", "FIELD", "MANAGER", "USER", "OBJECTS", "EXAMPLE", "POLICY", "NOTE"], lines)


def _graded(owner: OwnerRow) -> str:
    return owner.user if owner.grade == "confirmed" else f"{owner.user} ({owner.grade})"
