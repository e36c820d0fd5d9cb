"""Tells equal lines apart by the blocks that they stand in.

In a stored text, a line goes by its text and by a number, which counts the blocks that have had that text so far. Equal
lines in one block share a name, and so are one field. A line of a written text takes the name of the stored line that
has its text in the same block. So a writer that leaves out one block does not seem to touch another's closing brace.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import count
from typing import Any, NamedTuple

from webhook.fields.documents.blocks import Line
from webhook.fields.documents.limits import Budget


class Name(NamedTuple):
    text: str
    number: int = 1
    """A negative number marks a line of a new block, so that no earlier removal of an equal line holds it back."""

    @property
    def item(self) -> Any:
        """The line as an item of the document's list. That is what paths and the record are made from."""
        if self.number == 1:
            return self.text
        if self.number > 1:
            return {"line": self.text, "number": self.number}
        return {"line": self.text, "new": -self.number}


Names = dict[Line, Name]
"""The name of each line of a text, in the text's order."""


def name_of(item: Any) -> Name:
    if isinstance(item, str):
        return Name(item)
    return Name(item["line"], item["number"] if "number" in item else -item["new"])


def line_in(item: Any) -> Any:
    """Returns the text of an item that stands for a numbered line, and any other item as it is."""
    is_numbered = type(item) is dict and item.keys() in ({"line", "number"}, {"line", "new"})
    return item["line"] if is_numbered else item


def stored_names(root: Line) -> Names:
    seen: Counter[str] = Counter()
    by_field: dict[Hashable, Name] = {}
    names = {}
    for line in root.below():
        field = _field_of(line)
        if field not in by_field:
            seen[line.text] += 1
            by_field[field] = Name(line.text, seen[line.text])
        names[line] = by_field[field]
    return names


def written_names(root: Line, stored_root: Line, stored: Names, budget: Budget) -> Names:
    paired = _paired(stored_root, root, budget)
    by_field = {_field_of(line): stored[old] for line, old in paired.items() if line is not root}
    highest = {name.text: name.number for name in sorted(stored.values())}
    stored_texts = set(highest)
    blocks = Counter(line.text for line in root.below() if line.children)
    blocks.update({line.text for line in stored if line.children})
    marks = count(1)
    names = {}
    for line in root.below():
        field = _field_of(line)
        if field not in by_field:
            if _identifies(line, paired, blocks, stored_texts):
                highest[line.text] = highest.get(line.text, 0) + 1
                by_field[field] = Name(line.text, highest[line.text])
            else:
                by_field[field] = Name(line.text, -next(marks))
        names[line] = by_field[field]
    return names


def _identifies(line: Line, paired: dict[Line, Line], blocks: Counter[str], stored_texts: set[str]) -> bool:
    """Says whether an added line shows that a stale copy brings back something which was just removed.

    A new block is known by its first line. If other blocks start alike, it is known by the lines that only it has.
    """
    parent = line.parent
    if parent is None or parent in paired:
        return not line.children or blocks[line.text] == 1
    return blocks[parent.text] > 1 and line.text not in stored_texts


def _field_of(line: Line) -> Hashable:
    return line if line.children else (line.parent, line.text)


def _paired(old_root: Line, new_root: Line, budget: Budget) -> dict[Line, Line]:
    """Maps each written line that the stored text has too, in the same block, to that stored line."""
    paired = {new_root: old_root}
    pending = [new_root]
    while pending:
        block = pending.pop()
        olds = _by_text(paired[block].children)
        for text, news in _by_text(block.children).items():
            for old, new in _pairs(olds.get(text, []), news, budget):
                paired[new] = old
                if new.children:
                    pending.append(new)
    return paired


def _by_text(lines: Iterable[Line]) -> dict[str, list[Line]]:
    """Groups the lines of one block, with one line for each field."""
    groups: dict[str, list[Line]] = {}
    for line in {_field_of(line): line for line in lines}.values():
        groups.setdefault(line.text, []).append(line)
    return groups


def _pairs(olds: list[Line], news: list[Line], budget: Budget) -> list[tuple[Line, Line]]:
    """Pairs blocks that start alike: first the equal ones, then those that share half of what sets them apart."""
    if not olds or len(olds) == len(news) == 1:
        return list(zip(olds, news, strict=False))
    contents = {block: tuple(line.text for line in block.below()) for block in (*olds, *news)}
    budget.spend(sum(map(len, contents.values())))
    waiting: dict[tuple[str, ...], list[Line]] = {}
    for old in reversed(olds):
        waiting.setdefault(contents[old], []).append(old)
    old_of = {new: waiting[contents[new]].pop() for new in news if waiting.get(contents[new])}

    counts = [Counter(text for block in side for text in set(contents[block])) for side in (olds, news)]
    marks = {block: {t for t in texts if counts[0][t] < 2 and counts[1][t] < 2} for block, texts in contents.items()}
    free = set(olds).difference(old_of.values())
    holders = {text: old for old in free for text in marks[old]}
    for new in news:
        if new in old_of:
            continue
        votes = Counter(holders[text] for text in contents[new] if text in holders and holders[text] in free)
        for old, shared in votes.most_common(1):
            if 2 * shared >= min(len(marks[old]), len(marks[new])):
                old_of[new] = old
                free.remove(old)
    return [(old, new) for new, old in old_of.items()]
