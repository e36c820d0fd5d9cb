"""A parsed document that remembers its text."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

NOT_MERGEABLE = "its anchors or layout do not let the two texts be merged"
_SPACES = re.compile(" *")


class Element(Struct, gc=False):
    """A scalar, map or list at `text[start:end]`. What only a merge needs is worked out when it is asked for."""

    text: str
    value: Any
    start: int
    end: int

    @property
    def divisible(self) -> bool:
        """Says whether it can be edited inside. A scalar, an alias and a tagged value are only taken whole."""
        return False

    @property
    def opened(self) -> int:
        """Returns the position just after a flow collection's bracket, or 0 in block style."""
        return 0

    @property
    def spelling(self) -> str:
        """Returns a scalar's own text if that means the same wherever it is put, or else an empty string."""
        return ""

    @property
    def tangled(self) -> bool:
        """Says whether it holds an anchor or an alias, whose text cannot be moved to another document."""
        return False

    def members(self) -> "list[Member]":
        return []


Pair = tuple[Element | None, Element]
"""A key and its value, or None and an item."""


class Member(Struct, gc=False):
    """An entry of a map or list. In block style, `start` and `end` take in its whole lines."""

    name: str | None
    """The key as a string. None for an item, and for YAML's merge key."""
    start: int
    end: int
    pair: "Pair | Callable[[Member], Pair]"
    """This is the key and the value, or a function that parses them when they are first needed."""

    @property
    def key(self) -> Element | None:
        return self._parsed()[0]

    @property
    def element(self) -> Element:
        return self._parsed()[1]

    def _parsed(self) -> Pair:
        if callable(self.pair):
            self.pair = self.pair(self)
        return self.pair


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1 or int(text.startswith("\ufeff"))


def indent_at(text: str, start: int) -> int:
    spaces = _SPACES.match(text, start)
    return spaces.end() - start if spaces else 0


def number(value: float) -> Any:
    """Tools that rewrite a document turn 1.0 into 1, which is no change. NaN and infinity are not JSON."""
    if value != value or abs(value) == float("inf"):
        return {"!!float": repr(value)}
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
