import copy

import jq
import jsonpatch
import pytest

from tests.support.manifests import containers, create, create_namespace, deployment, labelled
from webhook.sandbox import policy

AGENT = ("--as", "delivery/agent", "--manager", "gitops")
GUARD = policy("guard", "deployments.apps", action="Deny", rules=[{"paths": ["/spec"], "labels": ["*"]}])


@pytest.fixture
def web(serve, namespace):
    """The path of the tool's Deployment, which is guarded."""
    serve(GUARD)
    return f"/apis/apps/v1/namespaces/{namespace}/deployments/web"


def sync(cluster, path, manifest):
    return cluster.client("gitops").patch(path, manifest, "apply", fieldManager="gitops", force="true")


def ignoring(rule, stored):
    """What Argo CD compares: the object without the ignored fields."""
    for pointer in rule.get("jsonPointers", ()):
        if jsonpatch.JsonPointer(pointer).resolve(stored, None) is not None:
            stored = jsonpatch.apply_patch(stored, [{"op": "remove", "path": pointer}])
    for expression in rule.get("jqPathExpressions", ()):
        stored = jq.first(f"del({expression})", stored)
    return stored


def hand_over(cluster, run, path, namespace):
    sync(cluster, path, deployment()).check()
    run("release", "deploy/web", "-n", namespace, "/spec/replicas", ".spec.template.spec.containers[name=app].image")
    patch = containers({"name": "app", "image": "app:2"}) | labelled(tier="gold")
    patch["spec"]["replicas"] = 5
    cluster.client("operator").patch(path, patch, "strategic").check()


def test_argo_cd_ignores_exactly_the_fields_that_it_would_be_refused(cluster, run, data, saved, web, namespace):
    hand_over(cluster, run, web, namespace)
    assert sync(cluster, web, deployment()).code == 403

    spec = data("ignore-rules", "--for", "argocd", "-n", namespace, "--policy", saved(GUARD), *AGENT)["spec"]

    (rule,) = spec["ignoreDifferences"]
    assert {"group": "apps", "kind": "Deployment", "namespace": namespace, "name": "web"}.items() <= rule.items()
    assert spec["syncPolicy"] == {"syncOptions": ["RespectIgnoreDifferences=true"]}
    live = cluster.admin.get(web).check()
    expected = copy.deepcopy(live)
    del expected["spec"]["replicas"], expected["metadata"]["labels"]["example/tier"]
    del expected["spec"]["template"]["spec"]["containers"][0]["image"]
    assert ignoring(rule, live) == expected
    assert sync(cluster, web, ignoring(rule, deployment())).ok


def test_under_deny_argo_cd_gets_the_names_of_controllers_and_never_of_kubectl(
    cluster, run, data, saved, web, namespace
):
    hand_over(cluster, run, web, namespace)

    def settings(guard):
        return data("ignore-rules", "--for", "argocd", "-n", namespace, "--policy", saved(guard), *AGENT)

    def managers(found):
        return [rule.get("managedFieldsManagers") for rule in found["spec"]["ignoreDifferences"]]

    assert managers(settings(GUARD | {"spec": GUARD["spec"] | {"action": "Strip"}})) == [None]
    by_controllers = settings(GUARD)
    assert (managers(by_controllers), "metadata" in by_controllers) == ([["operator"]], False)

    cluster.client("alice", "kubectl-label").patch(web, labelled(incident="7")).check()
    by_a_person = settings(GUARD)
    assert managers(by_a_person) == [["operator"]]
    assert list(by_a_person["metadata"]["annotations"].values()) == ["ServerSideDiff=false"]


@pytest.mark.parametrize("tool", ["flux", "fleet"])
def test_a_tool_with_pointers_alone_says_which_field_it_cannot_name(cluster, run, saved, web, namespace, tool):
    hand_over(cluster, run, web, namespace)

    result = run("ignore-rules", "--for", tool, "deploy/web", "-n", namespace, "--policy", saved(GUARD), *AGENT)

    assert [line.strip(" -") for line in result.stdout.splitlines() if "- /" in line] == [
        "/metadata/labels/example~1tier",
        "/spec/replicas",
    ]
    assert "cannot express .spec.template.spec.containers[name=app].image" in result.stderr
    assert "today it is /spec/template/spec/containers/0/image" in result.stderr


def test_a_hot_fix_to_the_tool_s_own_field_still_shows_as_drift(cluster, data, saved, web, namespace):
    sync(cluster, web, deployment()).check()
    cluster.client("alice").patch(web, {"spec": {"replicas": 9}}).check()

    spec = data("ignore-rules", "--for", "flux", "-n", namespace, "--policy", saved(GUARD), *AGENT)["spec"]

    assert spec == {"ignore": []}


def test_the_tool_s_user_is_learnt_from_the_record(cluster, serve, data, saved, name):
    guard = policy("guard", action="Strip", match={"names": [name]}, rules=[{"labels": ["*"]}])
    serve(guard)
    manifest = {"metadata": {"name": name, "labels": {"own": "1"}}}
    cluster.client("gitops", "argocd-controller").create("/api/v1/namespaces", manifest).check()
    cluster.client("portal").patch(f"/api/v1/namespaces/{name}", labelled(tier="gold")).check()

    (rule,) = data("ignore-rules", "--for", "argocd", "-A", "--policy", saved(guard))["spec"]["ignoreDifferences"]

    assert rule == {"group": "", "kind": "Namespace", "name": name, "jsonPointers": ["/metadata/labels/example~1tier"]}


def test_objects_that_the_tool_does_not_deploy_are_passed_over(cluster, run, saved, name):
    for suffix, user in (("a", "gitops"), ("b", "rival")):
        path = create_namespace(cluster, user, f"{name}-{suffix}", own="1")
        cluster.client("portal").patch(path, labelled(tier="gold")).check()
    guard = policy("guard", match={"names": [f"{name}-*"]}, rules=[{"labels": ["*"]}])

    result = run("ignore-rules", "--for", "fleet", "-A", "--policy", saved(guard), "-o", "table", *AGENT)

    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        [f"namespaces/{name}-a", '.metadata.labels["example/tier"]', "portal"]
    ]
    assert "passed over 1 object" in result.stderr


def test_a_part_of_a_document_is_never_widened_to_the_whole(cluster, serve, run, saved, namespace):
    guard = policy("guard", "configmaps", action="Strip", rules=[{"paths": ["/data"], "split": {"document": "yaml"}}])
    serve(guard)
    path = create(cluster, "gitops", namespace, "configmaps", {"metadata": {"name": "app"}, "data": {"conf": "a: 1"}})
    cluster.client("operator").patch(path, {"data": {"conf": "a: 1\nb: 1"}}).check()

    result = run("ignore-rules", "--for", "argocd", "-n", namespace, "--policy", saved(guard), *AGENT)

    assert "ignoreDifferences: []" in result.stdout
    assert "cannot express .data.conf.b" in result.stderr


def test_a_cluster_with_no_policy_says_so(run):
    assert "the cluster has no policy" in run("ignore-rules", "--for", "flux", code=1).stderr
