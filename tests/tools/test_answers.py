"""What each tool shows of a strip and of a refusal, as docs/guides/tools.md says."""

import pytest

pytestmark = pytest.mark.extended

STRIPPED = "fieldkeeper: .data.tier: your change was stripped by policy strip"
REFUSED = "denied the request: .data.tier: your change is refused by policy deny"
BEFORE, AFTER_A_STRIP = {"version": "1", "tier": "gold"}, {"version": "2", "tier": "gold"}


@pytest.fixture
def overwrite(runner):
    """The tool deploys, the portal adds `tier`, and the tool's next version has another value for it."""

    def play(tool, action):
        app = runner(tool, action)
        app.deploy("gitops", version="1").check()
        app.patch("portal", tier="gold").check()
        return app, app.deploy("gitops", version="2", tier="silver")

    return play


@pytest.mark.parametrize("tool", ["kubectl", "kubectl-server-side"])
def test_kubectl_warns_of_a_strip(overwrite, tool):
    app, run = overwrite(tool, "Strip")
    assert f"Warning: {STRIPPED}" in run.check()
    assert app.stored() == AFTER_A_STRIP


@pytest.mark.parametrize("tool", ["helm-3", "helm-4"])
def test_helm_warns_of_a_strip_and_keeps_a_manifest_that_was_not_stored(overwrite, tool):
    app, run = overwrite(tool, "Strip")
    assert STRIPPED in run.check()
    assert (app.status(), app.stored()) == ("deployed", AFTER_A_STRIP)
    assert "silver" in app.helm("gitops", "get", "manifest", "app").check()


def test_terraform_shows_no_strip_and_plans_the_change_again(overwrite):
    app, run = overwrite("terraform", "Strip")
    assert "Apply complete!" in run.check()
    assert "stripped" not in run.output
    assert app.stored() == AFTER_A_STRIP
    assert '"tier" = "gold" -> "silver"' in app.terraform("plan").check()

    app.arguments = {"lifecycle": {"ignore_changes": ['data["tier"]']}}
    assert "No changes." in app.deploy("gitops", version="2", tier="silver").check()


def test_terraform_removes_another_writer_s_label_unless_told_to_ignore_it(runner, cluster):
    app = runner("terraform", "Deny")
    app.deploy("gitops", version="1").check()
    cluster.client("portal").patch(app.path, {"metadata": {"labels": {"tier": "gold"}}}).check()
    assert ".metadata.labels.tier: your removal is refused" in app.deploy("gitops", version="2").output

    app.provider = {"ignore_labels": ["^tier$"]}
    app.deploy("gitops", version="2").check()
    assert app.stored() == {"version": "2"}


def test_terraform_s_manifest_resource_blames_its_provider_for_a_strip(overwrite):
    app, run = overwrite("terraform-manifest", "Strip")
    assert run.code == 1
    assert "Provider produced inconsistent result after apply" in run.output
    assert "stripped" not in run.output
    assert app.stored() == AFTER_A_STRIP


def test_terraform_s_manifest_resource_shows_nothing_of_a_stripped_label(runner, cluster):
    app = runner("terraform-manifest", "Strip")
    app.deploy("gitops", version="1").check()
    cluster.client("portal").patch(app.path, {"metadata": {"labels": {"tier": "gold"}}}).check()
    app.labels = {"tier": "silver"}
    assert "stripped" not in app.deploy("gitops", version="2").check()
    assert cluster.admin.get(app.path).check()["metadata"]["labels"] == {"tier": "gold"}
    assert "No changes." in app.terraform("plan").check()


def test_ansible_prints_the_warning_and_then_reports_no_change(overwrite):
    app, run = overwrite("ansible", "Strip")
    assert "changed=1" in run.check()
    assert app.stored() == AFTER_A_STRIP
    assert STRIPPED in run.output

    again = app.deploy("gitops", version="2", tier="silver", locked="1").check()
    assert "[WARNING]: fieldkeeper: .data.locked: your addition was stripped" in again
    assert "changed=0" in app.deploy("gitops", version="2", tier="silver", locked="1").check()


@pytest.mark.parametrize(
    ("tool", "code"),
    [("kubectl", 1), ("kubectl-server-side", 1), ("terraform", 1), ("terraform-manifest", 1), ("ansible", 2)],
)
def test_a_refusal_fails_the_run_and_gives_its_cause(overwrite, tool, code):
    app, run = overwrite(tool, "Deny")
    assert (run.code, app.stored()) == (code, BEFORE)
    assert REFUSED in run.output


@pytest.mark.parametrize("tool", ["helm-3", "helm-4"])
def test_a_refusal_fails_helm_s_release_and_its_other_objects_are_upgraded(overwrite, cluster, tool):
    app, run = overwrite(tool, "Deny")
    assert (run.code, app.status(), app.stored()) == (1, "failed", BEFORE)
    assert "UPGRADE FAILED" in run.output
    assert REFUSED in run.output

    # Helm writes a Role after a ConfigMap.
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "app"}}
    assert REFUSED in app.upgrade("gitops", role).output
    assert cluster.admin.get(f"/apis/{role['apiVersion']}/namespaces/{app.namespace}/roles/app").ok

    # Helm 3 removes what the failed revision has and the first lacks, although that revision never stored it.
    rollback = app.rollback("gitops", 1)
    assert (rollback.code, "removal is refused" in rollback.output) == {"helm-3": (1, True), "helm-4": (0, False)}[tool]
    assert app.stored() == BEFORE


def test_helm_4_fails_on_a_conflict_before_fieldkeeper_can_strip(overwrite):
    app, run = overwrite("helm-4-unforced", "Strip")
    assert (run.code, app.status(), app.stored()) == (1, "failed", BEFORE)
    assert 'conflict with "portal"' in run.output
    assert "fieldkeeper:" not in run.output
