"""Reads request bodies within limits on size, time and memory."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from wsgiref.types import InputStream, WSGIEnvironment

import gevent
from gevent.lock import Semaphore
from gunicorn.http.errors import ParseException
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, RequestTimeout, ServiceUnavailable
from werkzeug.wsgi import get_content_length

from webhook.server.deadline import Deadline

SMALL_BODY = 64 * 2**10
MEDIUM_BODY = 2**20
MAX_BODY = 24 * 2**20
"""A stored object has at most 1.5 MiB. A review holds two, and JSON can escape each byte as six, which makes 18 MiB."""
MAX_VALUES = 1_600_000
"""The most keys and values in a review. Each takes at least two bytes, so two stored objects hold at most 1.5 Mi."""
_MEDIUM_MEMORY = 16 * 2**20
_LARGE_MEMORY = 32 * 2**20
_SECONDS_TO_SEND = 10
_SECONDS_TO_WAIT = 5


def size_class(length: int) -> int:
    """Returns 0 for a small body, 1 for a medium one and 2 for a large one.

    A review never waits for one of another class.
    """
    return bisect_left((SMALL_BODY, MEDIUM_BODY), length)


class BodyReader:
    def __init__(self) -> None:
        # Small bodies reserve nothing: the number of connections caps them.
        self._budgets = None, _MemoryBudget(_MEDIUM_MEMORY), _MemoryBudget(_LARGE_MEMORY)

    @contextmanager
    def read(self, environ: WSGIEnvironment, deadline: Deadline) -> Iterator[bytearray]:
        length = get_content_length(environ)
        most = MAX_BODY if length is None else length  # a body that comes in chunks has no length
        _check_size(most)
        if budget := self._budgets[size_class(most)]:
            # The wait may run into the margin, because a late review is still read, to log whose write it was.
            with budget.reserve(most, min(deadline.remaining() + deadline.margin, _SECONDS_TO_WAIT)):
                yield _read(environ["wsgi.input"], length)
        else:
            yield _read(environ["wsgi.input"], length)


class _MemoryBudget:
    def __init__(self, size: int) -> None:
        self._free = Semaphore(size // SMALL_BODY)
        self._queue = Semaphore()

    @contextmanager
    def reserve(self, size: int, seconds: float) -> Iterator[None]:
        wanted = -(-size // SMALL_BODY)
        held = 0
        try:
            with gevent.Timeout(max(seconds, 0), False), self._queue:
                while held < wanted:
                    held += self._free.acquire()
            if held < wanted:
                raise ServiceUnavailable("too many large reviews at once")
            yield
        finally:
            for _ in range(held):
                self._free.release()


def _read(stream: InputStream, length: int | None) -> bytearray:
    """Reads the body in pieces, because one large read is copied several times on its way."""
    body = bytearray()
    most = MAX_BODY + 1 if length is None else length
    try:
        with gevent.Timeout(_SECONDS_TO_SEND, TimeoutError):
            while len(body) < most and (piece := stream.read(min(most - len(body), SMALL_BODY))):
                body += piece
    except TimeoutError:
        raise RequestTimeout(f"the body did not arrive within {_SECONDS_TO_SEND} s") from None
    except (OSError, ParseException) as error:  # without its text, which quotes the body
        raise BadRequest(f"the body could not be read: {type(error).__name__}") from None
    if length and len(body) < length:
        raise BadRequest(f"the body ended after {len(body)} of its {length} bytes")
    _check_size(len(body))
    if len(body) > 2 * MAX_VALUES and _marks(body) > MAX_VALUES and _count_values(body) > MAX_VALUES:
        raise RequestEntityTooLarge(f"the review holds more than the limit of {MAX_VALUES:,} keys and values")
    return body


def _check_size(length: int) -> None:
    if length > MAX_BODY:
        raise RequestEntityTooLarge(f"the review is larger than the limit of {MAX_BODY // 2**20} MiB")


def _marks(text: bytes | bytearray) -> int:
    """Counts the punctuation marks of JSON, one of which comes before each key and each value."""
    return sum(map(text.count, b",:[{"))


def _count_values(body: bytearray) -> int:
    """Counts only the marks outside strings. Otherwise a value full of commas would get a write past the webhook."""
    text = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    count = 0
    inside = 0
    for start in range(0, len(text), SMALL_BODY):
        parts = text[start : start + SMALL_BODY].split(b'"')
        between = b'"'.join(parts[inside::2])
        count += _marks(between) - between.count(b"[]") - between.count(b"{}")
        inside = (inside + len(parts) - 1) % 2
        gevent.sleep(0)
    return count
