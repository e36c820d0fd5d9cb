"""A kubeconfig's exec credential plugin, run as kubectl runs it.

The `kubernetes` package has a runner too. It hides the plugin's login prompt unless standard output is a terminal,
and runs the plugin again for every request once the token has less than five minutes to live.
"""

import os
import subprocess
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from webhook.kube.errors import CredentialError

_CLUSTER_SETTINGS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")
_EXTENSION = "client.authentication.k8s.io/exec"


class _Variable(Struct):
    name: str
    value: str


class _Settings(Struct, rename="camel"):
    api_version: str
    command: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] | None = None
    provide_cluster_info: bool | None = None


class Credential(Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Annotated[datetime, Meta(tz=True)] | None = None

    @property
    def has_expired(self) -> bool:
        return self.expiration_timestamp is not None and self.expiration_timestamp < datetime.now(UTC)


class _Answer(Struct, rename="camel"):
    api_version: str
    kind: Literal["ExecCredential"]
    status: Credential


class CredentialPlugin:
    def __init__(self, settings: object, folder: Path, cluster: Mapping[str, Any], context: str) -> None:
        """`settings` is the user's `exec`, and `folder` holds the kubeconfig that has it."""
        self._folder = folder
        self._cluster = cluster
        self._context = context
        self._lock = threading.Lock()
        self._credential: Credential | None = None
        try:
            self._settings = msgspec.convert(settings, _Settings)
        except msgspec.ValidationError as error:
            raise self._failure(str(error), "correct `exec` in the kubeconfig") from None

    def credential(self) -> Credential:
        """Runs the plugin the first time, and again only when its last answer has expired."""
        with self._lock:
            if self._credential is None or self._credential.has_expired:
                self._credential = self._read(self._run())
            return self._credential

    def _run(self) -> bytes:
        """The plugin writes to our standard error, which is where it asks the user to log in."""
        settings = self._settings
        interactive = settings.interactive_mode != "Never" and os.isatty(0)
        if settings.interactive_mode == "Always" and not interactive:
            raise self._failure("it needs a terminal on standard input", "run this command in one")
        program = str(self._folder / settings.command) if os.sep in settings.command else settings.command
        variables = {each.name: each.value for each in settings.env or ()}
        try:
            done = subprocess.run(
                [program, *(settings.args or ())],
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": self._request(interactive)},
            )
        except OSError as error:
            hint = " ".join((settings.install_hint or "install it").split())
            raise self._failure(f"{settings.command}: {error.strerror}", hint) from error
        if done.returncode:
            raise self._failure(f"{settings.command} exited with {done.returncode}", "log in again")
        return done.stdout

    def _request(self, interactive: bool) -> str:
        spec: dict[str, Any] = {"interactive": interactive}
        if self._settings.provide_cluster_info:
            spec["cluster"] = {key: self._cluster[key] for key in _CLUSTER_SETTINGS if self._cluster.get(key)}
            for each in self._cluster.get("extensions") or ():
                if each["name"] == _EXTENSION:
                    spec["cluster"]["config"] = each["extension"]
        request = {"apiVersion": self._settings.api_version, "kind": "ExecCredential", "spec": spec}
        return msgspec.json.encode(request).decode()

    def _read(self, output: bytes) -> Credential:
        """No message quotes the output, for it may hold a token."""
        fix = "check `exec` in the kubeconfig"
        try:
            answer = msgspec.json.decode(output, type=_Answer)
        except msgspec.DecodeError:
            raise self._failure("what it printed is not an ExecCredential", fix) from None
        if answer.api_version != self._settings.api_version:
            raise self._failure(f"it does not answer in {self._settings.api_version}", fix)
        status = answer.status
        if bool(status.client_certificate_data) != bool(status.client_key_data):
            raise self._failure("it gave only one of a certificate and its key", fix)
        if not status.token and not status.client_certificate_data:
            raise self._failure("it gave neither a token nor a certificate", fix)
        return status

    def _failure(self, cause: str, fix: str) -> CredentialError:
        return CredentialError(f'the credential plugin of context "{self._context}" failed: {cause}; {fix}')
