"""The packaged chart and the image, under a real kubelet, containerd and kube-proxy."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.node.node import NAME, container_of
from tests.support.readme import first_policy, install_commands
from tests.support.traffic import assert_protected
from tests.support.writers import LABEL, RULES, Race, is_protected, new_namespace
from tools.harness.release import MUTATING
from tools.harness.traffic import Traffic
from webhook import __version__
from webhook.cluster.review_paths import read_path
from webhook.sandbox import USERS, wait_for

CLOSED = {"action": "Strip", "failurePolicy": "Fail"}
DATA_POLICY = CLOSED | {
    "match": {"resources": ["configmaps"], "namespaces": ["large"]},
    "rules": [{"paths": ["/data"]}],
}
ENFORCING = {"defaultPolicy": CLOSED | {"rules": RULES}, "policies": [{"name": "data", "spec": DATA_POLICY}]}
CONFIGURATIONS = "mutatingwebhookconfiguration,validatingwebhookconfiguration"
OPERATOR = USERS["operator"][0]


@pytest.fixture
def enforcing(node):
    """Strip under `failurePolicy: Fail`, so a write that finds no pod fails, and is counted."""
    if not ENFORCING.items() <= (node.helm_values() or {}).items():
        node.helm_upgrade(ENFORCING)
    node.wait_until_reached()


@pytest.fixture
def traffic(node, name):
    steady = Traffic(node, name, namespaces=1, pause=0.05)
    with steady.running():
        yield steady


def versions(node):
    return {node.inside(pod, "fieldkeeper --version").split()[-1] for pod in node.wait_for_pods()}


def lost_in_a_race(node, name, rounds=50):
    with Race(node, new_namespace(node, name)) as race:
        lost = race.play(rounds)
    assert race.failures == []
    return lost


def test_status_passes_only_while_a_pod_answers(node):
    """It comes first, because `status` rightly reports the other tests' steady writes as a loop."""
    node.helm_upgrade(ENFORCING)
    node.wait_until_reached()
    node.sh("fieldkeeper status")
    try:
        node.sh(f"kubectl -n {NAME} scale deployment/{NAME} --replicas=0")
        wait_for("the pods to end", lambda: not node.pods(), 120)
        failed = re.findall(r"(?m)^(.+?) +failed ", node.sh("fieldkeeper status", code=1))
        assert {"pods", "dry run"} <= set(failed)
    finally:
        node.sh(f"kubectl -n {NAME} scale deployment/{NAME} --replicas=2")
    node.wait_until_reached()
    node.sh("fieldkeeper status")


def test_the_readme_installs_it_under_restricted_pod_security_and_its_policy_ends_the_race(node, name):
    node.remove()
    node.restrict(NAME)
    unrestricted = {"metadata": {"name": "root"}, "spec": {"containers": [{"name": "root", "image": "none"}]}}
    pods = f"/api/v1/namespaces/{NAME}/pods"
    wait_for(
        "Pod Security", lambda: "violates PodSecurity" in node.admin.create(pods, unrestricted, dryRun="All").message
    )

    commands = install_commands("localhost")
    [install] = [command for command in commands if command.startswith("helm ")]
    node.sh(install)
    node.wait_until_reached()
    assert versions(node) == {__version__}
    pod = node.pods()[0]
    assert node.inside(pod, "id -u").strip() == "65532"
    assert "Read-only file system" in node.inside(pod, "touch /var/tmp/file 2>&1", code=1)

    assert lost_in_a_race(node, f"{name}-audit") >= 50
    shown = "".join(node.sh(command) for command in commands if command.startswith(("fieldkeeper ", "kubectl ")))
    assert "pipelines" in shown

    node.sh("kubectl apply -f - && kubectl wait --for=condition=Ready opol --all", stdin=first_policy())
    path = new_namespace(node, f"{name}-ready")
    wait_for("both pods to have the policy", lambda: all(is_protected(node, path) for _ in range(10)))
    assert lost_in_a_race(node, f"{name}-strip") == 0
    node.sh("kubectl delete opol --all")


def test_when_helm_upgrade_or_rollback_returns_its_policy_is_in_force(node, traffic):
    """The writes keep the API server's connections to the old pods alive."""
    node.helm_upgrade({"defaultPolicy": {"action": "Audit", "rules": RULES}})
    node.wait_until_reached()
    assert traffic.count().lost > 0

    node.helm_upgrade({"defaultPolicy": {"action": "Strip", "rules": RULES}})
    with traffic.counting(margin=0) as tally:
        traffic.wait(20)
        node.wait_for_pods()
    assert_protected(tally)

    node.sh(f"helm rollback {NAME} -n {NAME} --wait")
    with traffic.counting(margin=0) as tally:
        traffic.wait(20)
        node.wait_for_pods()
    assert (tally.failed, tally.stripped, tally.locked_out) == ([], 0, 0)


