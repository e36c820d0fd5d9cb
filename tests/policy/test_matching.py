"""Which policies match an object, and whom they restrict."""

import re
from random import Random

import pytest

from webhook.fields import globs
from webhook.policy.catalog import PolicySet, Target
from webhook.policy.model import Resource, implied_groups
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import policy

RULES = [{"labels": ["*"]}]
CONFIG_MAPS = Resource("", "configmaps")


def like(glob, text):
    return bool(re.fullmatch(".*".join(map(re.escape, glob.split("*"))), text))


def test_in_a_glob_only_the_star_is_special():
    random = Random(1)
    for _ in range(5000):
        glob, text = ("".join(random.choices(letters, k=random.randint(0, 5))) for letters in ("a/.?[**", "aa/.?["))
        assert globs.matches(glob, text) == like(glob, text), (glob, text)


def test_the_index_finds_exactly_the_policies_that_match():
    random, names = Random(2), ["a", "ab", "ba", "bab"]
    patterns = [*names, "*", "a*", "*b", "*a*", "b*b"]

    def selector():
        operator = random.choice(["In", "NotIn", "Exists", "DoesNotExist"])
        values = {"values": random.sample("xy", random.randint(1, 2))} if operator.endswith("In") else {}
        return {"matchExpressions": [{"key": random.choice("kl"), "operator": operator, **values}]}

    def selects(chosen, labels):
        [term] = chosen["matchExpressions"]
        found = labels.get(term["key"]) in term.get("values", ["x", "y"])
        return found == (term["operator"] in ("In", "Exists"))

    def labels():
        return {key: random.choice("xy") for key in "kl" if random.random() < 0.5}

    matches = []
    for _ in range(300):
        lists = {key: random.sample(patterns, 2) for key in ("names", "namespaces", "excludeNamespaces")}
        every = lists | {"objectSelector": selector(), "namespaceSelector": selector()}
        matches.append({key: value for key, value in every.items() if random.random() < 0.4})
    documents = [policy(f"p{n:03}", "configmaps", match=match, rules=RULES) for n, match in enumerate(matches)]
    catalog = PolicySet(parse_policy(document, watching=True) for document in documents)
    for _ in range(200):
        name, namespace, versions, around = *random.choices(names, k=2), [labels(), labels()], labels()
        expected = [
            f"p{n:03}"
            for n, match in enumerate(matches)
            if any(like(glob, name) for glob in match.get("names", "*"))
            and any(like(glob, namespace) for glob in match.get("namespaces", "*"))
            and not any(like(glob, namespace) for glob in match.get("excludeNamespaces", ()))
            and ("objectSelector" not in match or any(selects(match["objectSelector"], each) for each in versions))
            and ("namespaceSelector" not in match or selects(match["namespaceSelector"], around))
        ]
        found = catalog.matching(Target(CONFIG_MAPS, name, namespace, versions), {namespace: around}.get)
        assert [each.name for each in found] == expected


@pytest.mark.parametrize(
    ("namespaces", "namespace", "matched"),
    [
        (["*"], "kube-system", False),
        (["kube-system"], "kube-system", True),
        (["own"], "own", False),
        (["*"], "a", True),
    ],
)
def test_kube_system_must_be_named_and_the_own_namespace_is_never_matched(namespaces, namespace, matched):
    chosen = parse_policy(policy("p", "configmaps", match={"namespaces": namespaces}, rules=RULES))
    assert bool(PolicySet([chosen], own_namespace="own").matching(Target(CONFIG_MAPS, "a", namespace))) == matched


@pytest.mark.parametrize(
    ("user", "exact"),
    [
        ("system:apiserver", {"user": "system:apiserver"}),
        ("system:kube-scheduler", {"user": "system:kube-scheduler"}),
        ("system:node:worker-1", {"user": "system:node:worker-1"}),
        ("system:serviceaccount:kube-system:coredns", {"serviceAccount": "kube-system/coredns"}),
        ("system:serviceaccount:openshift-infra:build", {"serviceAccount": "openshift-infra/build"}),
    ],
)
def test_the_control_plane_is_restricted_only_by_its_exact_name(user, exact):
    subjects = {"glob": {"user": "*"}, "group": {"group": "system:authenticated"}, "exact": exact}
    policies = [parse_policy(policy(name, rules=RULES, restrict=[subject])) for name, subject in subjects.items()]
    catalog = PolicySet([*policies, parse_policy(policy("default", rules=RULES))], ["openshift-*/*"])
    assert [each.name for each in catalog.restricting(catalog, user, ("system:authenticated",), 0)] == ["exact"]


@pytest.mark.parametrize(
    ("subject", "restricted"),
    [
        ({"group": "system:nodes"}, ["system:node:gpu-1", "system:node:web-1"]),
        ({"user": "system:node:*"}, ["system:node:gpu-1", "system:node:web-1"]),
        ({"user": "system:node:gpu-*"}, ["system:node:gpu-1"]),
        ({"user": "system:*"}, []),
        ({"group": "system:node*"}, []),
    ],
)
def test_kubelets_are_restricted_as_a_class_only_on_purpose(subject, restricted):
    catalog = PolicySet([parse_policy(policy("p", rules=RULES, restrict=[subject]))])
    users = ["system:node:gpu-1", "system:node:web-1", "system:kube-scheduler"]
    assert [user for user in users if catalog.restricting(catalog, user, implied_groups(user), 0)] == restricted


@pytest.mark.parametrize(
    ("globs", "namespace", "restricted"),
    [(["shop-*"], "shop-eu", False), (["shop-*"], "bank", True), (["*"], "bank", False), (["*"], "", True)],
)
def test_an_exemption_with_namespaces_holds_only_there(globs, namespace, restricted):
    exempt = [{"serviceAccount": "a/b", "namespaces": globs}]
    catalog = PolicySet([parse_policy(policy("p", rules=RULES, exempt=exempt))])
    assert bool(catalog.restricting(catalog, "system:serviceaccount:a:b", (), 0, namespace)) == restricted


@pytest.mark.parametrize(
    ("spec", "protects", "fail_closed"),
    [
        ({"action": "Strip"}, True, False),
        ({"action": "Deny", "failurePolicy": "Protect"}, True, False),
        ({"action": "Strip", "failurePolicy": "Ignore"}, False, False),
        ({"action": "Strip", "failurePolicy": "Fail"}, False, True),
        ({"action": "Warn"}, False, False),
        ({"failurePolicy": "Fail"}, False, False),
    ],
)
def test_protect_is_the_default_and_only_an_enforcing_policy_refuses(spec, protects, fail_closed):
    parsed = parse_policy(policy("p", rules=RULES, **spec))
    assert (parsed.protects, parsed.fail_closed) == (protects, fail_closed)
