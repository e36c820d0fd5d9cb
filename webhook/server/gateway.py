"""Hands a plain review to the WSGI app with no more than the app reads, and sends the answer in one write.

gunicorn's own way builds a full environ, and writes the headers and the body apart. That costs a quarter as much as the
decision, and wakes the API server twice. Every other request still goes gunicorn's way.
"""

from collections.abc import Callable
from socket import socket
from typing import Any
from wsgiref.types import WSGIEnvironment

from webhook.cluster.review_paths import read_path

_JOINED_UP_TO = 64 * 2**10
"""A larger body is not copied to join it to its headers."""


def plain_review(request: Any, connection: socket, address: Any) -> WSGIEnvironment | None:
    """Returns the environ for gunicorn's request, if that is a review which comes as the API server sends them."""
    path = read_path(request.path)
    if path is None or path.route == "check" or request.method != "POST" or request.version != (1, 1):
        return None
    headers = dict(request.headers)
    if "CONTENT-LENGTH" not in headers or "EXPECT" in headers:
        return None
    return {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query,
        "CONTENT_LENGTH": headers["CONTENT-LENGTH"],
        "REMOTE_ADDR": address[0],
        "wsgi.input": request.body,
        "gunicorn.socket": connection,
    }


class Response:
    """Stands in for gunicorn's response to a plain review. The app must state its answer's length."""

    def __init__(self, request: Any, connection: socket) -> None:
        self.req = request
        """It has this name in gunicorn's response too."""
        self._connection = connection
        self._head = b""

    def start_response(
        self, status: str, headers: list[tuple[str, str]], _error: Any = None
    ) -> Callable[[bytes], None]:
        fate = "close" if self.req.should_close() else "keep-alive"
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
        self._head = f"HTTP/1.1 {status}\r\nConnection: {fate}\r\n{lines}\r\n".encode()
        return self.write

    def write(self, body: bytes) -> None:
        for piece in [self._head + body] if len(body) <= _JOINED_UP_TO else [self._head, body]:
            self._connection.sendall(piece)
        self._head = b""
