"""Writes a wanted value by cutting and pasting the old and the new text, so that comments and spellings stay.

The result is a best effort: the caller reads it back before it trusts it.
"""

import re
from collections.abc import Callable, Hashable
from typing import Any

from webhook.fields.documents.limits import MAX_CHARACTERS, TOO_MANY_CHARACTERS, Budget, TooLargeError
from webhook.fields.documents.tree import Element, Member, indent_at, line_start
from webhook.fields.items import Items
from webhook.fields.paths import Path
from webhook.fields.values import MISSING, canonical, same

KeysAt = Callable[[Path], tuple[str, ...] | None]
_Edit = tuple[int, int, str]
_Order = list[int | str]
"""The entries to write: the place of one that the collection has, or the text of a new one."""

_STEPS_AN_EDIT = 16
_CHARACTERS_A_STEP = 256


def spliced(
    old: Element | None, new: Element | None, wanted: Any, keys_at: KeysAt, budget: Budget, *, json: bool
) -> str:
    editor = _Editor(keys_at, json, budget)
    for base, source in ((old, new), (new, None)):
        if base and editor.can_edit(base, wanted, ()):
            return _apply(base.text, 0, len(base.text), editor.edit(base, source, wanted, ()))
    return canonical(wanted)


class _Editor:
    def __init__(self, keys_at: KeysAt, json: bool, budget: Budget) -> None:
        self.keys_at = keys_at
        self.json = json
        self.budget = budget
        self.room = MAX_CHARACTERS
        self.comments: set[str] | None = None

    def can_edit(self, element: Element, wanted: Any, path: Path) -> bool:
        divisible = isinstance(wanted, dict) or self.keys_at(path) is not None
        return bool(
            element.divisible and element.value and type(element.value) is type(wanted) and wanted and divisible
        )

    def edit(self, base: Element, source: Element | None, wanted: Any, path: Path) -> _Edit:
        """Turns the collection `base` into `wanted`, taking what it lacks from `source`."""
        if not (source and source.divisible and type(source.value) is type(wanted)):
            source = None
        had, wants, offered = self._slots(path, base.value, wanted, source.value if source else type(wanted)())
        own = _entries(base, had)
        theirs = _entries(source, offered) if source else {}
        characters = sum(each.end - each.start for each in (base, source) if each)
        self.budget.spend(_STEPS_AN_EDIT + len(own) + len(theirs) + characters // _CHARACTERS_A_STEP)
        text = base.text
        flow = base.opened
        spans = list(own.values())
        indent = 0 if flow else indent_at(text, spans[0].start)

        def taken(slot: Any) -> str:
            key = slot if isinstance(slot, str) else None
            return self._taken(source, theirs.get(slot), key, wants[slot], _below(path, slot), flow, indent)

        bodies: list[str | None] = []
        for slot, entry in own.items():
            before, after = had.get(slot, MISSING), wants.get(slot, MISSING)
            if before is after or before is MISSING or same(before, after):
                bodies.append(text[entry.start : entry.end])
            elif after is MISSING:
                bodies.append(None)
            elif inner := self._within(entry, theirs.get(slot), wants[slot], _below(path, slot)):
                bodies.append(_apply(text, entry.start, entry.end, inner))
            else:
                bodies.append(taken(slot))

        # A key that a merge key (<<) brings in has no entry of its own.
        lacking = [slot for slot in wants if slot not in own and not same(had.get(slot, MISSING), wants[slot])]
        added = {slot: taken(slot) for slot in lacking}
        if source and lacking and not (flow or source.opened):
            for slot, heading in self._headings(source, theirs, added, text).items():
                self._use(len(heading) * indent)
                added[slot] = "".join(f"{' ' * indent}{line}\n" for line in heading) + added[slot]
        order: _Order
        if isinstance(wanted, dict):  # a map keeps its order, and a list takes the wanted one
            order = [*(place for place, body in enumerate(bodies) if body is not None), *added.values()]
        else:
            places: dict[Any, int | str] = dict(zip(own, range(len(own)), strict=True))
            order = list(map((places | added).__getitem__, wants))
        if not flow:
            return _join_block(text, spans, bodies, order)
        separator = _separator(base, spans)
        self._use(len(separator) * len(added))
        return _join_flow(text, spans, bodies, order, separator)

    def _use(self, characters: int) -> None:
        """Indentation and separators are copied for each new line, so a small write could make a huge text."""
        self.room -= characters
        if self.room < 0:
            raise TooLargeError(TOO_MANY_CHARACTERS)

    def _headings(
        self, source: Element, entries: dict[Hashable, Member], of: dict[Any, str], stored: str
    ) -> dict[Hashable, list[str]]:
        """Returns the comment lines just above the writer's entries in `of`, except those already stored."""
        found: dict[Hashable, list[str]] = {}
        previous = None
        for slot, entry in entries.items():
            if slot in of:
                start = entry.start
                above = _heading_start(source.text, start, previous.end if previous else 0)
                if above < start:
                    if self.comments is None:
                        self.comments = {line.strip() for line in stored.split("\n")}
                    lines = map(str.strip, source.text[above : start - 1].split("\n"))
                    found[slot] = [line for line in lines if line not in self.comments]
            previous = entry
        return found

    def _within(self, entry: Member, source: Member | None, wanted: Any, path: Path | None) -> _Edit | None:
        """Returns an edit inside the entry, which keeps its key and comments, or None if there is none."""
        element = entry.element
        theirs = source.element if source else None
        if path is not None and self.can_edit(element, wanted, path):
            return self.edit(element, theirs, wanted, path)
        one_line = element.start < element.end and "\n" not in element.text[element.start : element.end]
        if one_line and theirs and theirs.spelling and same(theirs.value, wanted) and not element.divisible:
            return element.start, element.end, theirs.spelling
        return None

    def _taken(
        self,
        source: Element | None,
        entry: Member | None,
        key: str | None,
        wanted: Any,
        path: Path | None,
        flow: int,
        indent: int,
    ) -> str:
        """Returns an entry's text in the target's style. It is the writer's own text where that can be moved."""
        self.budget.spend(2)
        exact = entry is not None and same(entry.element.value, wanted)
        if source and entry and not entry.element.tangled and (self.json or not (flow or source.opened)):
            start, end = entry.start, entry.end
            pruned = (0, 0, "") if exact else self._within(entry, None, wanted, path)
            if pruned:
                text = source.text[start:end] if exact else _apply(source.text, start, end, pruned)
                by = 0 if self.json else indent - indent_at(source.text, start)
                self._use((len(text) if exact else 0) + max(by, 0) * (text.count("\n") + 1))
                return text if self.json else _reindented(text, by)
        self._use(indent)
        text = _inline(entry.element) if entry and exact else canonical(wanted)
        if key is not None:
            text = f"{(entry and entry.key and entry.key.spelling) or canonical(key)}: {text}"
        return text if flow else f"{' ' * indent}{'- ' if key is None else ''}{text}\n"

    def _slots(self, path: Path, *collections: Any) -> list[dict[Any, Any]]:
        """The values of maps by key, or of lists by slot."""
        if isinstance(collections[0], dict):
            return list(collections)
        keys = self.keys_at(path) or ()
        if len(keys) == 1:  # the commonest case, and several times quicker: each item has a name of its own
            names = [[item.get(keys[0]) if type(item) is dict else None for item in items] for items in collections]
            if all(set(map(type, each)) <= {str} and len(set(each)) == len(each) for each in names):
                return [
                    dict(zip(zip(each), items, strict=True)) for each, items in zip(names, collections, strict=True)
                ]
        return [Items(items, keys).slots for items in collections]


def _entries(collection: Element, slots: dict[Any, Any]) -> dict[Hashable, Member]:
    if isinstance(collection.value, list):
        return dict(zip(slots, collection.members(), strict=True))
    return {place if each.name is None else each.name: each for place, each in enumerate(collection.members())}


def _below(path: Path, slot: Any) -> Path | None:
    """Returns the path of a map's entry, or None for an item, which is only ever taken whole."""
    return (*path, f"f:{slot}") if isinstance(slot, str) else None


def _apply(text: str, start: int, end: int, edit: _Edit) -> str:
    return text[start : edit[0]] + edit[2] + text[edit[1] : end]


def _heading_start(text: str, start: int, floor: int) -> int:
    """Where the lines of comment just above a line begin."""
    while start > floor and text[(above := line_start(text, start - 1)) : start].lstrip()[:1] == "#":
        start = above
    return start


def _reindented(text: str, by: int) -> str:
    text = text.removesuffix("\n")
    if by > 0:
        text = re.sub(r"(?m)^(?=.*\S)", " " * by, text)
    elif by < 0:
        text = re.sub(rf"(?m)^ {{1,{-by}}}", "", text)
    return text + "\n"


def _inline(element: Element) -> str:
    if not element.divisible or element.tangled:
        return element.spelling or canonical(element.value)
    inner = ", ".join(
        f"{each.key.spelling or canonical(each.name)}: {_inline(each.element)}" if each.key else _inline(each.element)
        for each in element.members()
    )
    return f"{{{inner}}}" if isinstance(element.value, dict) else f"[{inner}]"


def _join_block(text: str, spans: list[Member], bodies: list[str | None], order: _Order) -> _Edit:
    """The comment just above an entry moves with it. Other lines between entries stay where they are."""
    # The first entry's comment lies before the collection, and is left alone unless something goes before it.
    first = at = spans[0].start if order[0] == 0 else _heading_start(text, spans[0].start, 0)
    gaps: list[str] = []  # before each entry that stays; what stood before one that goes passes to the next
    kept = list(bodies)
    passed = []
    for place, (span, body) in enumerate(zip(spans, bodies, strict=True)):
        above = span.start
        if above > at:
            if body is not None:
                above = _heading_start(text, above, at)
                kept[place] = text[above : span.start] + body
            passed.append(text[at:above])
        if body is not None:
            gaps.append("".join(passed))
            passed.clear()
        at = span.end

    newline = "\r\n" if "\r\n" in "".join(filter(None, [*gaps, *kept, *passed])) else "\n"
    pieces: list[str | None] = []
    waiting: list[str] = []
    next_gap = iter(gaps).__next__
    for each in order:
        if isinstance(each, str):
            waiting.append(each if newline == "\n" else each.replace("\r\n", "\n").replace("\n", newline))
        else:
            pieces += next_gap(), *waiting, kept[each]
            waiting.clear()
    *lines, last = filter(None, [*pieces, *passed, *waiting])
    # The line that ended the text may have no line end.
    return first, at, "".join([each if each[-1] == "\n" else each + newline for each in lines]) + last


def _separator(base: Element, spans: list[Member]) -> str:
    """What goes between a new entry of a flow collection and its neighbour."""
    last = base.text[spans[-2].end : spans[-1].start] if len(spans) > 1 else "#"
    lead = base.text[base.opened : spans[0].start]
    return last if "#" not in last else "," + (lead if lead.isspace() else " ")


def _join_flow(text: str, spans: list[Member], bodies: list[str | None], order: _Order, separator: str) -> _Edit:
    pieces: list[str] = []
    added_from = 0
    for each in order:
        if isinstance(each, str):
            pieces += [separator, each]
            continue
        gap = text[spans[each - 1].end : spans[each].start] if each else separator
        # A comment on the line of the entry before stays with that one, ahead of the new entries.
        if 0 < added_from < len(pieces) and "#" in gap.partition("\n")[0]:
            pieces[added_from] = gap
            gap = separator
        pieces += [gap, bodies[each] or ""]
        added_from = len(pieces)
    return spans[0].start, spans[-1].end, "".join(pieces[1:])
