"""Which webhook a write is sent to: the one that fails open, the one that fails closed, or neither."""

import pytest

from tests.admission.stories.kinds import KINDS
from tests.support.writers import PORTAL
from webhook.policy.known import OPERATOR_STATE
from webhook.sandbox import policy

CLOSED = {"action": "Strip", "failurePolicy": "Fail"}
WIDGET, GADGET, CONFIG_MAPS = KINDS["Widget"], KINDS["Gadget"], KINDS["ConfigMap"].collection()


def test_a_write_that_leaves_the_record_alone_in_its_version_fails_open(cluster, calls, name):
    portal = cluster.client("portal")

    def apply(version, size):
        body = {"apiVersion": f"stories.example.com/{version}", "kind": "Widget", "spec": {"size": size}}
        body["metadata"] = {"name": name}
        return portal.patch(f"{WIDGET.collection(version)}/{name}", body, "apply", fieldManager="portal")

    def edit_entries(*operations):
        return portal.patch(f"{WIDGET.collection()}/{name}", list(operations), "json")

    record = {"manager": "fieldkeeper", "operation": "Apply", "apiVersion": WIDGET.api_version}
    record |= {"fieldsType": "FieldsV1", "fieldsV1": {"f:fieldkeeper.dev/record": {"f:1 [[],[],[],0]": {}}}}
    apply("v1", 1).check()
    edit_entries({"op": "add", "path": "/metadata/managedFields/0", "value": record}).check()
    calls.register(policy("p", WIDGET.resource, rules=[{"labels": ["*"]}], **CLOSED))

    assert calls.of(apply("v1", 2)) == []
    assert calls.of(apply("v2", 3)) == ["Ignore"]
    assert calls.of(apply("v2", 4)) == ["Ignore"]  # this webhook mends nothing
    migration = {"op": "replace", "path": "/metadata/managedFields/0/apiVersion", "value": "stories.example.com/v2"}
    assert calls.of(edit_entries(migration)) == []
    assert calls.of(apply("v2", 5)) == []
    assert calls.of(edit_entries(migration | {"path": "/metadata/managedFields/0/operation", "value": "Update"})) == [
        "Fail"
    ]


def test_during_a_deletion_only_a_change_of_named_finalizers_is_sent(cluster, calls, name):
    operator, alice = cluster.client("operator"), cluster.client("alice")
    calls.register(
        policy("named", "configmaps", match={"names": [name]}, rules=[{"paths": ["/metadata/finalizers"]}], **CLOSED),
        policy("all", "configmaps", rules=[{"paths": ["/metadata", "/data"]}], **CLOSED),
    )
    for each, by_operator, by_person in (name, ["Fail"], ["Ignore"]), (f"{name}-other", [], []):
        path = f"{CONFIG_MAPS}/{each}"
        calls.of(operator.create(CONFIG_MAPS, {"metadata": {"name": each, "finalizers": ["a.io/a", "a.io/b"]}}))
        operator.delete(path).check()
        assert calls.of(operator.patch(path, {"metadata": {"labels": {"a": "b"}}, "data": {"a": "b"}})) == []
        assert calls.of(operator.patch(path, {"metadata": {"finalizers": ["a.io/a"]}})) == by_operator
        assert calls.of(alice.patch(path, {"metadata": {"finalizers": None}})) == by_person


def test_only_a_stranger_s_create_of_a_field_under_on_create_fails_closed(cluster, calls, name):
    rules = [
        {"labels": ["fixed/*"], "annotations": ["*"], "readOnly": True, "onCreate": True},
        {"labels": ["fixed/but-this"], "shared": True},
        {"labels": ["tier"], "owners": [PORTAL], "onCreate": True},
        {"labels": ["later"], "readOnly": True},
        {"paths": ["/spec/mode", ".spec.steps[*].image", "/spec/options/x-*"], "readOnly": True, "onCreate": True},
    ]
    calls.register(
        policy("p", WIDGET.resource, rules=rules, restorers=[{"serviceAccount": "operators/mesh"}], **CLOSED)
    )

    def create(user, spec=None, **metadata):
        body = {"apiVersion": WIDGET.api_version, "kind": "Widget", "metadata": {"name": name, **metadata}}
        return calls.of(cluster.client(user).create(WIDGET.collection(), body | {"spec": spec or {}}, dryRun="All"))

    for setting in (
        {"labels": {"fixed/a": "1"}},
        {"labels": {"tier": "1"}},
        {"annotations": {"a": "1"}},
        {"spec": {"mode": False}},
        {"spec": {"steps": [{"name": "a"}, {"image": "b"}]}},
        {"spec": {"options": {"x-a": 1}}},
        {"spec": {"steps": [{"name": "padding"}] * 50_000 + [{"image": "b"}]}},
    ):
        assert create("operator", **setting) == ["Fail"], setting
        assert create("rival", **setting) == create("alice", **setting) == ["Ignore"], setting
    for setting in (
        {},
        {"labels": {"fixed/but-this": "1", "later": "1", "other": "1"}},
        {"annotations": {"kopf.zalando.org/state": "1"}},
        {"spec": {"size": 1, "steps": [{"name": "a"}, 7, None], "options": {"y": 1}}},
        {"spec": {"steps": 1, "options": None}},
    ):
        assert create("operator", **setting) == ["Ignore"], setting
    assert create("portal", labels={"tier": "1"}) == ["Ignore"]


