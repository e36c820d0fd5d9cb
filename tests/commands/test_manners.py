"""What all commands that use a cluster have in common."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.manifests import TIER, create_namespace
from tools.harness.release import POLICIES, Release
from webhook.cli.main import main
from webhook.sandbox import free_port, policy, tool

COMMANDS = [
    ["owners", "ns/default"],
    ["scan", "ns"],
    ["scan", "ns", "--watch", "1s"],
    ["release", "ns/default", TIER],
    ["ignore-rules", "--for", "flux"],
]
each_command = pytest.mark.parametrize("command", COMMANDS, ids=" ".join)


def the_one_line(result):
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


def reader_of_namespaces(cluster, name):
    rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "list"]}
    role = {"metadata": {"name": name}, "rules": [rule]}
    cluster.admin.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role).check()
    return cluster.service_account(f"{name}/reader", name)


@each_command
def test_an_unreachable_cluster_gets_one_line(cluster, tmp_path, command):
    config = tmp_path / "kubeconfig"
    config.write_text(cluster.kubeconfig().read_text().replace(cluster.url, f"https://127.0.0.1:{free_port()}"))

    line = the_one_line(CliRunner().invoke(main, [*command, f"--kubeconfig={config}"], catch_exceptions=False))

    assert "cannot reach the cluster" in line
    assert "--kubeconfig" in line


@each_command
def test_a_missing_right_gets_one_line(cluster, run, namespace, command):
    line = the_one_line(run(*command, user=cluster.service_account(f"{namespace}/nobody"), code=1))

    assert "forbidden" in line
    assert "ask a cluster administrator" in line


def test_a_reader_is_told_of_the_right_that_watch_or_release_needs(cluster, run, namespace, name):
    reader = reader_of_namespaces(cluster, namespace)
    create_namespace(cluster, "portal", f"{name}-x", tier="gold")

    assert not run("scan", "ns", user=reader).stderr
    assert "cannot watch" in run("scan", "ns", "--watch=60s", user=reader, code=1).stderr
    assert "cannot patch" in the_one_line(run("release", f"ns/{name}-x", TIER, user=reader, code=1))


@each_command
def test_a_bad_policy_file_gets_one_line(run, tmp_path, command):
    file = tmp_path / "policy.yaml"
    file.write_text("kind: [OwnershipPolicy\n")

    assert f"{file}:2: not valid YAML" in the_one_line(run(*command, "--policy", file, code=1))


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("owners ns/no-such", '"no-such" not found'),
        ("owners deploymnets/web", 'did you mean "deployments"?'),
        ("owners ns default spec.finalizers", "write .spec.finalizers"),
        ("scan ns --watch 5", "write it like 90s"),
        ("scan ns -l a=b=c", "write it like a=b,c!=d"),
        ("release ns/default /spec/finalizers/0", "is a list index"),
    ],
)
def test_a_slip_of_the_hand_gets_one_line(run, command, said):
    assert said in the_one_line(run(*command.split(), code=1))


def test_it_is_a_kubectl_plugin_that_follows_kubeconfig_and_context(cluster, name):
    create_namespace(cluster, "portal", name, tier="gold")
    nobody = cluster.service_account(f"{name}/nobody")
    env = os.environ | {
        "PATH": str(Path(sys.executable).parent),
        "KUBECONFIG": str(cluster.kubeconfig(nobody, "admin")),
    }

    def kubectl(*options):
        command = [tool("kubectl"), "fieldkeeper", "owners", f"ns/{name}", TIER, "-o", "json", *options]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)

    assert kubectl().returncode == 1
    assert json.loads(kubectl("--context", "admin").stdout)["objects"][0]["fields"][0]["value"] == "gold"


def test_the_chart_s_policies_and_the_last_good_version_of_a_resource_are_seen(private_cluster, run, data):
    admin, rules = private_cluster.admin, [{"labels": ["example/*"], "readOnly": True}]
    from_chart = policy("from-chart", rules=rules)
    Release(private_cluster).install(
        defaultPolicy={"enabled": False}, policies=[{"name": "from-chart", "spec": from_chart["spec"]}]
    )
    admin.create(POLICIES, policy("good", rules=rules)).check()
    for each in ("was-good", "never-good"):
        admin.create(POLICIES, policy(each, rules=[{"paths": ["/metadata/nothing"]}])).check()
    status = {"status": {"inForce": {"generation": 1, "spec": from_chart["spec"]}}}
    admin.patch(f"{POLICIES}/was-good", {"spec": {"action": "Deny"}}).check()
    admin.patch(f"{POLICIES}/was-good/status", status).check()
    create_namespace(private_cluster, "portal", "team", tier="gold")

    (report,) = data("owners", "ns/team", TIER, on=private_cluster)["objects"]
    settings = data("ignore-rules", "--for", "flux", on=private_cluster)
    viewer = reader_of_namespaces(private_cluster, "team")

    assert report["fields"][0]["policies"] == ["from-chart", "good", "was-good"]
    assert settings["spec"]["ignore"][0]["paths"] == ["/metadata/labels/example~1tier"]
    assert "policies may be left out" in run("owners", "ns/team", user=viewer, on=private_cluster).stderr
