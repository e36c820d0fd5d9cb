"""The path of one field. Its elements are spelt as in FieldsV1: `f:name`, `k:{"key":1}` and `v:"value"`."""

import re
from typing import Any

import msgspec

from webhook.fields.values import canonical

Path = tuple[str, ...]

LABELS: Path = ("f:metadata", "f:labels")
ANNOTATIONS: Path = ("f:metadata", "f:annotations")

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9_./:@+-]+")


def is_item(element: str) -> bool:
    return element.startswith(("k:", "v:"))


def content(element: str) -> Any:
    """Returns the keys of a `k:` element or the value of a `v:` one, or None if its JSON is damaged."""
    try:
        return msgspec.json.decode(element[2:])
    except msgspec.DecodeError:
        return None


def respelt(element: str) -> str:
    """Returns an element's canonical spelling, since an item's JSON can be written in many ways."""
    return element[:2] + canonical(content(element)) if is_item(element) else element


def as_text(value: Any) -> str:
    """Spells the value of an item's key as an item selector does."""
    return value if isinstance(value, str) else canonical(value)


def dotted_key(key: str) -> str:
    return f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{canonical(key)}]"


def dotted(path: Path) -> str:
    """Spells a path in the dotted form that a rule takes."""
    text = "".join([dotted_key(element[2:]) if element[0] == "f" else _dotted_item(element) for element in path])
    return text if text.startswith(".") else f".{text}"


def _dotted_item(element: str) -> str:
    value = content(element)
    if element[0] == "v" or not isinstance(value, dict) or not value:
        return f"[={canonical(value)}]"
    return "[" + ",".join(f"{_quoted(key)}={_quoted(as_text(part))}" for key, part in value.items()) + "]"


def _quoted(text: str) -> str:
    return text if _PLAIN_VALUE.fullmatch(text) else canonical(text)
