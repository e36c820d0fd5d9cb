"""A serving certificate with its key and its CAs, as a TLS Secret holds them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from webhook.errors import UserError

Certificates = tuple[x509.Certificate, ...]


class CertificateError(UserError):
    """The API server would not accept this certificate."""


@dataclass(frozen=True)
class Identity:
    chain: Certificates
    """The serving certificate, then any intermediates."""
    key_pem: bytes
    authorities: Certificates

    @classmethod
    def load(cls, data: Mapping[str, bytes]) -> "Identity":
        """Reads `tls.crt`, `tls.key` and `ca.crt`. With no `ca.crt`, the end of the chain is the one to trust."""
        chain = read_certificates(data, "tls.crt")
        key = read_key(data, "tls.key", chain[0])
        return cls(chain, key_pem(key), read_certificates(data, "ca.crt") if data.get("ca.crt") else chain[-1:])

    @property
    def pem(self) -> bytes:
        """The key and the chain as one file, so that a reader never sees one without the other."""
        return self.key_pem + bundle_pem(self.chain)

    def check(self, host: str, now: datetime) -> None:
        leaf = self.chain[0]
        if not any(_covers(name, host) for name in _names(leaf)):
            raise CertificateError(f"tls.crt is not valid for {host}; add that to its subject alternative names")
        if leaf.not_valid_after_utc <= now:
            raise CertificateError(f"tls.crt expired at {leaf.not_valid_after_utc:%FT%TZ}; renew it")
        if not self.trusted_by(self.authorities, now):
            raise CertificateError("no current certificate in ca.crt signed tls.crt; put the issuing CA in ca.crt")

    def trusted_by(self, authorities: Iterable[x509.Certificate], now: datetime) -> bool:
        current = [authority for authority in authorities if authority.not_valid_after_utc > now]
        for certificate, issuer in zip(self.chain, (*self.chain[1:], None), strict=True):
            if certificate.not_valid_after_utc <= now:
                return False
            if any(certificate == authority or _signed(certificate, authority) for authority in current):
                return True
            if issuer is None or not _signed(certificate, issuer):
                return False
        return False


def read_certificates(data: Mapping[str, bytes], name: str) -> Certificates:
    if certificates := parse_bundle(data.get(name, b"")):
        return certificates
    raise CertificateError(f"{name} is not a PEM certificate" if data.get(name) else f"{name} is missing")


def read_key(data: Mapping[str, bytes], name: str, certificate: x509.Certificate) -> PrivateKeyTypes:
    try:
        key = serialization.load_pem_private_key(data.get(name, b""), password=None)
        if key.public_key() != certificate.public_key():
            raise CertificateError(f"{name} belongs to another certificate")
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise CertificateError(f"{name} is not a PEM private key with no passphrase") from None
    return key


def parse_bundle(pem: bytes) -> Certificates:
    """Returns the certificates in a PEM text, or none if the text is damaged."""
    try:
        return tuple(x509.load_pem_x509_certificates(pem))
    except (ValueError, x509.InvalidVersion):
        return ()


def bundle_pem(certificates: Iterable[x509.Certificate]) -> bytes:
    return b"".join(certificate.public_bytes(serialization.Encoding.PEM) for certificate in certificates)


def key_pem(key: PrivateKeyTypes) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _signed(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True


def _names(certificate: x509.Certificate) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (x509.ExtensionNotFound, x509.DuplicateExtension, ValueError):
        return []
    return [*names.get_values_for_type(x509.DNSName), *map(str, names.get_values_for_type(x509.IPAddress))]


def _covers(name: str, host: str) -> bool:
    return name.lower() in (host, f"*.{host.partition('.')[2]}")
