"""Flux and Argo CD under each action. Each expected word is what the tool's real apply code gave in the same story."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.command import run
from tests.tools.gitops import ArgoCD, ArgoCDServerSide, ArgoCDServerSideDiff, Flux
from webhook.sandbox import policy, serving

ROOT = Path(__file__).parents[2]
ACTIONS = ("Audit", "Strip", "Deny")
TOOLS = (Flux, ArgoCD, ArgoCDServerSide, ArgoCDServerSideDiff)
POLICIES = {
    action: policy(
        f"gitops-{action.lower()}",
        "configmaps",
        match={"names": [f"{action.lower()}-*"]},
        action=action,
        rules=[{"paths": [".data"]}, {"labels": ["*"], "annotations": ["*"]}],
    )
    for action in ACTIONS
}

each_action = pytest.mark.parametrize("action", ACTIONS)
each_tool = pytest.mark.parametrize("tool", TOOLS)


@pytest.fixture(scope="module")
def keeper(cluster):
    with serving(cluster, *POLICIES.values()) as running:
        yield running


class App:
    """A ConfigMap that a tool deploys, under the policy with that action."""

    def __init__(self, keeper, tool, action, name):
        self.keeper = keeper
        self.action = action
        self.name = f"{action.lower()}-{name}"
        self.path = f"/api/v1/namespaces/default/configmaps/{self.name}"
        self.tool = tool(keeper.cluster, self.path)
        self.sync = self.tool.sync
        self.changed, self.unchanged = ("configured", "unchanged") if tool is Flux else ("Synced", "Synced")

    def stored(self):
        return self.keeper.cluster.admin.get(self.path).check()

    def data(self):
        return self.stored()["data"]

    def write(self, user, manager=None, **data):
        return self.keeper.cluster.client(user, manager).patch(self.path, {"data": data})

    def stays_as_it_is(self, shown, **data):
        before = self.stored()
        return self.sync(**data) == shown and self.stored() == before

    def ignore_others(self, folder):
        (folder / "policy.json").write_text(json.dumps(POLICIES[self.action]))
        kind, key = ("flux", "ignore") if isinstance(self.tool, Flux) else ("argocd", "ignoreDifferences")
        options = [
            f"--policy={folder}/policy.json",
            f"--kubeconfig={self.keeper.cluster.kubeconfig()}",
            "--output=json",
        ]
        done = run("ignore-rules", f"--for={kind}", f"configmap/{self.name}", "--as=delivery/agent", *options)
        self.tool.ignored = json.loads(done.stdout)["spec"][key]


@pytest.fixture
def app(keeper, tool, action, name):
    made = App(keeper, tool, action, name)
    assert made.sync(version="1") in ("created", "Synced")
    return made


@each_action
@each_tool
def test_a_quiet_sync_writes_nothing_and_a_new_version_goes_through(app):
    assert app.stays_as_it_is(app.unchanged, version="1")
    assert app.sync(release="2") == app.changed
    assert app.data() == {"release": "2"}
    assert not app.keeper.audit(name=app.name)


@each_action
@each_tool
def test_the_next_sync_takes_a_hot_fix_back(app):
    app.write("alice", "kubectl-edit", version="fixed").check()

    assert app.sync(version="1") == app.changed
    assert app.data() == {"version": "1"}
    assert app.stays_as_it_is(app.unchanged, version="1")


@each_action
@each_tool
def test_a_thief_is_stopped_or_else_undone_by_the_next_sync(app, action):
    theft = app.write("operator", version="stolen")

    assert theft.code == (403 if action == "Deny" else 200)
    assert app.data() == {"version": "stolen" if action == "Audit" else "1"}
    assert app.sync(version="1") == (app.changed if action == "Audit" else app.unchanged)
    assert app.data() == {"version": "1"}


@pytest.mark.parametrize(
    ("tool", "action", "first", "afterwards", "stored"),
    [
        (Flux, "Audit", "configured", "unchanged", ("2", "silver")),
        *((tool, "Audit", "Synced", "Synced", ("2", "silver")) for tool in TOOLS[1:]),
        (Flux, "Strip", "configured", "unchanged", ("2", "gold")),
        (ArgoCD, "Strip", "OutOfSync", "OutOfSync", ("2", "gold")),
        (ArgoCDServerSide, "Strip", "OutOfSync", "OutOfSync", ("2", "gold")),
        (ArgoCDServerSideDiff, "Strip", "Synced", "Synced", ("2", "gold")),
        (Flux, "Deny", "dry-run failed", "dry-run failed", ("1", "gold")),
        (ArgoCD, "Deny", "sync failed", "sync failed", ("1", "gold")),
        (ArgoCDServerSide, "Deny", "sync failed", "sync failed", ("1", "gold")),
        (ArgoCDServerSideDiff, "Deny", "ComparisonError", "ComparisonError", ("1", "gold")),
    ],
)
def test_git_has_another_value_for_another_writer_s_field(app, first, afterwards, stored):
    app.write("portal", tier="gold").check()

    assert app.sync(version="2", tier="silver") == first
    assert (app.data()["version"], app.data()["tier"]) == stored
    assert app.stays_as_it_is(afterwards, version="2", tier="silver")


@pytest.mark.parametrize("action", ["Strip", "Deny"])
@each_tool
def test_the_ignore_rules_end_a_conflict_except_for_flux_under_deny(app, tool, action, tmp_path):
    app.write("portal", tier="gold").check()

    app.ignore_others(tmp_path)

    if tool is Flux and action == "Deny":
        assert app.stays_as_it_is("dry-run failed", version="2", tier="silver")
    else:
        assert app.sync(version="2", tier="silver") == app.changed
        assert app.data() == {"version": "2", "tier": "gold"}
        assert app.stays_as_it_is(app.unchanged, version="2", tier="silver")


@pytest.mark.parametrize(("tool", "action"), [(Flux, "Strip"), (Flux, "Deny")])
def test_flux_comes_to_rest_beside_what_people_add_with_kubectl(app):
    added = {}
    for user, key in (("alice", "debug"), ("bob", "trace")):
        app.write(user, "kubectl-edit", **{key: "on"}).check()
        added[key] = "on"

        assert app.sync(version="1") == "configured"
        assert app.stays_as_it_is("unchanged", version="1")

    assert app.sync(version="2") == "configured"
    shown = run("owners", f"configmap/{app.name}", f"--kubeconfig={app.keeper.cluster.kubeconfig()}").stdout
    assert re.search(r"\.data\.debug +on +fieldkeeper-kept:kubectl-edit +alice +confirmed +\S+ *$", shown, re.MULTILINE)
    for manager in (None, "kubectl-edit", "fieldkeeper-kept:kubectl-edit"):
        app.write("operator", manager, debug="off")
    assert app.data() == {"version": "2", **added}
    app.write("alice", "kubectl-edit", debug=None).check()
    assert app.data() == {"version": "2", "trace": "on"}


@pytest.mark.parametrize(("tool", "action"), [(Flux, "Audit")])
def test_in_audit_flux_prunes_what_kubectl_added_as_it_would_with_no_fieldkeeper(app):
    app.write("alice", "kubectl-edit", debug="on").check()

    assert app.sync(version="1") == "configured"
    assert app.data() == {"version": "1"}


@pytest.mark.parametrize(("tool", "action"), [(Flux, "Audit")])
def test_every_entry_has_a_time_and_the_record_is_never_the_newest(app):
    """Several programs take the newest time for an object's last change, and have crashed on an entry with none."""
    app.write("portal", tier="gold").check()

    record, *others = app.stored()["metadata"]["managedFields"]

    assert record["manager"] == "fieldkeeper"
    assert record["time"] < min(entry["time"] for entry in others)


@pytest.mark.parametrize("has_own_manager", [True, False])
def test_flux_keeps_the_off_switch_only_under_a_manager_of_its_own(cluster, name, has_own_manager):
    notes = (ROOT / "charts/fieldkeeper/templates/NOTES.txt").read_text().replace("\\\n", "")
    options = shlex.split(re.search(r"kubectl patch \$kind \{\{.*?\}\}(.*)", notes)[1])
    options = [each for each in options if has_own_manager or not each.startswith("--field-manager")]
    manifest = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": {}}
    flux = Flux(cluster, f"/apis/{manifest['apiVersion']}/mutatingwebhookconfigurations/{name}")
    flux.deploy(manifest)

    cluster.kubectl("patch", manifest["kind"], name, *options)
    flux.deploy(manifest)

    annotations = flux.live()["metadata"].get("annotations", {})
    cluster.admin.delete(flux.path).check()
    assert ("fieldkeeper.dev/paused" in annotations) == has_own_manager
