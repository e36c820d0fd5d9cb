"""Counts the objects on which each field has each holder. It keeps a row for each pair, and no object."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from webhook.commands.common.field_rows import Row, owner_row
from webhook.commands.common.named_fields import named_fields, without_items
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import trimmed_table
from webhook.commands.common.suggest import Evidence, Party
from webhook.commands.common.values import ABSENT, shown_path
from webhook.fields.patterns import Pattern
from webhook.ownership.owners import Owner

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

    def row(self) -> Row:
        return owner_row(Owner(self.user, self.manager)) | ({"grade": self.grade} if self.user else {})


class Held(NamedTuple):
    resource: str
    path: str
    owners: tuple[Holder, ...]
    contested: bool
    policies: tuple[str, ...]


class Census:
    def __init__(self, lookup: PolicyLookup, patterns: Sequence[Pattern]) -> None:
        self._lookup, self._patterns = lookup, patterns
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

    def rows(self) -> list[Row]:
        """By field, and for each field its commonest holder first."""
        ordered = sorted(self.counts.rows.items(), key=lambda item: (*item[0][:2], -item[1].objects, item[1].example))
        return [
            {
                "resource": held.resource,
                "path": held.path,
                "owners": [owner.row() for owner in held.owners],
                "contested": held.contested,
                "policies": list(held.policies),
                "objects": count.objects,
                "example": count.example,
            }
            for held, count in ordered
        ]

    def evidence(self, namespace: str) -> Iterator[Evidence]:
        """A field with several holders may be fought over, and a scan cannot tell which of them is right.

        A user who is only presumed is left at its manager name, so that no suggestion declares it the owner.
        """
        holders = Counter((held.resource, held.path) for held in self.counts.rows if held.owners)
        for held in self.counts.rows:
            parties = tuple(Party(o.user if o.is_confirmed or held.contested else "", o.manager) for o in held.owners)
            if parties:
                is_open = held.contested or holders[held.resource, held.path] > 1
                yield Evidence(held.resource, held.path, parties, parties if is_open else (), namespace=namespace)


def print_census(rows: Sequence[Row]) -> None:
    lines = [
        [
            resource_cell(row, rows),
            row["path"],
            ", ".join(dict.fromkeys(owner["manager"] for owner in row["owners"] if "manager" in owner)) or ABSENT,
            ", ".join(dict.fromkeys(_graded(owner) for owner in row["owners"] if "user" in owner)),
            f"{row['objects']:,}",
            row["example"],
            ", ".join(row["policies"]),
            "contested" if row["contested"] else "",
        ]
        for row in rows
    ]
    trimmed_table(["RESOURCE", "FIELD", "MANAGER", "USER", "OBJECTS", "EXAMPLE", "POLICY", "NOTE"], lines)


def _graded(owner: Row) -> str:
    return str(owner["user"] if owner["grade"] == "confirmed" else f"{owner['user']} ({owner['grade']})")


def resource_cell(row: Row, rows: Sequence[Row]) -> str:
    """Empty where rows that are in order of resource are all of one."""
    return "" if rows[0]["resource"] == rows[-1]["resource"] else str(row["resource"])
