"""A TCP relay, which stands in for kube-proxy or a load balancer."""

import selectors
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Address = tuple[str, int]


class Relay(socketserver.ThreadingTCPServer):
    """Passes each connection to the address that `choose` gives, or drops it."""

    daemon_threads = allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, address: Address, choose: Callable[[], Address | None]) -> None:
        self._choose = choose
        self._links: set[socket.socket] = set()
        self._frozen: set[socket.socket] = set()
        super().__init__(address, socketserver.BaseRequestHandler)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        if target := self._choose():
            with suppress(OSError), socket.create_connection(target) as far:
                self._links.add(request)
                self._pump(request, far)
            self._links.discard(request)

    def _pump(self, near: socket.socket, far: socket.socket) -> None:
        with selectors.DefaultSelector() as sockets:
            for one, other in ((near, far), (far, near)):
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                sockets.register(one, selectors.EVENT_READ, (one, other))
            while True:
                for key, _ in sockets.select():
                    source, sink = key.data
                    data = source.recv(65536)
                    frozen = near in self._frozen
                    if data and not frozen:
                        sink.sendall(data)
                    elif not data and frozen and source is far:
                        sockets.unregister(far)  # not even the close gets through
                    elif not data:
                        return

    def freeze(self) -> None:
        """The open connections go silent, as when a load balancer forgets them. New ones work."""
        self._frozen |= self._links

    def cut(self) -> None:
        """Ends the open connections."""
        for link in list(self._links):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.shutdown()
        self.cut()
        self.server_close()
