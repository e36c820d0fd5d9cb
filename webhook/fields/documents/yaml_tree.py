"""The elements of a YAML document."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from webhook.fields.documents.limits import UnreadableError
from webhook.fields.documents.tree import NOT_MERGEABLE, Element, Member, Pair, indent_at, line_start

MAX_ENTRY_DEPTH = 20
"""How many levels an entry may have, if it is to be read apart from its document."""
_SPECIAL_IN_FLOW = re.compile(r"[,\[\]{}?:\n\r]")


class YamlElement(Element, gc=False):
    name: str | None = None
    """A scalar's text, for when it is a key."""
    style: str | None = None
    """A scalar's quote or block indicator, and empty for a plain one. None for all else."""
    linked: bool = False
    """The element is or holds an anchor or an alias."""
    children: "list[YamlElement] | None" = None
    """A list's items, or a map's keys and values in turn. An `EntryRun` stands for an item, or a key and its value."""
    after_bracket: int = 0
    tagged: bool = False

    @property
    def divisible(self) -> bool:
        return self.children is not None and not self.tagged

    @property
    def opened(self) -> int:
        return self.after_bracket

    @property
    def spelling(self) -> str:
        if self.style is None or self.linked:
            return ""
        own = self.text[self.start : self.end]
        movable = "\n" not in own and self.style in "'\"" if self.style else not _SPECIAL_IN_FLOW.search(own)
        return own if movable else ""

    @property
    def tangled(self) -> bool:
        return self.linked

    def members(self) -> list[Member]:
        members: list[Member] = []
        children = iter(self.children or () if self.divisible else ())
        for first in children:
            key, element = (None, first) if type(self.value) is list else (first, next(children))
            if isinstance(element, EntryRun):
                members += element.members()
                continue
            name = key.name if key and not is_merge(key, element.value) else None
            start, end = (first.start, element.end) if self.opened else _whole_lines(key, element)
            if members and start < members[-1].end:  # as where lines end in a lone CR
                raise UnreadableError(NOT_MERGEABLE)
            members.append(Member(name, start, end, (key, element)))
        return members


class EntrySummary(Struct, gc=False):
    """What an entry of a block map or list means, wherever it stands."""

    name: str | None
    value: Any
    size: int
    """How many values it is written with."""
    length: int
    """This counts the characters of its lines, without the comments and blank lines that follow."""


class EntryRun(YamlElement, gc=False, kw_only=True):
    """Entries in a row that were read apart from their document."""

    entries: list[EntrySummary]
    starts: list[int]
    following: int
    """Where the text goes on."""
    parse: Callable[[Member], Pair]

    def members(self) -> list[Member]:
        parse = self.parse
        placed = zip(self.entries, self.starts, strict=True)
        return [Member(entry.name, start, start + entry.length, parse) for entry, start in placed]


def is_merge(key: YamlElement, value: Any) -> bool:
    return (
        key.name == "<<"
        and key.spelling == "<<"
        and all(isinstance(source, dict) for source in (value if isinstance(value, list) else [value]))
    )


def _whole_lines(key: Element | None, element: Element) -> tuple[int, int]:
    text = element.text
    end = element.end
    start = line_start(text, (key or element).start)
    # An item's dash stands before its value, which may start with a dash too.
    while key is None and start > 1 and not text.startswith("-", start + indent_at(text, start), element.start):
        start = line_start(text, start - 1)
    return start, end if text[end - 1] == "\n" else text.find("\n", end) + 1 or len(text)
