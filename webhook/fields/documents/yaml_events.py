"""Builds a YAML document's elements from the parser's events, so that a limit stops it early."""

from collections.abc import Callable, Sequence
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from webhook.fields.documents.limits import (
    MAX_ALIASED,
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_VALUES,
    Budget,
    TooLargeError,
    UnreadableError,
)
from webhook.fields.documents.tree import indent_at
from webhook.fields.documents.yaml_scalars import IMPLICIT, NEUTRAL_TAGS, TYPED, plain_value, typed_value
from webhook.fields.documents.yaml_tree import MAX_ENTRY_DEPTH, EntryRun, YamlElement, is_merge

_PLACEHOLDER = "x"
_EVENTS_A_PAYMENT = 500
_STEPS_TO_START = 8


class EventReader:
    """Reads `text[start:end]`. In the place of each of the `runs`, the parser gets one short entry."""

    def __init__(self, text: str, start: int, end: int, budget: Budget, runs: Sequence[EntryRun] = ()) -> None:
        self.text = text
        self.budget = budget
        self.offset = start
        """Adding this to a position in the parser's input gives the same place in `text`."""
        self.anchors: dict[str, YamlElement] = {}
        self.extents: dict[int, tuple[int, int]] = {}
        """The weight and height of aliases and of their targets, by the element's id."""
        self.expanded = 0
        self.has_directives = text.find("%TAG", start, end) >= 0
        self.runs = list(reversed(runs))
        pieces = []
        for run in runs:
            pieces += [text[start : run.start], _placeholder(run)]
            start = run.following
        self.next_event: Callable[[], Any] = yaml.CSafeLoader("".join([*pieces, text[start:end]])).get_event

    def read(self) -> YamlElement | None:
        """Returns the root, or raises YAMLError or UnreadableError. For speed, the usual cases make no call."""
        text = self.text
        next_event = self.next_event
        offset = self.offset
        placeholder_at = self._next_placeholder()
        top: list[YamlElement] = []
        found = top
        values = 0
        has_runs = False
        stack: list[tuple[Any, int, bool, list[YamlElement]]] = []
        self.budget.spend(_STEPS_TO_START)
        while values <= MAX_VALUES:
            for count in range(_EVENTS_A_PAYMENT):
                event = next_event()
                kind = type(event)
                if kind is ScalarEvent:
                    name = event.value
                    style = event.style or ""
                    start = event.start_mark.index + offset
                    if start == placeholder_at and name == _PLACEHOLDER:
                        values += self._put_run(found, stack[-1][0] if stack else None, len(stack))
                        offset = self.offset
                        placeholder_at = self._next_placeholder()
                        has_runs = True
                        continue
                    if event.tag is not None:
                        value = self._tagged(event.tag, name)
                    else:
                        value = name if style or name[:1] not in IMPLICIT else plain_value(name, self.budget)
                    element = YamlElement(text, value, start, event.end_mark.index + offset, name, style)
                    values += 1
                elif kind is MappingStartEvent or kind is SequenceStartEvent:
                    if len(stack) >= MAX_DEPTH:
                        raise UnreadableError(TOO_DEEP)
                    stack.append((event, offset, has_runs, found))
                    found = []
                    has_runs = False
                    values += 1
                    continue
                elif kind is MappingEndEvent or kind is SequenceEndEvent:
                    closing = event
                    children = found
                    with_runs = has_runs
                    event, then, has_runs, found = stack.pop()
                    if kind is MappingEndEvent:
                        value = _mapping(children, event)
                    else:
                        value = _items(children) if with_runs else [child.value for child in children]
                    if event.flow_style:
                        end = closing.end_mark.index + offset
                        opened = event.end_mark.index + then
                    else:  # its closing event stands at the next token, past any comments
                        end = children[-1].end
                        opened = 0
                    linked = bool(self.anchors) and any(child.linked for child in children)
                    start = event.start_mark.index + then
                    element = YamlElement(text, value, start, end, None, None, linked, children, opened)
                    if event.tag not in NEUTRAL_TAGS:
                        element.value = self._tagged(event.tag, value)
                        element.tagged = True
                elif kind is AliasEvent:
                    found.append(self._alias(event, len(stack)))
                    values += 1
                    continue
                elif event is None:
                    self.budget.spend(count)
                    return self._root(top, values)
                elif kind is yaml.DocumentStartEvent and top:
                    raise UnreadableError("it holds several YAML documents")
                else:
                    continue
                if event.anchor:
                    element.linked = True
                    self.anchors[event.anchor] = element
                found.append(element)
            self.budget.spend(_EVENTS_A_PAYMENT)
        raise TooLargeError(TOO_MANY_VALUES)

    def _root(self, top: list[YamlElement], values: int) -> YamlElement | None:
        if values > MAX_VALUES:
            raise TooLargeError(TOO_MANY_VALUES)
        if self.runs:
            raise UnreadableError("lines that look like entries lie within a scalar")
        return top[0] if top and top[0].value is not None else None

    def _next_placeholder(self) -> int:
        """Returns where the next placeholder's first scalar starts, or -1 if there is none."""
        return self.runs[-1].start + _placeholder(self.runs[-1]).index(_PLACEHOLDER) if self.runs else -1

    def _put_run(self, found: list[YamlElement], opening: Any, depth: int) -> int:
        """Puts a run in its placeholder's place, if the parser took that for an entry. Returns its number of values."""
        run = self.runs.pop()
        is_list = run.entries[0].name is None
        fits = type(opening) is SequenceStartEvent if is_list else type(opening) is MappingStartEvent
        if not fits or opening.flow_style or depth + MAX_ENTRY_DEPTH > MAX_DEPTH or (not is_list and len(found) % 2):
            raise UnreadableError("lines that look like entries are something else")
        if not is_list:
            self.next_event()  # the placeholder's value
            found.append(run)
        found.append(run)
        self.offset += run.following - run.start - len(_placeholder(run))
        return sum([entry.size for entry in run.entries])

    def _alias(self, event: Any, depth: int) -> YamlElement:
        target = self.anchors.get(event.anchor)
        if target is None:
            raise UnreadableError(f"an alias has no finished anchor (line {event.start_mark.line + 1})")
        weight, height = self._extent(target)
        self._expand(weight, "aliases")
        if depth + height > MAX_DEPTH:
            raise UnreadableError(TOO_DEEP)
        start, end = event.start_mark.index + self.offset, event.end_mark.index + self.offset
        element = YamlElement(self.text, target.value, start, end, target.name, linked=True)
        self.extents[id(element)] = weight, height
        return element

    def _extent(self, element: YamlElement) -> tuple[int, int]:
        """Estimates an element's length with its aliases written out, and counts its levels."""
        if element.name is not None:
            return len(element.name) + 2, 0
        if isinstance(element, EntryRun):
            raise UnreadableError("an alias stands for entries that were read apart")
        if id(element) not in self.extents:
            extents = [self._extent(child) for child in element.children or ()]
            self.budget.spend(1 + len(extents) // 4)
            weights, heights = zip((2, 0), *extents, strict=True)
            self.extents[id(element)] = sum(weights), 1 + max(heights)
        return self.extents[id(element)]

    def _expand(self, characters: int, what: str) -> None:
        self.expanded += characters
        if self.expanded > MAX_ALIASED:
            raise UnreadableError(f"its {what} stand for more than {MAX_ALIASED:,} characters")
        self.budget.spend(1 + characters // 32)

    def _tagged(self, tag: str, content: Any) -> Any:
        if tag in TYPED and type(content) is str:
            return typed_value(tag, content, self.budget)
        if self.has_directives:  # which can put a long prefix before every tag
            self._expand(len(tag), "tags")
        return content if tag in NEUTRAL_TAGS else {tag: content}


def _placeholder(run: EntryRun) -> str:
    entry = f"- {_PLACEHOLDER}\n" if run.entries[0].name is None else f"{_PLACEHOLDER}: 0\n"
    return " " * indent_at(run.text, run.start) + entry


def _items(children: list[YamlElement]) -> list[Any]:
    items = []
    for child in children:
        items += [entry.value for entry in child.entries] if isinstance(child, EntryRun) else [child.value]
    return items


def _mapping(children: list[YamlElement], opening: Any) -> dict[Any, Any]:
    own = {}
    each = iter(children)
    for key in each:
        own[key.name] = next(each).value
    if 2 * len(own) == len(children) and None not in own and "<<" not in own:
        return own
    own = {}
    merged = {}
    line = opening.start_mark.line + 1
    for key, element in zip(children[::2], children[1::2], strict=True):
        count = len(own)
        if isinstance(key, EntryRun):
            own.update({entry.name: entry.value for entry in key.entries})
            count += len(key.entries)
        elif key.name is None:
            raise UnreadableError(f"a key is not a scalar (the map at line {line})")
        elif is_merge(key, element.value):
            for source in reversed(element.value) if isinstance(element.value, list) else [element.value]:
                merged.update(source)
        else:
            own[key.name] = element.value
            count += 1
        if len(own) < count:
            raise UnreadableError(f"it repeats a key (the map at line {line})")
    return merged | own if merged else own
