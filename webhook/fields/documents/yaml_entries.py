"""Works out what entries of a block map or list mean, each apart from the document that it stands in.

The parser reads many entries at a time, as one map or list. Only their values are built, which takes half the time
that elements with positions take. An entry with a tag, a merge key or a fault gets no summary, and is left for
`EventReader` to read in its place.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml
from yaml import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from webhook.fields.documents.limits import Budget
from webhook.fields.documents.yaml_scalars import IMPLICIT, plain_value
from webhook.fields.documents.yaml_tree import MAX_ENTRY_DEPTH, EntrySummary

OTHER_BREAKS = "\x85\u2028\u2029\ufeff"
_ANCHOR_OR_ALIAS = [rf"{sign}(?<![^\s\[{{,].)\S" for sign in ("&", r"\*")]
_NOT_ALONE = re.compile("|".join([*_ANCHOR_OR_ALIAS, r"\?(?<!\S.)(?!\S)", r"\r(?!\n|\Z)", *OTHER_BREAKS]))
"""Finds what may be an anchor, an alias or an explicit key, and line breaks at which a document is not cut.

Each choice starts with one fixed character, which lets the search skip all other characters quickly.
"""
_MARKERS = ("---", "...", "%")
_ENTRIES_A_STREAM = 32
"""The parser starts again after an entry that it cannot finish, so a short stream bounds what that wastes."""
_STEPS_A_STREAM = 8
_STEPS_AN_ENTRY = 2
_CHARACTERS_A_STEP = 1024


def summaries(texts: Sequence[str], is_list: bool, budget: Budget) -> dict[str, EntrySummary | None]:
    """Gives each text its summary, or None if it is no entry by itself.

    The texts have the same indentation, and each lacks its last line feed.
    """
    found: dict[str, EntrySummary | None] = dict.fromkeys(texts)
    readable = [text for text in found if not text.startswith(_MARKERS) and not _NOT_ALONE.search(text)]
    done = 0
    while done < len(readable):
        batch = readable[done : done + _ENTRIES_A_STREAM]
        read = list(_read_stream(batch, is_list, budget))
        found.update(zip(batch, read, strict=False))
        done += min(len(read) + 1, len(batch))  # the text at which the stream stopped keeps its None
    return found


def _read_stream(texts: list[str], is_list: bool, budget: Budget) -> Iterator[EntrySummary]:
    """Yields the summaries in order, and stops at the first text that has none."""
    stream = "\n".join(texts) + "\n"
    budget.spend(_STEPS_A_STREAM + len(stream) // _CHARACTERS_A_STEP)
    parser: Any = yaml.CSafeLoader(stream)
    with suppress(yaml.YAMLError):
        parser.get_event()  # the stream starts
        parser.get_event()  # the document starts
        opening = parser.get_event()
        expected = SequenceStartEvent if is_list else MappingStartEvent
        if type(opening) is not expected or opening.flow_style or opening.tag or opening.anchor:
            return
        end = 0
        for text in texts:
            start = end
            end += len(text) + 1
            entry = _read_entry(parser.get_event, stream, start, is_list, budget)
            # The entry must lie within its text, and nothing else may start there.
            if not entry or not start + entry.length <= end <= parser.peek_event().start_mark.index:
                return
            yield entry


def _read_entry(
    next_event: Callable[[], Any], stream: str, start: int, is_list: bool, budget: Budget
) -> EntrySummary | None:
    """Reads the next entry. This runs for every value of a large document, so it is one loop with few calls."""
    in_map = not is_list
    root: Any = {} if in_map else []
    node = root
    key = None
    outer: list[tuple[Any, bool, bool]] = []
    size = 0
    value: Any
    last: Any = None
    try:
        while outer or not root:
            event = next_event()
            kind = type(event)
            if kind is ScalarEvent:
                size += 1
                if event.tag or event.anchor:
                    return None
                if in_map and key is None:
                    key = event.value
                    if key in node or key == "<<":
                        return None
                    continue
                last = event
                value = event.value
                if not event.style and value[:1] in IMPLICIT:
                    value = plain_value(value, budget)
                if in_map:
                    node[key] = value
                    key = None
                else:
                    node.append(value)
            elif kind is MappingEndEvent or kind is SequenceEndEvent:
                if not outer:
                    return None
                node, in_map, is_flow = outer.pop()
                if is_flow:  # a block collection's closing event stands at the next token, past any comments
                    last = event
            elif kind is MappingStartEvent or kind is SequenceStartEvent:
                size += 1
                if event.tag or event.anchor or (in_map and key is None) or len(outer) + 1 >= MAX_ENTRY_DEPTH:
                    return None
                value = {} if kind is MappingStartEvent else []
                if in_map:
                    node[key] = value
                    key = None
                else:
                    node.append(value)
                outer.append((node, in_map, event.flow_style))
                node = value
                in_map = kind is MappingStartEvent
            else:
                return None
    finally:
        budget.spend(_STEPS_AN_ENTRY + size)  # after an open bracket, the parser reads on into the next texts
    name, value = root.popitem() if in_map else (None, root[0])
    line_end = stream.index("\n", last.end_mark.index - 1) + 1
    return EntrySummary(name, value, size, line_end - start)
