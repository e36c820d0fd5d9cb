"""`scan --policy`: who would hold each covered field, and which would stay contested."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from webhook.commands.common.declarations import declaration
from webhook.commands.common.named_fields import named_fields, without_items
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import Cell, Coloured, trimmed_table
from webhook.commands.common.values import shown_path
from webhook.commands.scan.census import Counts
from webhook.commands.scan.traffic import FieldTraffic
from webhook.fields.patterns import Pattern
from webhook.history.events import FieldKey
from webhook.ownership.entries import name_of
from webhook.ownership.managers import tool_of
from webhook.ownership.owners import Grade, Ownership
from webhook.policy.field_rule import is_open_to_all
from webhook.policy.model import Policy
from webhook.survey.fields import Owned
from webhook.text import counted

_GUESSED = ("presumed", "tolerated", "observed")
_NO_HOLDER = {"read-only": "nobody", "shared": "anyone", "free": "the next writer"}


class Outlook(NamedTuple):
    resource: str
    policy: str
    path: str
    basis: str
    """declared, read-only, shared, recorded, presumed, tolerated, observed or free."""
    holders: tuple[str, ...]
    now: tuple[str, ...]
    """The managers that claim it today."""
    contested: str
    """Why, if it would be."""


class PreviewRow(Struct):
    resource: str
    policy: str
    path: str
    basis: str
    holders: list[str]
    managers: list[str]
    contested: bool
    note: str
    objects: int
    example: str


class Preview:
    def __init__(
        self,
        lookup: PolicyLookup,
        previewed: Sequence[Policy],
        patterns: Sequence[Pattern],
        watched: Mapping[FieldKey, FieldTraffic],
    ) -> None:
        self._lookup = lookup
        self._previewed = previewed
        self._patterns = patterns
        self._watched = watched
        self._now = time.time()
        self.counts = Counts[Outlook]()
        self.matched = Counter(dict.fromkeys((policy.name for policy in previewed), 0))

    def add(self, stored: Stored) -> None:
        policies = self._lookup.matching(stored)
        previewed = [policy for policy in policies if policy in self._previewed]
        self.matched.update(policy.name for policy in previewed)
        patterns = self._patterns or [p for policy in previewed for rule in policy.rules for p in rule.patterns]
        fields = named_fields(stored, policies, patterns).fields if previewed else []
        for policy in previewed:
            covered = without_items([field for field in fields if policy in field.rules])
            for outlook in {self._outlook(stored, field, policy) for field in covered}:
                self.counts.add(outlook, stored)

    def _outlook(self, stored: Stored, field: Owned, policy: Policy) -> Outlook:
        ownership = field.seen_by(policy)
        basis, holders = self._holders(field, policy, ownership)
        path = shown_path(stored.resource, field.path, field.whole)
        traffic = self._watched.get(FieldKey(str(stored.served), path))
        contested = ""
        if basis in (*_GUESSED, "free", "shared") and traffic and stored.key in traffic.objects:
            contested = f"{'changed hands' if traffic.took else 'went back and forth'} while watched"
        if basis in (*_GUESSED, "recorded") and ownership.contested:
            contested = "the record has both sides"
        elif basis == "observed" and len({_program(policy, owner.manager) for owner in ownership.owners}) > 1:
            contested = contested or "co-owned, so each may overwrite the other"
        now = tuple(sorted({name_of(entry.manager_id) for entry in field.claims})) if field.whole is None else ()
        return Outlook(str(stored.served), policy.name, path, basis, holders, now, contested)

    def _holders(self, field: Owned, policy: Policy, ownership: Ownership) -> tuple[str, tuple[str, ...]]:
        if is_open_to_all(field.path, field.rules[policy]):
            return "shared", ()
        if rule := declaration(field, policy, self._lookup.policies, self._now):
            return "declared" if rule.owners else "read-only", tuple(map(str, rule.owners))
        if field.rules[policy].shared:
            return "shared", ()
        holders = set[str]()
        grades = set[Grade]()
        for owner in ownership.owners:
            # `managers` outranks a presumption about who is behind the name.
            if owner.user and not (owner.grade is Grade.PRESUMED and policy.writers_behind(owner.manager)):
                holders.add(owner.user)
                grades.add(owner.grade)
            else:
                holders.update(_behind(policy, owner.manager))
        if not grades:
            return "observed" if holders else "free", tuple(sorted(holders))
        return "recorded" if min(grades) < Grade.PRESUMED else min(grades).name.lower(), tuple(sorted(holders))

    def rows(self) -> list[PreviewRow]:
        sides: dict[tuple[str, ...], set[frozenset[str]]] = {}
        for outlook in self.counts.rows:
            if outlook.basis in (*_GUESSED, "recorded"):
                sides.setdefault(outlook[:3], set()).add(frozenset(tool_of(name) or name for name in outlook.holders))
        ordered = sorted(self.counts.rows.items(), key=lambda item: (*item[0][:3], -item[1].objects, item[1].example))
        return [
            PreviewRow(
                resource=outlook.resource,
                policy=outlook.policy,
                path=outlook.path,
                basis=outlook.basis,
                holders=list(outlook.holders),
                managers=list(outlook.now),
                contested=bool(outlook.contested),
                note=outlook.contested or _doubt(outlook, len(sides.get(outlook[:3], ()))),
                objects=count.objects,
                example=count.example,
            )
            for outlook, count in ordered
        ]


def print_preview(rows: Sequence[PreviewRow]) -> None:
    several_resources = len({row.resource for row in rows}) > 1
    several = len({row.policy for row in rows}) > 1
    lines: list[list[Cell]] = [
        [
            row.resource if several_resources else "",
            row.policy if several else "",
            row.path,
            ", ".join(row.holders) or _NO_HOLDER[row.basis],
            row.basis,
            ", ".join(row.managers),
            f"{row.objects:,}",
            row.example,
            Coloured(f"contested: {row.note}", "red") if row.contested else Coloured(row.note, "yellow"),
        ]
        for row in rows
    ]
    headers = ["RESOURCE", "POLICY", "FIELD", "WOULD HOLD IT", "BASIS", "MANAGER NOW", "OBJECTS", "EXAMPLE", "NOTE"]
    trimmed_table(headers, lines)


def preview_summary(rows: Sequence[PreviewRow]) -> str:
    covered = {(row.resource, row.path) for row in rows}
    contested = {(row.resource, row.path) for row in rows if row.contested}
    advice = "; declare their owners" if contested else ""
    return f"Of {counted(len(covered), 'covered field')}, {len(contested):,} would stay contested{advice}."


def _behind(policy: Policy, manager: str) -> tuple[str, ...]:
    return tuple(map(str, policy.writers_behind(manager))) or (manager,)


def _program(policy: Policy, manager: str) -> tuple[str, ...]:
    """The names of one tool, such as Argo CD's for an apply and for an update, are one writer."""
    return tuple(map(str, policy.writers_behind(manager))) or (tool_of(manager) or manager,)


def _doubt(outlook: Outlook, sides: int) -> str:
    """A fight leaves a field with whoever wrote last, which differs from object to object."""
    if outlook.basis in _GUESSED and sides > 1:
        return "held by others elsewhere: may be contested"
    return "any account under its manager name may write it" if outlook.basis == "presumed" else ""
