"""The chart's example values for Rancher. A client with Rancher's account stands in for it."""

import subprocess

import pytest
import yaml

from tests.support.command import run
from tests.support.manifests import create_namespace, labelled
from tools.harness.release import CHART
from webhook.sandbox import policy, tool

RANCHER = CHART / "examples" / "rancher.yaml"
PROJECT = "field.cattle.io/projectId"


def helm(folder, *arguments):
    command = [tool("helm"), *arguments, CHART, "--namespace=fieldkeeper", "--kube-version=1.30.0"]
    done = subprocess.run(command, env={"HOME": folder}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("values", sorted(RANCHER.parent.iterdir()), ids=lambda path: path.stem)
def test_each_example_passes_both_linters(values, tmp_path):
    assert "0 chart(s) failed" in helm(tmp_path, "lint", "--strict", f"--values={values}")
    run("lint", "--strict", values)


def test_rancher_moves_a_namespace_to_another_project_and_add_ons_cannot(cluster, serve, name, tmp_path):
    rendered = helm(tmp_path, "template", f"--values={RANCHER}", "--show-only=templates/deployment.yaml")
    [container] = yaml.safe_load(rendered)["spec"]["template"]["spec"]["containers"]
    flags = [flag for flag in container["args"] if flag.startswith("--control-plane=")]
    serve(policy("p", action="Strip", rules=[{"labels": ["*"]}]), flags=flags)
    path = create_namespace(cluster, "portal", name, **{PROJECT: "p-first"})

    def moves(account):
        writer, project = cluster.client(cluster.service_account(account, "cluster-admin")), account.replace("/", ".")
        return writer.patch(path, labelled(**{PROJECT: project})).check()["metadata"]["labels"][PROJECT] == project

    for account in ("rancher", "cattle", "kontainer-engine"):
        assert moves(f"cattle-system/{account}")
    assert not moves("cattle-fleet-system/fleet-agent")
    assert not moves("cattle-monitoring-system/rancher-monitoring-operator")
