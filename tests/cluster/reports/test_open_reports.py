"""The view for dashboards. Its CRDs are stand-ins, which require what Policy Reporter reads of a result."""

import pytest

from tests.cluster.reports.lines import PATH, at, field
from tools.harness.release import CRDS
from webhook.sandbox import wait_for

API = "/apis/openreports.io/v1alpha1"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
RESULT = OPEN | {"required": ["policy", "source", "result", "message", "timestamp", "resources"]}
SCHEMA = OPEN | {
    "required": ["summary"],
    "properties": {"summary": OPEN, "results": {"type": "array", "items": RESULT}},
}


def crd(kind, scope):
    version = {"name": "v1alpha1", "served": True, "storage": True, "schema": {"openAPIV3Schema": SCHEMA}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": "openreports.io", "scope": scope, "names": names, "versions": [version]}
    return {"metadata": {"name": f"{kind.lower()}s.openreports.io"}, "spec": spec}


@pytest.fixture
def install_crds(installed):
    admin, crds = installed.admin, [crd("Report", "Namespaced"), crd("ClusterReport", "Cluster")]

    def install():
        for each in crds:
            admin.create(CRDS, each).check()
        wait_for("the CRDs", lambda: admin.get(API).ok and len(admin.get(API).body["resources"]) == 2)

    yield install
    for each in crds:
        admin.delete(f"{CRDS}/{each['metadata']['name']}")


def test_the_rows_are_shown_once_the_crds_appear_and_to_viewers_only_what_they_may_read(
    replicas, install_crds, view_reads
):
    admin, one = replicas.release.admin, replicas.new()

    def shown(path):
        return {each["metadata"]["name"]: each for each in admin.get(f"{API}/{path}").check()["items"]}

    replicas.upkeep.run()
    replicas.count(one, field(old="gold", new="silver"), resource="deployments.apps", name="web")
    replicas.count(one, resource="secrets", name="private")
    replicas.count(one, resource="nodes", name="node-1", namespace="")
    one.save()

    install_crds()
    replicas.upkeep.run()
    [report] = shown(f"namespaces/{replicas.team}/reports").values()
    [result] = report["results"]
    assert result["resources"] == [
        {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": replicas.team, "name": "web"}
    ]
    assert (result["policy"], result["rule"], result["result"]) == ("labels", PATH, "fail")
    assert result["timestamp"] == {"seconds": at(1).timestamp(), "nanos": 0}
    assert "gold" not in str(report)
    assert {name: each["results"][0]["resources"][0]["kind"] for name, each in shown("clusterreports").items()} == {
        "fieldkeeper.cluster": "Node",
        f"fieldkeeper.namespace.{replicas.team}": "Secret",
    }

    replicas.count(one, resource="deployments.apps", name="web")
    replicas.count(one, field(decision="contested"), decision="contested")
    one.save()
    [report] = shown("reports").values()
    assert report["summary"] == {"pass": 0, "fail": 1, "warn": 1, "error": 0, "skip": 0}
    assert report["results"][1]["properties"] == result["properties"] | {"count": "2"}

    view_reads({"apiGroups": ["openreports.io"], "resources": ["reports", "clusterreports"], "verbs": ["list"]})
    replicas.viewers.refresh()
    replicas.upkeep.run()
    assert shown("clusterreports") == {}

    replicas.now = 40 * 86_400
    replicas.upkeep.run()
    assert shown("reports") == {}
