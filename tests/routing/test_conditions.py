"""The webhook configurations on the real API server: which writes make a call, and that no condition ever fails."""

import json

import pytest

from tests.admission.stories.kinds import KINDS, define
from webhook.ownership.entries import RECORD_KEY
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.routing.configuration import derive_webhooks, webhook_configurations
from webhook.sandbox import policy

CONFIG_MAPS, WIDGETS, NODES = (KINDS[kind].collection() for kind in ("ConfigMap", "Widget", "Node"))
CLOSED = {"action": "Strip", "failurePolicy": "Fail"}


def reviews(keeper):
    return keeper.metric("fieldkeeper_review_duration_seconds_count")


def labels(**values):
    return {"metadata": {"labels": values}}


@pytest.mark.parametrize("failure_policy", ["Protect", "Fail"])
def test_an_update_that_touches_nothing_covered_makes_no_call(cluster, serve, name, failure_policy):
    rules = [{"labels": ["team-*"], "annotations": ["*.example.com/owner"]}]
    keeper = serve(policy("p", "nodes", action="Deny", failurePolicy=failure_policy, rules=rules))
    portal, operator, path = cluster.client("portal"), cluster.client("operator"), f"{NODES}/{name}"
    portal.create(NODES, {"metadata": {"name": name, "labels": {"team-a": "1", "other": "1"}}}).check()
    assert reviews(keeper) == 1

    for client in portal, operator, cluster.client("alice"):
        beat = {"status": {"conditions": [{"type": "Ready", "status": "True", "message": repr(client)}]}}
        client.patch(f"{path}/status", beat, "strategic").check()
        client.patch(path, {"spec": {"unschedulable": client is portal}}).check()
        client.patch(path, labels(other=str(id(client)))).check()
        client.patch(path, {"metadata": {"annotations": {"example.com/owner": repr(client)}}}).check()
        client.put(path, client.get(path).check()).check()
    assert reviews(keeper) == 1

    applied = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"team-a": "1"}}}
    touching = [
        lambda: portal.patch(path, labels(**{"team-b": "2"}), dryRun="All"),
        lambda: portal.patch(path, {"metadata": {"annotations": {"a.example.com/owner": "x"}}}),
        lambda: operator.patch(path, applied, "apply", fieldManager="op"),
        lambda: operator.patch(path, {"metadata": {"managedFields": [{}]}}),
        lambda: operator.patch(path, [{"op": "remove", "path": "/metadata/managedFields/0"}], "json"),
    ]
    for number, write in enumerate(touching, 2):
        write().check()
        assert reviews(keeper) == number


def many_keys(count, length):
    return {f"{'k' * (length - 6)}{n:06}": "v" for n in range(count)}


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


LONG_PREFIX = ".".join(["p" * 60] * 4)
PADDING = {
    "tiny-labels": (CONFIG_MAPS, {"metadata": {"labels": many_keys(30_000, 7)}}),
    "long-labels": (CONFIG_MAPS, {"metadata": {"labels": {f"{LONG_PREFIX}/{k}": "v" for k in many_keys(1500, 63)}}}),
    "annotations": (CONFIG_MAPS, {"metadata": {"annotations": many_keys(20_000, 7)}}),
    "escapes": (CONFIG_MAPS, {"data": {"padding": "<" * 1_000_000}}),
    "keys": (CONFIG_MAPS, {"data": many_keys(40_000, 7)}),
    "items": (WIDGETS, {"spec": {"padding": [0] * 600_000}}),
    "depth": (WIDGETS, b'{"spec":{"padding":[' + nested(9000) + b"]}}"),
}


SLOW = {"tiny-labels", "annotations", "keys", "items"}  # for the API server, with or without a webhook