def test_a_rollout_fails_no_write_and_loses_no_value(node, enforcing, traffic):
    old = node.pods()
    with traffic.counting() as tally:
        node.sh(f"kubectl -n {NAME} rollout restart deployment/{NAME}")
        node.wait_for_pods(instead_of=old)
    assert_protected(tally)


def test_deleting_a_pod_fails_no_write_and_the_budget_keeps_the_other(node, enforcing, traffic):
    first, second = node.pods()
    pods = f"/api/v1/namespaces/{NAME}/pods"
    budget = f"/apis/policy/v1/namespaces/{NAME}/poddisruptionbudgets/{NAME}"
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": second["metadata"]["name"]}}

    def evict():
        return node.admin.create(f"{pods}/{second['metadata']['name']}/eviction", eviction, dryRun="All")

    wait_for("room for one eviction", lambda: evict().ok)
    with traffic.counting() as tally:
        node.admin.delete(f"{pods}/{first['metadata']['name']}").check()
        wait_for("the budget", lambda: node.admin.get(budget).check()["status"]["disruptionsAllowed"] == 0)
        assert evict().code == 429
        node.wait_for_pods(instead_of=[first])
    assert_protected(tally)


def test_a_burst_of_large_reviews_stays_under_the_memory_limit(node, enforcing):
    """Each ConfigMap is near the largest that Kubernetes takes: one long value that JSON must escape, or many keys."""
    node.sh("kubectl create namespace large")
    config_maps, before = "/api/v1/namespaces/large/configmaps", node.pods()
    fillings = [{"text": "<" * 450_000}, {"text": "x" * 1_000_000}, {f"k{n}": "" for n in range(20_000)}] * 4
    for number, filling in enumerate(fillings):
        manifest = {"metadata": {"name": f"large-{number}"}, "data": {"owned": "portal", **filling}}
        node.client("portal").create(config_maps, manifest).check()

    def overwrite(number):
        return node.client("operator").patch(f"{config_maps}/large-{number % len(fillings)}", {"data": {"owned": "x"}})

    with ThreadPoolExecutor(len(fillings)) as pool:
        replies = list(pool.map(overwrite, range(3 * len(fillings))))
    print("answered in time:", sum(reply.ok for reply in replies), "of", len(replies))
    assert any(reply.ok for reply in replies)
    assert all(reply.ok or "fieldkeeper" in reply.message for reply in replies), "one that is too late is refused"
    for number in range(len(fillings)):
        assert node.admin.get(f"{config_maps}/large-{number}").check()["data"]["owned"] == "portal"
    wait_for("a large write to be stripped again", lambda: overwrite(1).warnings)

    assert {pod["metadata"]["uid"] for pod in node.pods()} == {pod["metadata"]["uid"] for pod in before}
    for pod in node.pods():
        files = "memory.limit_in_bytes memory.max_usage_in_bytes memory.oom_control"
        limit, peak, *oom = node.inside(pod, f"sh -c 'cd /sys/fs/cgroup/memory && cat {files}'").splitlines()
        print("peak memory:", int(peak) // 2**20, "MiB")
        assert int(limit) == 512 * 2**20
        assert "oom_kill 0" in oom
        assert container_of(pod)["restartCount"] == 0
    node.admin.delete(config_maps).check()


def test_audit_reads_the_kubelet_s_logs_and_the_reports_outlast_the_pods(node, enforcing, name):
    path = new_namespace(node, name)
    for _ in range(7):
        assert is_protected(node, path)

    def counted():
        return json.loads(node.sh(f"fieldkeeper audit --cluster --object {name} -o json"))["writes"]

    wait_for("the pods' logs", lambda: counted() == 7)
    assert sum(node.log(pod).count(f'"name":"{name}"') for pod in node.pods()) == 7
    old = node.pods()
    node.sh(f"kubectl -n {NAME} rollout restart deployment/{NAME}")
    assert not any(name in node.log(pod) for pod in node.wait_for_pods(instead_of=old))

    node.sh(f"kubectl -n {name} create rolebinding tenant --clusterrole=view --user=tenant")
    wait_for("the tenant's rights", lambda: "yes" in node.sh(f"kubectl -n {name} auth can-i list pods --as=tenant; :"))
    reports = node.sh(f"kubectl -n {name} get ownershipreports -o json --as=tenant")
    assert OPERATOR in reports
    assert LABEL in reports
    assert counted() == 7
    node.sh("fieldkeeper report --cluster -o report.html")
    assert name in (node.folder / "report.html").read_text()


def test_an_uninstall_fails_no_write_and_leaves_room_for_an_install_elsewhere(node, enforcing, traffic, name):
    with traffic.counting() as tally:
        node.sh(f"helm uninstall {NAME} -n {NAME} --wait")
        wait_for("the pods to end", lambda: not node.pods(), 120)
    assert (tally.failed, tally.locked_out) == ([], 0)
    assert traffic.count().stripped == 0
    assert node.sh(f"kubectl get {CONFIGURATIONS} -o name") == ""
    assert node.sh(f"kubectl -n {NAME} get all,secrets,leases,poddisruptionbudgets -o name") == ""
    assert NAME not in node.sh("kubectl get clusterroles,clusterrolebindings -o name")

    refusal = node.helm_upgrade(ENFORCING, namespace="elsewhere", code=1)
    node.sh(re.search("kubectl annotate crd .*", refusal)[0])
    node.helm_upgrade(ENFORCING, namespace="elsewhere")
    node.wait_until_reached()
    assert is_protected(node, new_namespace(node, name))


def registered_paths(node):
    webhooks = node.admin.get(MUTATING).check()["webhooks"]
    return [each["clientConfig"]["service"]["path"] for each in webhooks if not each["name"].startswith("probe.")]


def has_secret_paths(node):
    return all(read_path(path).secret for path in registered_paths(node))


def upgrade_to_this_release(node, values):
    node.helm_upgrade(values)
    assert versions(node) == {__version__}
    node.wait_until_reached()
    wait_for("secret paths", lambda: has_secret_paths(node))


def roll_back(node, released):
    node.sh(f"helm rollback {NAME} -n {NAME} --wait")
    assert versions(node) == released
    node.wait_until_reached()


def install_the_last_release(node, values):
    node.remove()
    node.helm_upgrade(values, node.released_chart)
    node.wait_until_reached()
    released = versions(node)
    assert released != {__version__}
    return released


def test_an_upgrade_from_the_last_release_and_its_rollback_fail_no_write_and_lose_no_value(node, name):
    """Under `Fail` every call that fails is seen. No owner is declared, so each version enforces the other's record."""
    values = {"defaultPolicy": CLOSED}
    released = install_the_last_release(node, values)
    older = Traffic(node, f"{name}-older", namespaces=1, pause=0.05)
    newer = Traffic(node, f"{name}-newer", namespaces=1, pause=0.05)
    with older.running():
        with older.counting() as upgrade:
            upgrade_to_this_release(node, values)
        assert_protected(upgrade)

        with newer.running(), older.counting() as rollback, newer.counting() as rollback_of_newer:
            roll_back(node, released)
    print(upgrade, rollback, rollback_of_newer)
    assert_protected(rollback)
    assert_protected(rollback_of_newer)


def test_after_an_upgrade_the_new_default_loses_nothing_in_an_outage_and_a_rollback_still_works(node, name):
    values = {"defaultPolicy": {"action": "Strip"}}
    released = install_the_last_release(node, values)
    traffic = Traffic(node, name, namespaces=1, pause=0.05)
    with traffic.running():
        with traffic.counting() as upgrade:
            upgrade_to_this_release(node, values)
        assert_protected(upgrade)

        quoted = registered_paths(node)
        with traffic.counting() as outage:
            node.sh(f"kubectl -n {NAME} scale deployment/{NAME} --replicas=0")
            wait_for("the pods to end", lambda: not node.pods(), 120)
            traffic.wait(20)
            node.sh(f"kubectl -n {NAME} scale deployment/{NAME} --replicas=2")
            node.wait_until_reached()
        assert (outage.lost, outage.locked_out) == (0, 0)
        assert {failure.partition(":")[0] for failure in outage.failed} == {"operator"}
        assert any(path in failure for path in quoted for failure in outage.failed)
        wait_for("a new secret", lambda: not any(path in str(outage.failed) for path in registered_paths(node)))
        assert_protected(traffic.count())
        wait_for("status to tell of it", lambda: "outage" in node.sh("fieldkeeper status; :"))

        with traffic.counting() as rollback:
            roll_back(node, released)
    print(upgrade, f"{outage.writes} writes around the outage, {len(outage.failed)} refused", rollback)
    assert_protected(rollback)


def test_an_upgrade_with_a_mistake_changes_nothing(node, enforcing):
    before = {pod["metadata"]["uid"] for pod in node.pods()}
    said = node.helm_upgrade({"defaultPolicy": {"rules": [{"paths": ["/sepc/finalizers"]}]}}, code=1)
    assert "nothing was changed" in said
    assert {pod["metadata"]["uid"] for pod in node.wait_for_pods()} == before
