"""A PATCH that the API server first tries on an older cached copy."""

import json

import pytest

from tests.support.reviews import OPERATOR
from tests.support.writers import LABEL, guard, new_namespace, set_label
from tools.harness.local_webhook import local_webhook
from webhook.admission.decision import Decision, Violation, response
from webhook.admission.field_decision import Outcome
from webhook.cluster.stale_tries import was_stale
from webhook.fields.paths import LABELS
from webhook.fields.values import MISSING
from webhook.sandbox import registered, wait_for
from webhook.sandbox.registration import client_config, webhook_configuration

STALE_TRIES = "fieldkeeper_stale_tries_total"


@pytest.mark.parametrize(
    ("outcome", "sent", "stored", "claimant", "expected"),
    [
        (Outcome.STRIPPED, "2", "2", "portal", True),
        (Outcome.STRIPPED, "0", "1", "portal", False),
        (Outcome.STRIPPED, "0", "2", "portal", False),
        (Outcome.STRIPPED, "1", "1", "portal", False),
        (Outcome.STRIPPED, MISSING, MISSING, None, True),
        (Outcome.AUDITED, "2", "2", "portal", True),
        (Outcome.AUDITED, "2", "2", "operator", False),
        (Outcome.AUDITED, MISSING, MISSING, None, False),
    ],
)
def test_a_try_was_stale_only_if_another_writer_stored_its_value(outcome, sent, stored, claimant, expected):
    field = *LABELS, "f:a"
    violation = Violation("p", outcome, field, ".metadata.labels.a", "changed", (), "recorded", "1", sent)
    decision = Decision(outcome, [violation], manager="operator", object_uid="u", resource_version="7")
    claims = [{"manager": claimant, "fieldsV1": {"f:metadata": {"f:labels": {"f:a": {}}}}}] if claimant else []
    labels = {} if stored is MISSING else {"a": stored}
    metadata = {"uid": "u", "resourceVersion": "8", "labels": labels, "managedFields": claims}
    assert was_stale(decision, metadata) is expected
    assert not was_stale(decision, metadata | {"uid": "another"})


@pytest.mark.parametrize("action", ["Strip", "Audit"])
def test_a_try_on_an_older_copy_leaves_no_line_and_a_real_theft_does(running, name, action):
    """A webhook that is called first has the owner write, which makes the copy of that try an older one."""
    cluster = running.cluster
    portal, operator = cluster.client("portal"), cluster.client("operator")
    running.apply(guard(name, action=action))
    running.condition(name)
    path = new_namespace(cluster, name)

    def overtake(_path, body):
        request = json.loads(body)["request"]
        if request["userInfo"]["username"] == OPERATOR and request["oldObject"]["metadata"]["labels"][LABEL] == "first":
            set_label(portal, path, "second").check()
        return response(request["uid"], Decision())

    def kept_out():
        return sum(pod.metric(STALE_TRIES) for pod in running.endpoints)

    before = kept_out()
    rule = {"operations": ["UPDATE"], "apiGroups": [""], "resources": ["namespaces"]}
    with (
        local_webhook(cluster, overtake) as url,
        registered(cluster, webhook_configuration("a-first", client_config(cluster, url), rule)),
    ):
        set_label(operator, path, "second").check()
    wait_for("the stale try", lambda: kept_out() > before)

    set_label(operator, path, "stolen").check()
    lines = wait_for("the theft's line", lambda: running.audit(name=name))
    assert [violation["new"] for line in lines for violation in line["violations"]] == ["stolen"]
