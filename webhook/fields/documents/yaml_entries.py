"""Works out what entries of a block map or list mean, each apart from the document that it stands in.

The parser reads many entries in one stream, each as a document of its own. Only their values are built, which takes
half the time that elements with positions take. An entry with a tag, a merge key or a fault gets no summary, and is
left for `EventReader` to read in its place.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import yaml
from yaml import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from webhook.fields.documents.limits import Budget
from webhook.fields.documents.yaml_scalars import IMPLICIT, plain_value
from webhook.fields.documents.yaml_tree import MAX_ENTRY_DEPTH, EntrySummary

OTHER_BREAKS = "\x85\u2028\u2029\ufeff"
_NOT_ALONE = re.compile(rf"[&*](?<![^\s\[{{,].)\S|\?(?<!\S.)(?!\S)|\r(?!\n|\Z)|[{OTHER_BREAKS}]")
"""Finds what may be an anchor, an alias or an explicit key, and line breaks at which a document is not cut."""
_MARKERS = ("---", "...", "%")
_SEPARATOR = "\n---\n"
_ENTRIES_A_STREAM = 32
"""The parser starts again after an entry that it cannot finish, so a short stream bounds what that wastes."""
_STEPS_A_STREAM = 8
_STEPS_AN_ENTRY = 2
_CHARACTERS_A_STEP = 1024


def summaries(texts: Sequence[str], budget: Budget) -> dict[str, EntrySummary | None]:
    """Gives each text its summary, or None if it is no entry by itself. A text lacks its last line feed."""
    found: dict[str, EntrySummary | None] = dict.fromkeys(texts)
    readable = [text for text in found if not text.startswith(_MARKERS) and not _NOT_ALONE.search(text)]
    done = 0
    while done < len(readable):
        batch = readable[done : done + _ENTRIES_A_STREAM]
        read = list(_read_stream(batch, budget))
        found.update(zip(batch, read, strict=False))
        done += len(read)
    return found


def _read_stream(texts: list[str], budget: Budget) -> Iterator[EntrySummary | None]:
    """Yields the summaries in order, and stops after the first text that has none."""
    stream = _SEPARATOR.join(texts) + "\n"
    budget.spend(_STEPS_A_STREAM + len(stream) // _CHARACTERS_A_STEP)
    next_event = yaml.CSafeLoader(stream).get_event
    next_event()  # the stream starts
    start = 0
    for text in texts:
        try:
            summary = _read_entry(next_event, stream, start, budget)
        except yaml.YAMLError:
            summary = None
        budget.spend(_STEPS_AN_ENTRY + (summary.size if summary else len(text) // 2))
        yield summary
        if summary is None:
            return
        start += len(text) + len(_SEPARATOR)


def _read_entry(next_event: Callable[[], Any], stream: str, start: int, budget: Budget) -> EntrySummary | None:
    """Reads the next document. This runs for every value of a large document, so it is one loop with few calls."""
    next_event()  # the document starts
    event = last = next_event()
    if type(event) not in (MappingStartEvent, SequenceStartEvent) or event.flow_style or event.tag or event.anchor:
        return None
    in_map = type(event) is MappingStartEvent
    root: Any = {} if in_map else []
    node = root
    key = None
    outer: list[tuple[Any, bool, bool]] = []
    size = 0
    value: Any
    while True:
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
                break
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
    if next_event().start_mark.column or len(root) != 1:  # the document must end here, and not before a stray token
        return None
    name, value = root.popitem() if in_map else (None, root[0])
    line_end = stream.index("\n", last.end_mark.index - 1) + 1
    return EntrySummary(name, value, size, line_end - start)
