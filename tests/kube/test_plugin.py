"""Exec credential plugins, which are run as kubectl runs them."""

import base64
import json
import os
import pty
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from webhook.errors import UserError
from webhook.kube.connection import connect
from webhook.kube.errors import CredentialError, ends_a_sweep
from webhook.kube.kubeconfig import load_kubeconfig
from webhook.kube.resources import NAMESPACES
from webhook.sandbox import tool

VERSION = "client.authentication.k8s.io/v1"
SCRIPT = """#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" >> "$FOLDER/runs"
echo "Open the login page" >&2
cat "$FOLDER/answer"
"""


class Plugin:
    """A script beside a kubeconfig that names it by a relative path."""

    def __init__(self, cluster, folder):
        self.folder = folder
        self.config = json.loads(cluster.kubeconfig().read_text())
        self.token = self.config["users"][0]["user"]["token"]
        (folder / "login").write_text(SCRIPT)
        (folder / "login").chmod(0o700)
        (folder / "runs").touch()
        self.answers(token=self.token)

    def answers(self, **status):
        (self.folder / "answer").write_text(
            json.dumps({"apiVersion": VERSION, "kind": "ExecCredential", "status": status})
        )

    def kubeconfig(self, user=None, **settings):
        usual = {"apiVersion": VERSION, "command": "./login", "interactiveMode": "IfAvailable"}
        usual["env"] = [{"name": "FOLDER", "value": str(self.folder)}]
        self.config["users"][0]["user"] = {"exec": usual | settings} | (user or {})
        (self.folder / "config").write_text(json.dumps(self.config))
        return str(self.folder / "config")

    def runs(self):
        return [json.loads(line) for line in (self.folder / "runs").read_text().split()]


@pytest.fixture
def plugin(cluster, tmp_path):
    return Plugin(cluster, tmp_path)


def in_seconds(seconds):
    return f"{datetime.now(UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.123456789Z"


def owners(kubeconfig, **streams):
    command = [sys.executable, "-m", "webhook", "owners", "ns/default", "--kubeconfig", kubeconfig]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True, **streams)


def test_a_command_runs_the_plugin_once_and_shows_its_prompt(plugin):
    plugin.answers(token=plugin.token, expirationTimestamp=in_seconds(240))

    done = owners(plugin.kubeconfig(), stdin=subprocess.DEVNULL)

    assert done.stderr.count("Open the login page") == 1
    assert [run["spec"] for run in plugin.runs()] == [{"interactive": False}]


@pytest.mark.parametrize(("mode", "interactive"), [("IfAvailable", True), ("Never", False)])
def test_the_plugin_may_ask_on_the_terminal_while_the_output_is_piped(plugin, mode, interactive):
    ours, theirs = pty.openpty()
    try:
        owners(plugin.kubeconfig(interactiveMode=mode), stdin=theirs)
    finally:
        os.close(ours)
        os.close(theirs)

    assert plugin.runs()[0]["spec"] == {"interactive": interactive}


def test_an_expired_token_is_renewed_and_a_failed_renewal_ends_the_work(plugin):
    plugin.answers(token="expired", expirationTimestamp=in_seconds(-5))
    client = connect(plugin.kubeconfig())

    (plugin.folder / "answer").unlink()
    with pytest.raises(CredentialError, match="login exited with 1; log in again") as raised:
        client.get(NAMESPACES, "default")
    assert ends_a_sweep(raised.value)

    plugin.answers(token=plugin.token)
    assert client.get(NAMESPACES, "default") == client.get(NAMESPACES, "default")
    assert len(plugin.runs()) == 3


def test_the_plugin_is_told_what_kubectl_tells_it(plugin, cluster):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}}
    plugin.config["clusters"][0]["cluster"]["extensions"] = [extension]
    file = plugin.kubeconfig(provideClusterInfo=True, interactiveMode="Never")
    subprocess.run([tool("kubectl"), f"--kubeconfig={file}", "get", "--raw=/version"], capture_output=True, check=True)

    connect(file)

    by_kubectl, by_us = plugin.runs()
    assert by_us == by_kubectl
    assert base64.b64decode(by_us["spec"]["cluster"]["certificate-authority-data"]) == cluster.ca_file.read_bytes()


def test_a_user_with_a_token_needs_no_plugin(plugin):
    assert connect(plugin.kubeconfig({"token": plugin.token})).get(NAMESPACES, "default")
    assert not plugin.runs()


def test_a_plugin_s_certificate_is_kept_from_other_users(plugin):
    plugin.answers(clientCertificateData="certificate", clientKeyData="key")

    login = load_kubeconfig([Path(plugin.kubeconfig())], None)

    key = Path(login.configuration.key_file)
    assert (Path(login.configuration.cert_file).read_text(), key.read_text()) == ("certificate", "key")
    assert key.stat().st_mode & 0o077 == 0
    assert not login.authorization()


@pytest.mark.parametrize(
    ("settings", "status", "said"),
    [
        ({"command": "absent-login", "installHint": "Run\nbrew install it"}, {}, "absent-login: .*; Run brew install"),
        ({"args": "hunter2"}, {}, r"\$\.args"),
        ({"apiVersion": f"{VERSION}beta1"}, {"token": "hunter2"}, "does not answer in"),
        ({}, {"token": ["hunter2"]}, "not an ExecCredential"),
        ({}, {"clientKeyData": "hunter2"}, "only one of"),
        ({}, {}, "neither a token"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(plugin, settings, status, said):
    plugin.answers(**status)

    with pytest.raises(UserError, match=f'credential plugin of context "admin" failed: .*{said}') as raised:
        connect(plugin.kubeconfig(**settings))

    assert "hunter2" not in str(raised.value)
