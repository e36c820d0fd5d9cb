"""The CRD and the parser agree: `kubectl apply` takes every good policy, and refuses the bad ones that it can tell."""

import json
import random

import pytest
import yaml

from tools.harness.release import CHART, POLICIES
from webhook.policy import resources
from webhook.policy.parse.policy import SPEC_FIELDS, PolicyError, parse_policy
from webhook.policy.parse.reader import MAX_TEXT
from webhook.sandbox import policy, wait_for

SCHEMA = yaml.safe_load((CHART / "schema" / "ownershippolicy.yaml").read_text())
SPEC = SCHEMA["properties"]["spec"]
SUBJECTS = [{"serviceAccount": "a/b"}, {"user": "alice"}, {"group": "on-call"}]
SELECTOR = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "In", "values": ["d"]}]}
EVERYTHING = {
    "action": "Strip",
    "match": {
        "resources": ["widgets.example.com"],
        "names": ["a*"],
        "namespaces": ["team-*"],
        "excludeNamespaces": ["team-b"],
        "objectSelector": SELECTOR,
        "namespaceSelector": SELECTOR,
    },
    "restrict": SUBJECTS,
    "exempt": [
        subject | {"until": "2030-01-31T18:00:00Z", "reason": "a move", "namespaces": ["shop"]} for subject in SUBJECTS
    ],
    "rules": [
        {"labels": ["a/*"], "annotations": ["b"], "owners": SUBJECTS, "together": True, "onCreate": True},
        {"paths": ["/spec/a"], "readOnly": True, "split": {"keys": ["key"]}, "message": "Ask the platform team."},
        {"paths": [".spec.b"], "shared": True, "split": {"document": "yaml", "lists": {"/jobs": ["name"]}}},
    ],
    "managers": [{"names": ["argocd-*"], "writers": SUBJECTS}],
    "teams": [{"name": "delivery", "members": SUBJECTS[:2]}],
    "restorers": SUBJECTS,
    "hotFixes": "Keep",
    "scalePath": ".spec.shards",
    "unattributed": "Protect",
    "removalGrace": "1h30m",
    "separateManagers": True,
    "record": False,
    "failurePolicy": "Fail",
}
REMOVED = object()
STRANGERS = [REMOVED, None, "", "x", "X Y", "*", 0, True, False, [], ["x"], [{}], {}, {"x": "y"}]

# A place in EVERYTHING, the values that are good there, and those that are bad.
SPELLINGS = {
    ("action",): (["Audit", "Warn", "Deny"], ["strip", "Enforce"]),
    ("match", "resources", 0): (
        ["namespaces", "ingresses.networking.k8s.io", "leases.example.com", "v1s.example.com", "a.v1.edp.epam.com"],
        ["deployments", "deployment.apps", "Namespaces", "ns", "*.apps", "pods/status", "deployments.v1.apps"],
    ),
    ("match", "namespaces", 0): (["*", "kube-system"], ["Team", "team-?", "a.b"]),
    ("match", "objectSelector", "matchLabels"): ([{"a.b/c": ""}], [{"a": "*"}, {"a/*": "b"}, {"a": "b" * 64}]),
    ("match", "objectSelector", "matchExpressions", 0, "operator"): (["NotIn"], ["Exists", "in"]),
    ("restrict", 0): ([{"serviceAccount": "*"}], [{"serviceAccount": "a"}, {"user": "a", "group": "b"}, "a/b"]),
    ("restrict", 0, "serviceAccount"): (["*/b", "a/b.c", "a*"], ["system:serviceaccount:a:b", "A/b", "a/b/c"]),
    ("exempt", 0, "until"): (
        ["2030-01-31t18:00:00.5z", "2030-01-31 18:00:00+01:00"],
        ["2030-01-31", "2030-02-30T00:00:00Z", "2030-01-31T25:00:00Z", "2030-01-31T18:00:00"],
    ),
    ("rules", 0, "labels", 0): (["*", "a.b/c_d", "*.io/*"], ["a/", "a=b", "a~1b", "kubernetes.io/metadata.name"]),
    ("rules", 0, "annotations", 0): (["*/*"], ["kubectl.kubernetes.io/last-applied-configuration"]),
    ("rules", 0, "readOnly"): ([False], [True]),
    ("rules", 1, "paths", 0): (
        ["/", "/kinds", "/spec/kind", "/metadata/labels/a.b/name", '.spec["a[0]"]', ".spec.a[=[0]]", ".a[*].b[c=1]"],
        ["spec.a", "/kind", ".metadata.name", "/metadata/uid/", ".spec.a[0]", ".a[b=c].d[-1]", ".spec.a[name="],
    ),
    ("rules", 2, "split"): ([{"document": "lines"}], [{"document": "lines", "keys": ["a"]}, {"document": "csv"}]),
    ("teams", 0, "members", 0): ([{"user": "bob"}], [{"group": "on-call"}]),
    ("exempt", 0, "namespaces"): ([["a-*", "b"]], [[], ["Shop"]]),
    ("failurePolicy",): (["Protect", "Ignore"], ["protect"]),
    ("hotFixes",): (["Share"], ["keep"]),
    ("scalePath",): (["/spec/pool/size"], [".status.shards", "/spec", ".spec.pools[*].size"]),
    ("removalGrace",): (["0s", "500ms", "1.5h"], ["15", "1d", "-1m", "15 m"]),
}
# These take a guess at what was meant, or a whole grammar. The policy's status reports them.
ONLY_THE_PARSER_CAN_TELL = [
    (("match", "resources", 0), "ingress.networking.k8s.io"),
    (("match", "resources", 0), "ingresses.v1.networking.k8s.io"),
    (("restrict", 1, "user"), "system:serviceacount:a:b"),
    (("rules", 1, "paths", 0), "/spec/containers/0/image"),
    (("rules", 2, "split", "lists"), {"jobs": ["name"]}),
]


