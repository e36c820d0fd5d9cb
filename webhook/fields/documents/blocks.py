"""Finds the blocks in a text of lines, whatever its format.

A line opens a block if it ends in an opening bracket, is a `[section]`, or has deeper lines below it. The lines up to
the block's end are its children, and so is a line that closes it. A comment stands wherever the line below it does.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct

from webhook.fields.documents.limits import MAX_DEPTH, TOO_DEEP, UnreadableError

_OPENS = re.compile(r"[{\[(](?:[ \t]+#.*)?$")
_CLOSING_WORD = re.compile(r"</|(?:end|fi|done|esac)\b")
_COMMENTS = ("#", ";", "//")
_MAY_START_OR_CONTINUE = re.compile(r"\n[\[ \t]")
_MAY_OPEN = re.compile(r"[{\[(][ \t\r]*(?:#|\n|\Z)")


class Shape(Enum):
    PLAIN = auto()
    BRACKET = auto()
    """The line ends in an opening bracket."""
    SECTION = auto()
    CLOSING = auto()
    COMMENT = auto()


class Line(Struct, eq=False):
    text: str
    shape: Shape = Shape.PLAIN
    indent: int = -1
    parent: "Line | None" = None
    children: "list[Line]" = []

    def below(self) -> "Iterator[Line]":
        """Yields all the lines in this block, in the order of the text."""
        pending = self.children[::-1]
        while pending:
            line = pending.pop()
            yield line
            pending += reversed(line.children)


def may_have_blocks(text: str) -> bool:
    """A quick test that spares a flat text, which is the usual kind, all further work."""
    return bool(_MAY_START_OR_CONTINUE.search("\n" + text) or _MAY_OPEN.search(text))


def tree_of(texts: Sequence[str]) -> Line:
    """Returns a root that stands for the whole text. Raises UnreadableError."""
    root = Line("", Shape.SECTION)
    open_blocks = [root]
    comments: list[Line] = []
    for text in texts:
        body = text.strip(" \t\r")
        line = Line(text, indent=len(text) - len(text.lstrip(" \t")))
        if body.startswith(_COMMENTS):
            line.shape = Shape.COMMENT
            comments.append(line)
            continue
        _adopt(_place(line, body, open_blocks), [*comments, line])
        comments.clear()
        if line.shape is not Shape.CLOSING:
            open_blocks.append(line)
        if len(open_blocks) > MAX_DEPTH + 1:
            raise UnreadableError(TOO_DEEP)
    _adopt(root, comments)
    return root


def _adopt(parent: Line, lines: list[Line]) -> None:
    for line in lines:
        line.parent = parent
    parent.children += lines


def _place(line: Line, body: str, open_blocks: list[Line]) -> Line:
    """Gives the line its shape, ends the blocks that it is not in, and returns its parent."""
    if _OPENS.search(body):
        line.shape = Shape.BRACKET
    if body.startswith(("}", "]", ")")) and (depth := _innermost_bracket(open_blocks)):
        closed = open_blocks[depth]
        del open_blocks[depth:]
        if line.shape is Shape.BRACKET:  # as in `} else {`
            return open_blocks[-1]
        line.shape = Shape.CLOSING
        return closed
    if line.text.startswith("[") and body.endswith("]") and not _innermost_bracket(open_blocks):
        line.shape = Shape.SECTION
        del open_blocks[1:]
        return open_blocks[0]
    while open_blocks[-1].shape is Shape.PLAIN and open_blocks[-1].indent > line.indent:
        open_blocks.pop()
    above = open_blocks[-1]
    if above.shape is not Shape.PLAIN or above.indent < line.indent:
        return above
    if body in ("{", "[", "(") and not above.children:  # a bracket on a line of its own belongs to the line above
        return above
    open_blocks.pop()
    if above.children and _CLOSING_WORD.match(body):
        line.shape = Shape.CLOSING
        return above
    return open_blocks[-1]


def _innermost_bracket(open_blocks: list[Line]) -> int:
    """Returns its place among the open blocks, or 0 if no bracket is open."""
    return next((at for at in range(len(open_blocks) - 1, 0, -1) if open_blocks[at].shape is Shape.BRACKET), 0)
