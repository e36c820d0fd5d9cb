"""Where cluster mode's certificate comes from: a Secret, or files that someone else keeps."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from webhook.cluster import metrics
from webhook.cluster.registration import Registration
from webhook.cluster.secret import OwnSecret, decoded
from webhook.cluster.tasks import Task
from webhook.tls.identity import CertificateError, Certificates, Identity, parse_bundle
from webhook.tls.issuing import Issuer
from webhook.tls.rotation import BundleRotation, CertificateRotation

log = logging.getLogger(__name__)


class CertificateSource(Protocol):
    @property
    def authorities(self) -> Certificates:
        """The last good CAs. It is empty until the first have been read."""

    @property
    def serving(self) -> bool: ...

    def start(self) -> None: ...

    def wake(self) -> None: ...


class Trust:
    """The caBundle to register for a source."""

    def __init__(self, source: CertificateSource) -> None:
        self._source = source
        self._rotation = BundleRotation()

    def known(self) -> bool:
        return bool(self._source.authorities)

    def bundle(self, registered: list[bytes]) -> bytes:
        authorities = self._source.authorities
        metrics.CA_EXPIRY.set(max(authority.not_valid_after_utc for authority in authorities).timestamp())
        return self._rotation.bundle(authorities, registered, datetime.now(UTC))


class FromFiles:
    """The server re-reads the certificate and key by itself, which leaves only the CA to follow."""

    serving = True

    def __init__(self, ca_file: Path, changed: Callable[[], None]) -> None:
        self.authorities: Certificates = ()
        self._ca_file = ca_file
        self._changed = changed
        self._task = Task("certificate", self._read, every=1)
        self.start = self._task.start
        self.wake = self._task.wake

    def _read(self) -> None:
        authorities = parse_bundle(self._ca_file.read_bytes() if self._ca_file.is_file() else b"")
        if not authorities:
            raise CertificateError(f"{self._ca_file} holds no PEM certificate; give --ca-file the CA of --tls-cert")
        if authorities != self.authorities:
            self.authorities = authorities
            self._changed()


class FromSecret:
    """Copies the Secret's certificate to the file that the server reads. With an issuer, it also fills the Secret.

    The Secret is watched, not mounted: the kubelet can take a minute to update a volume, and no two pods at once.
    """

    def __init__(
        self,
        open_secret: Callable[[Callable[[], None]], OwnSecret],
        host: str,
        issuer: Issuer | None,
        pem_file: Path,
        registration: Registration,
        changed: Callable[[], None],
    ) -> None:
        self._host = host
        self._issuer = issuer
        self._pem_file = pem_file
        self._registration = registration
        self._changed = changed
        self._newest: Identity | None = None
        self._rotation = CertificateRotation(self._left_by_the_last_worker())
        self._task = Task("certificate", self._follow, every=1)
        self._secret = open_secret(self._task.wake)

    @property
    def authorities(self) -> Certificates:
        return self._newest.authorities if self._newest else ()

    @property
    def serving(self) -> bool:
        return self._rotation.serving is not None

    def start(self) -> None:
        self._secret.mirror.start()
        self._task.start()

    def wake(self) -> None:
        self._task.wake()

    def _follow(self) -> None:
        if not self._secret.mirror.synced.is_set():
            return
        now = datetime.now(UTC)
        try:
            self._read(now)
        except CertificateError as error:
            raise CertificateError(f"{self._secret}: {error}") from error
        finally:
            # A Secret that has gone bad leaves the last good certificate in use.
            self._serve(now)

    def _read(self, now: datetime) -> None:
        secret = self._secret.seen()
        if secret is None:
            if not self._issuer:
                raise CertificateError("it does not exist; create it, or see why cert-manager has not")
            self._secret.create_empty()
        elif self._issuer and (renewal := self._issuer.renew(decoded(secret), now)):
            # It comes back through the watch, to this replica as to the others.
            self._secret.replace(secret, renewal.data)
            log.info("%s has %s", self._secret, renewal.cause)
        else:
            identity = Identity.load(decoded(secret))
            identity.check(self._host, now)
            if identity != self._newest:
                self._newest = identity
                self._changed()

    def _serve(self, now: datetime) -> None:
        newest = self._newest
        registration = self._registration
        if newest and registration.synced and self._rotation.is_due(newest, registration.bundles, now):
            draft = self._pem_file.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_bytes(newest.pem)
            draft.replace(self._pem_file)
            self._rotation.serving = newest
            log.info("serving a certificate that is valid until %s", f"{newest.chain[0].not_valid_after_utc:%FT%TZ}")
            self._changed()

    def _left_by_the_last_worker(self) -> Identity | None:
        pem = self._pem_file.read_bytes()
        return Identity.load({"tls.crt": pem, "tls.key": pem}) if pem else None
