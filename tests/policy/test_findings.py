"""A policy that cannot do what it seems to say is named, with the cause."""

from itertools import product
from random import Random

import pytest
import yaml

from tests.support.deciding import admitted, with_fields
from tests.support.reviews import OPERATOR, PORTAL, review
from webhook.fields import globs
from webhook.policy.catalog import PolicySet
from webhook.policy.findings import findings
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import policy

A, B = "owners: [{serviceAccount: x/a}]", "owners: [{serviceAccount: x/b}]"
TIER_A, TIER_B = f"rules: [{{labels: [tier], {A}}}]", f"rules: [{{labels: [tier], {B}}}]"


def found(*specs, resource="configmaps"):
    documents = [
        policy(f"p{n}", resource, **({"action": "Strip", "rules": [{"labels": ["*"]}]} | yaml.safe_load(f"{{{spec}}}")))
        for n, spec in enumerate(specs)
    ]
    return findings(PolicySet([parse_policy(each, watching=True) for each in documents], ["openshift-*/*"], "own"))


@pytest.mark.parametrize(
    ("one", "other", "field"),
    [
        (TIER_A, TIER_B, ".metadata.labels.tier"),
        (TIER_A, "rules: [{paths: [/metadata/labels], readOnly: true}]", ".metadata.labels.tier"),
        (f"rules: [{{labels: ['a/*'], {A}}}]", f"rules: [{{labels: ['*/b'], {B}}}]", '["a/*/b"]'),
        (f"rules: [{{paths: ['.data'], {A}}}]", f"rules: [{{paths: [/data/k], {B}}}]", ".data.k"),
        (f"match: {{names: [a*], namespaces: [n]}}, {TIER_A}", f"match: {{names: ['*b']}}, {TIER_B}", ".tier"),
        (TIER_A, f"exempt: [{{serviceAccount: x/a, until: '2030-01-01T00:00:00Z'}}], {TIER_B}", ".tier"),
        (TIER_A, "rules: [{labels: [tier], owners: [{group: 'system:serviceaccounts:y'}]}]", ".tier"),
    ],
)
def test_two_policies_that_leave_nobody_who_may_write_are_an_error(one, other, field):
    first = found(one, other)[0]
    assert (first.policy.name, first.other.name, first.is_error) == ("p0", "p1", True)
    assert "none of these owners may write" in str(first)
    assert f"{field}, since rules[0] of policy p1" in str(first)


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ("teams: [{name: t, members: [{serviceAccount: x/*}]}], " + TIER_A, TIER_B, "x/a may not"),
        (TIER_A, f"action: Audit, {TIER_B}", "x/a will be logged for writing"),
        ("rules: [{labels: [tier], owners: [{serviceAccount: x/a}, {serviceAccount: x/b}]}]", TIER_B, "x/a may not"),
        ("rules: [{labels: [tier], owners: [{serviceAccount: '*/b'}]}]", TIER_B.replace("x/b", "x/*"), "*/b may not"),
        (
            f"match: {{objectSelector: {{matchLabels: {{k: v}}}}}}, {TIER_A}",
            f"match: {{objectSelector: {{matchLabels: {{l: v}}}}}}, {TIER_B}",
            "where both policies match",
        ),
    ],
)
def test_an_owner_that_is_stopped_while_someone_may_still_write_is_a_warning(one, other, words):
    all_found = found(one, other)
    assert words in str(all_found[0])
    assert not any(each.is_error for each in all_found)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TIER_A, TIER_A),
        (TIER_A, "rules: [{labels: ['*']}]"),
        (TIER_A, f"rules: [{{labels: [team], {B}}}]"),
        (TIER_A, f"rules: [{{labels: ['*'], {B}}}, {{labels: [tier], shared: true}}]"),
        (TIER_A, "restrict: [{serviceAccount: x/c}], rules: [{labels: ['*'], readOnly: true}]"),
        (f"match: {{namespaces: [a*]}}, {TIER_A}", f"match: {{namespaces: [b*]}}, {TIER_B}"),
        (f"match: {{namespaces: [a]}}, {TIER_A}", f"match: {{excludeNamespaces: [a*]}}, {TIER_B}"),
        (f"match: {{namespaces: [kube-system]}}, {TIER_A}", TIER_B),
        (f"match: {{names: [a]}}, {TIER_A}", f"match: {{names: [b]}}, {TIER_B}"),
        (
            f"match: {{objectSelector: {{matchLabels: {{k: a}}}}}}, {TIER_A}",
            f"match: {{objectSelector: {{matchLabels: {{k: b}}}}}}, {TIER_B}",
        ),
    ],
)
@pytest.mark.parametrize("resource", ["configmaps", "namespaces"])
def test_policies_that_agree_or_never_meet_pass(one, other, resource):
    assert found(one, other, resource=resource) == []


