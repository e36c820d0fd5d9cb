from datetime import UTC, datetime, timedelta

from webhook.tls.identity import Identity, bundle_pem, parse_bundle
from webhook.tls.issuing import Issuer
from webhook.tls.rotation import OVERLAP, SETTLE, BundleRotation, CertificateRotation

NOW = datetime(2030, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
OLD, NEW = (Identity.load(Issuer("a.b.svc", DAY, DAY).renew({}, NOW + age).data) for age in (-DAY / 2, timedelta()))
ONLY_OLD, ONLY_NEW = bundle_pem(OLD.authorities), bundle_pem(NEW.authorities)
BOTH = ONLY_OLD + ONLY_NEW


def test_the_old_ca_stays_for_the_overlap_and_no_longer():
    rotation = BundleRotation()
    during = rotation.bundle(NEW.authorities, [ONLY_OLD], NOW)
    assert set(parse_bundle(during)) == {*OLD.authorities, *NEW.authorities}
    assert rotation.bundle(NEW.authorities, [during], NOW + OVERLAP / 2) == during
    assert rotation.bundle(NEW.authorities, [during], NOW + OVERLAP) == ONLY_NEW


def test_a_replica_that_has_not_seen_the_new_secret_wants_the_same_bundle():
    during = BundleRotation().bundle(NEW.authorities, [ONLY_OLD], NOW)
    assert BundleRotation().bundle(OLD.authorities, [during], NOW) == during


def test_what_is_expired_damaged_or_dropped_by_another_replica_is_not_kept():
    assert BundleRotation().bundle(NEW.authorities, [BOTH, b"junk"], NOW + DAY * 0.6) == ONLY_NEW
    rotation = BundleRotation()
    rotation.bundle(NEW.authorities, [BOTH], NOW)
    assert rotation.bundle(NEW.authorities, [ONLY_NEW], NOW) == ONLY_NEW


def test_a_new_certificate_waits_until_every_bundle_has_trusted_it_for_a_while():
    rotation = CertificateRotation(OLD)
    assert not rotation.is_due(NEW, [BOTH, ONLY_OLD], NOW)
    assert not rotation.is_due(NEW, [BOTH, BOTH], NOW + SETTLE)
    assert rotation.is_due(NEW, [BOTH, BOTH], NOW + SETTLE * 2)


def test_there_is_no_wait_when_the_old_certificate_is_of_no_use():
    assert CertificateRotation(OLD).is_due(NEW, [ONLY_NEW], NOW)
    assert CertificateRotation(OLD).is_due(NEW, [BOTH], NOW + DAY / 2 - SETTLE / 2)
    assert CertificateRotation(OLD).is_due(NEW, [], NOW)


def test_a_starting_replica_serves_nothing_that_is_not_trusted_yet():
    assert not CertificateRotation().is_due(NEW, [ONLY_OLD], NOW)
    assert CertificateRotation().is_due(NEW, [BOTH], NOW)
