"""Two requests that Fieldkeeper never judges, and the ways out that the manual gives."""

from tests.support.command import run
from tests.support.manifests import GITOPS, OPERATOR, create, create_namespace, labelled
from webhook.sandbox import policy


def test_an_unforced_apply_conflicts_even_for_the_declared_owner(cluster, serve, name):
    path = create_namespace(cluster, "portal", name, forced="portal", released="portal")
    keeper = serve(policy("p", action="Deny", rules=[{"labels": ["*"], "owners": [{"user": GITOPS}]}]))

    def apply(label, **query):
        manifest = {"apiVersion": "v1", "kind": "Namespace", **labelled(**{label: "git"})}
        return cluster.client("gitops").patch(path, manifest, "apply", fieldManager=label, **query)

    for label in ("forced", "released"):
        reply = apply(label)
        assert reply.code == 409
        assert 'conflict with "portal"' in reply.message
    apply("forced", force="true").check()
    run("release", f"namespace/{name}", ".metadata.labels.released", f"--kubeconfig={cluster.kubeconfig()}")
    labels = apply("released").check()["metadata"]["labels"]
    assert (labels["forced"], labels["released"]) == ("git", "git")

    assert cluster.client("operator").patch(path, labelled(forced="x")).code == 403
    keeper.audit(at_least=1, user=OPERATOR)  # the log is written in order, so any earlier line is there by now
    assert keeper.audit(user=GITOPS) == []


def test_a_binding_overwrites_a_pod_s_annotation_unchecked(cluster, serve, namespace):
    rules = [{"annotations": ["*"], "readOnly": True, "onCreate": True}]
    keeper = serve(policy("p", "pods", action="Deny", match={"namespaces": [namespace]}, rules=rules))
    create(cluster, "alice", namespace, "serviceaccounts", {"metadata": {"name": "default"}})
    pod = {"metadata": {"name": "a", "annotations": {"tier": "gold"}}}
    path = create(cluster, "alice", namespace, "pods", pod | {"spec": {"containers": [{"name": "a", "image": "a"}]}})
    overwrite = {"metadata": {"name": "a", "annotations": {"tier": "silver"}}}

    cluster.client("rival").create(f"{path}/binding", overwrite | {"target": {"name": "node"}}).check()

    assert cluster.admin.get(path).check()["metadata"]["annotations"] == {"tier": "silver"}
    assert cluster.client("operator").patch(path, pod).code == 403
    assert [line["user"] for line in keeper.audit(at_least=1)] == [OPERATOR]
