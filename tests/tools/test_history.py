"""Real tools on objects with a past. Under Deny, a run that succeeds was not stopped."""

import pytest

from tests.support.command import run
from tests.support.manifests import GITOPS

pytestmark = pytest.mark.extended

MANIFEST_TOOLS = ["helm-3", "helm-4", "terraform", "terraform-manifest"]
REFUSED = "your change is refused by policy deny"


@pytest.fixture
def older(runner, before_the_install):
    """The pipeline deployed the object before Fieldkeeper was there."""

    def deploy(tool, **data):
        app = runner(tool, "Deny")
        with before_the_install():
            app.deploy("gitops", **data).check()
        return app

    return deploy


@pytest.mark.parametrize("tool", [*MANIFEST_TOOLS, "kubectl-server-side", "ansible-server-side"])
def test_the_tool_outlasts_a_hot_fix_on_an_older_object(older, tool):
    app = older(tool, image="1")
    app.patch("alice", image="hot-fix").check()
    assert app.patch("operator", image="stale").code == 403
    app.deploy("gitops", image="2").check()
    assert app.stored() == {"image": "2"}


@pytest.mark.parametrize("tool", ["kubectl", "ansible"])
def test_a_client_side_apply_comes_back_with_a_new_value_but_not_with_the_replaced_one(older, tool):
    app = older(tool, image="1")
    app.patch("alice", image="hot-fix").check()
    assert REFUSED in app.deploy("gitops", image="1").output
    app.deploy("gitops", image="2").check()
    assert app.stored() == {"image": "2"}


@pytest.mark.parametrize("tool", MANIFEST_TOOLS)
def test_a_pipeline_follows_a_person_s_run(runner, tool):
    app = runner(tool, "Deny")
    app.deploy("alice", image="1", old="1").check()
    assert app.patch("operator", image="stale").code == 403
    app.deploy("gitops", image="2").check()
    assert app.stored() == {"image": "2"}


@pytest.mark.parametrize("tool", ["kubectl", "kubectl-server-side", "ansible"])
def test_what_a_person_applied_with_another_tool_stays_theirs_until_it_is_assigned(runner, tool):
    app = runner(tool, "Deny")
    app.deploy("alice", image="1").check()
    assert REFUSED in app.deploy("gitops", image="2").output
    where = ["--namespace", app.namespace, "--kubeconfig", app.cluster.kubeconfig()]
    run("assign", "configmap/app", ".data", "--to", GITOPS, *where)
    app.deploy("gitops", image="2").check()
    assert app.stored() == {"image": "2"}


@pytest.mark.parametrize(
    ("tool", "manager"),
    [
        ("helm-3", "helm"),
        ("helm-4", "helm"),
        ("terraform", ""),
        ("terraform-manifest", "Terraform"),
        ("kubectl", "kubectl-client-side-apply"),
        ("ansible", "OpenAPI-Generator"),
    ],
)
def test_the_manager_of_a_run_that_only_removes_a_field(runner, keeper, tool, manager):
    """The field is read-only, so that the audit log shows the name."""
    app = runner(tool, "Strip")
    app.deploy("gitops", image="1", locked="1").check()
    app.deploy("gitops", image="1")
    assert app.stored() == {"image": "1", "locked": "1"}
    assert [line["manager"] for line in keeper.audit(at_least=1, namespace=app.namespace)] == [manager]


@pytest.mark.parametrize("tool", ["helm-3", "terraform", "kubectl"])
def test_a_run_that_only_removes_its_field_from_an_older_object(older, tool):
    app = older(tool, image="1", old="1")
    app.deploy("gitops", image="1").check()
    assert app.stored() == {"image": "1"}


@pytest.mark.parametrize("tool", MANIFEST_TOOLS)
def test_a_pipeline_s_run_that_only_removes_what_a_person_s_run_set(runner, tool):
    app = runner(tool, "Deny")
    app.deploy("alice", image="1", old="1").check()
    app.deploy("gitops", image="1").check()
    assert app.stored() == {"image": "1"}


@pytest.mark.parametrize("tool", ["helm-3", "terraform"])
def test_a_run_that_only_removes_a_hot_fixed_field_from_an_older_object(older, tool):
    app = older(tool, image="1", old="1")
    app.patch("alice", old="hot-fix").check()
    app.deploy("gitops", image="1").check()
    assert app.stored() == {"image": "1"}
