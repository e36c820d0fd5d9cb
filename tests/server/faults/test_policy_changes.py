"""Moving from Audit to Strip, and adding a second policy."""

from tests.support.traffic import assert_protected
from tools.harness.traffic import NAMESPACES, PORTAL_LABEL
from webhook.sandbox import USERS, policy

CALLS = "apiserver_admission_webhook_request_total"


def set_labels(cluster, user, name, labels):
    return cluster.client(user).patch(f"{NAMESPACES}/{name}", {"metadata": {"labels": labels}})


def test_audit_names_the_writer_that_strip_then_stops(cluster, serve, labels_policy, steady_writes):
    keeper = serve(labels_policy("Audit"))
    traffic = steady_writes(cluster)
    audited = traffic.count()
    assert audited.lost > 0
    assert (audited.failed, audited.stripped, audited.locked_out) == ([], 0, 0)
    lines = keeper.audit(at_least=audited.lost)
    assert {(line["decision"], line["user"]) for line in lines} == {("audited", USERS["operator"][0])}

    with traffic.counting() as step:
        keeper.replace_policies(labels_policy("Strip"))
    assert (step.failed, step.locked_out) == ([], 0)
    assert_protected(traffic.count())


def test_a_claim_stolen_under_audit_is_worth_nothing_under_strip(cluster, serve, labels_policy, name):
    keeper = serve(labels_policy("Audit"))
    cluster.client("portal").create(NAMESPACES, {"metadata": {"name": name, "labels": {PORTAL_LABEL: "v1"}}}).check()
    set_labels(cluster, "operator", name, {PORTAL_LABEL: "stolen"}).check()

    keeper.replace_policies(labels_policy("Strip"))
    for user, value, stored in ("operator", "again", "stolen"), ("portal", "v2", "v2"), ("operator", "again", "v2"):
        labels = set_labels(cluster, user, name, {PORTAL_LABEL: value}).check()["metadata"]["labels"]
        assert labels[PORTAL_LABEL] == stored


def test_two_policies_give_one_call_and_one_audit_line(private_cluster, serve, name):
    cluster = private_cluster  # nothing else may move its count of calls
    policies = [
        policy("first", action="Strip", rules=[{"labels": ["first"]}]),
        policy("second", action="Strip", failurePolicy="Fail", rules=[{"labels": ["second"]}]),
    ]
    keeper = serve(*policies, on=cluster)
    original = {"first": "v1", "second": "v1"}
    cluster.client("portal").create(NAMESPACES, {"metadata": {"name": name, "labels": original}}).check()

    before = cluster.metric(CALLS, operation="UPDATE")
    reply = set_labels(cluster, "operator", name, {"first": "stale", "second": "stale"})
    assert cluster.metric(CALLS, operation="UPDATE") - before == 1
    assert reply.check()["metadata"]["labels"].items() >= original.items()
    [line] = keeper.audit(at_least=1)
    assert sorted(violation["policy"] for violation in line["violations"]) == ["first", "second"]