@pytest.mark.parametrize(
    ("rule", "scale_path", "sent"),
    [
        ({"paths": ["/spec/size"]}, {"scalePath": ".spec.size"}, ["Fail"]),
        ({"paths": ["/spec"], "owners": [PORTAL]}, {"scalePath": ".spec.size"}, ["Fail"]),
        ({"paths": ["/spec"], "owners": [{"serviceAccount": "operators/*"}]}, {"scalePath": ".spec.size"}, []),
        ({"paths": ["/spec/replicas"]}, {"scalePath": ".spec.size"}, []),
        ({"paths": ["/spec"]}, {}, []),
    ],
    ids=["covered", "another's", "the-writer's", "not-covered", "unknown"],
)
def test_a_scale_s_replicas_stand_for_the_scale_path(cluster, calls, name, rule, scale_path, sent):
    body = {"apiVersion": GADGET.api_version, "kind": "Gadget", "metadata": {"name": name}, "spec": {"size": 1}}
    cluster.client("portal").create(GADGET.collection(), body).check()
    calls.register(policy("p", GADGET.resource, rules=[rule], **scale_path, **CLOSED))
    scaled = cluster.client("operator").patch(f"{GADGET.collection()}/{name}/scale", {"spec": {"replicas": 2}})
    assert calls.of(scaled) == sent


def test_an_operator_s_own_state_is_sent_only_if_a_rule_names_its_key(cluster, calls, name):
    operator, path = cluster.client("operator"), f"{CONFIG_MAPS}/{name}"
    operator.create(CONFIG_MAPS, {"metadata": {"name": name, "labels": {"a": "1"}}}).check()
    calls.register(policy("p", "configmaps", rules=[{"annotations": ["*", "kopf.zalando.org/named"]}], **CLOSED))

    def annotate(key, value):
        return calls.of(operator.patch(path, {"metadata": {"annotations": {key: value}}}))

    for key in (glob.replace("*", "x") for glob in OPERATOR_STATE):
        assert annotate(key, "1") == annotate(key, "2") == annotate(key, None) == [], key
    assert annotate("kopf.zalando.org/named", "1") == annotate("other", "1") == ["Fail"]


def test_a_policy_protects_only_the_namespaces_that_it_selects(cluster, calls, name):
    def fixing(label, namespace):
        match = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}
        return policy(label, "configmaps", action="Strip", match=match, rules=[{"labels": [label], "readOnly": True}])

    operator = cluster.client("operator")
    operator.create(CONFIG_MAPS, {"metadata": {"name": name}}).check()
    calls.register(fixing("here", "default"), fixing("there", "another"))
    for label, sent in ("here", ["Ignore", "Protect"]), ("there", ["Ignore"]):
        assert calls.of(operator.patch(f"{CONFIG_MAPS}/{name}", {"metadata": {"labels": {label: "a"}}})) == sent


def test_the_last_of_many_tenants_policies_protects_too(cluster, calls, name):
    def of_tenant(number, namespace):
        rules = [{"labels": ["tier"], "owners": [{"serviceAccount": f"tenant-{number}/deployer"}]}]
        return policy(f"p{number:03}", "configmaps", action="Strip", match={"namespaces": [namespace]}, rules=rules)

    operator = cluster.client("operator")
    operator.create(CONFIG_MAPS, {"metadata": {"name": name}}).check()
    calls.register(*(of_tenant(number, f"tenant-{number}") for number in range(120)), of_tenant(999, "default"))
    stolen = operator.patch(f"{CONFIG_MAPS}/{name}", {"metadata": {"labels": {"tier": "a"}}})
    assert calls.of(stolen) == ["Ignore", "Protect"]
