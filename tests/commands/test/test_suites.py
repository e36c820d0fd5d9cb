import base64
import json
from pathlib import Path

import pytest
import yaml

from tests.support.command import SAVED_AS, data, run
from webhook.sandbox import policy

ROOT = Path(__file__).parents[3]
FORMAT = ROOT / "tests" / "fixtures" / "ownership-test-v1alpha1.yaml"

TEST = """\
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipTest
metadata: {name: labels}
spec:
  object: {apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {tier: gold}}}
  owners: [{serviceAccount: self-service/portal}]
  cases:
    - name: tier stays
      writes:
        - as: operators/pipelines
          merge: {metadata: {labels: {tier: tin}}}
          expect: {decision: stripped, labels: {tier: gold}}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "policy.yaml").write_text(yaml.safe_dump(policy("labels", action="Strip", rules=[{"labels": ["*"]}])))
    (tmp_path / "test.yaml").write_text(TEST)
    return tmp_path


def test_the_examples_pass_lint_and_their_tests_and_each_has_one():
    examples = ROOT / "examples"
    names = {file.stem for file in examples.glob("*.yaml") if not file.stem.endswith(".test")}

    run("lint", "--strict", examples)
    assert {case["test"] for case in data("test", examples)["cases"]} == names
    assert len(names) == 9


@pytest.mark.parametrize("file", sorted((ROOT / "examples").glob("*.test.yaml")), ids=lambda file: file.name)
def test_an_example_s_test_fails_once_its_policy_only_audits(file, tmp_path):
    text = file.with_name(file.name.replace(".test", "")).read_text()
    (tmp_path / "policy.yaml").write_text(text.replace("action: Strip", "action: Audit"))

    assert "FAIL" in run("test", file, "--policy", tmp_path, code=1).stdout


@pytest.mark.parametrize("form", ["clean", *SAVED_AS, "json list"])
def test_the_first_version_of_the_format_opens_whole_however_it_is_saved(form, tmp_path):
    text = FORMAT.read_text()
    if form == "json list":
        text = json.dumps({"kind": "List", "items": list(yaml.safe_load_all(text))}, default=str)
    (tmp_path / FORMAT.name).write_bytes(SAVED_AS.get(form, str.encode)(text))

    results = data("test", tmp_path, code=1)

    # One case expects `allowed` of a write that passes only by an exemption.
    assert results["passed"] == 8
    assert [case["diff"] for case in results["cases"] if not case["passed"]] == [
        ["- decision: allowed", "+ decision: exempted"]
    ]


def test_a_mounted_config_map_runs_each_test_once(folder):
    (folder / "..2030").mkdir()
    (folder / "..data").symlink_to("..2030")
    for name in ("policy.yaml", "test.yaml"):
        (folder / name).rename(folder / "..2030" / name)
        (folder / name).symlink_to(f"..data/{name}")

    assert data("test", folder)["passed"] == 1


def test_a_failure_shows_a_diff_its_line_and_the_rule_that_decided(folder):
    (folder / "test.yaml").write_text(TEST.replace("operators/pipelines", "alice"))

    assert [line.strip() for line in run("test", folder, code=1).stdout.splitlines()] == [
        "FAIL  labels: tier stays",
        f"{folder}/test.yaml:10 (- expected, + actual)",
        "- decision: stripped",
        "+ decision: allowed",
        '- .metadata.labels.tier: "gold"',
        '+ .metadata.labels.tier: "tin"',
        "Why:",
        ".metadata.labels.tier: gold -> tin: allowed",
        "labels rules[0]: the policy does not restrict the writer",
        "",
        "1 case: 0 passed, 1 failed",
    ]


@pytest.mark.parametrize(
    "expect",
    ["{unchanged: false}", "{told: [nonsense]}", "{labels: {tier: null}}", "{values: {/spec/missing: 1}}"],
)
def test_each_kind_of_expectation_can_fail(expect, folder):
    (folder / "test.yaml").write_text(TEST.replace("{decision: stripped, labels: {tier: gold}}", expect))

    assert data("test", folder, code=1)["failed"] == 1


def test_a_saved_object_brings_its_own_owners(folder):
    claim = {"manager": "helm", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    claim["fieldsV1"] = {"f:metadata": {"f:labels": {"f:tier": {}}}}
    metadata = {"name": "a", "labels": {"tier": "gold"}, "managedFields": [claim]}
    (folder / "saved.json").write_text(json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    test = yaml.safe_load(TEST)
    test["spec"] |= {"object": "saved.json", "owners": None}
    (folder / "test.yaml").write_text(yaml.safe_dump(test))

    assert data("test", folder)["passed"] == 1


def test_owners_can_name_the_parts_of_a_split_value(tmp_path):
    test = yaml.safe_load((ROOT / "examples" / "scrape-jobs.test.yaml").read_text())
    job = '.data["prometheus.yml"].scrape_configs[job_name=apiservers]'
    test["spec"]["owners"].append({"serviceAccount": "automation/ansible", "paths": [job]})
    write = {"as": "automation/ansible", "merge": {"data": {"prometheus.yml": "scrape_configs: []"}}}
    expect = {"values": {job: None, '.data["prometheus.yml"].global.scrape_interval': "30s"}}
    test["spec"]["cases"] = [{"name": "its own", "writes": [write | {"expect": expect}]}]
    (tmp_path / "test.yaml").write_text(yaml.safe_dump(test))

    run("test", tmp_path, "--policy", ROOT / "examples" / "scrape-jobs.yaml")


@pytest.mark.parametrize(("tier", "code"), [("gold", 0), ("tin", 1)])
def test_a_namespace_selector_sees_the_case_s_namespace_labels(tier, code, folder):
    match = {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}
    selective = policy("labels", "configmaps", match=match, action="Strip", rules=[{"labels": ["*"]}])
    (folder / "policy.yaml").write_text(yaml.safe_dump(selective))
    (folder / "test.yaml").write_text(TEST.replace("Namespace", "ConfigMap") + f"  namespaceLabels: {{tier: {tier}}}")

    run("test", folder, code=code)


@pytest.mark.parametrize("form", ["table", "json", "yaml"])
def test_a_failure_shows_nothing_of_a_secret(form, folder):
    rules = [{"paths": ["/data/a"], "split": {"document": "yaml"}}, {"paths": ["/data"], "annotations": ["*"]}]
    (folder / "policy.yaml").write_text(yaml.safe_dump(policy("keys", "secrets", action="Warn", rules=rules)))

    def content(word):
        return {"stringData": {"a": f"{word}-key: {word}", "b": word}, "metadata": {"annotations": {"copy": word}}}

    test = yaml.safe_load(TEST)
    test["spec"]["object"] = {"apiVersion": "v1", "kind": "Secret"} | content("hunter1")
    test["spec"]["object"]["metadata"]["name"] = "db"
    values = {"/data/b": "hunter3", "/data": {}, "/data/a/hunter1-key": "hunter1", "/metadata": None}
    write = {"as": "a/b", "merge": content("hunter2"), "expect": {"values": values, "told": ["absent"]}}
    test["spec"]["cases"][0]["writes"] = [write]
    (folder / "test.yaml").write_text(yaml.safe_dump(test))

    output = run("test", folder, "-o", form, code=1).output

    assert "<hidden>, another value" in output
    assert "hunter" not in output
    assert base64.b64encode(b"hunter").decode() not in output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("expect:", "expects:", 'test.yaml:12: spec.cases[0].writes[0].expects: unknown field "expects"; did you mean'),
        ("decision: stripped", "decision: Strip", 'did you mean "stripped"'),
        ("kind: OwnershipTest", "kind: OwnershipTests", 'test.yaml:2: kind: "OwnershipTests" is not one of'),
        ("fieldkeeper.dev/v1alpha1", "v1", "test.yaml:1: apiVersion"),
        ("          expect: {decision: stripped, labels: {tier: gold}}\n", "", "so the case cannot fail"),
        ("tier: tin", "tier: 1", 'test.yaml:10: spec.cases[0].writes[0]: "tier" in metadata.labels takes text'),
        ("labels: {tier: gold}}\n", "labels: {tier: true}}\n", "put it in quotes"),
        ("kind: Namespace", "kind: Namespaces", 'did you mean "v1 Namespace"'),
        ("self-service/portal}", "self-service/portal, labels: [teir]}", "has no field .metadata.labels.teir"),
        ("self-service/portal}", "portal}", "namespace/name"),
        ("merge: {metadata: {labels: {tier: tin}}}", "scale: 1", "namespaces have no /scale"),
        ("merge: {metadata: {labels: {tier: tin}}}", "json: [{op: remove, path: /x}]", "operation 1"),
        ("merge: {metadata: {labels: {tier: tin}}}", "json: [3]", "operation 1"),
        ("{labels: {tier: tin}}", "{name: b}", "but the object is v1 Namespace a"),
        ("spec:\n", "spec:\n  policies: [gone.yaml]\n", "test.yaml:5: there is no"),
        ("  owners:", "\towners:", "a tab"),
        ("  cases:", "  owners: []\n  cases:", "already on line 6"),
    ],
)
def test_a_faulty_test_gets_one_line_with_its_place(old, new, message, folder):
    assert old in TEST
    (folder / "test.yaml").write_text(TEST.replace(old, new))

    (line,) = run("test", folder, code=1).output.splitlines()

    assert message in line


def test_running_no_test_is_no_success(folder):
    assert "no OwnershipTest in" in run("test", folder / "policy.yaml", code=1).output
    assert "no case has" in run("test", folder, "-k", "absent", code=1).output
    (folder / "policy.yaml").unlink()
    assert "no policy beside this test" in run("test", folder, code=1).output
