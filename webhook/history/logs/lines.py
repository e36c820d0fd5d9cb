"""Finds audit lines in a log, or in what a collector exported of one.

One rule serves for every format: an audit line counts wherever it is nested, as a JSON object or as text in a JSON
string or a CSV cell. The text passes through a window, so an export may be one JSON document of any size.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import msgspec

from webhook.history.logs.api_server import audit_line_of, is_api_server_event
from webhook.history.logs.pieces import MAX_LINE, whole_lines
from webhook.reporting.audit_format import SCHEMA, AuditLine

_LOOK_AHEAD = MAX_LINE // 4
_NEXT = re.compile(
    r"""\{ (?: (?P<in_cell> \s*""(?!:) ) | (?P<in_string> (?:\s|\\[nrt])*+\\ ) | (?P<object> \s*" ) )
      | violations["']?: | \.violations\b""",
    re.VERBOSE,
)
"""The start of an object, whose first quote shows what it stands in; or else a trace of a line that was not read."""
_REST_OF_CELL = re.compile(r'(?:[^"]++|"")*+')
_REST_OF_STRING = re.compile(r'(?:[^"\\\n]++|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+')
_START_OF_LINE = re.compile(r'\{\s*"(?:schema"|s?c?h?e?m?a?\r?$)', re.MULTILINE)
_AS_WRITTEN = f'{{"schema":{SCHEMA},'
_YEARS = range(1970, 9000)
_TIME_KEYS = "time", "timestamp", "@timestamp"

_decoder = json.JSONDecoder()
_decode_line = msgspec.json.Decoder(AuditLine).decode


@dataclass
class LogSource:
    """One log, and what became of its lines."""

    name: str
    lines: int = 0
    audit_lines: int = 0
    damaged: int = 0
    newer: int = 0
    """Audit lines of a later schema."""
    api_server_events: int = 0
    """Events of the API server's own audit log."""
    from_api_server: int = 0
    """Those of them that have Fieldkeeper's annotations. They count among the audit lines."""
    since: float | None = None
    """Where a pod's log begins."""
    pod: str = ""
    is_whole: bool = False
    """A pod's log that begins where its container did, so that none of it was rotated away."""
    error: str = ""

    def read(self, chunks: Iterable[str]) -> Iterator[AuditLine]:
        """The chunks may end anywhere."""
        for line in self._in_text(self._counted(whole_lines(chunks))):
            self.audit_lines += 1
            yield line

    def _counted(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            self.lines += text.endswith("\n")
            yield text

    def _in_text(self, texts: Iterator[str], time: str | None = None) -> Iterator[AuditLine]:
        window = ""
        at = 0
        more = True
        in_damaged_line = False
        while True:
            if more and len(window) - at < _LOOK_AHEAD:
                window, more = _filled(window[at:], texts)
                at = 0
            found = _NEXT.search(window, at)
            if more and (not found or len(window) - found.start() < _LOOK_AHEAD):
                at = max(at, len(window) - _LOOK_AHEAD + 1) if not found else found.start()
            elif not found:
                return
            elif found.lastgroup is None:
                self.damaged += not in_damaged_line
                at = found.end()
                in_damaged_line = False
            elif plain := _plain_line_at(window, found.start()):
                line, at = plain
                in_damaged_line = False
                yield line
            else:
                try:
                    value, at = _value_at(window, found)
                except (ValueError, RecursionError):  # cut, or longer than the window: what it holds may be whole
                    at = found.end()
                    if _START_OF_LINE.match(window, found.start()):
                        self.damaged = self.damaged + 1
                        in_damaged_line = True
                    continue
                # Fluent Bit keeps a line both as text and parsed.
                for line in {(each.uid, each.uid or id(each)): each for each in self._in_value(value, time)}.values():
                    in_damaged_line = False
                    yield line

    def _in_value(self, outermost: Any, outer_time: str | None) -> Iterator[AuditLine]:
        stack = [(outermost, outer_time)]
        while stack:
            value, time = stack.pop()
            if isinstance(value, str):
                if "violations" in value or '"schema' in value:
                    yield from self._in_text(iter([value]), time) if "{" in value or "]" in value else ()
            elif isinstance(value, list):
                stack += [(item, time) for item in reversed(value)]
            elif isinstance(value, dict):
                time = next((value[key] for key in _TIME_KEYS if isinstance(value.get(key), str)), time)
                if is_api_server_event(value):
                    yield from self._in_event(value)
                elif not _is_audit_line(value):
                    stack += [(item, time) for item in reversed(value.values())]
                elif line := self._checked(value, time):
                    yield line

    def _in_event(self, event: dict[str, Any]) -> Iterator[AuditLine]:
        self.api_server_events += 1
        fields = audit_line_of(event)
        if fields and (line := self._checked(fields, event.get("stageTimestamp"))):
            self.from_api_server += 1
            yield line

    def _checked(self, fields: dict[str, Any], time: str | None) -> AuditLine | None:
        if isinstance(fields.get("schema"), int | float) and fields["schema"] > SCHEMA:
            self.newer += 1
            return None
        try:
            # Collectors that parse a line move its time to the record around it, and some write 1 as 1.0.
            line = msgspec.convert(fields | {"time": time}, AuditLine, strict=False)
            msgspec.json.encode(line)  # refuses text that is not Unicode
            if line.schema == SCHEMA and line.time.year in _YEARS:
                line.time = line.time.astimezone(UTC)
                return line
        except (ValueError, RecursionError):
            pass
        self.damaged += 1
        return None


def _plain_line_at(window: str, start: int) -> tuple[AuditLine, int] | None:
    """A short cut for the usual case, a line as the server wrote it. Also gives where that ends."""
    if not window.startswith(_AS_WRITTEN, start) or (end := window.find("\n", start, start + 65536)) < 0:
        return None
    try:
        line = _decode_line(window[start:end])
    except (ValueError, RecursionError):
        return None
    return (line, end) if line.time.tzinfo is UTC and line.time.year in _YEARS else None


def _is_audit_line(fields: dict[str, Any]) -> bool:
    return "decision" in fields and ("violations" in fields or isinstance(fields.get("schema"), int))


def _filled(rest: str, texts: Iterator[str]) -> tuple[str, bool]:
    """The window, and whether more text may follow it."""
    parts = [rest]
    size = len(rest)
    for text in texts:
        parts.append(text)
        size += len(text)
        if size >= 2 * _LOOK_AHEAD:
            return "".join(parts), True
    return "".join(parts), False


def _value_at(window: str, found: re.Match[str]) -> tuple[Any, int]:
    """The object, or the rest of the string or cell that holds it, and where that ends."""
    if found.lastgroup == "object":
        return _decoder.raw_decode(window, found.start())
    rest = (_REST_OF_CELL if found.lastgroup == "in_cell" else _REST_OF_STRING).match(window, found.start())
    assert rest  # both match nothing too
    text = rest[0].replace('""', '"') if found.lastgroup == "in_cell" else json.loads(f'"{rest[0]}"', strict=False)
    return text, rest.end()
