"""Changing CA with no failed write, whoever issues the certificates.

The Secret may change all at once. The rest happens in order: the new CA joins `caBundle`; once the API servers have
had time to load it, each replica serves the new certificate; much later the old CA leaves `caBundle`.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from cryptography import x509

from webhook.tls.identity import Certificates, Identity, bundle_pem, parse_bundle

SETTLE = timedelta(seconds=5)
OVERLAP = timedelta(minutes=10)


class BundleRotation:
    """Decides which CAs `caBundle` holds while one replaces another."""

    def __init__(self) -> None:
        self._retired_at: dict[x509.Certificate, datetime] = {}

    def bundle(self, authorities: Certificates, registered: Sequence[bytes], now: datetime) -> bytes:
        """Returns the current CAs, and for a while each retired one, because a replica may still depend on it.

        A CA that one replica has dropped is never put back by another, so their timers need not agree.
        """
        retired = {authority for pem in registered for authority in parse_bundle(pem)} - set(authorities)
        self._retired_at = {authority: self._retired_at.get(authority, now) for authority in retired}
        kept = [ca for ca, since in self._retired_at.items() if now < min(since + OVERLAP, ca.not_valid_after_utc)]
        return b"".join(sorted(bundle_pem([authority]) for authority in {*authorities, *kept}))


class CertificateRotation:
    """Decides when this replica starts to serve a new certificate."""

    def __init__(self, serving: Identity | None = None) -> None:
        self.serving = serving
        self._trusted: tuple[Identity, datetime] | None = None

    def is_due(self, newest: Identity, registered: Sequence[bytes], now: datetime) -> bool:
        """Whether to serve the newest identity from now on. The caller sets `serving` once it does."""
        if newest == self.serving:
            return False
        if not _accepted(newest, registered, now):
            self._trusted = None
            return False
        if self._trusted is None or self._trusted[0] != newest:
            self._trusted = newest, now
        can_wait = bool(registered) and self.serving is not None and _accepted(self.serving, registered, now + SETTLE)
        return not can_wait or now >= max(self._trusted[1] + SETTLE, newest.chain[0].not_valid_before_utc)


def _accepted(identity: Identity, registered: Sequence[bytes], when: datetime) -> bool:
    return all(identity.trusted_by(parse_bundle(pem), when) for pem in registered)
