"""No command acts on one audit line alone, since the API server may have logged a try on an older cached copy.

The pods cannot read a ConfigMap to tell such a try from a write, so its line is kept.
"""

import json

import pytest
import yaml

from tests.support.command import data as offline
from tests.support.manifests import labelled
from tools.harness.local_webhook import local_webhook
from webhook.admission.decision import Decision, response
from webhook.policy.model import user_name
from webhook.sandbox import policy, registered, wait_for
from webhook.sandbox.registration import client_config, webhook_configuration

KEYS = "abc"


class Tenant:
    """One namespace, with a portal, an operator and the portal's ConfigMap."""

    def __init__(self, cluster, namespace):
        self.cluster = cluster
        self.namespace = namespace
        self.collection = f"/api/v1/namespaces/{namespace}/configmaps"
        self.path = f"{self.collection}/x"
        self.portal = self._account("portal")
        self.operator = self._account("operator")

    def _account(self, name):
        account = self.cluster.service_account(f"{self.namespace}/{name}", "cluster-admin")
        wait_for("its rights", lambda: self.cluster.client(account).get(self.collection).ok)
        return account

    def policy(self, is_declared=False, **spec):
        rule = {"labels": ["*"]} | ({"owners": [{"serviceAccount": self.portal}]} if is_declared else {})
        return policy("maps", "configmaps", match={"namespaces": [self.namespace]}, rules=[rule], **spec)

    def create(self, manager="portal"):
        manifest = {"metadata": {"name": "x", "labels": dict.fromkeys(KEYS, "first")}}
        self.cluster.client(self.portal, manager).create(self.collection, manifest).check()

    def try_on_an_older_copy(self, value, manager):
        """The operator only repeats what the portal has just written, since an earlier webhook has that come first."""
        change = labelled(**dict.fromkeys(KEYS, value))

        def overtake(_path, body):
            request = json.loads(body)["request"]
            if request["userInfo"]["username"] == user_name(self.operator):
                self.cluster.client(self.portal, manager or "portal").patch(self.path, change).check()
            return response(request["uid"], Decision())

        rule = {"operations": ["UPDATE"], "apiGroups": [""], "resources": ["configmaps"]}
        with local_webhook(self.cluster, overtake) as url:
            first = webhook_configuration("a-first", client_config(self.cluster, url), rule, timeoutSeconds=30)
            with registered(self.cluster, first):
                self.cluster.client(self.operator, manager or "operator").patch(self.path, change).check()


@pytest.fixture
def tenant(cluster, namespace):
    return Tenant(cluster, namespace)


def blockers(planned):
    return [each["kind"] for each in planned["findings"] if each["level"] == "blocker"]


@pytest.mark.parametrize(
    ("terms", "is_older", "value", "manager"),
    [
        pytest.param({}, True, "second", None, id="a presumed owner"),
        pytest.param({"is_declared": True}, False, "second", "OpenAPI-Generator", id="one manager name for both"),
        pytest.param({"is_declared": True, "removalGrace": "0s"}, False, None, None, id="a removal past its grace"),
    ],
)
def test_a_try_that_was_never_stored_blames_nobody_blocks_nothing_and_is_not_repaired(
    cluster, tenant, serve, data, run, saved, tmp_path, terms, is_older, value, manager
):
    if is_older:
        tenant.create()
    keeper = serve(tenant.policy(**terms), patient=True)
    if not is_older:
        tenant.create(manager or "portal")
    tenant.try_on_an_older_copy(value, manager)
    (line,) = keeper.audit(at_least=1)
    stored = cluster.admin.get(tenant.path).check()
    log = f"--log={keeper.audit_log}"

    summary = offline("audit", keeper.audit_log)
    planned = data("plan", saved(tenant.policy(**terms, action="Strip")), log)
    run("plan", saved(tenant.policy(**terms)), log, f"--write={tmp_path / 'fenced.yaml'}")
    repaired = data("repair", saved(tenant.policy(is_declared=True, action="Strip")), log)

    assert (line["user"], len(line["violations"])) == (user_name(tenant.operator), len(KEYS))
    assert (summary["offenders"], planned["offenders"], blockers(planned)) == ([], [], [])
    assert [each["habit"] for each in planned["otherWriters"]] == ["thin"]
    assert list(yaml.safe_load_all((tmp_path / "fenced.yaml").read_text())) == [tenant.policy(**terms)]
    assert (repaired["restored"], repaired["failed"]) == ([], [])
    assert [row["cause"] for row in repaired["left"]] == ([] if is_older else ["one-line"] * len(KEYS))
    assert cluster.admin.get(tenant.path).check() == stored


@pytest.mark.parametrize("value", ["second", None])
def test_one_line_that_the_object_bears_out_blocks_a_plan_and_is_repaired(cluster, tenant, serve, data, saved, value):
    tenant.create()
    keeper = serve(tenant.policy(), patient=True)
    cluster.client(tenant.portal, "portal").patch(tenant.path, labelled(a="later")).check()
    cluster.client(tenant.operator, "operator").patch(tenant.path, labelled(a=value)).check()
    keeper.audit(at_least=1)
    log = f"--log={keeper.audit_log}"

    planned = data("plan", saved(tenant.policy()), log, code=1)
    repaired = data("repair", saved(tenant.policy(is_declared=True)), log)

    assert blockers(planned) == ["fight"]
    assert [row["value"] for row in repaired["restored"]] == ["later"]
