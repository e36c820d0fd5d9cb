"""The recipes of docs/guides/tools.md, with kubectl writing as Argo CD and as Flux do."""

import json
import re

import pytest
import yaml
from click.testing import CliRunner

from tests.support.writers import LABEL, set_label
from tools.harness.release import ROOT
from webhook.cli.main import main

PAGE = (ROOT / "docs" / "guides" / "tools.md").read_text()
GIT_WINS, SHARED = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL))
SECURITY = "pod-security.kubernetes.io/warn"
TOOLS = {
    "argocd": ("argocd/argocd-application-controller", "argocd-controller", []),
    "flux": ("flux-system/kustomize-controller", "kustomize-controller", ["--server-side", "--force-conflicts"]),
}


class Deployed:
    """A namespace that comes from Git. Each method returns its labels afterwards."""

    def __init__(self, cluster, name, account, manager, flags):
        self.cluster, self.name, self.path = cluster, name, f"/api/v1/namespaces/{name}"
        self.manager, self._flags = manager, flags
        self._account = cluster.service_account(account, "cluster-admin")

    def sync(self, labels):
        manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name, "labels": labels}}
        command = ["apply", *self._flags, f"--field-manager={self.manager}", "--filename=-"]
        self.cluster.kubectl(*command, user=self._account, stdin=json.dumps(manifest))
        return self.metadata()["labels"]

    def write(self, user, key, value, manager=None):
        return set_label(self.cluster.client(user, manager), self.path, value, key).check()["metadata"]["labels"]

    def metadata(self):
        return self.cluster.admin.get(self.path).check()["metadata"]


@pytest.fixture(params=TOOLS)
def app(request, cluster, name):
    return Deployed(cluster, name, *TOOLS[request.param])


def test_an_exempt_tool_always_wins_and_its_labels_are_safe(app, serve):
    app.sync({"old": "git"})
    serve(GIT_WINS)
    app.write("operator", "tier", "operator")
    assert app.sync({"old": "git", "new": "git", "tier": "git"})["tier"] == "git"
    for key in ("old", "new"):
        assert app.write("operator", key, "operator")[key] == "git"
    assert app.write("operator", "new", None)["new"] == "git"
    assert app.write("operator", "tier", "again")["tier"] == "again"
    assert "new" not in app.sync({"old": "git"})


def test_with_owners_and_managers_each_writer_keeps_its_own(app, serve):
    app.sync({"team": "a", "pruned": "soon", LABEL: "stale"})
    app.write("operator", SECURITY, "privileged")
    serve(SHARED)
    assert app.write("operator", "team", "b", manager=app.manager)["team"] == "a"
    assert app.write("portal", LABEL, "fresh")[LABEL] == "fresh"

    git = {"team": "c", SECURITY: "baseline", LABEL: "stale"}
    assert app.sync(git) == git | {LABEL: "fresh", "kubernetes.io/metadata.name": app.name}
    before = app.metadata()
    app.sync(git)
    assert app.metadata() == before
    assert "pod-security.kubernetes.io/audit" not in app.write(
        "operator", "pod-security.kubernetes.io/audit", "baseline"
    )

    assert app.write("alice", "team", "hot-fix")["team"] == "hot-fix"
    assert app.sync(git)["team"] == "c"

    app.write("operator", "tier", "operator")
    assert app.sync(git | {"tier": "git"})["tier"] == "operator"
    release = ["release", f"namespace/{app.name}", ".metadata.labels.tier", f"--kubeconfig={app.cluster.kubeconfig()}"]
    assert CliRunner().invoke(main, release, catch_exceptions=False).exit_code == 0
    assert app.sync(git | {"tier": "git"})["tier"] == "git"
    assert app.write("operator", "tier", "operator")["tier"] == "git"
