"""`audit` on the API server's own audit log."""

import json

from tests.support.command import data, run
from tests.support.manifests import NAMESPACES, OPERATOR, TIER, create_namespace, labelled
from webhook.sandbox import policy, wait_for

RULES = [{"level": "Metadata", "verbs": ["patch"], "resources": [{"group": "", "resources": ["namespaces"]}]}]


def test_it_reads_our_annotations_and_says_what_they_cannot_show(new_cluster, serve, tmp_path):
    log, rules = tmp_path / "audit.log", tmp_path / "rules.json"
    rules.write_text(json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": RULES}))
    cluster = new_cluster(flags=[f"--audit-policy-file={rules}", f"--audit-log-path={log}"])
    serve(policy("labels", action="Strip", rules=[{"labels": ["*"]}]), on=cluster, patient=True)
    path = create_namespace(cluster, "portal", "team", tier="gold", env="test")
    cluster.client("portal").patch(path, labelled(tier="silver")).check()
    for query in {}, {"dryRun": "All"}:
        cluster.client("operator").patch(f"{NAMESPACES}/team", labelled(tier="tin", env="x"), **query).check()
    wait_for("both events", lambda: log.read_text().count("fieldkeeper.dev/decision") == 2)

    report = data("audit", log)

    assert (report["writes"], report["leftOut"]["dryRuns"], report["offenders"]) == (1, 1, [])
    assert [(g["user"], g["path"], g["decisions"], g["objects"], g["policies"]) for g in report["groups"]] == [
        (OPERATOR, each, {"stripped": 1}, ["team"], ["labels"]) for each in (".metadata.labels.env", TIER)
    ]
    assert "is the API server's audit log, where 2 of" in run("audit", log).stderr


def test_one_with_none_of_our_annotations_is_named_for_what_it_is():
    event = {"kind": "Event", "auditID": "1", "requestURI": "/api", "annotations": None, "user": 3}
    damaged = event | {"annotations": {"a.fieldkeeper.dev/decision": ["x"]}}

    warned = run("audit", stdin=f"{json.dumps(event)}\n{json.dumps(damaged)}\n").stderr

    assert "is the API server's audit log, where 0 of 2 events" in warned
    assert "1 cut or damaged" in warned