@pytest.mark.parametrize("padding", [pytest.param(p, marks=[pytest.mark.extended] * (p in SLOW)) for p in PADDING])
def test_padding_fails_no_condition_and_is_no_way_round_a_policy(cluster, serve, name, padding):
    """Under `Fail`, a condition that ran out of budget would refuse the owner's write."""
    define(cluster)
    collection, body = PADDING[padding]
    kind = "Widget" if collection == WIDGETS else "ConfigMap"
    rules = [{"labels": ["a", "*-b-*", "c/*"], "annotations": ["*x*"], "paths": ["/spec/padding/x", "/data/x"]}]
    protecting = policy("q", KINDS[kind].resource, rules=rules, action="Strip")
    keeper = serve(policy("p", KINDS[kind].resource, rules=rules, **CLOSED), protecting, patient=True)
    portal, path = cluster.client("portal"), f"{collection}/{name}"
    portal.headers["Accept"] = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
    try:
        head = {"apiVersion": KINDS[kind].api_version, "kind": kind}
        portal.create(collection, head | {"metadata": {"name": name, "labels": {"a": "1"}}}).check()
        portal.patch(path, body if isinstance(body, bytes) else json.dumps(body, separators=",:").encode()).check()
        portal.patch(path, labels(uncovered="1")).check()
        portal.patch(path, labels(a="2")).check()
        assert portal.patch(path, labels(a="3"), dryRun="All").ok
        operator = cluster.client("operator", agent=name)
        operator.headers["Accept"] = portal.headers["Accept"]
        assert operator.patch(path, labels(a="stolen")).check()["metadata"]["labels"]["a"] == "2"
    finally:
        portal.delete(path)
        del portal.headers["Accept"]
    assert keeper.metric("fieldkeeper_errors_total") == 0


def test_the_costliest_write_that_is_still_spared_fails_no_condition(cluster, serve, name):
    """Each size is tried, up to and past the one from which the condition gives up and is true."""
    rules = [{"labels": ["*-a-*", "b-*", "*-c"], "annotations": ["*-a-*", "b-*", "*-c"]}]
    keeper = serve(policy("p", "configmaps", rules=rules, **CLOSED))
    path, spared = f"{CONFIG_MAPS}/{name}", 0
    for count in range(5, 140, 9):
        keys = {f"{LONG_PREFIX}/{count:03}{key}": "v" for key in many_keys(count, 60)}
        body = {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "labels": keys, "annotations": keys},
        }
        before = reviews(keeper)
        cluster.client("portal").patch(path, body, "apply", fieldManager="portal").check()
        spared += reviews(keeper) == before
    assert 3 < spared < 14


def test_many_managers_fail_no_condition(cluster, serve, name):
    serve(policy("p", "configmaps", rules=[{"labels": ["*-a", "b-*"], "annotations": ["*"]}], **CLOSED))
    path, head = f"{CONFIG_MAPS}/{name}", {"apiVersion": "v1", "kind": "ConfigMap"}
    for n in range(60):
        mine = {f"{LONG_PREFIX}/{n}-{key}": "v" for key in many_keys(2, 50)} | {f"b-{n}": "v"}
        cluster.client("portal").patch(
            path, head | {"metadata": {"name": name, "labels": mine}}, "apply", fieldManager=f"m{n}"
        ).check()
        assert (
            cluster.client("operator").patch(path, labels(**{"b-0": "x"})).check()["metadata"]["labels"]["b-0"] == "v"
        )


@pytest.mark.parametrize("count", [5, 1000])
def test_many_policies_fit_in_a_configuration_and_give_one_call(cluster, serve, name, count):
    def numbered(n):
        match = {"names": [f"{name}-{n}"], "objectSelector": {"matchLabels": {"n": str(n)}}}
        exempt = [{"user": f'it\'s "{n}" \\ é\n*'}]
        rules = [{"labels": [f"key-{n}", f"*-{n}-*"], "paths": [f"/data/key-{n}"]}]
        return policy(f"p{n}", "configmaps", match=match, exempt=exempt, rules=rules, **CLOSED)

    keeper = serve(*map(numbered, range(count)))
    created = {"metadata": {"name": f"{name}-3", "labels": {"n": "3", "key-3": "1"}}}
    cluster.client("portal").create(CONFIG_MAPS, created).check()
    reply = cluster.client("operator").patch(f"{CONFIG_MAPS}/{name}-3", labels(**{"key-3": "2"}))
    assert reply.check()["metadata"]["labels"]["key-3"] == "1"
    assert reviews(keeper) == 2


