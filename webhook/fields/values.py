"""JSON values, compared as Kubernetes compares them."""

from enum import Enum
from typing import Any, Final

import msgspec


class Missing(Enum):
    """The value of a field that is not there. `None` cannot serve, since null is a value."""

    MISSING = "missing"


MISSING: Final = Missing.MISSING

_SORTED = msgspec.json.Encoder(order="sorted")
_sorted_json = _SORTED.encode


def canonical(value: Any) -> str:
    """Returns JSON with sorted keys, so that equal values have equal texts."""
    return _sorted_json(value).decode()


def canonical_each(values: list[Any]) -> list[str]:
    """Returns each value's canonical text. For many small values it is quicker than a call for each."""
    return _SORTED.encode_lines(values).decode().split("\n")[:-1]


def same(a: Any, b: Any) -> bool:
    """Compares two values, and keeps `true` apart from `1` at any depth."""
    return a is b or (a == b and (type(a) is str or _sorted_json(a) == _sorted_json(b)))
