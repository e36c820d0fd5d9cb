"""Sends a small answer in one write with its headers.

gunicorn sends the headers first. That costs a second TLS record and system call, and wakes the API server twice.
"""

from typing import Any

_SMALL = 64 * 2**10


class _Pieces(list[bytes]):
    """Stands in for the socket, and keeps what is sent."""

    sendall = list.append


def write_at_once(response: Any, body: bytes) -> None:
    """`response` is gunicorn's."""
    if len(body) > _SMALL:
        response.write(body)
        return
    socket = response.sock
    pieces = response.sock = _Pieces()
    try:
        response.write(body)
    finally:
        response.sock = socket
    socket.sendall(b"".join(pieces))
