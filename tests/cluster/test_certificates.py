"""The three ways to get a certificate, each changed under steady writes with `failurePolicy: Fail`."""

import base64
import shutil
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.writers import RULES, Race, is_reached, new_namespace
from tools.harness.release import NAME, NAMESPACE, ROOT, SECRETS
from webhook.sandbox import settle, wait_for
from webhook.tls.issuing import Issuer

ENFORCING = {"action": "Strip", "failurePolicy": "Fail", "rules": RULES}
HOST = f"{NAME}.{NAMESPACE}.svc"


def issue(host=HOST):
    data = Issuer(host, timedelta(days=1), timedelta(days=1)).renew({}, datetime.now(UTC)).data
    return {key: data[key] for key in ("ca.crt", "tls.crt", "tls.key")}


def encoded(data):
    return {key: base64.b64encode(value).decode() for key, value in data.items()}


def stored(release, name):
    reply = release.admin.get(f"{SECRETS}/{name}")
    return {key: base64.b64decode(value) for key, value in reply.body.get("data", {}).items()}


def all_serve(release, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE

    def served(pod):
        with context.wrap_socket(socket.create_connection((pod.ip, pod.ports["webhook"])), server_hostname=HOST) as tls:
            return ssl.DER_cert_to_PEM_cert(tls.getpeercert(binary_form=True)).encode()

    return all(served(pod) == certificate for pod in release.endpoints)


def shake_hands_again(release, race):
    """An open connection would hide a certificate that the API server does not trust."""
    with race.between_rounds():
        release.service.cut()
        wait_for("a new connection", lambda: is_reached(release.cluster, race.path))
    race.play(10)


def test_replicas_agree_on_one_ca_and_replace_a_damaged_or_deleted_secret(release):
    name = f"{NAME}-tls"
    release.install(defaultPolicy=ENFORCING)
    pods = release.start(3)
    assert sum(pod.process.output().count("a new CA") for pod in pods) == 1
    assert base64.b64decode(release.webhooks()[0]["clientConfig"]["caBundle"]) == stored(release, name)["ca.crt"]
    assert all_serve(release, stored(release, name)["tls.crt"])
    assert (
        pods[0].metric("fieldkeeper_ca_expiry_timestamp_seconds")
        > pods[0].metric("fieldkeeper_certificate_expiry_timestamp_seconds")
        > datetime.now(UTC).timestamp()
    )

    def damage():
        release.admin.patch(f"{SECRETS}/{name}", {"data": encoded({"ca.key": b"junk"})}).check()

    def delete():
        release.admin.delete(f"{SECRETS}/{name}").check()

    with Race(release.cluster, new_namespace(release.cluster, "self-managed")) as race:
        for harm in (damage, delete):
            old = stored(release, name)["ca.crt"]
            harm()
            wait_for("a new CA", lambda old=old: stored(release, name).get("ca.crt", old) != old)
            wait_for("the new certificate", lambda: all_serve(release, stored(release, name)["tls.crt"]))
            shake_hands_again(release, race)
    assert (race.failures, race.lost) == ([], 0)

    before = stored(release, name)
    release.install(defaultPolicy=ENFORCING)
    assert stored(release, name) == before, "an upgrade must keep what the pods wrote"


def install_with_own_secret(release, folder):
    shutil.copytree(ROOT / "certs" / "own-secret", folder, dirs_exist_ok=True)
    release.install("--values", folder / "values.yaml", defaultPolicy=ENFORCING)
    kustomization = folder / "kustomization.yaml"
    kustomization.write_text(kustomization.read_text().replace("namespace: fieldkeeper", f"namespace: {NAMESPACE}"))

    def put(data):
        for key, value in data.items():
            (folder / key).write_bytes(value)
        release.cluster.kubectl("apply", "--kustomize", folder)

    return put


def install_with_cert_manager(release, _):
    """The test plays cert-manager's part: it writes the Secret that the Certificate names."""
    for kind in ("Certificate", "Issuer"):
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": "cert-manager.io",
            "scope": "Namespaced",
            "names": {"plural": f"{kind.lower()}s", "kind": kind},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        manifest = {"metadata": {"name": f"{kind.lower()}s.cert-manager.io"}, "spec": spec}
        release.admin.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", manifest).check()
    release.cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    release.install("--values", ROOT / "certs" / "cert-manager" / "values.yaml", defaultPolicy=ENFORCING)
    wanted = release.admin.get(f"/apis/cert-manager.io/v1/namespaces/{NAMESPACE}/certificates/{NAME}").check()["spec"]
    assert wanted["dnsNames"] == [HOST]

    def put(data):
        secret = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "data": encoded(data)}
        secret["metadata"] = {"name": wanted["secretName"]}
        release.admin.patch(f"{SECRETS}/{wanted['secretName']}", secret, "apply", fieldManager="cert-manager").check()

    return put


@pytest.mark.parametrize("install", [install_with_own_secret, install_with_cert_manager])
def test_anothers_secret_is_awaited_reloaded_and_ignored_when_bad(release, tmp_path, install, name):
    put = install(release, tmp_path)
    early = release.launch()
    early.wait_for_log("it does not exist")
    assert not early.ready()
    assert not release.webhooks()

    put(issue())
    early.process.wait_until(early.ready)
    release.endpoints.append(early)
    release.start(1)
    settle(release.cluster)
    with Race(release.cluster, new_namespace(release.cluster, name)) as race:
        renewed = issue()
        put(renewed)
        wait_for("the new certificate", lambda: all_serve(release, renewed["tls.crt"]))
        shake_hands_again(release, race)

        put(issue("elsewhere.example"))
        early.wait_for_log(f"tls.crt is not valid for {HOST}")
        assert all_serve(release, renewed["tls.crt"])
        shake_hands_again(release, race)
    assert (race.failures, race.lost) == ([], 0)
