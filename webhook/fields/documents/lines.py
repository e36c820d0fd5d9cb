"""A text whose lines are a list. Each line that is not blank is an item, and its line end is no part of it."""

from collections.abc import Iterator
from itertools import filterfalse

from webhook.fields.documents.limits import Budget
from webhook.fields.documents.tree import Element

_MARK = "\ufeff"
_LINES_A_STEP = 8

_Line = tuple[str, int]
"""An item, and how many before it are the same."""


def read_lines(text: str, budget: Budget) -> Element:
    budget.spend(text.count("\n") // _LINES_A_STEP)
    lines = filterfalse(str.isspace, filter(None, text.removeprefix(_MARK).split("\n")))
    return Element(text, [line.rstrip("\r") for line in lines], 0, len(text))


def merged_lines(old: Element | None, new: Element | None, wanted: list[str]) -> str:
    """The old text with the wanted lines, in their order. Its blank lines stay, and each old line keeps its end."""
    base = old if old and old.text else new
    text = base.text if base else ""
    stored, last_blanks = _layout(text)
    written = _layout(new.text)[0] if new else {}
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
    end = next(filter(None, (_end(each) for each in (text, new.text if new else ""))), "\n")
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
        pieces += [line[0], end]
    tail = "".join(gaps.pop())
    if unended and not tail:
        pieces.pop()
    return (_MARK if text.startswith(_MARK) else "") + "".join(pieces) + tail


def _end(text: str) -> str:
    """How the first line ends, if it does."""
    first, newline, _ = text.partition("\n")
    return newline and ("\r\n" if first.endswith("\r") else "\n")


def _layout(text: str) -> tuple[dict[_Line, tuple[str, str]], str]:
    """Each item with the blank lines before it and its line end, and the blank lines after the last."""
    text = text.removeprefix(_MARK)
    items = []
    around = []
    at = blank_from = 0
    for line in text.split("\n"):
        start = at
        at = at + len(line) + 1
        if line and not line.isspace():
            items.append(line.rstrip("\r"))
            around.append((text[blank_from:start], text[start + len(items[-1]) : at]))
            blank_from = at
    return dict(zip(_numbered(items), around, strict=True)), text[blank_from:]


def _numbered(items: list[str]) -> Iterator[_Line]:
    seen: dict[str, int] = {}
    for item in items:
        seen[item] = count = seen.get(item, -1) + 1
        yield item, count
