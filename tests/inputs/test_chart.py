"""Policies in the chart's values, and in what `helm template` makes of them."""

import subprocess

import pytest
import yaml

from tests.support.command import data, run
from tools.harness.release import CHART
from webhook.inputs.policies import check_policies
from webhook.sandbox import tool

VALUES = """\
replicas: 3
controlPlane: [operators/*]
defaultPolicy:
  action: Strip
  match:
    names: ["team-*"]
policies:
  - name: replicas
    spec:
      match:
        resources: [deployments.apps]
        namespaceSelector: {matchLabels: {a: b}}
      rules: [{paths: [/spec/replicas], owners: [{user: a}]}]
"""
TEST = """\
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipTest
spec:
  object: {apiVersion: v1, kind: Namespace, metadata: {name: team-a, labels: {tier: gold}}}
  owners: [{serviceAccount: a/portal}]
  cases:
    - name: the default policy, and the added control plane
      writes:
        - {as: a/other, merge: {metadata: {labels: {tier: tin}}}, expect: {decision: stripped}}
        - {as: operators/x, merge: {metadata: {labels: {tier: tin}}}, expect: {decision: allowed}}
"""


def rendered(values):
    command = [tool("helm"), "template", "fieldkeeper", CHART, "--values", values]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def read(path):
    report = check_policies([path], watching=True, required=False).valid()
    return [policy.document for policy in report.policies], report.control_plane


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (VALUES, 2),
        ("replicas: 1", 1),
        ((CHART / "values.yaml").read_text(), 1),
        ("defaultPolicy: {enabled: false}", 0),
        ("defaultPolicy: {name: mine, action: null, rules: [{annotations: [a]}]}", 1),
    ],
    ids=range(5),
)
def test_values_give_the_policies_that_helm_renders(tmp_path, text, count):
    (values := tmp_path / "values.yaml").write_text(text)
    (manifests := tmp_path / "rendered.yaml").write_text(rendered(values))

    assert read(values) == read(manifests)
    assert len(read(values)[0]) == count


def test_a_fault_in_rendered_output_has_its_own_line(tmp_path):
    (values := tmp_path / "values.yaml").write_text(VALUES.replace("/spec/replicas", "/metadata/nothing"))
    text = rendered(values)

    (problem,) = data("lint", "-", stdin=text, code=1)["problems"]

    assert "/metadata/nothing" in text.splitlines()[problem["line"] - 1]


@pytest.mark.parametrize(
    "text",
    [VALUES, "USER-SUPPLIED VALUES:\n" + VALUES, yaml.safe_dump({"fieldkeeper": yaml.safe_load(VALUES)})],
    ids=range(3),
)
def test_lint_and_test_take_a_values_file(tmp_path, text):
    (values := tmp_path / "production.yaml").write_text(text)
    (test := tmp_path / "test.yaml").write_text(TEST)

    assert data("lint", "--strict", values)["policies"] == ["namespace-labels", "replicas"]
    assert data("test", test, "--policy", values)["passed"] == data("test", tmp_path)["passed"] == 1


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Strip", "strip", ':4: spec.action: "strip" is not one of'),
        ("deployments.apps", "deployments", ":11: spec.match.resources[0]: unknown resource"),
        ("policies:", "polices:", ':7: polices: unknown value "polices"; did you mean "policies"?'),
        ("    spec:", "    specs:", ':9: policies[0].specs: unknown field "specs"'),
        ("name: replicas", "name: namespace-labels", ':8: a policy named "namespace-labels" is already at'),
        ("  action: Strip", '  enabled: "no"', ":4: defaultPolicy.enabled: expected true or false"),
        ("[operators/*]", "operators/*", ":2: controlPlane: expected a list"),
        ("replicas: 3", "policies: []\n---", "is a values file too; give one at a time"),
    ],
)
def test_a_fault_in_values_has_its_line(tmp_path, old, new, said):
    (values := tmp_path / "values.yaml").write_text(VALUES.replace(old, new))

    assert said in run("lint", values, code=1).stderr


@pytest.mark.parametrize(
    ("head", "code"),
    [("networking.k8s.io/v1 NetworkPolicy", 0), ("v1 OwnershipPolicy", 1), ("fieldkeeper.dev/v1alpha1 Policy", 1)],
)
def test_other_objects_beside_a_policy_are_passed_over_but_not_one_that_is_nearly_a_policy(tmp_path, head, code):
    (values := tmp_path / "values.yaml").write_text(VALUES)
    other = dict(zip(("apiVersion", "kind"), head.split(), strict=True))

    assert data("lint", "-", stdin=yaml.safe_dump_all([other, *read(values)[0]]), code=code)["passed"] == (not code)
    assert not data("lint", "-", stdin=yaml.safe_dump(other), code=1)["passed"]


def test_a_command_that_would_ignore_the_added_control_plane_says_so():
    command = "webhook-config", "--policy=-", "--url=https://localhost"

    assert "give --control-plane" in run(*command, stdin="controlPlane: [a/b]", code=1).stderr
