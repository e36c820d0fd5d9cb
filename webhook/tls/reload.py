"""The server's side of TLS, which follows its files as they are replaced."""

import logging
import os
import shutil
import ssl
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from webhook.errors import UserError

log = logging.getLogger(__name__)


def server_context(cert: Path, key: Path, client_ca: Path | None) -> ssl.SSLContext:
    for file in cert, key, client_ca:
        try:
            if file:
                file.open("rb").close()
        except OSError as error:
            raise UserError(f"cannot read {file}: {error.strerror}") from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        context.load_cert_chain(cert, key, password="")  # without one, OpenSSL would ask on the terminal
    except OSError as error:
        if getattr(error, "reason", "") in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise UserError(f"{key} is not the key of the certificate in {cert}") from None
        raise UserError(f"{cert} and {key} must be a certificate and its unencrypted key, in PEM") from None
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except OSError:
            raise UserError(f"{client_ca} holds no PEM certificate") from None
        context.verify_mode = ssl.CERT_REQUIRED
    return context


class ReloadingContext:
    """Stands in for an SSLContext, and gives each connection the last good certificate."""

    def __init__(self, cert: Path, key: Path, client_ca: Path | None, on_expiry: Callable[[float], None]) -> None:
        self._files = (cert, key, client_ca)
        self._on_expiry = on_expiry
        self._context: ssl.SSLContext | None = None
        self._versions: list[object] = []

    def refresh(self) -> ssl.SSLContext | None:
        versions = [_version(file) for file in self._files if file]
        if versions != self._versions:
            self._versions = versions
            try:
                self._context = server_context(*self._files)
                self._on_expiry(_expiry(self._files[0]))
            except (UserError, OSError, ValueError) as error:
                if self._context:
                    log.warning("keeping the last good certificate: %s", error)
        return self._context

    def wrap_socket(self, connection: Any, **_: Any) -> ssl.SSLSocket:
        """The handshake is left to the caller, who can time it. With no certificate yet, it fails."""
        context = self.refresh() or ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        return context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)


def peer_names(connection: ssl.SSLSocket) -> set[str]:
    """The common name and the DNS names of a client's verified certificate."""
    peer: dict[str, Any] = connection.getpeercert() or {}
    attributes = [pair for part in peer.get("subject", ()) for pair in part] + list(peer.get("subjectAltName", ()))
    return {value for kind, value in attributes if kind in ("commonName", "DNS")}


def _version(file: Path) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _expiry(cert: Path) -> float:
    from cryptography import x509  # here, to keep it out of the memory of gunicorn's master

    return x509.load_pem_x509_certificates(cert.read_bytes())[0].not_valid_after_utc.timestamp()


@contextmanager
def certificate_file() -> Iterator[Path]:
    """An empty private file, to which the worker copies a Secret's key and certificate. It outlasts a worker."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="fieldkeeper-"))
        master = os.getpid()
    except OSError as error:
        raise UserError(f"--tls-secret needs a writable /tmp or $TMPDIR: {error.strerror}") from None
    try:
        (folder / "tls.pem").touch(mode=0o600)
        yield folder / "tls.pem"
    finally:
        if os.getpid() == master:  # a worker is forked inside this block, and leaves through it
            shutil.rmtree(folder, ignore_errors=True)
