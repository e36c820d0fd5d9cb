import itertools

import pytest

from tests.support.writers import guard, is_protected, new_namespace
from tools.harness.release import CONFIGURATIONS, MUTATING, NAME, NAMESPACE, POLICIES, VALIDATING
from webhook.sandbox import wait_for

AKS = {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/{NAME}"


def stays_still(release, *paths):
    """Over two renewals of the Lease, in which every replica checks everything several times."""

    def versions(*paths):
        return [release.admin.get(path).check()["metadata"]["resourceVersion"] for path in paths]

    before = versions(*paths)
    for renewed in itertools.islice(iter(lambda: versions(LEASE), None), 2):
        wait_for("a renewal", lambda renewed=renewed: versions(LEASE) != renewed)
    return versions(*paths) == before


@pytest.mark.parametrize(
    ("path", "edit"),
    [
        (MUTATING, {"op": "replace", "path": "/webhooks", "value": []}),
        (MUTATING, {"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": 30}),
        (MUTATING, {"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": "anVuaw=="}),
        (MUTATING, {"op": "add", "path": "/webhooks/0/objectSelector", "value": {"matchLabels": {"a": "b"}}}),
        (MUTATING, {"op": "remove", "path": "/webhooks/0/namespaceSelector"}),
        (VALIDATING, {"op": "replace", "path": "/webhooks/0/rules/0/resources", "value": ["pods"]}),
    ],
)
def test_an_edit_is_repaired(running, name, path, edit):
    running.apply(guard(name, ["namespaces", "deployments.apps"], action="Deny"))
    running.condition(name)
    before = running.admin.get(path).check()["webhooks"]
    assert running.admin.patch(path, [edit], "json").check().get("webhooks") != before
    wait_for("the repair", lambda: running.admin.get(path).check().get("webhooks") == before)


def test_anothers_namespace_expression_is_kept_and_nobody_fights(running, name):
    def expressions():
        return [each["namespaceSelector"].get("matchExpressions", []) for each in running.webhooks()]

    running.apply(guard(name, "configmaps", match={"namespaces": ["kube-system", "team-a"]}))
    running.condition(name)
    add = {"op": "add", "value": AKS}
    edits = [add | {"path": f"/webhooks/{n}/namespaceSelector/matchExpressions/0"} for n in range(len(expressions()))]
    edited = running.admin.patch(MUTATING, edits, "json").check()
    assert stays_still(running, *CONFIGURATIONS, f"{POLICIES}/{name}")
    assert running.admin.get(MUTATING).check() == edited

    running.apply(guard(name, "secrets", failurePolicy="Fail"))
    running.condition(name)
    assert all(AKS in each for each in expressions())
    with_aks = expressions()

    running.admin.patch(MUTATING, {"webhooks": []}).check()
    assert wait_for("the repair", expressions) == [[item for item in each if item != AKS] for each in with_aks]


def test_the_annotation_alone_pauses_while_a_pod_runs(running, name):
    running.apply(guard(name))
    running.condition(name)
    for value, reason in (("true", "Paused"), (None, "InForce")):
        running.admin.patch(MUTATING, {"metadata": {"annotations": {"fieldkeeper.dev/paused": value}}}).check()
        running.condition(name, reason)
        assert bool(running.webhooks()) == (value is None)


def test_a_firewall_shows_in_the_log_and_a_metric(running, name):
    path, pods = new_namespace(running.cluster, name), list(running.endpoints)
    running.apply(guard(name, failurePolicy="Ignore"))
    wait_for("Strip", lambda: is_protected(running.cluster, path))
    running.endpoints.clear()
    running.service.cut()
    try:
        pods[0].wait_for_log("the API server cannot reach the webhook")
        wait_for("the metric", lambda: pods[0].metric("fieldkeeper_reachable") == 0)
        assert pods[0].metric("fieldkeeper_probe_failures_total") > 0
        assert not is_protected(running.cluster, path)
    finally:
        running.endpoints.extend(pods)
    wait_for("the metric", lambda: pods[0].metric("fieldkeeper_reachable") == 1)
    assert running.admin.get(f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}-probe").code == 404


def test_a_probe_that_is_never_sent_is_no_proof(running):
    skip = {"matchExpressions": [{"key": "absent", "operator": "Exists"}]}
    running.admin.patch(
        MUTATING, [{"op": "add", "path": "/webhooks/0/namespaceSelector", "value": skip}], "json"
    ).check()
    running.endpoints[0].wait_for_log("did not call the webhook")
    running.admin.patch(MUTATING, {"webhooks": []}).check()


@pytest.mark.extended  # it waits for a Lease to run out
def test_old_and_new_pods_do_not_fight_and_a_rollback_returns_the_lease(release):
    def spares_ops():
        return "ops:keeper" in str(release.webhooks())

    policy = {"action": "Strip", "failurePolicy": "Fail"}
    release.install(defaultPolicy=policy)
    release.start(1)
    release.install(defaultPolicy=policy, extraArgs=["--control-plane=ops/keeper"])
    [new] = release.start(1)
    assert spares_ops()
    assert stays_still(release, *CONFIGURATIONS)

    release.helm("rollback", NAME)
    release.stop(new)
    wait_for("the old pod to take over", lambda: not spares_ops())
    assert "namespaces" in release.covered()


def test_a_deleted_configuration_is_reported_and_an_upgrade_restores_it(release):
    release.install()
    release.apply(guard("labels"))
    [pod] = release.start(1)
    release.admin.delete(MUTATING).check()
    release.condition("labels", "NotRegistered")
    pod.wait_for_log("`helm upgrade` puts it back")
    assert pod.metric("fieldkeeper_registered") == 0
    release.install()
    release.condition("labels")
    assert "namespaces" in release.covered()
