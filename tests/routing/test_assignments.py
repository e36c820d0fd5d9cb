"""Under `failurePolicy: Protect`, a stale PUT that no pod sees cannot undo an assignment."""

import copy

import pytest

from tests.admission.stories.kinds import KINDS
from tests.support.reviews import OPERATOR, PORTAL
from webhook.admission.write import ASSIGN_MANAGER
from webhook.policy.model import Resource
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import policy
from webhook.survey.fields import survey
from webhook.survey.record_requests import assigned

CONFIG_MAPS = KINDS["ConfigMap"].collection()
POLICY = policy("p", "configmaps", action="Strip", rules=[{"labels": ["*"]}])


@pytest.fixture
def keeper(serve):
    return serve(POLICY, patient=True)


@pytest.fixture
def path(cluster, keeper, name):
    cluster.client("operator").create(CONFIG_MAPS, {"metadata": {"name": name, "labels": {"tier": "gold"}}}).check()
    return f"{CONFIG_MAPS}/{name}"


def assign(cluster, path, user):
    stored = cluster.admin.get(path).check()
    fields = survey(Resource("", "configmaps"), stored, [parse_policy(POLICY)])
    body = {"metadata": {"managedFields": assigned(stored, fields, user)}}
    cluster.client("alice").patch(path, body, fieldManager=ASSIGN_MANAGER).check()


def cached(cluster, path):
    stored = cluster.admin.get(path).check()
    del stored["metadata"]["resourceVersion"]
    return stored


def tier_after(client, path, value):
    return client.patch(path, {"metadata": {"labels": {"tier": value}}}).check()["metadata"]["labels"]["tier"]


@pytest.mark.parametrize("was_assigned", [False, True], ids=["first-assignment", "second-assignment"])
def test_a_copy_from_before_the_assignment_is_refused_in_an_outage(cluster, keeper, path, was_assigned):
    operator, portal = cluster.client("operator"), cluster.client("portal")
    if was_assigned:
        assign(cluster, path, OPERATOR)
    stale = cached(cluster, path)
    assign(cluster, path, PORTAL)

    keeper.process.kill()
    cleared = copy.deepcopy(stale)
    cleared["metadata"]["managedFields"] = [{}]
    for body in stale, cleared:
        assert "connection refused" in operator.put(path, body).message

    keeper.start()
    assert tier_after(portal, path, "tin") == "tin"
    assert tier_after(operator, path, "lead") == "tin"


def test_a_pod_mends_the_same_put_in_one_call(cluster, keeper, path):
    stale = cached(cluster, path)
    assign(cluster, path, PORTAL)
    before = keeper.metric("fieldkeeper_review_duration_seconds_count")
    cluster.client("operator").put(path, stale).check()
    assert keeper.metric("fieldkeeper_review_duration_seconds_count") == before + 1
    assert tier_after(cluster.client("portal"), path, "tin") == "tin"


def test_a_put_that_keeps_the_assignment_passes_in_an_outage(cluster, keeper, path):
    operator, portal = cluster.client("operator"), cluster.client("portal")
    assign(cluster, path, PORTAL)
    older = cached(cluster, path)
    # Each of these changes the record, and neither changes the assignment.
    assert tier_after(portal, path, "tin") == "tin"
    portal.patch(path, {"metadata": {"labels": {"later": "1"}}}).check()
    without_claims = cached(cluster, path)
    del without_claims["metadata"]["managedFields"]

    keeper.process.kill()
    operator.put(path, without_claims).check()
    assert portal.put(path, older).check()["metadata"]["labels"] == {"tier": "gold"}
