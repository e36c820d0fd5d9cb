"""Connecting as kubectl does: impersonation, proxies and certificates."""

import base64
import datetime
import json
import os
import ssl
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.command import run
from tests.support.manifests import TIER, create_namespace
from tools.harness.relay import Relay
from webhook.errors import UserError
from webhook.kube import transport
from webhook.kube.connection import connect
from webhook.kube.errors import UnreachableError
from webhook.kube.impersonation import Impersonation
from webhook.kube.resources import NAMESPACES
from webhook.sandbox import free_port, tool

PRIVATE = "cluster.invalid"
"""A name that only the proxy can look up."""


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture
def kubeconfig(cluster, tmp_path):
    def write(user=None, server=None):
        config = json.loads(cluster.kubeconfig().read_text())
        config["users"][0]["user"] |= user or {}
        merged = config["clusters"][0]["cluster"] | (server or {})
        config["clusters"][0]["cluster"] = {key: value for key, value in merged.items() if value is not None}
        (tmp_path / "config").write_text(json.dumps(config))
        return str(tmp_path / "config")

    return write


EVERYTHING = {"as": "zoë", "as-groups": ["a,b", "c"], "as-uid": "7", "as-user-extra": {"example.com/x": ["1", "2"]}}


@pytest.mark.parametrize(
    ("entry", "acting_as", "flags"),
    [
        (EVERYTHING, Impersonation(), []),
        (EVERYTHING, Impersonation("bob"), ["--as=bob"]),
        (EVERYTHING, Impersonation(groups=("d",)), ["--as-group=d"]),
        ({"as-groups": None}, Impersonation("bob", uid="8"), ["--as=bob", "--as-uid=8"]),
    ],
)
def test_the_api_server_sees_the_same_user_as_from_kubectl(kubeconfig, entry, acting_as, flags):
    file = kubeconfig(entry)
    whoami = [tool("kubectl"), f"--kubeconfig={file}", "auth", "whoami", "-o=json", *flags]
    expected = json.loads(subprocess.run(whoami, capture_output=True, check=True).stdout)["status"]

    seen = connect(file, acting_as=acting_as).request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})

    assert seen["status"] == expected
    assert expected["userInfo"]["username"] != "admin"


def test_release_has_only_the_rights_of_the_user_that_it_acts_as(cluster, kubeconfig, name):
    create_namespace(cluster, "portal", name, tier="gold")
    release = ("release", f"ns/{name}", TIER, "--kubeconfig")

    assert 'User "visitor" cannot' in run(*release, kubeconfig({"as": "visitor"}), code=1).stderr
    assert 'User "system:serviceaccount:a:b" cannot' in run(*release, kubeconfig(), "--as=a/b", code=1).stderr
    assert "it is empty" in run(*release, kubeconfig(), "--as=", code=2).stderr
    assert "Released 1 field" in run(*release, kubeconfig(), "--as=visitor", "--as-group=writers").stdout


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"as-groups": ["a"]}, "name a user too"),
        ({"as": "a", "as-groups": "b"}, "as-groups"),
        ({"as": "a\n"}, "control"),
    ],
)
def test_impersonation_that_cannot_be_sent_is_an_error_and_not_ignored(kubeconfig, entry, said):
    with pytest.raises(UserError, match=said):
        connect(kubeconfig(entry))


@pytest.mark.parametrize("text", ["", "\n", "\ufeff# Written by the installer\r\n---\r\n"])
def test_an_empty_file_among_the_kubeconfigs_is_passed_over(kubeconfig, tmp_path, monkeypatch, text):
    empty = tmp_path / "empty"
    empty.write_text(text)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([str(empty), kubeconfig(), str(empty)]))

    assert connect().get(NAMESPACES, "default")["metadata"]["name"] == "default"
    with pytest.raises(UserError, match="empty is empty; name one"):
        connect(str(empty))


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_kubeconfig_in_another_encoding_is_called_so(tmp_path, encoding):
    (tmp_path / "config").write_text("current-context: zoë", encoding)

    with pytest.raises(UserError, match="it is not UTF-8 text"):
        connect(str(tmp_path / "config"))


class Proxy(Relay):
    """Speaks HTTP CONNECT or SOCKS 5, notes what it is asked for, and always connects to the test's own cluster."""

    def __init__(self, port):
        self.asked = []
        super().__init__(("127.0.0.1", 0), lambda: ("127.0.0.1", port))
        self.address = f"127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request, client_address):
        first = request.recv(4096)
        if first.startswith(b"CONNECT"):
            while not first.endswith(b"\r\n\r\n"):
                first += request.recv(4096)
            self.asked.append(first)
            request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            request.sendall(b"\5\2")
            login = request.recv(4096)
            request.sendall(b"\1\0")
            self.asked.append(login + request.recv(4096))
            request.sendall(b"\5\0\0\1" + bytes(6))
        super().finish_request(request, client_address)


@pytest.fixture
def proxy(cluster):
    with closing(Proxy(cluster.port)) as started:
        yield started


