"""A cluster that turns some webhook rules down, as GKE Autopilot does. An admission policy plays its part here."""

from contextlib import contextmanager

import pytest

from tests.support.writers import guard, is_protected, new_namespace
from tools.harness.release import MUTATING, NAME, NAMESPACE, POLICIES
from webhook.cluster.journal import read_journal
from webhook.cluster.rejections import RETRY_SECONDS
from webhook.kube.connection import connect
from webhook.sandbox import settle, wait_for

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
NO_NODES = "!has(object.webhooks) || object.webhooks.all(w, w.rules.all(r, r.resources.all(n, !n.startsWith('nodes'))))"


@contextmanager
def rejecting_nodes(release):
    admin = release.admin
    rule = {"apiGroups": ["admissionregistration.k8s.io"], "apiVersions": ["v1"], "operations": ["UPDATE"]}
    specs = {
        "validatingadmissionpolicies": {
            "matchConstraints": {"resourceRules": [rule | {"resources": ["mutatingwebhookconfigurations"]}]},
            "validations": [{"expression": NO_NODES, "message": "no webhook may match nodes"}],
        },
        "validatingadmissionpolicybindings": {"policyName": "warden", "validationActions": ["Deny"]},
    }
    edit = [{"op": "add", "path": "/webhooks/0/rules/0/resources/-", "value": "nodes/proxy"}]
    try:
        for collection, spec in specs.items():
            admin.create(f"{ADMISSION}/{collection}", {"metadata": {"name": "warden"}, "spec": spec}).check()
        wait_for("the warden", lambda: "may match nodes" in admin.patch(MUTATING, edit, "json", dryRun="All").message)
        yield
    finally:
        for collection in specs:
            admin.delete(f"{ADMISSION}/{collection}/warden")
        wait_for("the warden to go", lambda: admin.patch(MUTATING, edit, "json", dryRun="All").ok)


def test_a_rejected_rule_is_reported_and_holds_up_no_other(running, name):
    client = connect(str(running.cluster.kubeconfig()))
    path = new_namespace(running.cluster, name)
    with rejecting_nodes(running):
        running.apply(guard("wide", ["nodes", "secrets"]))
        message = running.condition("wide", "RuleRejected")["message"]
        assert message.startswith("the cluster rejects its webhook for nodes, which is not protected: ")
        assert message.endswith("no webhook may match nodes")

        running.apply(guard("later", action="Deny"))
        running.apply(guard("later"))
        running.condition("later")
        settle(running.cluster)
        assert is_protected(running.cluster, path)
        assert {each.removesuffix("/*") for each in running.covered()} == {"namespaces", "secrets"}
        wait_for("the journal", lambda: read_journal(client, NAMESPACE, NAME).problems == [f"policy wide: {message}"])
        wait_for("the metric", lambda: running.endpoints[0].metric("fieldkeeper_policies_not_ready") == 1)

        running.admin.delete(f"{POLICIES}/wide").check()
        wait_for("the journal", lambda: read_journal(client, NAMESPACE, NAME).problems == [])


@pytest.mark.extended
def test_a_rule_is_registered_once_the_cluster_takes_it(running):
    with rejecting_nodes(running):
        running.apply(guard("wide", ["nodes"]))
        running.condition("wide", "RuleRejected")
    wait_for("the next attempt", lambda: "nodes" in running.covered(), 2 * RETRY_SECONDS)
    running.condition("wide")


def test_a_registered_rule_that_the_cluster_now_rejects_does_not_keep_a_new_pod_from_working(running):
    running.apply(guard("wide", ["nodes", "secrets"]))
    running.condition("wide")
    with rejecting_nodes(running):
        running.roll()
        running.condition("wide", "RuleRejected")
        assert running.covered() == {"secrets", "secrets/*"}
