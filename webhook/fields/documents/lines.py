"""A text whose lines are a list. Each line that is not blank is an item, and its line end is no part of it.

A PEM block, such as a certificate, is one item. `line_names.py` tells equal lines in different blocks apart.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import filterfalse
from typing import Any

from webhook.fields.documents.blocks import Line, Shape, may_have_blocks, tree_of
from webhook.fields.documents.limits import MAX_VALUES, TOO_MANY_VALUES, Budget, TooLargeError, UnreadableError
from webhook.fields.documents.line_names import Name, Names, name_of, stored_names, written_names
from webhook.fields.documents.tree import NOT_MERGEABLE, Element

_MARK = "\ufeff"
_LINES_A_STEP = 8
_STEPS_A_LINE_IN_BLOCKS = 4
_PEM_START = "-----BEGIN "
_PEM_OR_LINE = re.compile(r"(-----BEGIN .*\n(?:[A-Za-z0-9+/=]++\r?\n)*+-----END .*|.*)(?:\n|\Z)")
_TORN = "a line would be left outside its block, or a block without its end"
_SIBLING_ORDER = {Shape.SECTION: 1, Shape.CLOSING: 2}
"""A line after a section would become part of it, and one after a closing line would leave its block."""

_Slot = tuple[str | Name, int]
"""An item, and how many before it are the same."""


class _Version:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = _items_in(text)
        self.items: list[Any] = self.lines
        self.is_flat = not may_have_blocks(text.removeprefix(_MARK))

    @cached_property
    def root(self) -> Line:
        return tree_of(self.lines)

    @cached_property
    def names(self) -> Names:
        """These are its names as a stored text. A written text gets others."""
        return stored_names(self.root)


class LineVersions:
    """Reads the stored text and then the written one, and merges the two."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._old = self._new = _Version("")
        self._has_old = False
        self._arranged_root = Line("")

    @property
    def _is_flat(self) -> bool:
        return self._old.is_flat and self._new.is_flat

    def read(self, text: str) -> Element:
        """Raises UnreadableError."""
        count = text.count("\n")
        self._budget.spend(count // _LINES_A_STEP)
        if count > MAX_VALUES:
            raise TooLargeError(TOO_MANY_VALUES)
        version = _Version(text)
        if not (version.is_flat and self._old.is_flat):
            self._budget.spend(_STEPS_A_LINE_IN_BLOCKS * len(version.lines))
            if self._has_old:
                version.names = written_names(version.root, self._old.root, self._old.names, self._budget)
            version.items = [name.item for name in version.names.values()]
        if self._has_old:
            self._new = version
        else:
            self._old = version
            self._has_old = True
        return Element(text, version.items, 0, len(text))

    def arranged(self, wanted: list[Any]) -> list[Any]:
        """Puts each wanted line into its own block, and drops all of a new block that has lost a line.

        Raises UnreadableError if a stored block would be torn.
        """
        if self._is_flat:
            return wanted
        self._budget.spend(_STEPS_A_LINE_IN_BLOCKS * len(wanted))
        names = self._old.names | self._new.names
        lines = {name: line for line, name in names.items()}
        kept = set(map(name_of, wanted))
        kept -= self._broken_new_blocks(kept)
        self._check_ends(kept)
        children: dict[Name | None, list[Name]] = {}
        for name in filter(kept.__contains__, map(name_of, wanted)):
            parent = lines[name].parent
            children.setdefault(names.get(parent) if parent else None, []).append(name)
        order = list(_depth_first(children, None, lines))
        if len(order) < sum(map(len, children.values())):
            raise UnreadableError(_TORN)
        # The blocks that a reader finds in the result must be those that were meant.
        self._arranged_root = tree_of([name.text for name in order])
        found = dict(zip(self._arranged_root.below(), order, strict=True))
        for line, name in found.items():
            meant = lines[name].parent
            if line.shape is not Shape.COMMENT and line.parent and meant and found.get(line.parent) != names.get(meant):
                raise UnreadableError(_TORN)
        return [name.item for name in order]

    def _broken_new_blocks(self, kept: set[Name]) -> set[Name]:
        """Returns the names of all lines in the added blocks of which a line is not kept."""
        stored = set(self._old.names.values())
        names = self._new.names
        broken: set[Name] = set()
        for line, name in names.items():
            is_outermost = line.parent not in names or names[line.parent] in stored
            if line.children and is_outermost and name not in stored:
                block = {name, *(names[each] for each in line.below())}
                if not block <= kept:
                    broken |= block
        return broken

    def _check_ends(self, kept: set[Name]) -> None:
        """A stored block that goes back must get its closing line back too."""
        written = set(self._new.names.values())
        names = self._old.names
        for line, name in names.items():
            start = names[line.parent] if line.shape is Shape.CLOSING and line.parent else None
            if start in kept and start not in written and name not in kept:
                raise UnreadableError(_TORN)

    def renamed(self, result: list[Any] | None) -> list[tuple[Any, Any]]:
        """Pairs each item whose name changes, once `result` is stored, with the item that it then is.

        `result` is what `arranged` last returned, or None if the written text is stored. A removed line is numbered
        after those that stay, as it would be if it came back. A written line that is dropped is paired with None.
        """
        if self._is_flat:
            return []
        staying = [name_of(item) for item in (self._new.items if result is None else result)]
        root = self._new.root if result is None else self._arranged_root
        final: dict[Name, Name | None] = dict(zip(staying, stored_names(root).values(), strict=True))
        highest = Counter(name.text for name in set(filter(None, final.values())))
        for name in self._old.names.values():
            if name not in final:
                highest[name.text] += 1
                final[name] = Name(name.text, highest[name.text])
        for name in self._new.names.values():
            if name.number < 0:
                final.setdefault(name, None)
        return [(name.item, after and after.item) for name, after in final.items() if name != after]

    def merged(self, wanted: list[Any]) -> str:
        """Returns the old text with the wanted lines. Its blank lines stay, and each old line keeps its end."""
        base = self._old if self._old.text else self._new
        text = _joined(base, self._new, wanted)
        if _items_in(text) != [item if type(item) is str else item["line"] for item in wanted]:
            raise UnreadableError(NOT_MERGEABLE)
        return text


def _depth_first(children: dict[Name | None, list[Name]], of: Name | None, lines: dict[Name, Line]) -> Iterator[Name]:
    siblings = children.get(of, [])
    ranks = []
    rank = _SIBLING_ORDER[Shape.CLOSING]
    for name in reversed(siblings):  # a comment stays with the line below it
        if lines[name].shape is not Shape.COMMENT:
            rank = _SIBLING_ORDER.get(lines[name].shape, 0)
        ranks.append(rank)
    for _, name in sorted(zip(reversed(ranks), siblings, strict=True), key=lambda each: each[0]):
        yield name
        if name in children:
            yield from _depth_first(children, name, lines)


def _pieces(text: str) -> list[str]:
    """Cuts a text at each line feed that is not inside a PEM block."""
    return _PEM_OR_LINE.findall(text) if _PEM_START in text else text.split("\n")


def _items_in(text: str) -> list[str]:
    pieces = filterfalse(str.isspace, filter(None, _pieces(text.removeprefix(_MARK))))
    return [piece.rstrip("\r").replace("\r\n", "\n") for piece in pieces]


def _joined(base: _Version, new: _Version, wanted: list[Any]) -> str:
    text = base.text
    stored, last_blanks = _layout(base)
    written = _layout(new)[0]
    order = list(_numbered(wanted))
    kept = set(order)

    # The blank lines before each line that stays. Those of a line that goes pass to the next.
    gaps: list[list[str]] = [[]]
    for line, (blanks, _) in stored.items():
        gaps[-1].append(blanks)
        if line in kept:
            gaps.append([])
    gaps[-1].append(last_blanks)
    gaps.reverse()

    # A new line ends as the one before it does, so that a writer's LF does not get into a file of CRLF.
    end = next(filter(None, (_end(each) for each in (text, new.text))), "\n")
    pieces = []
    unended = False
    for line in order:
        if line in stored:
            pieces += gaps.pop()
            own_end = stored[line][1]
            unended = not own_end.endswith("\n")
            end = end if unended else own_end
        else:
            blanks, own_end = written.get(line, ("", "\n"))
            if blanks and "".join(gaps[-1]).endswith("\n"):  # the writer put it after a blank line too
                pieces += gaps[-1]
                gaps[-1] = []
            unended = not own_end.endswith("\n") and not text.endswith("\n")
        own = line[0] if isinstance(line[0], str) else line[0].text
        pieces += [own.replace("\n", "\r\n") if end.endswith("\r\n") else own, end]
    tail = "".join(gaps.pop())
    if unended and not tail:
        pieces.pop()
    return (_MARK if text.startswith(_MARK) else "") + "".join(pieces) + tail


def _end(text: str) -> str:
    """How the first line ends, if it does."""
    first, newline, _ = text.partition("\n")
    return newline and ("\r\n" if first.endswith("\r") else "\n")


def _layout(version: _Version) -> tuple[dict[_Slot, tuple[str, str]], str]:
    """Returns each item with the blank lines before it and its line end, and the blank lines after the last."""
    text = version.text.removeprefix(_MARK)
    around = []
    at = blank_from = 0
    for piece in _pieces(text):
        start = at
        at += len(piece) + 1
        if piece and not piece.isspace():
            around.append((text[blank_from:start], text[start + len(piece.rstrip("\r")) : at]))
            blank_from = at
    return dict(zip(_numbered(version.items), around, strict=True)), text[blank_from:]


def _numbered(items: Iterable[Any]) -> Iterator[_Slot]:
    seen: dict[str | Name, int] = {}
    for item in items:
        key = item if type(item) is str else name_of(item)
        seen[key] = count = seen.get(key, -1) + 1
        yield key, count
