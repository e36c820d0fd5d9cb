"""Logs in files and on standard input."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, cast

import webencodings

from webhook.errors import UserError
from webhook.history.logs.lines import LogSource
from webhook.reporting.audit_format import AuditLine

_CHUNK = 1 << 16
_GZIP = b"\x1f\x8b"
_ZIP_XZ_ZSTD = b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"


def read_file(path: str, sources: list[LogSource]) -> Iterator[AuditLine]:
    """Adds the file's LogSource to `sources`. "-" is standard input."""
    source = LogSource("standard input" if path == "-" else path)
    sources.append(source)
    return source.read(_chunks(path, source))


def _chunks(path: str, source: LogSource) -> Iterator[str]:
    try:
        with ExitStack() as stack:
            stream: Any = io.BufferedReader(sys.stdin.buffer) if path == "-" else stack.enter_context(open(path, "rb"))
            if stream.peek(2).startswith(_GZIP):
                stream = gzip.GzipFile(fileobj=stream)
            if stream.peek(5).startswith(_ZIP_XZ_ZSTD):
                raise UserError(f"{source.name}: neither text nor gzip; unpack it first")
            chunks, _ = webencodings.iter_decode(iter(lambda: stream.read1(_CHUNK), b""), "utf-8")
            yield from cast(Iterator[str], chunks)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        source.error = "the gzip data is cut short or damaged, so the rest is left out"
    except IsADirectoryError:
        raise UserError(f"{path}: is a folder; name its files, as in {path.rstrip('/')}/*") from None
    except OSError as error:
        raise UserError(f"{source.name}: {error.strerror}") from None