@pytest.mark.parametrize("spec", [CLOSED, {"action": "Strip"}], ids=["Fail", "Protect"])
def test_no_number_of_policies_makes_an_expression_longer_than_the_api_server_takes(spec):
    def numbered(n):
        rules = [
            {"labels": [f"key-{n}"], "owners": [{"user": f"owner-{n}"}], "onCreate": True},
            {"annotations": ["*"], "paths": ["/spec/replicas", "/metadata/finalizers"]},
        ]
        match = {"objectSelector": {"matchLabels": {"n": str(n)}}}
        return parse_policy(policy(f"p{n}", "deployments.apps", match=match, rules=rules, **spec))

    policies = [numbered(n) for n in range(120)]
    for count in range(1, len(policies), 6):
        for webhook in webhook_configurations(PolicySet(policies[:count]), {"url": "https://a"})[0]["webhooks"]:
            assert max(len(each["expression"]) for each in webhook["matchConditions"]) < 100_000


def test_each_policy_has_a_webhook_for_its_proof_or_is_named_as_unprotected():
    def numbered(n, action="Strip", rule=None):
        rules = [rule or {"labels": [f"key-{n}"]}]
        return parse_policy(policy(f"p{n}", f"kind{n}s.example.com", action=action, rules=rules))

    never_proven = [numbered(998, action="Audit"), numbered(999, rule={"paths": ["/spec"]})]
    assert derive_webhooks(PolicySet([numbered(0), *never_proven]), {"url": "https://a"}).unprotected == []

    policies = PolicySet([*map(numbered, range(80)), *never_proven])
    webhooks, _, unprotected = derive_webhooks(policies, {"url": "https://a"})
    proven = [rule["resources"][0] for each in webhooks if ".protect" in each["name"] for rule in each["rules"]]
    left_out = [resource.name for _, resource in unprotected]
    assert proven
    assert left_out
    assert sorted(proven + left_out) == sorted(f"kind{n}s" for n in range(80))


def test_a_fail_policy_whose_selector_finds_no_region_is_named_as_unprotected():
    def selecting(n, **spec):
        match = {"namespaceSelector": {"matchLabels": {f"key-{n}": "a"}}}
        return parse_policy(
            policy(f"p{n}", "configmaps", match=match, rules=[{"labels": ["*"]}], **spec), watching=True
        )

    policies = PolicySet([*(selecting(n, **CLOSED) for n in range(6)), selecting(9, action="Audit")])
    assert [each.name for each, _ in derive_webhooks(policies, {"url": "https://a"}).unprotected] == ["p4", "p5"]


@pytest.mark.extended
def test_policies_on_a_thousand_resources_fit_in_a_configuration(cluster, serve, name):
    resources = [f"{'long-' * 8}{n}.aaa.example.com" for n in range(999)] + [
        "deployments.apps",
        "widgets.stories.example.com",
    ]
    define(cluster)
    keeper = serve(
        *(policy(f"p{n}", each, action="Deny", rules=[{"labels": ["*"]}]) for n, each in enumerate(resources))
    )
    shared, protecting = keeper.configurations()[0]["webhooks"][-2:]
    assert shared["name"].startswith("others.")
    assert len(protecting["rules"]) == len(resources)
    head = {"apiVersion": KINDS["Widget"].api_version, "kind": "Widget"}
    cluster.client("portal").create(WIDGETS, head | {"metadata": {"name": name, "labels": {"a": "1"}}}).check()
    assert cluster.client("operator").patch(f"{WIDGETS}/{name}", labels(a="2")).code == 403


def test_kube_system_is_intercepted_only_where_a_policy_names_it(cluster, serve, name):
    rules = [{"labels": ["*"]}]
    keeper = serve(
        policy("all", ["configmaps", "secrets"], rules=rules),
        policy("named", "secrets", match={"namespaces": ["kube-system"]}, rules=rules),
    )
    for resource, total in ("configmaps", 0), ("secrets", 1):
        cluster.admin.create(f"/api/v1/namespaces/kube-system/{resource}", {"metadata": {"name": name}}).check()
        assert reviews(keeper) == total


