"""Walks docs/guides/getting-started.md. With -s it prints the transcript that the page quotes."""

import itertools
import json
import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import kubernetes
import pytest
import yaml

from tests.support.kubelet import kubelet
from tools.harness.release import NAME, NAMESPACE, Release
from webhook.sandbox import settle, tool, wait_for

TUTORIAL = (Path(__file__).parents[2] / "docs" / "guides" / "getting-started.md").read_text()
PORTAL, OPERATOR = "self-service/portal-api", "operators/pipelines"
LABEL, OWN_LABEL = "example/service", "pipelines/reconciled"
TENANTS = [f"tenant-{number:03}" for number in range(1, 151)]
ACTIVE = TENANTS[:10]
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"


class Shell:
    def __init__(self, cluster, folder):
        programs = [Path(sys.executable).parent, tool("kubectl").parent, os.environ["PATH"]]
        self.env = os.environ | {"PATH": ":".join(map(str, programs)), "KUBECONFIG": cluster.kubeconfig()}
        self.env["KUBECACHEDIR"] = folder / ".cache"
        self.folder, self.commands = folder, []

    def __call__(self, command, code=0, meanwhile=None):
        """`meanwhile` is called once the command has printed its first line."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, shell=True, cwd=self.folder, env=self.env, **options) as process:
            output = process.stdout.readline()
            if meanwhile:
                meanwhile()
            output += process.stdout.read()
        print(f"$ {command}\n{output}")
        assert process.returncode == code, output
        self.commands.append(command)
        return output


class Programs:
    """The portal and the operator, each on the Python client with its own account, and neither naming itself."""

    def __init__(self, cluster):
        rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "list", "create", "patch"]}
        role = {"metadata": {"name": "namespace-writer"}, "rules": [rule]}
        cluster.admin.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role).check()
        configs = [cluster.kubeconfig(cluster.service_account(each, "namespace-writer")) for each in (OPERATOR, PORTAL)]
        self.operator, self.portal = (
            kubernetes.client.CoreV1Api(kubernetes.config.new_client_from_config(str(each))) for each in configs
        )
        self._versions, self._passes = itertools.count(1), itertools.count(1)
        wait_for("the portal's rights", lambda: cluster.client(PORTAL).get("/api/v1/namespaces/default").ok)
        for name in TENANTS:
            self.portal.create_namespace({"metadata": {"name": name, "labels": {LABEL: "v0"}}})

    def update(self):
        self._value = f"v{next(self._versions)}"
        for name in ACTIVE:
            self.portal.patch_namespace(name, {"metadata": {"labels": {LABEL: self._value}}})

    def begin_pass(self):
        """The portal writes once before the operator reads, and once after."""
        self.update()
        self._cached = _labels(self.operator)
        self.update()

    def end_pass(self):
        """The bug: each patch has all the labels as they were read. Returns how many of the portal's were lost."""
        stamp = f"pass-{next(self._passes)}"
        for name, labels in self._cached.items():
            self.operator.patch_namespace(name, {"metadata": {"labels": labels | {OWN_LABEL: stamp}}})
        stored = _labels(self.portal)
        assert {stored[name][OWN_LABEL] for name in TENANTS} == {stamp}, "the operator's own label was lost"
        return self.lost()

    def lost(self):
        stored = _labels(self.portal)
        return sum(stored[name][LABEL] != self._value for name in ACTIVE)

    def run_pass(self):
        self.begin_pass()
        return self.end_pass()


def _labels(api):
    return {each.metadata.name: each.metadata.labels for each in api.list_namespace(label_selector=LABEL).items}


class Node:
    """Tells the API server of the release's pods, as a kubelet would, and serves their logs."""

    def __init__(self, release):
        self._release, self._admin, self._pods, self._numbers = release, release.admin, {}, itertools.count()

    @contextmanager
    def running(self):
        with kubelet(self._release.cluster, "node", self._log_of):
            yield

    def _log_of(self, name, previous):
        started, pod = self._pods[name]
        return [(started, line) for line in pod.process.output().splitlines()]

    def replace_pods(self, start):
        started, old = datetime.now(UTC).isoformat(), list(self._pods)
        live = self._admin.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{NAME}").check()["spec"]["template"]
        live["spec"]["nodeName"] = "node"
        self._pods = {f"fieldkeeper-{next(self._numbers)}": (started, pod) for pod in start()}
        for name in old:
            self._admin.delete(f"{PODS}/{name}", gracePeriodSeconds="0").check()
        for name in self._pods:
            self._admin.create(PODS, live | {"metadata": live["metadata"] | {"name": name}}).check()
        self.report(ready="True")

    def report(self, ready):
        for name in self._pods:
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]}
            self._admin.patch(f"{PODS}/{name}/status", {"status": status}).check()


