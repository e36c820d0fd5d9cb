"""`audit` and `review` on what a real API server sends."""

import json
from contextlib import contextmanager

from tools.harness.local_webhook import local_webhook
from webhook.sandbox import policy, registered

NAMESPACES = "/api/v1/namespaces"


def labels(**values):
    return {"metadata": {"labels": values}}


def protect(serve, name):
    return serve(policy("labels", match={"names": [name]}, action="Strip", rules=[{"labels": ["*"]}]))


@contextmanager
def ahead_of_fieldkeeper(cluster, keeper, on_review):
    """A second mutating webhook, which changes nothing and shows the operator's reviews to `on_review`."""

    def answer(path, body):
        review = json.loads(body)
        on_review(review)
        response = {"uid": review.pop("request")["uid"], "allowed": True}
        return json.dumps(review | {"response": response}).encode()

    with local_webhook(cluster, answer) as url:
        mutating = next(each for each in keeper.configurations(url=url) if each["kind"].startswith("Mutating"))
        only = [{"name": "operator", "expression": "request.userInfo.username.endsWith(':pipelines')"}]
        webhook = mutating["webhooks"][0] | {"matchConditions": only, "timeoutSeconds": 30}
        with registered(cluster, mutating | {"metadata": {"name": "ahead"}, "webhooks": [webhook]}):
            yield


def test_a_write_that_really_lost_a_race_counts_once_and_one_sent_again_twice(cluster, serve, name, data):
    keeper, path, raced = protect(serve, name), f"{NAMESPACES}/{name}", []
    cluster.client("portal").create(NAMESPACES, {"metadata": {"name": name, "labels": {"tier": "gold"}}}).check()

    def win_the_race(review):
        if not raced:
            raced.append(cluster.admin.patch(path, {"metadata": {"annotations": {"winner": "yes"}}}).check())

    with ahead_of_fieldkeeper(cluster, keeper, win_the_race):
        cluster.client("operator").patch(path, labels(tier="tin", own="1")).check()
    first, second = keeper.audit(at_least=2)

    assert first["uid"] != second["uid"]
    assert data("audit", keeper.audit_log, "--retry-window=1m")["writes"] == 1

    for _ in range(2):
        cluster.client("operator").patch(path, labels(tier="lead")).check()
    keeper.audit(at_least=4)
    assert data("audit", keeper.audit_log, "--retry-window=1m")["writes"] == 3


def test_a_captured_review_and_the_two_objects_are_judged_as_the_server_judged(cluster, serve, name, data, saved):
    keeper, path, reviews = protect(serve, name), f"{NAMESPACES}/{name}", []
    cluster.client("portal").create(NAMESPACES, {"metadata": {"name": name, "labels": {"tier": "gold"}}}).check()
    old = cluster.admin.get(path).check()
    with ahead_of_fieldkeeper(cluster, keeper, lambda review: reviews.append(dict(review))):
        reply = cluster.client("operator").patch(path, labels(tier="tin", own="1"))
    files = saved(old), saved(reviews[-1]["request"]["object"])

    captured = data("review", "--policy", keeper.policy_file, saved(reviews[-1]))
    simulated = data("review", "--policy", keeper.policy_file, *files, "--as=operators/pipelines")

    assert captured["told"] == reply.warnings != []
    assert {field["path"]: field["reasons"][0]["basis"] for field in captured["fields"]} == {
        ".metadata.labels.own": "added",
        ".metadata.labels.tier": "recorded",
    }
    assert simulated | {"manager": "operator", "namespace": name} == captured


def test_review_names_the_way_round_a_missing_right_to_the_cluster_s_policies(cluster, namespace, run, saved):
    file = saved(cluster.admin.get(f"{NAMESPACES}/{namespace}").check())
    nobody = cluster.service_account(f"{namespace}/nobody")

    assert "or give --policy" in run("review", file, file, "--as=alice", user=nobody, code=1).stderr
