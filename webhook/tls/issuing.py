"""The self-managed CA and serving certificate: when each is due, and what replaces it."""

import ipaddress
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from webhook.tls.identity import CertificateError, Identity, bundle_pem, key_pem, read_certificates, read_key

Key = ec.EllipticCurvePrivateKey

# An API server whose clock is behind must not find a new certificate too young.
_BACKDATE = timedelta(hours=1)


@dataclass(frozen=True)
class Renewal:
    data: dict[str, bytes]
    """The whole of the Secret's new data."""
    cause: str


@dataclass(frozen=True)
class Issuer:
    host: str
    certificate_lifetime: timedelta
    ca_lifetime: timedelta

    def renew(self, data: Mapping[str, bytes], now: datetime) -> Renewal | None:
        """Returns None if the Secret's data is sound and not yet due. A sound CA is kept."""
        try:
            authority, key = _load_authority(data, now)
        except CertificateError as error:
            authority, key = self._new_authority(now)
            return Renewal(self._issue(authority, key, now), f"a new CA and certificate, because {error}")
        try:
            identity = Identity.load(data)
            identity.check(self.host, now)
            _check_due(identity.chain[0], "tls.crt", now)
        except CertificateError as error:
            return Renewal(self._issue(authority, key, now), f"a new certificate, because {str(error).split(';')[0]}")
        return None

    def _new_authority(self, now: datetime) -> tuple[x509.Certificate, Key]:
        key = ec.generate_private_key(ec.SECP256R1())
        # Two CAs share a caBundle for a while, and distinct names keep them apart for whoever reads it.
        name = _name(f"fieldkeeper-ca-{secrets.token_hex(4)}")
        certificate = (
            _draft(name, name, key, now, now + self.ca_lifetime)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_usage(signs_certificates=True), critical=True)
        )
        return certificate.sign(key, hashes.SHA256()), key

    def _issue(self, authority: x509.Certificate, authority_key: Key, now: datetime) -> dict[str, bytes]:
        key = ec.generate_private_key(ec.SECP256R1())
        end = min(now + self.certificate_lifetime, authority.not_valid_after_utc)
        issuer_key = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
        certificate = (
            _draft(_name("fieldkeeper"), authority.subject, key, now, end)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_usage(signs_certificates=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.SubjectAlternativeName([_alternative_name(self.host)]), critical=False)
            .add_extension(issuer_key, critical=False)
        )
        return {
            "ca.crt": bundle_pem([authority]),
            "ca.key": key_pem(authority_key),
            "tls.crt": bundle_pem([certificate.sign(authority_key, hashes.SHA256())]),
            "tls.key": key_pem(key),
        }


def _load_authority(data: Mapping[str, bytes], now: datetime) -> tuple[x509.Certificate, Key]:
    authority = read_certificates(data, "ca.crt")[0]
    key = read_key(data, "ca.key", authority)
    constraints = [each.value for each in authority.extensions if isinstance(each.value, x509.BasicConstraints)]
    if not isinstance(key, Key) or not any(each.ca for each in constraints):
        raise CertificateError("ca.crt is not a CA that Fieldkeeper made")
    _check_due(authority, "ca.crt", now)
    return authority, key


def _check_due(certificate: x509.Certificate, name: str, now: datetime) -> None:
    """Goes by the certificate's own dates, so that replicas with different settings agree."""
    end = certificate.not_valid_after_utc
    if now >= end - max(end - certificate.not_valid_before_utc - _BACKDATE, timedelta()) / 3:
        raise CertificateError(f"{name} is in the last third of its life")


def _draft(subject: x509.Name, issuer: x509.Name, key: Key, now: datetime, end: datetime) -> x509.CertificateBuilder:
    draft = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
    return (
        draft.not_valid_before(now - _BACKDATE)
        .not_valid_after(end)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