@pytest.mark.parametrize(
    ("resource", "spec", "is_error", "words"),
    [
        ("pods", "restrict: [{serviceAccount: kube-system/*}]", True, "restrict[0]: system:serviceaccount:kube-system"),
        ("pods", "restrict: [{group: 'system:serviceaccounts:kube-system'}]", True, "restricts nobody"),
        ("pods", "restrict: [{user: a}, {serviceAccount: openshift-x/*}]", True, "restrict[1]"),
        ("pods", "exempt: [{group: 'system:authenticated'}]", True, "exempts everyone"),
        ("pods", "match: {namespaces: [a-b], excludeNamespaces: [a-*]}", True, "nothing is matched"),
        ("pods", "match: {namespaces: [own]}", True, "Fieldkeeper's own namespace"),
        (
            "pods",
            "match: {objectSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: DoesNotExist}]}}",
            True,
            "no object can meet",
        ),
        ("secrets", "rules: [{paths: [/spec]}]", True, "can never match"),
        ("pods", "restrict: [{user: 'system:nodes'}]", False, "did you mean {group: system:nodes}"),
        ("pods", "restrict: [{group: 'system:node'}]", False, "did you mean {group: system:nodes}"),
        ("pods", "exempt: [{group: 'system:serviceaccount:a:b'}]", False, "did you mean {serviceAccount: a/b}"),
        ("pods", "rules: [{labels: [a], owners: [{user: a/b}]}]", False, 'owners[0]: "a/b" is likely to match nobody'),
        ("pods", "restrict: [{user: 'alice '}]", False, "no space around it"),
        ("nodes", "match: {namespaces: [a]}", False, "nodes are in no namespace"),
        ("nodes", "exempt: [{user: a, namespaces: [a]}]", False, "exempt[0]: it has no effect"),
        ("pods", "match: {namespaces: [kube-*]}", False, "does not reach kube-system"),
        ("pods", f"restrict: [{{serviceAccount: x/a}}], {TIER_A}", False, "stop nobody"),
    ],
)
def test_one_policy_that_reaches_less_than_it_seems_to(resource, spec, is_error, words):
    [finding] = found(spec, resource=resource)
    assert (finding.is_error, words in str(finding)) == (is_error, True), str(finding)


@pytest.mark.parametrize(
    "spec",
    [
        "restrict: [{group: 'system:nodes'}, {user: 'system:node:gpu-*'}, {serviceAccount: kube-system/dns}]",
        "restrict: [{user: '*'}, {group: developers}, {user: 'arn:aws:iam::1:role/a'}]",
        "exempt: [{serviceAccount: '*', until: '2030-01-01T00:00:00Z'}, {serviceAccount: '*', namespaces: [a]}]",
        "match: {namespaces: ['*'], excludeNamespaces: [a]}",
    ],
)
def test_what_is_meant_passes(spec):
    assert found(spec) == []


def test_an_error_is_found_exactly_where_the_webhook_stops_both_owners():
    random, errors = Random(1), 0
    users = {"a": PORTAL, "b": OPERATOR}
    for _ in range(150):
        documents = []
        for name in "pq":
            owners = [{"user": users[each]} for each in random.sample("ab", random.choice([1, 1, 2]))]
            spec = {"exempt": [{"user": PORTAL}]} if random.random() < 0.2 else {}
            rules = [{"paths": [random.choice(["/data", "/data/x", "/data/*"])], "owners": owners}]
            action = random.choice(["Audit", "Strip", "Strip"])
            documents.append(policy(name, "configmaps", action=action, rules=rules, **spec))
        policies = PolicySet(map(parse_policy, documents))
        old = with_fields({("data", "x"): ("old", "1")})
        new = with_fields({("data", "x"): ("new", "2")})
        named = {each.glob for one in policies for each in one.rules[0].owners}
        stored = [admitted(review(old, new, user, manager="new"), policies)[0]["data"]["x"] for user in named]
        is_error = any(each.is_error for each in findings(policies))
        assert is_error == ("2" not in stored), documents
        errors += is_error
    assert errors > 5


def test_many_policies_for_their_own_objects_are_all_compared():
    specs = [f"match: {{names: [n{n}]}}, {TIER_A}" for n in range(700)]
    assert len(found(*specs, f"match: {{names: [n699]}}, {TIER_B}")) == 2


def test_a_search_that_is_given_up_says_so(monkeypatch):
    monkeypatch.setattr("webhook.policy.conflicts.MAX_WORK", 5)
    assert ["too many" in str(each) for each in found(TIER_A, TIER_B)] == [True]


def test_two_globs_have_a_common_one_exactly_if_some_text_matches_both():
    patterns = ["".join(each) for size in range(4) for each in product("ab*", repeat=size)]
    texts = ["".join(each) for size in range(6) for each in product("ab", repeat=size)]
    matched = {glob: {text for text in texts if globs.matches(glob, text)} for glob in patterns}
    for a, b in product(patterns, repeat=2):
        common = globs.common(a, b)
        assert (common is not None) == bool(matched[a] & matched[b]), (a, b)
        assert common is None or {text for text in texts if globs.matches(common, text)} <= matched[a] & matched[b]
