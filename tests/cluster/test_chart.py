"""What the API server makes of the chart: its pods' security, its rights, and drift."""

import pytest

from tests.support.writers import guard, is_protected, new_namespace
from tools.harness.release import CHART, NAME, NAMESPACE, SECRETS
from webhook.sandbox import wait_for

ACCOUNT = f"{NAMESPACE}/{NAME}"


def test_the_pod_passes_restricted_pod_security(installed, name):
    admin = installed.admin
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    admin.create("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}}).check()
    installed.cluster.service_account(f"{name}/{NAME}")
    spec = admin.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{NAME}").check()["spec"]["template"]["spec"]

    def create(**changes):
        pod = {"metadata": {"name": "a"}, "spec": spec | changes}
        return admin.create(f"/api/v1/namespaces/{name}/pods", pod, dryRun="All")

    wait_for("the pod to be admitted", lambda: create().ok)
    assert "violates PodSecurity" in create(securityContext={}).message


def test_the_api_server_takes_what_the_optional_values_render(installed):
    peers = '[{"ipBlock": {"cidr": "10.0.0.0/28"}}]'
    options = ["--set=networkPolicy.enabled=true,hostNetwork=true", f"--set-json=networkPolicy.apiServer={peers}"]
    manifests = installed.helm("template", "other", CHART, f"--values={CHART}/examples/openshift.yaml", *options).stdout
    applied = installed.cluster.kubectl("apply", "--dry-run=server", "--filename=-", stdin=manifests)
    assert "networkpolicy.networking.k8s.io/other-fieldkeeper created" in applied.stdout


def test_the_service_account_has_these_rights_and_no_others(installed):
    def rights(account, namespace):
        client = installed.cluster.client(installed.cluster.service_account(account))
        review = client.create(
            "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", {"spec": {"namespace": namespace}}
        )
        return {
            (resource, *rule.get("resourceNames", ()), " ".join(sorted(rule["verbs"])))
            for rule in review.check()["status"]["resourceRules"]
            for resource in rule["resources"]
        }

    anyones = rights("default/nobody", NAMESPACE)
    everywhere = rights(ACCOUNT, "default") - anyones
    assert everywhere == {
        ("ownershippolicies", "list watch"),
        ("ownershippolicies/status", "patch"),
        ("namespaces", "get list watch"),
        ("customresourcedefinitions", "get"),
        ("ownershipreports", "create delete get list update"),
        ("clusterownershipreports", "create delete get list update"),
        ("reports", "fieldkeeper", "create delete patch"),
        ("clusterreports", "create delete patch"),
        ("clusterroles", "view", "system:aggregate-to-view", "get"),
        ("events", "create patch"),
        ("mutatingwebhookconfigurations", NAME, "get list patch watch"),
        ("validatingwebhookconfigurations", NAME, "get list patch watch"),
    }
    assert rights(ACCOUNT, NAMESPACE) - anyones - everywhere == {
        ("secrets", f"{NAME}-tls", "create list patch watch"),
        ("configmaps", f"{NAME}-probe", "create patch"),
        ("configmaps", f"{NAME}-policies", "list watch"),
        ("configmaps", f"{NAME}-policies-good", "get patch"),
        ("leases", NAME, "create get patch"),
    }


def test_the_right_to_list_its_own_secret_shows_no_other(installed):
    client = installed.cluster.client(installed.cluster.service_account(ACCOUNT))
    assert client.get(SECRETS).code == 403
    assert client.get(SECRETS, fieldSelector=f"metadata.name=sh.helm.release.v1.{NAME}.v1").code == 403
    assert len(client.get(SECRETS, fieldSelector=f"metadata.name={NAME}-tls").check()["items"]) == 1


def test_a_stripped_write_leaves_an_event(running, name):
    path = new_namespace(running.cluster, name)
    running.apply(guard(name))
    wait_for("Strip", lambda: is_protected(running.cluster, path))
    selector = f"involvedObject.name={name},reason=WriteStripped"
    wait_for("an Event", lambda: running.admin.get("/api/v1/events", fieldSelector=selector).check()["items"])


@pytest.mark.parametrize("how", [["--server-side", "--field-manager=gitops"], []], ids=["server-side", "client-side"])
def test_what_the_pods_write_is_no_drift_and_outlasts_a_sync(running, name, how):
    """Flux compares by a dry run of a server-side apply, and Argo CD by default as client-side apply does."""
    manifests = running.helm("get", "manifest", NAME).stdout

    def filled_in():
        return running.webhooks(), running.admin.get(f"{SECRETS}/{NAME}-tls").check()["data"]

    running.apply(guard(name))
    running.condition(name)
    before = filled_in()
    applied = running.cluster.kubectl("apply", *how, "--filename=-", stdin=manifests)
    assert len(applied.stdout.splitlines()) == manifests.count("\nkind: ")
    assert filled_in() == before

    running.apply(guard(name, "configmaps"))
    running.condition(name)
    assert running.cluster.kubectl("diff", *how, "--filename=-", stdin=manifests).stdout == ""
