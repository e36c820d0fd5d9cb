"""How long the API server will still wait for an answer."""

import re
import socket
import struct
import time
from wsgiref.types import WSGIEnvironment

_LONGEST = 30
"""The longest time-out that a webhook can have, in seconds."""
_MARGIN = 1 / 8
"""The share of the time-out that is set aside for the network."""
_TIMEOUT = re.compile(r"(?:^|&)timeout=([0-9]+(?:\.[0-9]+)?)s(?:&|$)")

_TCP_INFO = struct.Struct("B51xI")
"""Two fields of Linux's struct tcp_info: tcpi_state, and tcpi_last_data_recv in milliseconds."""
_ESTABLISHED = 1


class Deadline:
    """A request can lie unread while the server is busy or short of CPU, so the kernel is asked when it arrived."""

    def __init__(self, environ: WSGIEnvironment) -> None:
        stated = _TIMEOUT.search(environ["QUERY_STRING"])
        self.timeout = min(float(stated[1]), _LONGEST) if stated else _LONGEST
        self.margin = self.timeout * _MARGIN
        self._connection = environ.get("gunicorn.socket") if stated and hasattr(socket, "TCP_INFO") else None
        self._end = time.monotonic() - self._tcp_info()[1] / 1000 + self.timeout - self.margin

    def remaining(self) -> float:
        """Returns the seconds that are left until the margin starts."""
        return self._end - time.monotonic()

    def waited(self) -> float:
        """Returns the seconds since the request arrived."""
        return self.timeout - self.margin - self.remaining()

    def passed(self) -> bool:
        """The API server closes the connection when it gives up, which also shows time lost before the arrival."""
        return self.remaining() <= 0 or self._tcp_info()[0] != _ESTABLISHED

    def _tcp_info(self) -> tuple[int, ...]:
        if self._connection is None:
            return _ESTABLISHED, 0
        return _TCP_INFO.unpack(self._connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size))
