"""Helm beside kube-controller-manager's autoscaler, which needs no metrics to raise replicas to minReplicas."""

import pytest

from tests.support.manifests import deployment
from tools.harness.controller_manager import start_controller_manager
from webhook.sandbox import control_plane, wait_for

pytestmark = pytest.mark.extended

AUTOSCALER = {
    "apiVersion": "autoscaling/v2",
    "kind": "HorizontalPodAutoscaler",
    "metadata": {"name": "app"},
    "spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"},
        "minReplicas": 5,
        "maxReplicas": 9,
    },
}
REPLICAS = ".spec.replicas: your change"


@pytest.fixture(scope="module")
def cluster():
    """A cluster of its own, since other tests do not expect controllers."""
    with control_plane() as own:
        start_controller_manager(
            own,
            "--controllers=horizontalpodautoscaling,deployment,serviceaccount",
            "--horizontal-pod-autoscaler-sync-period=500ms",
        )
        yield own


def stored(app):
    """The replicas and the image."""
    spec = app.cluster.admin.get(f"/apis/apps/v1/namespaces/{app.namespace}/deployments/app").check()["spec"]
    return spec["replicas"], spec["template"]["spec"]["containers"][0]["image"]


@pytest.fixture
def scaled(runner, cluster):
    """A release whose chart says 2 replicas, and which the autoscaler has scaled to 5."""

    def install(tool, action):
        app = runner(tool, action)
        app.upgrade("gitops", deployment("app")).check()
        collection = f"/apis/autoscaling/v2/namespaces/{app.namespace}/horizontalpodautoscalers"
        cluster.admin.create(collection, AUTOSCALER).check()
        wait_for("the autoscaler", lambda: stored(app) == (5, "app:1"))
        # From here on it leaves any count alone, so it cannot repair a lost value before the test has seen it.
        cluster.admin.patch(f"{collection}/app", {"spec": {"minReplicas": 1}}).check()
        return app

    return install


@pytest.mark.parametrize("tool", ["helm-3", "helm-4"])
def test_strip_keeps_the_replicas_through_an_upgrade_and_a_rollback(scaled, tool):
    app = scaled(tool, "Strip")
    assert f"{REPLICAS} was stripped" in app.upgrade("gitops", deployment("app", image="app:2")).check()
    assert stored(app) == (5, "app:2")
    assert f"{REPLICAS} was stripped" in app.rollback("gitops", 1).check()
    assert (stored(app), app.status()) == ((5, "app:1"), "deployed")

    without_replicas = deployment("app", image="app:3")
    del without_replicas["spec"]["replicas"]
    app.upgrade("gitops", without_replicas).check()
    assert stored(app) == (5, "app:3")


@pytest.mark.parametrize("tool", ["helm-3", "helm-4"])
def test_deny_fails_the_upgrade_and_the_rollback_but_not_a_person_s(scaled, tool):
    app = scaled(tool, "Deny")
    for run in (app.upgrade("gitops", deployment("app", image="app:2")), app.rollback("gitops", 1)):
        assert run.code == 1
        assert f"{REPLICAS} is refused" in run.output
    assert stored(app) == (5, "app:1")
    app.upgrade("alice", deployment("app", image="app:2")).check()
    assert stored(app) == (2, "app:2")
