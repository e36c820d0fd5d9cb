"""`owners` says why a field holds what it does, and whether a user may change it."""

import pytest

from tests.support.manifests import GITOPS, OPERATOR, PORTAL, TIER, create_namespace, labelled
from webhook.sandbox import policy

RULES = [{"labels": ["*"]}, {"labels": ["declared"], "owners": [{"user": GITOPS}]}]


def only_field(report):
    (field,) = report["objects"][0]["fields"]
    return field


def test_the_history_tells_who_left_the_value_and_who_removed_a_field(cluster, serve, run, data, name):
    keeper = serve(policy("labels", rules=RULES))
    path = create_namespace(cluster, "portal", name, tier="gold", team="a")
    cluster.client("operator").patch(path, labelled(tier="tin", team=None)).check()
    keeper.audit(at_least=1)
    log = "--log", keeper.audit_log

    tier = only_field(data("owners", f"ns/{name}", TIER, *log))
    team = only_field(data("owners", f"ns/{name}", "/metadata/labels/team", *log))
    shown = run("owners", f"ns/{name}", *log).stdout

    assert tier["notes"][0] == "operators/pipelines wrote it over gold (audited)"
    assert [(each["user"], each["old"], each["new"]) for each in tier["history"]] == [(OPERATOR, "gold", "tin")]
    assert "value" not in team
    assert team["notes"][0] == "operators/pipelines removed a (audited)"
    assert "gold -> tin" in shown
    assert "a -> <none>" in shown

    for value in ("lead", "tin"):
        cluster.client("portal").patch(path, labelled(tier=value)).check()
    assert only_field(data("owners", f"ns/{name}", TIER, *log))["notes"] == []


@pytest.mark.parametrize("action", ["Audit", "Strip"])
def test_it_answers_as_the_webhook_then_does(cluster, serve, data, name, saved, action):
    older = create_namespace(cluster, "rival", name, older="1")
    labels = policy("labels", action=action, rules=RULES)
    serve(labels)
    cluster.client("portal").patch(older, labelled(tier="gold", gone="1")).check()
    cluster.client("portal").patch(older, labelled(gone=None), fieldManager="portal").check()
    users = {"portal": PORTAL, "operator": OPERATOR, "gitops": GITOPS, "alice": "alice"}
    stopped = set()

    for key in ("example/tier", "older", "declared", "gone", "new"):
        for writer, user in users.items():
            stored = cluster.client(writer).patch(older, {"metadata": {"labels": {key: "x"}}}, dryRun="All").check()
            passes = stored["metadata"]["labels"].get(key) == "x"
            question = f"ns/{name}", f"/metadata/labels/{key}", "--may", user, "--policy", saved(labels)
            assert only_field(data("owners", *question, code=0 if passes else 1))["may"]["allowed"] == passes
            stopped |= set() if passes else {key}

    assert stopped == ({"example/tier", "older", "declared", "gone"} if action == "Strip" else set())


def test_the_answer_gives_the_reason_and_the_name_that_would_pass(cluster, run, name, saved):
    create_namespace(cluster, "portal", name, tier="gold")
    question = "owners", f"ns/{name}", TIER, "--may", "self-service/portal-api"
    strip, audit = (("--policy", saved(policy("labels", action=each, rules=RULES))) for each in ("Strip", "Audit"))

    refused = run(*question, *strip, code=1).stdout

    assert f"May {PORTAL} change it?" in refused
    assert refused.endswith(
        "no: stripped   labels   it belongs to portal; it would pass under the manager name portal\n"
    )
    assert "yes      labels   the writer is a presumed owner" in run(*question, *strip, "--manager=portal").stdout
    assert "yes, but logged as audited" in run(*question, *audit).stdout
    assert "give --policy" in run(*question, code=1).stderr
    assert "give that too" in run("owners", f"ns/{name}", "--manager=portal", code=2).stderr
