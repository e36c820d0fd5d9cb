"""Sets one field in a copy of an object."""

import json
from typing import Any

from webhook.commands.common.output import as_yaml
from webhook.fields.documents.limits import UnreadableError
from webhook.fields.paths import Path, content, is_item
from webhook.fields.split import Documents, Split
from webhook.fields.values import MISSING, same


class NoPlaceError(Exception):
    """The object has no place for the field."""


def with_value(node: Any, path: Path, value: Any, split: Split | None = None) -> Any:
    """Returns a copy that has the value at the path, or that lacks the field if the value is MISSING.

    A map on the way is made if it is missing, and a list item is not. An item that comes back goes at the end of its
    list. `split` says how to read a string that the path leads into.
    """
    if not path:
        return value
    if isinstance(node, str) and split and split.document in ("yaml", "json"):
        return _in_document(node, path, value, split)
    if is_item(path[0]):
        return _in_list([] if node is MISSING else node, path, value, split)
    return _in_map({} if node is MISSING else node, path, value, split)


def value_at(node: Any, path: Path) -> Any:
    """Returns MISSING if the path leads nowhere. It does not look inside strings."""
    for element in path:
        if is_item(element) and isinstance(node, list):
            node = next((item for item in node if is_element_of(element, item)), MISSING)
        elif not is_item(element) and isinstance(node, dict):
            node = node.get(element[2:], MISSING)
        else:
            return MISSING
    return node


def is_element_of(element: str, item: Any) -> bool:
    """Whether a `k:` or `v:` element of a path names this item."""
    wanted = content(element)
    if element[0] == "v":
        return same(wanted, item)
    return isinstance(item, dict) and all(key in item and same(item[key], part) for key, part in wanted.items())


def _in_map(node: Any, path: Path, value: Any, split: Split | None) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise NoPlaceError
    key = path[0][2:]
    child = with_value(node.get(key, MISSING), path[1:], value, split)
    if child is MISSING:
        return {name: part for name, part in node.items() if name != key}
    return node | {key: child}


def _in_list(node: Any, path: Path, value: Any, split: Split | None) -> list[Any]:
    if not isinstance(node, list):
        raise NoPlaceError
    places = [place for place, item in enumerate(node) if is_element_of(path[0], item)]
    if not places and len(path) == 1 and is_element_of(path[0], value):
        return [*node, value]
    if len(places) != 1:
        raise NoPlaceError
    (place,) = places
    child = with_value(node[place], path[1:], value, split)
    return [*node[:place], *([] if child is MISSING else [child]), *node[place + 1 :]]


def _in_document(text: str, path: Path, value: Any, split: Split) -> str:
    """The rest of the text, with its comments, stays as it is."""
    documents = Documents(split, encoded=False)
    try:
        present = documents.read(text)
        wanted = with_value(present.value if present else MISSING, path, value)
        spelt = json.dumps(wanted, indent=2) if split.document == "json" else as_yaml(wanted)
        return documents.write(present, documents.read(spelt), wanted)
    except UnreadableError:
        raise NoPlaceError from None
