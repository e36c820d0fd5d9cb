"""Kubernetes' own controllers are never held up, under the strictest policy."""

import pytest

from tests.support.traffic import assert_denied_only_to_the_operator
from tools.harness.controller_manager import start_controller_manager
from tools.harness.traffic import NAMESPACES
from webhook.sandbox import policy, wait_for

REVISION = "deployment.kubernetes.io/revision"
SHOP = f"{NAMESPACES}/shop"
WEB = "/apis/apps/v1/namespaces/shop/deployments/web"


def deployment(image):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": image}]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "labels": {"app": "web"}},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template},
    }


def rolled_out(cluster, revision):
    """There is no kubelet, so this also reports each pod ready."""
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
    for pod in cluster.admin.get(f"{SHOP}/pods").check()["items"]:
        cluster.admin.patch(f"{SHOP}/pods/{pod['metadata']['name']}/status", ready)
    web = cluster.admin.get(WEB).check()
    counts = [web["status"].get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")]
    return web["metadata"].get("annotations", {}).get(REVISION) == revision and counts == [2, 2, 2]


@pytest.mark.parametrize("up", [True, False], ids=["Fieldkeeper is up", "Fieldkeeper is down"])
def test_rollouts_proceed_and_namespaces_finish_deleting(private_cluster, serve, steady_writes, up):
    cluster, gitops = private_cluster, private_cluster.client("gitops")
    strictest = policy(
        "strictest",
        ["namespaces", "deployments.apps"],
        action="Deny",
        failurePolicy="Fail",
        unattributed="Protect",
        restrict=[{"group": "system:authenticated"}, {"serviceAccount": "*/*"}],
        exempt=[{"user": "admin"}],
        rules=[{"labels": ["*"], "annotations": ["*"]}],
    )
    keeper = serve(strictest, on=cluster)
    start_controller_manager(cluster)
    traffic = steady_writes(cluster, namespaces=1, pause=0.05)

    with traffic.counting() as tally:
        gitops.create(NAMESPACES, {"metadata": {"name": "shop", "labels": {"team": "shop"}}}).check()
        exported = deployment("web:1")
        exported["metadata"]["annotations"] = {REVISION: "7"}  # so the controller overwrites what another owns
        gitops.create(WEB.removesuffix("/web"), exported).check()
        wait_for("the first rollout", lambda: rolled_out(cluster, "1"))
        if not up:
            keeper.process.kill()
        gitops.patch(WEB, {"spec": deployment("web:2")["spec"]}).check()
        wait_for("the second rollout", lambda: rolled_out(cluster, "2"))
        gitops.delete(SHOP).check()
        wait_for("the namespace to go", lambda: cluster.admin.get(SHOP).code == 404, 120)

    assert tally.lost == 0
    if up:
        assert_denied_only_to_the_operator(tally)
    assert {line["user"] for line in keeper.audit(at_least=1)} == {"system:serviceaccount:operators:pipelines"}
