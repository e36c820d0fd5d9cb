"""What `plan` finds, and what would settle it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from webhook.commands.plan.states import FieldState
from webhook.history.events import Party

_MAX_NAMES = 5


class Level(StrEnum):
    BLOCKER = "blocker"
    WARNING = "warning"
    NOTE = "note"


class PolicyEdit(NamedTuple):
    policy: str
    how: Literal["prepend", "append", "set", "remove"]
    key: str
    """This is a key of the policy's spec, or empty for the whole policy."""
    value: Any = None
    number: int | None = None
    """Which item of that list is set or removed."""


@dataclass
class Fix:
    """One way to settle a finding."""

    purpose: str
    """The start of a sentence."""
    edits: list[PolicyEdit] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


@dataclass
class AffectedField:
    resource: str
    path: str
    objects: set[str] = field(default_factory=set)
    writes: int = 0
    detail: str = ""


@dataclass
class Finding:
    kind: str
    level: Level
    summary: str
    parties: Iterable[Party] = ()
    fields: list[AffectedField] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fixes: list[Fix] = field(default_factory=list)


def affected(states: Iterable[tuple[FieldState, int, str]]) -> list[AffectedField]:
    """Sums up states, each with its writes and a detail, in one row for each field. The busiest is first."""
    rows: dict[tuple[str, str, str], AffectedField] = {}
    for state, writes, detail in states:
        row = rows.setdefault((*state.key, detail), AffectedField(*state.key, detail=detail))
        row.objects.update(state.objects)
        row.writes += writes
    return sorted(rows.values(), key=lambda row: (-row.writes, -len(row.objects), row.resource, row.path))


def listed(names: Iterable[str]) -> str:
    ordered = sorted(set(names))
    if len(ordered) > _MAX_NAMES:
        ordered[_MAX_NAMES - 1 :] = [f"{len(ordered) - _MAX_NAMES + 1:,} more"]
    return " and ".join(filter(None, [", ".join(ordered[:-1]), *ordered[-1:]]))