@pytest.mark.parametrize("failure_policy", ["Protect", "Fail"])
def test_no_number_of_groups_fails_a_condition_or_is_a_way_round_a_policy(cluster, serve, name, failure_policy):
    teams = [{"group": f"*-{n}-*-team"} for n in range(10)]
    rules = [{"labels": ["*"]}, {"labels": ["team/*"], "owners": teams, "onCreate": True}]
    spec = {"restrict": [{"group": "*-machines-*"}], "exempt": teams, "failurePolicy": failure_policy}
    serve(policy("p", "configmaps", action="Strip", rules=rules, **spec), patient=True)
    path, many_labels = f"{CONFIG_MAPS}/{name}", {f"k-{n}": "v" for n in range(100)}

    def kubectl(user, groups, *words, **options):
        flags = [f"--as-group={group}" for group in ("writers", "all-machines-here", *groups)]
        cluster.kubectl("-n", "default", *words, f"--as={user}", *flags, **options)

    for groups in [], [f"{n:0100}" for n in range(3000)], ["g" * 100_000]:
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": many_labels}}
        kubectl("owner", groups, "create", "-f-", stdin=json.dumps(body))
        kubectl("owner", groups, "label", "--overwrite", f"configmap/{name}", "k-1=own")
        kubectl("stranger", groups, "label", "--overwrite", f"configmap/{name}", "k-1=stolen")
        assert cluster.admin.get(path).check()["metadata"]["labels"]["k-1"] == "own"
        cluster.admin.delete(path).check()


@pytest.mark.parametrize("wrapped", ["%s", '{"a": [{"b": %s}]}'], ids=["plain", "nested"])
@pytest.mark.parametrize("covered", ["/spec", "/spec/serial"])
def test_a_huge_integer_is_not_the_float_next_to_it(cluster, serve, name, covered, wrapped):
    define(cluster)
    keeper = serve(policy("p", KINDS["Widget"].resource, action="Strip", rules=[{"paths": [covered], "labels": ["*"]}]))
    operator, path, serial = cluster.client("operator"), f"{WIDGETS}/{name}", json.loads(wrapped % (2**53 + 1))
    body = {"apiVersion": KINDS["Widget"].api_version, "kind": "Widget", "metadata": {"name": name}}
    cluster.client("portal").create(WIDGETS, body | {"spec": {"serial": serial}}).check()
    operator.patch(path, labels(own="1")).check()
    before = reviews(keeper)
    for own in "1", "2":  # alone, and beside a change of its own
        stored = operator.get(path).check()
        stored["metadata"]["labels"]["own"] = own
        stored["spec"]["serial"] = json.loads(wrapped % f"{2**53}.0")
        operator.put(path, stored, dryRun="All").check()
    assert reviews(keeper) == before + 2
    operator.patch(path, labels(own="3")).check()
    assert reviews(keeper) == before + 2


def test_the_costliest_proof_fails_no_condition(cluster, calls, name):
    """Long keys that all change, a full index and as many entries as a proof looks at, at sizes past its limit."""
    team = {"name": "t", "members": [{"serviceAccount": "operators/*"}, {"user": "*-a-*"}]}
    rules = [{"labels": ["*-a-*", "p*"], "annotations": ["*"], "paths": ["/data"]}]
    calls.register(policy("p", "configmaps", action="Strip", teams=[team], rules=rules))
    entry = {"operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {"f:data": {"f:a": {}}}}
    crowd = [entry | {"manager": f"m{n}", "operation": "Apply"} for n in range(27)]
    words = " ".join(f"user:{n:070}" for n in range(45))
    rows = {f"f:keys held {n} {words}": {} for n in range(22)} | {f"f:keys rest {words}": {}}
    record = entry | {"manager": "fieldkeeper", "operation": "Apply", "fieldsV1": {RECORD_KEY: {"f:1 []": rows}}}
    routes = []
    for count in 10, 20, 30, 40, 50, 70, 300:
        path = f"{CONFIG_MAPS}/{name}-{count}"

        def body(value, count=count):
            keys = {f"{LONG_PREFIX}/{n:063}": value for n in range(count)}
            metadata = {"name": f"{name}-{count}", "labels": keys, "annotations": keys}
            return {"metadata": metadata, "data": {key[-253:].replace("/", "-"): value for key in keys}}

        entries = cluster.client("portal").create(CONFIG_MAPS, body("1")).check()["metadata"]["managedFields"]
        calls.of(cluster.admin.patch(path, {"metadata": {"managedFields": [record, *entries, *crowd]}}))
        # A dry run is never tried on an older cached copy first, so it passes through admission once.
        assert calls.of(cluster.client("operator", "portal").patch(path, body("2"), dryRun="All")) == ["Ignore"]
        routes.append(calls.of(cluster.client("rival").patch(path, body("3"), dryRun="All")))
    assert (routes[0], routes[-1]) == (["Ignore", "Protect"], ["Ignore"])
