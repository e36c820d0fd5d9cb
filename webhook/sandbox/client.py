"""A light client for the sandbox's API server. It never retries, so a failed write is seen as one."""

import http.client
import json
import selectors
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from webhook.sandbox.processes import SandboxError

PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


@dataclass(frozen=True)
class Reply:
    code: int
    body: Any
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return self.code < 300

    @property
    def message(self) -> str:
        """Why the request failed."""
        return str(self.body.get("message", "") if isinstance(self.body, dict) else self.body)

    def check(self) -> Any:
        """Returns the body, or raises if the request failed."""
        if not self.ok:
            raise SandboxError(f"the API server answered {self.code}: {self.message}")
        return self.body


class Client:
    """One user's requests, over one kept-alive connection for each thread.

    Keyword arguments are query parameters: `fieldManager="x"`, `dryRun="All"`, `force="true"`.
    A request that gets no answer raises an OSError.
    """

    def __init__(self, port: int, context: ssl.SSLContext, headers: Mapping[str, str]) -> None:
        self._port = port
        self._context = context
        self.headers = dict(headers)
        self._connections: dict[int, http.client.HTTPSConnection] = {}

    def get(self, path: str, **query: str) -> Reply:
        return self.call("GET", path, None, None, **query)

    def create(self, collection: str, body: Any, **query: str) -> Reply:
        return self.call("POST", collection, body, None, **query)

    def put(self, path: str, body: Any, **query: str) -> Reply:
        return self.call("PUT", path, body, None, **query)

    def patch(self, path: str, body: Any, kind: str = "merge", /, **query: str) -> Reply:
        """`kind` is merge, strategic, json or apply."""
        return self.call("PATCH", path, body, PATCH_TYPES[kind], **query)

    def delete(self, path: str, **query: str) -> Reply:
        return self.call("DELETE", path, None, None, **query)

    def call(self, method: str, path: str, body: Any = None, content_type: str | None = None, /, **query: str) -> Reply:
        """A body that is bytes is sent as it is, any other as JSON."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {**self.headers, "Content-Type": content_type or "application/json"}
        connection = self._connection()
        try:
            connection.request(method, f"{path}?{urlencode(query)}" if query else path, payload, headers)
            response = connection.getresponse()
            data = response.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, http.client.HTTPException):
                raise ConnectionError(f"{method} {path}: {error!r}") from error
            raise
        return _reply(response, data)

    def watch(self, collection: str, seconds: int = 60, /, **query: str) -> Iterator[dict[str, Any]]:
        """Yields events until the server ends the watch after `seconds`."""
        query = {"watch": "true", "timeoutSeconds": str(seconds), **query}
        with closing(self._connect(timeout=seconds + 60)) as connection:
            connection.request("GET", f"{collection}?{urlencode(query)}", headers=self.headers)
            response = connection.getresponse()
            if response.status != 200:
                _reply(response, response.read()).check()
            yield from map(json.loads, response)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connect(self, timeout: float = 70) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._context, timeout=timeout)

    def _connection(self) -> http.client.HTTPSConnection:
        thread = threading.get_ident()
        if thread not in self._connections:
            self._connections[thread] = self._connect()
        connection = self._connections[thread]
        if connection.sock:
            with selectors.PollSelector() as idle:
                idle.register(connection.sock, selectors.EVENT_READ)
                if idle.select(0):  # an idle connection is readable only if the server has closed it
                    connection.close()
        return connection


def _reply(response: http.client.HTTPResponse, data: bytes) -> Reply:
    is_json = "json" in response.getheader("Content-Type", "")
    # A warning reads: 299 - "text, with \" and \\ escaped"
    warnings = [json.loads(line.split(" ", 2)[2], strict=False) for line in response.headers.get_all("Warning", [])]
    texts = [warning.encode("latin-1").decode(errors="replace") for warning in warnings]
    return Reply(response.status, json.loads(data) if is_json else data.decode(errors="replace"), texts)
