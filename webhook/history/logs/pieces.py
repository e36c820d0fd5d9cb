"""Joins the pieces in which container runtimes store a long line."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

MAX_LINE = 8 << 20
"""The server writes none that is longer."""

_CRI_PREFIX = re.compile(r"\S+ (stdout|stderr) ([PF]) ")


class _DockerRecord(Struct, forbid_unknown_fields=True, gc=False):
    log: str
    stream: str
    time: str
    attrs: Any = None


_decode_docker = msgspec.json.Decoder(_DockerRecord).decode


def whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yields each line with its end. One that is longer than MAX_LINE comes in parts, and only the last has the end."""
    pending: dict[str, io.StringIO] = {}
    for text in _lines(chunks):
        stream, piece = _piece(text)
        if stream in pending or (stream and not piece.endswith("\n")):
            joined = pending.setdefault(stream, io.StringIO())
            joined.write(piece)
            if piece.endswith("\n") or joined.tell() > MAX_LINE:
                yield pending.pop(stream).getvalue()
        else:
            yield piece
    yield from (joined.getvalue() + "\n" for joined in pending.values())


def _piece(text: str) -> tuple[str, str]:
    """The stream, and what the container wrote to it. With no stream, the text is not a runtime's record."""
    if prefix := _CRI_PREFIX.match(text):
        rest = text[prefix.end() :]
        return prefix[1], rest if prefix[2] == "F" else rest.rstrip("\r\n")
    if text.startswith('{"log":'):
        try:
            record = _decode_docker(text)
        except (ValueError, RecursionError):
            return "", text
        return record.stream, record.log
    return "", text


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    start = list[str]()
    size = 0
    for chunk in chunks:
        *ends, rest = chunk.split("\n")
        for end in ends:
            yield "".join([*start, end, "\n"])
            start = []
            size = 0
        start.append(rest)
        size += len(rest)
        if size > MAX_LINE:
            yield "".join(start)
            start = []
            size = 0
    if size:
        yield "".join([*start, "\n"])
