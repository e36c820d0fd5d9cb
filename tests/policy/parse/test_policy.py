"""A bad policy is refused with its place, its cause and the fix."""

from contextlib import suppress
from random import Random

import pytest
import yaml

from tests.support.reviews import damaged
from webhook.policy.advice import advice, remarks
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import PolicyError, parse_policy
from webhook.routing.configuration import webhook_configurations
from webhook.sandbox import policy


def parsed(spec):
    return parse_policy(policy("p", "configmaps", **{"rules": [{"labels": ["*"]}]} | yaml.safe_load(spec)))


@pytest.mark.parametrize(
    ("spec", "place", "words"),
    [
        ("acton: Strip", "spec.acton", 'did you mean "action"'),
        ("action: strip", "spec.action", 'did you mean "Strip"'),
        ("failurePolicy: fail", "spec.failurePolicy", 'did you mean "Fail"'),
        ("match: {resources: [namespace]}", "spec.match.resources[0]", 'did you mean "namespaces"'),
        ("match: {resources: [deployments]}", "spec.match.resources[0]", 'did you mean "deployments.apps"'),
        ("match: {resources: [deploymnets.apps]}", "spec.match.resources[0]", 'did you mean "deployments.apps"'),
        ("match: {resources: [ConfigMap]}", "spec.match.resources[0]", 'did you mean "configmaps"'),
        ("match: {resources: [svc]}", "spec.match.resources[0]", 'did you mean "services"'),
        ("match: {resources: [pods/status]}", "spec.match.resources[0]", "subresources are implied"),
        ("match: {resources: ['*']}", "spec.match.resources[0]", "wildcards"),
        ("match: {resources: [leases.coordination.k8s.io]}", "spec.match.resources[0]", "refused"),
        ("match: {resources: [events]}", "spec.match.resources[0]", "refused"),
        ("match: {resources: [ownershippolicies.fieldkeeper.dev]}", "spec.match.resources[0]", "refused"),
        ("match: {namespaceSelector: {matchLabels: {a: b}}}", "spec.match.namespaceSelector", "--watch"),
        ("match: {objectSelector: {matchLabels: {a: true}}}", "spec.match.objectSelector.matchLabels.a", "quotes"),
        ("match: {resources: [ownershipreports.fieldkeeper.dev]}", "spec.match.resources[0]", "refused"),
        ("match: {resources: [deployments.v1.apps]}", "spec.match.resources[0]", 'did you mean "deployments.apps"'),
        ("match: {resources: [ingresses.v1.networking.k8s.io]}", "spec.match.resources[0]", "names a version"),
        ("restrict: []", "spec.restrict", "empty"),
        ("restrict: [{serviceaccount: a/b}]", "spec.restrict[0].serviceaccount", 'did you mean "serviceAccount"'),
        ("restrict: [{serviceAccount: 'a:b'}]", "spec.restrict[0].serviceAccount", 'did you mean "a/b"'),
        ("restrict: [{user: 'system:serviceacount:a:b'}]", "spec.restrict[0].user", "system:serviceaccount:a:b"),
        ("restrict: [a/b]", "spec.restrict[0]", "{serviceAccount: a/b}"),
        ("restrict: [{user: a, group: b}]", "spec.restrict[0]", "exactly one"),
        ("restrict: [{user: a, until: '2030-01-01T00:00:00Z'}]", "spec.restrict[0].until", "unknown field"),
        ("exempt: [{user: a, namespaces: []}]", "spec.exempt[0].namespaces", "would exempt nobody"),
        ("exempt: [{user: a, namespaces: [Shop]}]", "spec.exempt[0].namespaces[0]", "lower case"),
        ("restrict: [{user: a, namespaces: [shop]}]", "spec.restrict[0].namespaces", "unknown field"),
        ("exempt: [{user: a, until: tomorrow}]", "spec.exempt[0].until", "RFC 3339"),
        ("removalGrace: 15", "spec.removalGrace", '"15s"'),
        ("removalGrace: -1m", "spec.removalGrace", "not a duration"),
        ("record: 'no'", "spec.record", "true or false"),
        ("rules: []", "spec.rules", "covers nothing"),
        ("rules: [{readOnly: true}]", "spec.rules[0]", "selects nothing"),
        ("rules: [{labels: a}]", "spec.rules[0].labels", "expected a list"),
        ("rules: [{labels: [example/]}]", "spec.rules[0].labels[0]", '"example/*"'),
        ("rules: [{labels: [a], shared: true, readOnly: true}]", "spec.rules[0]", "only one of"),
        ("rules: [{labels: [a], owners: []}]", "spec.rules[0].owners", "readOnly"),
        ("rules: [{paths: [/metadata/label]}]", "spec.rules[0].paths[0]", 'did you mean "labels"'),
        ("rules: [{paths: [/metadata/uid]}]", "spec.rules[0].paths[0]", "never covered"),
        ("rules: [{paths: [.data.app.yaml]}]", "spec.rules[0].paths[0]", '.data["app.yaml"]'),
        ("rules: [{paths: [/data/a], split: {document: toml}}]", "spec.rules[0].split.document", "yaml, json"),
        ("rules: [{paths: [/data/a], split: {lists: {/a: [b]}}}]", "spec.rules[0].split.lists", "document"),
        ("managers: [{names: [a]}]", "spec.managers[0]", '"writers" is required'),
        ("teams: [{name: a, members: [{group: g}]}]", "spec.teams[0].members[0].group", "holds no groups"),
        ("teams: [{name: a, members: [{user: b}]}, {name: a, members: [{user: c}]}]", "spec.teams[1].name", "another"),
        ("hotFixes: keep", "spec.hotFixes", 'did you mean "Keep"'),
        ("scalePath: .status.shards", "spec.scalePath", "under spec"),
        ("rules: [{labels: [a], onCreate: true}]", "spec.rules[0].onCreate", "needs owners or readOnly"),
    ],
)
def test_a_fault_is_named(spec, place, words):
    with pytest.raises(PolicyError) as error:
        parsed(spec)
    [problem] = map(str, error.value.problems)
    assert problem.startswith(f"{place}: ")
    assert words in problem


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("{action: Strip, rules: [{paths: [/data]}]}", "together: true"),
        ("{action: Strip, match: {resources: [secrets]}, rules: [{paths: [/data/a]}]}", "own audit log"),
        ("{match: {resources: [deployments.apps]}, rules: [{paths: [/spec/replicas]}]}", "declare owners"),
        (
            "{match: {resources: [deployments.apps], objectSelector: {matchLabels: {a: b}}},"
            " rules: [{paths: [/spec/replicas], readOnly: true}]}",
            "cannot see /scale",
        ),
        ("{action: Strip, rules: [{paths: [/data]}]}", "sends only its own keys"),
        ("{match: {resources: [widgets.v1.example.com]}}", 'did you mean "widgets.example.com"'),
        ("{failurePolicy: Fail}", "no effect under Audit"),
        ("{rules: [{labels: [a]}, {labels: [a], shared: true}]}", "the first one wins"),
    ],
)
def test_a_likely_surprise_is_a_warning(spec, words):
    [warning] = advice(parsed(spec))
    assert words in warning.message


