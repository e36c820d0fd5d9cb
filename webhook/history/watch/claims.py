"""The fields that one write moved from a manager to another, read off managedFields before and after it.

A claim moves when a write changes the value, so no value is needed.
"""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.fields.changes import ManagerId
from webhook.fields.fieldsv1 import members
from webhook.fields.paths import ANNOTATIONS, LABELS, Path, content, respelt
from webhook.ownership.entries import NOBODY, RECORD_KEY, ManagedFields, name_of
from webhook.ownership.managers import is_same_program
from webhook.policy.model import SECRETS, Resource

UNKNOWN = "(unknown)"
"""Whoever removed a field. managedFields has no author for a removal."""


class Gone(NamedTuple):
    holders: frozenset[str]
    remover: str


Claims = dict[Path, frozenset[str]]


def moved_claims(
    old: ManagedFields, new: ManagedFields, before: Claims, after: Claims, gone: dict[Path, Gone]
) -> Iterator[tuple[Path, str, str]]:
    """Gives each field with its loser and its winner. `gone` has the object's earlier removals, and is updated."""
    paths = before | after
    # Owning a map is not owning its keys, and a map that has lost them all looks like a field.
    maps = {path[:n] for path in (*paths, *gone) for n in range(1, len(path)) if path[n - 1][0] == "f"}
    remover = _writer(old, new, maps)
    for path in paths:
        was = before.get(path, frozenset())
        now = after.get(path, frozenset())
        if was == now or path in maps:
            continue
        if path[-1][0] == "k" and was and now:  # whoever applies a field of an item has to name the item
            continue
        # The fields of an item that comes or goes whole are told under the item's name.
        if not (was and now) and any((path[:n] in before) != (path[:n] in after) for n in _item_ends(path)):
            continue
        for loser, winner in _moves(path, was, now, remover, gone):
            if not is_same_program(loser, winner) and loser not in NOBODY and winner not in NOBODY:
                yield path, loser, winner


def _moves(
    path: Path, was: frozenset[str], now: frozenset[str], remover: str, gone: dict[Path, Gone]
) -> list[tuple[str, str]]:
    """Gives each loser and winner. A removal by someone unknown counts only once the field is put back."""
    if was and now:
        return [(loser, min(now - was or now)) for loser in sorted(was - now)[:1]]
    if was:
        if remover in was:
            return []
        gone[path] = Gone(was, remover)
        return [] if remover == UNKNOWN else [(min(was), remover)]
    earlier = gone.pop(path, None)
    if earlier is None:
        return []
    if earlier.remover != UNKNOWN:
        return [(earlier.remover, min(now))]
    if now & earlier.holders:
        return [(min(now & earlier.holders), UNKNOWN), (UNKNOWN, min(now & earlier.holders))]
    return [(min(earlier.holders), min(now))]


def claims_of(resource: Resource, managed: ManagedFields) -> Claims:
    claims: Claims = {}
    for manager_id, entry in managed.entries.items():
        for member in members(entry.fields):
            path = tuple(map(respelt, member))
            if resource == SECRETS and path[0] == "f:stringData":
                path = ("f:data", *path[1:])
            if path not in (LABELS, ANNOTATIONS) and path[0] != RECORD_KEY and not _is_key_of_item(path):
                claims[path] = claims.get(path, frozenset()) | {name_of(manager_id)}
    return claims


def _is_key_of_item(path: Path) -> bool:
    keys = content(path[-2]) if len(path) > 1 and path[-2][0] == "k" else None
    return isinstance(keys, dict) and path[-1][2:] in keys


def _item_ends(path: Path) -> list[int]:
    return [depth for depth in range(1, len(path)) if path[depth - 1][0] == "k"]


def _writer(old: ManagedFields, new: ManagedFields, maps: set[Path]) -> str:
    """Gives the one manager whose entry shows that it has written."""

    def has_written(manager_id: ManagerId) -> bool:
        was = old.entries.get(manager_id)
        now = new.entries[manager_id]
        return was is None or was.time != now.time or bool({*members(now.fields)} - {*members(was.fields)} - maps)

    names = {
        manager_id.manager for manager_id in new.entries if manager_id.manager not in NOBODY and has_written(manager_id)
    }
    return names.pop() if len(names) == 1 else UNKNOWN
