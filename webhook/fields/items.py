"""The items of a list, told apart by their keys or by their whole value."""

from collections.abc import Collection, Sequence
from itertools import repeat
from typing import Any

from webhook.fields.paths import content
from webhook.fields.values import MISSING, canonical, canonical_each

Slot = tuple[str, int]
"""An item's element, and how many items before it have the same one."""


class Duplicates(list[Any]):
    """Items with the same key. They are one field."""


class Items:
    def __init__(
        self, items: Sequence[Any], keys: Sequence[str], claimed: Collection[str] = (), named_as: Sequence[Any] = ()
    ) -> None:
        """With no `keys` the items are a set. `claimed` are the elements that managedFields has for this list.

        With `named_as`, each item gets the element of the one in its place there.
        """
        elements = _elements(named_as or items, keys)
        if keys and claimed:
            elements = _with_defaults(elements, keys, claimed)
        self._values = dict(zip(elements, items, strict=True))
        self.slots: dict[Slot, Any] = dict(zip(zip(elements, repeat(0)), items, strict=True))
        if len(self._values) < len(items):
            self._group_duplicates(elements, items)

    def _group_duplicates(self, elements: list[str], items: Sequence[Any]) -> None:
        groups: dict[str, Duplicates] = {}
        self.slots.clear()
        for element, item in zip(elements, items, strict=True):
            group = groups.setdefault(element, Duplicates())
            self.slots[element, len(group)] = item
            group.append(item)
        self._values.update((element, group) for element, group in groups.items() if len(group) > 1)

    def values(self) -> dict[str, Any]:
        return self._values


def as_group(value: Any) -> list[Any]:
    """Returns the items that one value of `Items.values` stands for."""
    if value is MISSING:
        return []
    return value if isinstance(value, Duplicates) else [value]


def _elements(items: Sequence[Any], keys: Sequence[str]) -> list[str]:
    names: list[dict[str, Any]] = [{} for _ in items]
    for key in keys:
        for name, item in zip(names, items, strict=True):
            if isinstance(item, dict) and key in item:
                name[key] = item[key]
    texts = canonical_each([name or item for name, item in zip(names, items, strict=True)])
    return [("k:" if name else "v:") + text for name, text in zip(names, texts, strict=True)]


def _with_defaults(elements: list[str], keys: Sequence[str], claimed: Collection[str]) -> list[str]:
    """Renames each item that omits a key after the one claim that fits it, which has the key's default."""
    unclaimed = set(elements).difference(claimed)
    if not unclaimed:
        return elements
    spare = [(element, content(element)) for element in set(claimed).difference(elements)]
    given = {element: _given(element, keys) for element in unclaimed}
    fitting: dict[str, list[str]] = {}
    for names in {tuple(value) for value in given.values() if len(value) < len(keys)}:
        for element, value in spare:
            if isinstance(value, dict) and all(name in value for name in names):
                fitting.setdefault(canonical({name: value[name] for name in names}), []).append(element)
    only = {element: fits[0] for element in given if len(fits := fitting.get(canonical(given[element]), [])) == 1}
    return [only.get(element, element) for element in elements]


def _given(element: str, keys: Sequence[str]) -> dict[str, Any]:
    value = content(element)
    return {key: value[key] for key in keys if key in value} if isinstance(value, dict) else {}
