"""The fields of an object that paths on a command line name."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from webhook.commands.common.objects import Stored
from webhook.commands.common.values import shown_path
from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern
from webhook.fields.split import Split
from webhook.policy.model import Match, Policy, Rule
from webhook.survey.fields import Owned, survey
from webhook.text import did_you_mean

_MAX_COMPARED = 2000


@dataclass(frozen=True)
class NamedFields:
    fields: list[Owned]
    around: list[Owned]
    """The fields that a path leads into, and that no given policy shows to have such a part."""
    guess: Policy | None = None
    """A policy that splits those values as the paths do. Its parts are among `fields`."""


def named_fields(stored: Stored, policies: Sequence[Policy], patterns: Sequence[Pattern]) -> NamedFields:
    """Returns the fields at and below the patterns, or every field if there is no pattern.

    A path may lead into a value that managedFields sees as one. The policy that splits it need not be known here,
    for a webhook may have it from a file, and the path itself shows how to split.
    """
    data = _sections(stored.data, patterns)
    fields = survey(stored.resource, data, policies, time.time())
    if not patterns:
        return NamedFields(fields, [])
    entered = [(f, pattern) for pattern in patterns for f in _entered(fields, pattern)]
    around = list({f.path: f for f, _ in entered}.values())
    unsplit = [(f, p) for f, p in entered if f.whole is None and not any(rule.split for rule in f.rules.values())]
    if not unsplit:
        return NamedFields(_named(fields, patterns), around)
    texts = {pattern[: len(f.path)] for f, pattern in unsplit if isinstance(f.value, str)}
    guess = _splitting(frozenset(texts), frozenset(pattern for _, pattern in unsplit))
    fields = survey(stored.resource, data, (*policies, guess), time.time())
    for field in fields:
        field.rules.pop(guess, None)
    return NamedFields(_named(fields, patterns), around, guess)


def without_items(fields: Sequence[Owned]) -> list[Owned]:
    """Leaves out each list item and split value whose fields follow it."""
    return [
        field
        for field, following in zip(fields, [*fields[1:], None], strict=False)
        if following is None or following.path[: len(field.path)] != field.path
    ]


def suggestion(stored: Stored, policies: Sequence[Policy], text: str) -> str:
    """A "did you mean" for a path that names nothing."""
    fields = survey(stored.resource, stored.data, policies)[:_MAX_COMPARED]
    return did_you_mean(text, [shown_path(stored.resource, field.path, field.whole) for field in fields])


def overlaps(pattern: Pattern, path: Path, items: dict[Path, Any] | None = None) -> bool:
    """Whether the pattern and the path agree as far as the shorter goes.

    `items` holds list items by their paths, so that `[name=http]` finds an item whose list is keyed by something else.
    """
    for depth, (step, element) in enumerate(zip(pattern, path, strict=False), 1):
        if not step.matches(element, items.get(path[:depth]) if items and element[0] != "f" else None):
            return False
    return True


def _named(fields: list[Owned], patterns: Sequence[Pattern]) -> list[Owned]:
    items = _items(fields)
    return [f for f in fields if any(len(p) <= len(f.path) and overlaps(p, f.path, items) for p in patterns)]


def _entered(fields: list[Owned], pattern: Pattern) -> Iterator[Owned]:
    """The innermost fields on the way to what the pattern names, where that is no field itself."""
    items = _items(fields)
    reached = [field for field in fields if overlaps(pattern, field.path, items)]
    for field in without_items(reached):
        if len(field.path) < len(pattern) and field.kind is not FieldKind.ITEM:
            yield field


def _items(fields: list[Owned]) -> dict[Path, Any]:
    return {field.path: field.value for field in fields if field.path[-1][0] != "f"}


def _sections(data: dict[str, Any], patterns: Sequence[Pattern]) -> dict[str, Any]:
    """The object without the top-level fields that no pattern reaches, which a scan need not walk."""
    if not patterns or not all(patterns):
        return data
    return {
        key: value
        for key, value in data.items()
        if key in ("apiVersion", "metadata") or any(pattern[0].matches(f"f:{key}") for pattern in patterns)
    }


@lru_cache(maxsize=16)  # the same policy for each object of a scan, so that its scope is worked out once
def _splitting(texts: frozenset[Pattern], patterns: frozenset[Pattern]) -> Policy:
    return Policy("", Match(()), (Rule(tuple(texts), split=Split("yaml")), Rule(tuple(patterns), number=1)))
