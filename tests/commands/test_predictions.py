"""What `owners`, `scan --policy` and `plan` predict is what `decide` does, for random objects and policies."""

import json
import os
import time
from collections import Counter
from random import Random

from click.testing import CliRunner

from tests.admission.properties.histories import ACCOUNTS, FIELDS, KIND, MANAGERS, USERS, draw
from tests.support.audit_lines import as_log, audit_line
from webhook.admission.field_decision import Outcome
from webhook.cli.main import main
from webhook.fields.paths import dotted
from webhook.policy.model import Action
from webhook.survey.fields import survey

SEEDS = range(int(os.environ.get("FIELDKEEPER_SEEDS", "12")) * 5)
KEYS = {dotted(tuple(f"f:{key}" for key in keys)): keys for keys in FIELDS}
STRANGER = "system:serviceaccount:apps:stranger"


def printed(*arguments):
    """The exit status is the command's verdict, which differs from draw to draw."""
    result = CliRunner().invoke(main, [*map(str, arguments), "-o", "json"], catch_exceptions=False)
    assert result.exit_code in (0, 1), result.output
    return json.loads(result.stdout)


def outcome(drawn, user, manager, path):
    return drawn.write(user, manager, KEYS[path], "new").decision.outcome


def test_owners_may_gives_the_webhook_s_decision(saved):
    met = Counter()
    for seed in SEEDS:
        drawn, random = draw(seed, time.time()), Random(seed)
        user, manager = random.choice(USERS[:4]), random.choice(MANAGERS)
        files = "-f", saved(drawn.stored), "--policy", saved(*drawn.manifests)
        [shown] = printed("owners", *files, "--may", user, "--manager", manager)["objects"]
        for row in shown["fields"]:
            decided = outcome(drawn, user, manager, row["path"])
            assert row["may"]["decision"] == str(decided), (seed, row)
            assert row["may"]["allowed"] == (decided < Outcome.STRIPPED), (seed, row)
            met[decided] += 1
    assert all(met[each] > 2 for each in (Outcome.ALLOWED, Outcome.AUDITED, Outcome.STRIPPED, Outcome.DENIED)), met


def test_the_holders_that_scan_names_may_write_and_a_stranger_may_not(saved):
    met = Counter()
    for seed in SEEDS:
        drawn = draw(seed, time.time())
        if len(drawn.manifests) > 1 or "restrict" in drawn.manifests[0]["spec"]:
            continue
        owners = {dotted(f.path): f.ownership.owners for f in survey(KIND.resource, drawn.stored, list(drawn.policies))}
        for row in printed("scan", "-f", saved(drawn.stored), "--policy", saved(*drawn.manifests))["fields"]:
            path = row["path"]
            for holder in row["holders"]:
                user, manager = STRANGER, holder
                if holder in USERS:
                    user, manager = holder, next((o.manager for o in owners[path] if o.user == holder), "any")
                assert outcome(drawn, user, manager, path) <= Outcome.CONTESTED, (seed, row, holder)
            is_open = row["basis"] in ("free", "shared")
            assert (outcome(drawn, STRANGER, "stranger", path) is Outcome.ALLOWED) == is_open, (seed, row)
            met[row["basis"]] += 1
    assert all(met[each] for each in ("declared", "shared", "recorded", "observed")), met


def test_plan_names_the_logged_writers_that_the_webhook_would_stop(cluster, namespace, saved, tmp_path):
    maps, log, met = f"/api/v1/namespaces/{namespace}/configmaps", tmp_path / "audit.jsonl", Counter()
    for seed in SEEDS[: len(SEEDS) // 2]:
        drawn, random = draw(seed, time.time()), Random(seed)
        if any(policy.action < Action.STRIP for policy in drawn.policies):
            continue
        metadata = drawn.stored["metadata"] | {"namespace": namespace}
        cluster.admin.create(maps, drawn.stored | {"metadata": metadata}).check()
        cluster.admin.patch(
            f"{maps}/web", {"metadata": {"managedFields": metadata.get("managedFields") or [{}]}}
        ).check()
        tried = {(user, path): random.choice(MANAGERS) for user in ACCOUNTS for path in KEYS}
        where = {"resource": "configmaps", "namespace": namespace, "name": "web", "decision": "audited"}
        lines = [audit_line(user=u, manager=m, field={"path": path}, **where) for (u, path), m in tried.items()]
        log.write_text(as_log(lines))

        options = "--log", log, "-n", namespace, "--kubeconfig", cluster.kubeconfig()
        findings = printed("plan", saved(*drawn.manifests), *options)["findings"]

        stopped = {
            (finding["writers"][0].get("user"), field["path"])
            for finding in findings
            for field in finding["fields"]
            if finding["kind"] == "stopped" and field["writes"]
        }
        assert stopped == {
            (u, path) for (u, path), m in tried.items() if outcome(drawn, u, m, path) >= Outcome.STRIPPED
        }, seed
        met.update(stopped=len(stopped), passed=len(tried) - len(stopped))
        cluster.admin.delete(f"{maps}/web").check()
    assert min(met["stopped"], met["passed"]) > 20, met