def test_a_declared_rule_that_leaves_creation_open_gets_a_note_and_no_warning():
    open_to_creation = parsed("{rules: [{labels: [a], readOnly: true}]}")
    [note] = remarks(open_to_creation)
    assert ("onCreate: true" in note.message, list(advice(open_to_creation))) == (True, [])
    assert not list(remarks(parsed("{rules: [{labels: [a], readOnly: true, onCreate: true}]}")))


def test_a_careful_policy_gets_no_warning():
    assert not list(advice(parsed("{action: Strip, rules: [{paths: [/data], together: true}]}")))
    assert not list(advice(parsed("match: {resources: [codebases.v1.edp.epam.com]}")))


def test_any_damage_gives_a_working_policy_or_a_policy_error(every_field):
    random, accepted = Random(1), 0
    for _ in range(500):
        with suppress(PolicyError):
            found = parse_policy(damaged(random, every_field), watching=True)
            assert all(str(warning).isprintable() for warning in advice(found))
            assert webhook_configurations(PolicySet([found]), {"url": "https://localhost"})[0]["webhooks"]
            accepted += 1
    assert 50 < accepted < 450


def test_a_policy_of_v1alpha1_opens_whole(every_field):
    found = parse_policy(every_field, watching=True)
    assert (str(found.action), found.removal_grace, found.fail_closed, found.record) == ("Deny", 5400, True, True)
    assert (found.protect_unattributed, found.separate_managers) == (True, True)
    assert [str(subject) for subject in found.restrict] == ["system:serviceaccount:*:*", "group:developers"]
    assert [subject.until for subject in found.exempt] == [None, 1893456000]
    assert [len(rule.patterns) for rule in found.rules] == [2, 1, 2, 1, 1]
    assert [str(subject) for subject in found.writers_behind("argocd-controller")] == ["system:serviceaccount:argocd:*"]
    assert all(vars(found.match).values())
