"""What the pods learn from the cluster besides policies: namespaces' labels, and what /scale writes."""

import json
from contextlib import closing

from tests.support.writers import LABEL, guard, new_namespace, set_label
from tools.harness.relay import Relay
from tools.harness.release import CRDS, NAME, NAMESPACE
from webhook.cluster import scale_paths
from webhook.cluster.served import ServedResources
from webhook.kube.connection import connect
from webhook.policy.model import Resource
from webhook.sandbox import free_port, policy, settle, wait_for

ACCOUNT = f"{NAMESPACE}/{NAME}"


def test_a_namespace_that_the_watch_has_missed_is_asked_for_and_then_failure_policy_decides(release, name, tmp_path):
    cluster, port, reachable = release.cluster, free_port(), [True]
    portal, operator = cluster.client("portal"), cluster.client("operator")
    release.install(defaultPolicy={"enabled": False})
    for tier, failure_policy in ("gold", "Fail"), ("silver", "Ignore"):
        match = {"namespaceSelector": {"matchLabels": {"tier": tier}}, "names": [tier]}
        release.apply(guard(tier, "configmaps", match=match, failurePolicy=failure_policy))
    kubeconfig = json.loads(cluster.kubeconfig(cluster.service_account(ACCOUNT)).read_text())
    kubeconfig["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{port}"
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))

    def new_config_map(tier, suffix):
        path = f"{new_namespace(cluster, f'{name}-{suffix}', tier=tier)}/configmaps"
        return f"{path}/{tier}", portal.create(path, {"metadata": {"name": tier, "labels": {LABEL: "mine"}}}).check()

    with closing(Relay(("127.0.0.1", port), lambda: ("127.0.0.1", cluster.port) if reachable else None)) as relay:
        pod = release.launch(kubeconfig=tmp_path / "kubeconfig")
        release.endpoints.append(pod)
        pod.process.wait_until(pod.at_work)
        settle(cluster)

        relay.freeze()  # the watch goes silent, and so do idle connections, each of which costs one lookup
        path, _ = new_config_map("gold", "asked")
        stripped = wait_for("a lookup", lambda: (reply := set_label(operator, path, "stale")).ok and reply)
        assert stripped.body["metadata"]["labels"][LABEL] == "mine"

        reachable.clear()
        relay.cut()
        assert "failurePolicy" in set_label(operator, new_config_map("gold", "closed")[0], "stale").message
        let_through = set_label(operator, new_config_map("silver", "open")[0], "stale")
        assert let_through.check()["metadata"]["labels"][LABEL] == "stale"
        assert let_through.warnings
        pod.wait_for_log("so failurePolicy decides")


def define(release, group, **paths):
    """A resource `shardeds`, with a version for each keyword, whose /scale writes that path."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [
        {"name": version, "served": True, "storage": version == "v1", "schema": schema}
        | ({"subresources": {"scale": {"specReplicasPath": path, "statusReplicasPath": ".status.n"}}} if path else {})
        for version, path in paths.items()
    ]
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"plural": "shardeds", "kind": "Sharded"},
        "versions": versions,
    }
    manifest = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    manifest["metadata"] = {"name": f"shardeds.{group}"}
    release.admin.patch(f"{CRDS}/shardeds.{group}", manifest, "apply", fieldManager="test").check()
    wait_for("the resource", lambda: release.admin.get(f"/apis/{group}/v1").ok)
    return Resource(group, "shardeds")


def test_the_path_of_scale_follows_the_crd_and_is_unknown_where_versions_disagree(installed, monkeypatch):
    cluster = installed.cluster
    client = connect(str(cluster.kubeconfig(cluster.service_account(ACCOUNT))))
    paths = scale_paths.ScalePaths(client, ServedResources(client))
    sharded = define(installed, "one.example.com", v1=".spec.shards")
    others = [define(installed, "two.example.com", v1=None), Resource("apps", "deployments"), Resource("no.such", "a")]
    assert paths.of([sharded, *others]) == {sharded: ("spec", "shards")}

    monkeypatch.setattr(scale_paths, "POLL_SECONDS", 0)
    define(installed, sharded.group, v1=".spec.pool.size", v2=None)
    assert paths.of([sharded]) == {sharded: ("spec", "pool", "size")}
    define(installed, sharded.group, v1=".spec.pool.size", v2=".spec.shards")
    assert paths.of([sharded]) == {}


def test_a_write_to_scale_is_judged_as_the_field_that_the_crd_names(running, name):
    sharded = define(running, "three.example.com", v1=".spec.shards")
    collection, cluster = f"/apis/{sharded.group}/v1/shardeds", running.cluster

    def scale_with_protection_of(path):
        running.apply(policy(name, str(sharded), action="Strip", rules=[{"paths": [path], "readOnly": True}]))
        running.condition(name)
        settle(cluster)
        manifest = {"apiVersion": f"{sharded.group}/v1", "kind": "Sharded", "spec": {"shards": 1, "replicas": 2}}
        manifest["metadata"] = {"name": path.rpartition(".")[2]}
        stored = f"{collection}/{cluster.client('portal').create(collection, manifest).check()['metadata']['name']}"
        cluster.client("operator").patch(f"{stored}/scale", {"spec": {"replicas": 5}}).check()
        return running.admin.get(stored).check()["spec"]

    assert scale_with_protection_of(".spec.shards") == {"shards": 1, "replicas": 2}
    assert scale_with_protection_of(".spec.replicas") == {"shards": 5, "replicas": 2}