@pytest.mark.parametrize("variable", [None, "HTTPS_PROXY", "https_proxy"])
@pytest.mark.parametrize(("scheme", "login"), [("socks5://", b"p@ss"), ("http://", base64.b64encode(b"me:p@ss"))])
def test_a_proxy_gets_its_password_and_looks_the_name_up(kubeconfig, proxy, monkeypatch, variable, scheme, login):
    url = f"{scheme}me:p%40ss@{proxy.address}"
    server = {"server": f"https://{PRIVATE}", "tls-server-name": "localhost", "proxy-url": None if variable else url}
    monkeypatch.setenv(*((variable, url) if variable else ("NO_PROXY", "*")))  # which does not hold for `proxy-url`

    assert connect(kubeconfig(server=server)).get(NAMESPACES, "default")["metadata"]["name"] == "default"
    assert PRIVATE.encode() in proxy.asked[0]
    assert login in proxy.asked[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_environment_s_proxy_is_not_used_for_loopback(cluster, kubeconfig, proxy, monkeypatch, host):
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)

    connect(kubeconfig(server={"server": f"https://{host}:{cluster.port}"})).get(NAMESPACES, "default")

    assert not proxy.asked


@pytest.mark.parametrize(
    ("host", "no_proxy", "proxied"),
    [
        ("[::1]", "", False),
        ("192.0.2.1", "192.0.2.0/24", False),
        ("192.0.2.1", "192.0.2.9/24", False),
        ("192.0.2.1", "192.0.2.1:443", False),
        ("192.0.2.1:6443", "192.0.2.1:443", True),
        ("192.0.2.1", "2.1,192.0.3.0/24,2001:db8::/32,a/b", True),
        ("[2001:db8::1]", "2001:DB8:0::1", False),
        ("[2001:db8::1]:6443", "[2001:db8::1]:6443", False),
        ("[2001:db8::1]", "[2001:db8::1]:6443", True),
        (PRIVATE, "a, .invalid", False),
        (PRIVATE, "a,*", False),
        (PRIVATE, "*.invalid", False),
        (PRIVATE, "INVALID", False),
        (PRIVATE, f"{PRIVATE}:443", False),
        (f"{PRIVATE}:6443", "*.invalid:6443", False),
        (f"{PRIVATE}:6443", f"{PRIVATE}:443", True),
        (PRIVATE, f".{PRIVATE},*.{PRIVATE}", True),
        (PRIVATE, "valid,*valid,cluster.*,:443,,", True),
    ],
)
def test_no_proxy_is_read_as_by_kubectl(monkeypatch, host, no_proxy, proxied):
    """Only the choice is checked: nothing connects."""
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)

    assert bool(transport.open_pool(transport.Configuration(f"https://{host}"))[1]) == proxied


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_is_down_gets_the_blame_and_keeps_its_password(kubeconfig, monkeypatch, scheme):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://me:hunter2@{address}")

    with pytest.raises(UnreachableError, match="refused; check that proxy first, or add") as raised:
        connect(kubeconfig(server={"server": f"https://{PRIVATE}"})).get(NAMESPACES, "default")

    assert f"through the proxy {scheme}://{address} of $HTTPS_PROXY" in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("url", ["ftp://me:hunter2@127.0.0.1", "http://me:hunter2@127.0.0.1:port", "socks5://"])
def test_a_bad_proxy_url_is_one_line(kubeconfig, url):
    with pytest.raises(UserError, match=r"^`proxy-url` is not a proxy's URL; write http://, https:// or socks5://,"):
        connect(kubeconfig(server={"proxy-url": url}))


def test_insecure_skip_tls_verify_needs_no_ca(kubeconfig):
    server = {"certificate-authority": None, "insecure-skip-tls-verify": True}

    assert connect(kubeconfig(server=server)).get(NAMESPACES, "default")


def write_old_certificates(folder):
    """With no key identifiers."""
    keys, now = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "leaf")}, datetime.datetime.now()
    extensions = {"ca": x509.BasicConstraints(True, None), "leaf": x509.SubjectAlternativeName([x509.DNSName("old")])}
    pem, day = serialization.Encoding.PEM, datetime.timedelta(days=1)
    for name, key in keys.items():
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("ca", name))
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, now - day, now + day)
        certificate = builder.add_extension(extensions[name], critical=name == "ca").sign(keys["ca"], hashes.SHA256())
        secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem) + (secret if name == "leaf" else b""))


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n{}")


@pytest.mark.parametrize(("name", "trusted"), [("old", True), ("other", False)])
def test_a_certificate_needs_the_right_name_but_no_key_identifiers(kubeconfig, tmp_path, monkeypatch, name, trusted):
    def strict_context(create=transport.create_urllib3_context, **options):
        """As Python 3.13 makes it."""
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(transport, "create_urllib3_context", strict_context)
    write_old_certificates(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "leaf.pem")
    with HTTPServer(("127.0.0.1", 0), Answer) as old:
        old.socket = tls.wrap_socket(old.socket, server_side=True)
        threading.Thread(target=old.handle_request, daemon=True).start()
        server = {"server": f"https://127.0.0.1:{old.server_port}", "tls-server-name": name}
        client = connect(kubeconfig(server=server | {"certificate-authority": str(tmp_path / "ca.pem")}))

        if trusted:
            assert client.request("GET", "/version") == {}
        else:
            with pytest.raises(UnreachableError, match="Hostname mismatch"):
                client.request("GET", "/version")
