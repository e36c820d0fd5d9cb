"""Owners' changes of their own values, as real clients send them: no call, and no failure while Fieldkeeper is down."""

import base64
import json

import pytest

from tests.admission.stories.kinds import KINDS, define
from tests.support.reviews import OPERATOR
from tests.support.writers import PORTAL
from webhook.ownership.entries import RECORD_KEY
from webhook.sandbox import policy

CLOSED = {"action": "Strip", "failurePolicy": "Fail"}
METADATA = {"labels": ["*"], "annotations": ["*"]}
CONFIG_MAPS = KINDS["ConfigMap"].collection()
POD = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}


def reviews(keeper):
    return keeper.metric("fieldkeeper_review_duration_seconds_count")


def labels(**values):
    return {"metadata": {"labels": values}}


def config_map(name, value):
    metadata = {"name": name, "labels": {"a": value, "same": "1"}, "annotations": {"a": value}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": value}}


def every_way(client, name):
    """Writes, each of which takes the new value."""
    path = f"{CONFIG_MAPS}/{name}"

    def put(value, with_claims=True, **query):
        stored = client.get(path).check()
        stored["metadata"]["labels"]["a"] = value
        if not with_claims:
            del stored["metadata"]["managedFields"]
        return client.put(path, stored, **query)

    def as_json(value):
        return [{"op": "replace", "path": "/metadata/labels/a", "value": value}]

    return [
        lambda value: client.patch(path, labels(a=value)),
        lambda value: client.patch(path, config_map(name, value), "strategic", fieldManager="portal"),
        lambda value: client.patch(path, as_json(value), "json"),
        put,
        lambda value: put(value, fieldManager="portal"),
        lambda value: put(value, with_claims=False),
        lambda value: client.patch(path, config_map(name, value), "apply", fieldManager="portal", force="true"),
        lambda value: client.patch(path, config_map(name, value), "apply", fieldManager="portal"),
        lambda value: client.patch(path, labels(a=value)),
    ]


@pytest.mark.parametrize(
    "spec",
    [{}, {"owners": [PORTAL]}, {"owners": [PORTAL], "record": False}],
    ids=["recorded", "declared", "declared-with-no-record"],
)
def test_an_owner_s_change_of_a_value_makes_no_call(cluster, serve, name, spec):
    rule = METADATA | {"paths": ["/data"]} | {key: spec[key] for key in spec.keys() & {"owners"}}
    keeper = serve(policy("p", "configmaps", rules=[rule], record=spec.get("record", True), **CLOSED))
    portal = cluster.client("portal")
    portal.create(CONFIG_MAPS, config_map(name, "0")).check()
    for number, write in enumerate(every_way(portal, name), 1):
        assert write(str(number)).check()["metadata"]["labels"]["a"] == str(number)
        assert reviews(keeper) == 1, number

    stolen = cluster.client("operator", "portal").patch(f"{CONFIG_MAPS}/{name}", labels(a="stolen"))
    assert stolen.check()["metadata"]["labels"]["a"] == str(number)


def test_plain_values_of_secrets_workloads_and_custom_resources_are_spared(cluster, serve, name):
    define(cluster)
    secret = base64.b64encode(b"hunter2").decode()
    cases = [
        ("Secret", {"data": {"a": "YQ=="}}, {"data": {"a": secret}}),
        (
            "Deployment",
            {"spec": {"replicas": 1, "selector": {"matchLabels": {"app": "a"}}, "template": POD}},
            {"spec": {"replicas": 2}},
        ),
        ("Gadget", {"spec": {"size": 1, "mode": "a"}}, {"spec": {"size": 2, "mode": "b"}}),
    ]
    resources = [KINDS[kind].resource for kind, *_ in cases]
    keeper = serve(policy("p", resources, action="Strip", rules=[{"paths": ["/data", "/spec"]}]))
    portal = cluster.client("portal")
    for kind, created, changed in cases:
        head, path = {"apiVersion": KINDS[kind].api_version, "kind": kind}, f"{KINDS[kind].collection()}/{name}"
        portal.create(KINDS[kind].collection(), head | {"metadata": {"name": name}} | created).check()
        before = reviews(keeper)
        stored = portal.patch(path, changed).check()
        assert reviews(keeper) == before, kind
        assert secret not in json.dumps(stored["metadata"])
        # The index is spelt as the API server spells it, or these would be writes.
        assert portal.put(path, stored).check() == portal.patch(path, changed).check() == stored
        assert cluster.client("operator").patch(path, created).check() == stored


def test_a_record_with_no_index_gets_one_from_a_change_and_not_from_a_no_op(cluster, serve, name):
    keeper = serve(policy("p", "configmaps", action="Strip", rules=[METADATA]))
    portal, operator, path = cluster.client("portal"), cluster.client("operator"), f"{CONFIG_MAPS}/{name}"
    stored = portal.create(CONFIG_MAPS, config_map(name, "0")).check()
    keeper.unregister()
    record = stored["metadata"]["managedFields"][0]["fieldsV1"]
    record[RECORD_KEY] = {key: {} for key in record[RECORD_KEY]}  # as the first release writes it
    stored = cluster.admin.put(path, stored).check()
    keeper.register()

    assert operator.patch(path, labels(a="stolen")).check() == stored
    before = reviews(keeper)
    for value in "123":
        portal.patch(path, labels(a=value)).check()
    assert reviews(keeper) == before + 1


@pytest.mark.parametrize("kind", [{"operation": "Update"}, {"subresource": "status"}], ids=["update", "status"])
def test_an_index_in_an_entry_that_is_not_the_record_counts_for_nothing(cluster, serve, name, kind):
    path, stranger = f"{CONFIG_MAPS}/{name}", cluster.client("operator", "portal")
    entries = cluster.client("portal").create(CONFIG_MAPS, config_map(name, "0")).check()["metadata"]["managedFields"]
    index = {f"f:keys plain user:{OPERATOR} claim:portal labels/a": {}}
    entry = {"manager": "fieldkeeper", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"} | kind
    entries.append(entry | {"fieldsV1": {RECORD_KEY: {"f:1 []": index}}})
    assert len(stranger.patch(path, {"metadata": {"managedFields": entries}}).check()["metadata"]["managedFields"]) == 2
    managers = [{"names": ["portal"], "writers": [PORTAL]}]
    serve(policy("p", "configmaps", action="Strip", managers=managers, rules=[METADATA]))
    assert stranger.patch(path, labels(a="stolen")).check()["metadata"]["labels"]["a"] == "0"


def test_with_fieldkeeper_down_an_owner_writes_under_any_name_and_nothing_more(cluster, serve, name):
    keeper = serve(policy("p", "configmaps", rules=[METADATA | {"paths": ["/data"]}], **CLOSED))
    portal, operator, path = cluster.client("portal"), cluster.client("operator"), f"{CONFIG_MAPS}/{name}"
    cluster.client("portal", "creator").create(CONFIG_MAPS, config_map(name, "0")).check()
    operator.patch(path, labels(theirs="1")).check()
    keeper.process.kill()

    for number, write in enumerate(every_way(portal, name), 1):
        assert write(str(number)).check()["metadata"]["labels"]["a"] == str(number)
    cluster.kubectl("label", "-n", "default", "--overwrite", f"configmap/{name}", "a=by-hand", user="portal")
    cluster.kubectl("apply", "-n", "default", "-f-", stdin=json.dumps(config_map(name, "applied")), user="portal")

    stored = portal.get(path).check()
    entries = stored["metadata"]["managedFields"]
    for more in (
        {"labels": {"theirs": "2"}},
        {"labels": {"theirs": None}},
        {"labels": {"new": "1"}},
        {"labels": {"new": "1", "theirs": None}},
        {"managedFields": [each for each in entries if each["manager"] != "operator"]},
        {"managedFields": [each for each in entries if each["manager"] != "fieldkeeper"]},
    ):
        patch = {"metadata": {"annotations": {"a": "with-more"}, **more}}
        assert "failed calling webhook" in portal.patch(path, patch).message, more
    assert "failed calling webhook" in cluster.client("operator", "portal").patch(path, labels(a="stolen")).message

    keeper.start()
    portal.patch(path, labels(a="mine")).check()
    assert operator.patch(path, labels(a="stolen")).check()["metadata"]["labels"]["a"] == "mine"


def test_the_costliest_write_of_an_owner_fails_no_condition(cluster, serve, name):
    """Long keys that all change and move, beside as many entries as a condition looks at, at sizes past its limit."""
    rules = [{"labels": ["*-a-*", "k*"], "annotations": ["*"]}, {"labels": ["*-b-*"], "readOnly": True}]
    keeper = serve(policy("p", "configmaps", rules=rules, **CLOSED))
    portal, prefix, spared = cluster.client("portal"), ".".join(["k" * 60] * 4), []
    for count in 20, 35, 50, 65, 80, 140:
        path, head = f"{CONFIG_MAPS}/{name}-{count}", {"apiVersion": "v1", "kind": "ConfigMap"}

        def body(value, count=count, head=head):
            keys = {f"{prefix}/{n:063}": value for n in range(count)}
            return head | {"metadata": {"name": f"{name}-{count}", "labels": keys, "annotations": keys}}

        entry = {
            "operation": "Apply",
            "apiVersion": "v1",
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:data": {"f:a": {}}},
        }
        crowd = [entry | {"manager": f"m{n}"} for n in range(17)]
        stored = portal.create(CONFIG_MAPS, body("1")).check()
        portal.patch(path, {"metadata": {"managedFields": stored["metadata"]["managedFields"] + crowd}}).check()
        before = reviews(keeper)
        portal.patch(path, body("2"), "apply", fieldManager="portal", force="true").check()
        spared.append(reviews(keeper) == before)
    assert spared[0]
    assert not spared[-1]