def places(value, above=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield (*above, step), child
        yield from places(child, (*above, step))


def edited(place, value):
    spec = parent = json.loads(json.dumps(EVERYTHING))  # unlike deepcopy, it parts the lists that are shared
    for step in place[:-1]:
        parent = parent[step]
    if value is REMOVED:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return spec


def fields(schema, above=()):
    for name, child in schema.get("properties", {}).items():
        yield (*above, name), child
        yield from fields(child.get("items", child), (*above, name))


@pytest.fixture
def verdicts(installed):
    """Whether the parser takes a spec, and whether the API server does."""

    def judge(spec):
        manifest = policy("sample") | {"spec": spec}
        reply = installed.admin.create(POLICIES, manifest, dryRun="All", fieldValidation="Strict")
        assert reply.code in (201, 400, 422), reply.message
        try:
            parse_policy(manifest, watching=True)
        except PolicyError:
            return False, reply.ok
        return True, reply.ok

    return judge


def test_the_sample_is_good_and_has_every_field_of_the_schema_and_the_parser(verdicts):
    keys = {tuple(step for step in place if isinstance(step, str)) for place, _ in places(EVERYTHING)}
    assert {place for place, _ in fields(SPEC)} - keys == {("teams", "members", "group")}, "which is always refused"
    assert set(SPEC["properties"]) == set(SPEC_FIELDS)
    assert verdicts(EVERYTHING) == (True, True)


def test_both_judge_any_value_in_any_place_alike(verdicts):
    cases = [(place, value) for place, _ in places(EVERYTHING) for value in STRANGERS]
    cases += [((*place, "surplus"), "x") for place, value in places(EVERYTHING) if isinstance(value, dict)]
    # The API server drops a null from a map, so the parser never sees it; and a list's path is the parser's to read.
    cases = [(place, value) for place, value in cases if not (value is None and place[-2:-1] == ("matchLabels",))]
    results = [(place, value, *verdicts(edited(place, value))) for place, value in cases]
    assert [each for each in results if each[2] != each[3]] == []
    assert {each[2] for each in results} == {True, False}


@pytest.mark.parametrize("place", SPELLINGS, ids=lambda place: ".".join(map(str, place)))
def test_both_know_the_same_spellings(verdicts, place):
    good, bad = SPELLINGS[place]
    assert [value for value in good if verdicts(edited(place, value)) != (True, True)] == []
    assert [value for value in bad if verdicts(edited(place, value)) != (False, False)] == []


def test_both_know_the_same_built_in_resources(verdicts):
    names = [*map(str, resources._BUILT_IN), *map(str, resources._REFUSED)]
    assert [name for name in names if len(set(verdicts(edited(("match", "resources", 0), name)))) > 1] == []


def test_both_have_the_same_limit_on_a_text(verdicts):
    for place in ("match", "names", 0), ("restrict", 1, "user"), ("exempt", 0, "reason"), ("managers", 0, "names", 0):
        assert verdicts(edited(place, "é" * MAX_TEXT)) == (True, True)
        assert verdicts(edited(place, "é" * (MAX_TEXT + 1))) == (False, False)


def test_the_parser_takes_the_longest_list_that_the_schema_does(verdicts):
    most = SPEC["properties"]["rules"]["maxItems"]
    rules = [{"labels": [f"key-{number}"]} for number in range(most + 1)]
    assert verdicts(edited(("rules",), rules[:most])) == (True, True)
    assert verdicts(edited(("rules",), rules))[1] is False


def test_the_schema_refuses_no_path_that_the_parser_takes(verdicts):
    pieces = [".spec", "/spec", ".metadata", "/metadata", ".labels", "/labels", ".name", "/name", ".kind", "/kind"]
    pieces += ["[0]", "[*]", "[a=0]", '["[0]"]', "['[']", "[=[1]]", '[={"a":[2]}]', "[", "]", "/", ".", "s", "/0"]
    rng = random.Random(1)
    paths = {"".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(600)}
    results = {path: verdicts(edited(("rules", 1, "paths", 0), path)) for path in sorted(paths)}
    assert [path for path, both in results.items() if both == (True, False)] == []
    assert sum(both == (True, True) for both in results.values()) > 50


@pytest.mark.parametrize(("place", "value"), ONLY_THE_PARSER_CAN_TELL)
def test_some_faults_are_left_to_the_parser(verdicts, place, value):
    assert verdicts(edited(place, value)) == (False, True)


@pytest.mark.parametrize(("path", "fix"), [(".spec.ports[0]", "[name=NAME]"), ("/metadata/uid", "does not set itself")])
def test_a_refused_path_gets_a_reason(installed, path, fix):
    assert fix in installed.admin.create(POLICIES, policy("sample", rules=[{"paths": [path]}]), dryRun="All").message


def test_kubectl_explains_every_field(installed):
    described = [place for place, schema in fields(SCHEMA) if len(place) > 1 and schema.get("description")]
    assert described == [place for place, _ in fields(SCHEMA) if len(place) > 1]
    explain = ("explain", "ownershippolicy.spec.rules.split.keys")
    wait_for("the schema", lambda: "tell a list's items" in installed.cluster.kubectl(*explain, check=False).stdout)
