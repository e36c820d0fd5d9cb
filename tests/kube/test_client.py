import json
import os
import shutil

import click
import pytest

from webhook.cli.kube import parse_refs, refs_and_paths
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.errors import UserError
from webhook.fields.spelling import parse_path
from webhook.kube import connection
from webhook.kube.connection import connect
from webhook.kube.discovery import Discovery
from webhook.kube.errors import ApiError, UnreachableError
from webhook.kube.resources import CONFIG_MAPS, NAMESPACES, SECRETS
from webhook.sandbox import free_port


@pytest.fixture
def client(cluster):
    return connect(str(cluster.kubeconfig()))


@pytest.fixture
def edited_kubeconfig(cluster, tmp_path):
    def write(part, **fields):
        config = json.loads(cluster.kubeconfig().read_text())
        entry = config[f"{part}s"][0]
        entry[part] = {key: value for key, value in (entry[part] | fields).items() if value is not None}
        (tmp_path / "config").write_text(json.dumps(config))
        return str(tmp_path / "config")

    return write


@pytest.mark.parametrize(
    ("spelling", "resource"),
    [
        *[(word, "deployments.apps") for word in ("deploy", "Deployment", "deployments.apps", "deployment.v1.apps")],
        ("ns", "namespaces"),
        ("events", "events"),
        ("events.events.k8s.io", "events.events.k8s.io"),
        ("storageclass.storage", "storageclasses.storage.k8s.io"),
    ],
)
def test_types_are_spelt_as_for_kubectl(client, spelling, resource):
    assert str(Discovery(client).resolve(spelling)) == resource


def test_a_misspelt_type_gets_a_suggestion(client):
    with pytest.raises(UserError, match='did you mean "configmaps"'):
        Discovery(client).resolve("confgmaps")


def test_a_list_is_paged_and_a_watch_goes_on_from_it(client, namespace):
    for number in range(5):
        client.create(CONFIG_MAPS, {"metadata": {"name": f"c{number}", "namespace": namespace}, "data": {"a": "b"}})
    pages = list(client.pages(CONFIG_MAPS, namespace, limit=2, metadata_only=True))
    assert [len(page["items"]) for page in pages] == [2, 2, 1]
    assert pages[0]["items"][0].keys() == {"apiVersion", "kind", "metadata"}
    assert pages[0]["items"][0]["kind"] == "ConfigMap"

    client.patch(CONFIG_MAPS, "c3", namespace, {"data": {"a": "c"}})
    kind, changed = next(
        client.watch(CONFIG_MAPS, namespace, since=pages[0]["metadata"]["resourceVersion"], seconds=30)
    )
    assert (kind, changed["data"]) == ("MODIFIED", {"a": "c"})
    assert client.find(CONFIG_MAPS, "c9", namespace) is None


def test_the_command_line_chooses_the_objects(cluster, client, namespace):
    for name in ("a", "b"):
        client.apply(CONFIG_MAPS, {"metadata": {"name": name, "namespace": namespace, "labels": {namespace: name}}})
    kubeconfig = str(cluster.kubeconfig())
    selected = Kube(kubeconfig, all_namespaces=True, selector=f"{namespace}=b").objects([ResourceRef("cm")])
    named = Kube(kubeconfig, namespace=namespace).objects([ResourceRef("cm", "a")])
    assert [stored.name for stored in (*selected, *named)] == ["b", "a"]


def test_targets_are_read_as_by_kubectl():
    assert refs_and_paths(["ns/a", ".spec"]) == refs_and_paths(["ns", "a", "/spec"])
    assert refs_and_paths(["ns", "/spec"]) == ([ResourceRef("ns")], [parse_path(".spec")])
    assert parse_refs(["cm,ns"]) == [ResourceRef("cm"), ResourceRef("ns")]
    assert (
        parse_refs(["cm", "a", "b"]) == parse_refs(["cm/a", "cm/b"]) == [ResourceRef("cm", "a"), ResourceRef("cm", "b")]
    )
    with pytest.raises(click.UsageError, match="not a mix"):
        parse_refs(["cm", "cm/a"])


def test_a_missing_right_is_named(cluster, namespace):
    nobody = connect(str(cluster.kubeconfig(cluster.service_account(f"{namespace}/nobody"))))
    with pytest.raises(ApiError, match=r'cannot list resource "secrets".*ask a cluster administrator'):
        list(nobody.objects(SECRETS))


def test_a_stale_token_says_to_log_in(edited_kubeconfig):
    with pytest.raises(ApiError, match="log in again"):
        connect(edited_kubeconfig("user", token="stale")).get(NAMESPACES, "default")


def test_a_cluster_that_is_down_is_one_line(edited_kubeconfig):
    with pytest.raises(UnreachableError, match=r"^cannot reach the cluster at \S+ Connection refused; check that"):
        connect(edited_kubeconfig("cluster", server=f"https://127.0.0.1:{free_port()}")).get(NAMESPACES, "default")


def test_an_untrusted_server_points_at_the_certificate_authority(edited_kubeconfig):
    with pytest.raises(UnreachableError, match="check `certificate-authority`"):
        connect(edited_kubeconfig("cluster", **{"certificate-authority": None})).get(NAMESPACES, "default")


def test_a_missing_credential_plugin_is_named(edited_kubeconfig, tmp_path):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": str(tmp_path / "cloud-login")}
    with pytest.raises(UserError, match=r"credential plugin.*cloud-login"):
        connect(edited_kubeconfig("user", token=None, exec=plugin))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("- hunter2", "not laid out as a kubeconfig"),
        ("users:\n- token: hunter2\n\t", "line 3 is not valid YAML"),
        ("kind: Config", "has no current context"),
        ("{current-context: a, contexts: [{name: a, token: hunter2}]}", "Expected key context"),
    ],
)
def test_a_bad_kubeconfig_is_one_line_that_quotes_no_credential(tmp_path, text, cause):
    (tmp_path / "config").write_text(text)
    with pytest.raises(UserError, match=cause) as raised:
        connect(str(tmp_path / "config"))
    assert "\n" not in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_the_first_kubeconfig_chooses_the_context(cluster, edited_kubeconfig, monkeypatch):
    files = [edited_kubeconfig("context", namespace="first"), str(cluster.kubeconfig("alice"))]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(files))
    assert connect().namespace == "first"
    with pytest.raises(UserError, match='did you mean "alice"'):
        connect(context="alise")


def test_a_pod_uses_its_service_account(cluster, namespace, tmp_path, monkeypatch):
    account = cluster.service_account(f"{namespace}/reader")
    (tmp_path / "token").write_text(json.loads(cluster.kubeconfig(account).read_text())["users"][0]["user"]["token"])
    (tmp_path / "namespace").write_text(namespace)
    shutil.copy(cluster.ca_file, tmp_path / "ca.crt")
    monkeypatch.setattr(connection, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    client = connect()
    review = client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    assert review["status"]["userInfo"]["username"] == f"system:serviceaccount:{client.namespace}:reader"