@pytest.fixture
def sh(private_cluster, tmp_path):
    return Shell(private_cluster, tmp_path)


@pytest.fixture
def release(private_cluster):
    with closing(Release(private_cluster)) as release:
        yield release


def wait_for_strip(release):
    """Until both replicas have the policy, which a dry run shows."""
    operator, patch = release.cluster.client(OPERATOR), {"metadata": {"labels": {LABEL: "probe"}}}

    def is_stripped():
        return "stripped" in "".join(operator.patch(f"/api/v1/namespaces/{TENANTS[-1]}", patch, dryRun="All").warnings)

    settle(release.cluster)
    wait_for("Strip", lambda: all(is_stripped() for _ in range(20)))


def explained(sh, stored):
    """An aside that the page leaves out: with no --policy, `review` takes the cluster's."""
    (sh.folder / "old.json").write_text(json.dumps(stored))
    output = sh(f"""sed 's/"v0"/"stale"/' old.json | fieldkeeper review old.json - --as {OPERATOR}""")
    sh.commands.pop()
    return output


def test_from_an_old_fight_to_enforcement_and_an_outage(private_cluster, release, sh):
    programs, node = Programs(private_cluster), Node(release)

    found = sh("fieldkeeper scan namespaces --watch 10s", meanwhile=programs.run_pass)
    assert re.search(r"example/service.*OpenAPI-Generator \(\d+\)", found)

    programs.begin_pass()
    release.install()
    with node.running():
        node.replace_pods(release.start)
        assert "Fieldkeeper is working" in sh("fieldkeeper status")
        assert [programs.end_pass(), programs.run_pass(), programs.run_pass()] == [len(ACTIVE)] * 3
        wait_for("the log", lambda: len(release.audit()) >= 4 * len(ACTIVE))
        first = min(release.audit(), key=lambda line: line["time"])["violations"][0]["owners"]
        assert [(owner["user"], owner["presumed"]) for owner in first] == [
            ("system:serviceaccount:operators:pipelines", True)
        ], "the offender wrote first, and so was taken for the owner"

        values = sh.folder / "values.yaml"
        values.write_text("null\n")  # as `helm get values` prints it for a release with the defaults
        planned = sh("fieldkeeper plan values.yaml --write values.yaml")
        assert planned.startswith("Ready to enforce.\n")
        assert re.search(rf"^{OPERATOR} +replays stale copies", planned, re.MULTILINE)
        written = sh("cat values.yaml")

        release.install(**yaml.safe_load(values.read_text()))
        node.replace_pods(release.roll)
        wait_for_strip(release)
        assert programs.lost() == len(ACTIVE), "Strip alone brings nothing back"
        sh("fieldkeeper repair values.yaml")
        assert programs.lost() == 0
        assert [programs.run_pass(), programs.run_pass()] == [0, 0]
        policies = explained(sh, private_cluster.admin.get(f"/api/v1/namespaces/{TENANTS[-1]}").check())
        assert "namespace-labels rules[0]" in policies
        assert "fence-operators-pipelines rules[1], step 1" in policies

        node.replace_pods(release.roll)
        logged = sh("fieldkeeper audit --cluster")
        assert re.findall(r"(\d+) audit lines?, log", logged) == ["0", "0"]
        assert re.search(rf"^20 +{OPERATOR} .*example/service.*stripped", logged, re.MULTILINE)
        assert f"{OPERATOR} is an offender" in logged
        sh("fieldkeeper report --cluster -o report.html")
        page = (sh.folder / "report.html").read_text().replace("<wbr>", "")
        assert all(text in page for text in (OPERATOR, PORTAL, LABEL, ACTIVE[0], "stripped"))

        release.kill_all()
        node.report(ready="False")
        assert re.search(r"dry run +failed", sh("fieldkeeper status", code=1))

    assert written in TUTORIAL, "the page shows the whole file"
    assert sh.commands == re.findall(r"^\$ (.*)", TUTORIAL, re.MULTILINE)
