"""Finds values in an object by the paths that the table of built-in kinds is written in.

Keys are joined by dots. `a|b` is either key, and `*` is a glob. `ports[port,protocol=TCP]` is each item of a list with
those keys and defaults, and `rules[]` each item of a list that has none. The empty path is the value itself.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from webhook.fields import globs
from webhook.fields.paths import Path
from webhook.fields.values import MISSING, canonical

Found = dict[Path, Any]
"""Values by their paths."""

_STEP = re.compile(r"([^.\[]+)(?:\[(.*?)\])?")


class PlaceStep(NamedTuple):
    names: tuple[str, ...]
    item_keys: tuple[str, ...] | None
    """None if the step does not go on to the items of a list."""


@cache
def steps_of(place: str) -> tuple[PlaceStep, ...]:
    return tuple(
        PlaceStep(tuple(step[1].split("|")), None if step[2] is None else tuple(filter(None, step[2].split(","))))
        for step in _STEP.finditer(place)
    )


def find(value: Any, place: str) -> Found:
    found: Found = {} if value is MISSING else {(): value}
    for step in steps_of(place):
        found = _below(found, step)
    return found


class Finder:
    """Does what `find` does for many places in one value, and walks their common steps only once."""

    def __init__(self, value: Any) -> None:
        self._found: dict[tuple[PlaceStep, ...], Found] = {(): {(): value}}

    def __call__(self, place: str) -> Found:
        return self._at(steps_of(place))

    def _at(self, steps: tuple[PlaceStep, ...]) -> Found:
        if steps not in self._found:
            self._found[steps] = _below(self._at(steps[:-1]), steps[-1])
        return self._found[steps]


def _below(found: Found, step: PlaceStep) -> Found:
    if not found:
        return found
    below = {
        (*path, f"f:{key}"): node[key]
        for path, node in found.items()
        if type(node) is dict
        for name in step.names
        for key in ([key for key in node if globs.matches(name, key)] if "*" in name else [name])
        if node.get(key) is not None
    }
    if step.item_keys is None:
        return below
    lists = [(path, items) for path, items in below.items() if type(items) is list]
    return {(*path, _element(item, step.item_keys)): item for path, items in lists for item in items}


def _element(item: Any, keys: tuple[str, ...]) -> str:
    if keys and type(item) is dict:
        named = (key.partition("=") for key in keys)
        return "k:" + canonical({name: item.get(name, default) for name, _, default in named})
    return "v:" + canonical(item)
