"""Output for pipelines, editors and shells."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml

from tests.inputs.test_chart import TEST, VALUES
from tests.support.command import data, run
from tools.editor_schema import editor_schema
from tools.harness.release import ROOT
from webhook.commands.test import parse
from webhook.sandbox import policy


def test_junit_has_each_case_with_its_place_and_its_diff(tmp_path):
    failing = (
        TEST[TEST.index("    - name") :]
        .replace("the default policy, and", '"<zoë & \\e" #')
        .replace("stripped", "denied")
    )
    (tmp_path / "values.yaml").write_text(VALUES)
    (tmp_path / "test.yaml").write_text(TEST + failing)

    root = ElementTree.fromstring(run("test", tmp_path, "-o", "junit", code=1).stdout)

    (suite,) = root
    passed, failed = suite
    assert [(each.get("tests"), each.get("failures")) for each in (root, suite)] == [("2", "1")] * 2
    assert not list(passed)
    assert [failed.get(key) for key in ("name", "file", "line")] == ["<zoë & \\x1b", str(tmp_path / "test.yaml"), "13"]
    assert (
        "- decision: denied\n+ decision: stripped\nWhy:\n  .metadata.labels.tier: gold" in failed.find("failure").text
    )


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a b.yaml").write_text("kind: [\n")
    Path("wide.yaml").write_text(yaml.safe_dump(policy("wide", "deployments.apps", rules=[{"paths": ["/spec"]}])))
    return tmp_path


def test_lint_gives_json_with_the_same_exit_code(faulty):
    report = data("lint", ".", code=1)

    assert [(each["level"], each["file"]) for each in report["problems"]][:2] == [
        ("error", "a b.yaml"),
        ("warning", "wide.yaml"),
    ]
    assert (report["passed"], report["policies"]) == (False, ["wide"])
    assert data("lint", "wide.yaml")["passed"]
    assert not data("lint", "wide.yaml", "--strict", code=1)["passed"]
    assert data("lint", "gone.yaml", code=1)["problems"][0]["message"] == "No such file or directory"


def test_sarif_names_files_from_the_working_folder(faulty):
    (scan,) = json.loads(run("lint", faulty, "-o", "sarif", code=1).stdout)["runs"]

    error, warning, *_ = scan["results"]
    place = {"artifactLocation": {"uri": "a%20b.yaml"}, "region": {"startLine": 2}}
    assert error["locations"] == [{"physicalLocation": place}]
    assert (error["level"], warning["level"]) == ("error", "warning")
    assert {error["ruleId"], warning["ruleId"]} <= {rule["id"] for rule in scan["tool"]["driver"]["rules"]}


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft7Validator(json.loads(run("schema").stdout))


def test_the_schema_is_current(validator):
    validator.check_schema(validator.schema)
    assert validator.schema == editor_schema(), "run `python -m tools.editor_schema`"


def test_the_schema_has_the_fields_that_a_test_may_have(validator):
    for name, keys in parse.FIELDS.items():
        assert validator.schema["definitions"][name]["properties"].keys() == set(keys), name


def test_the_schema_takes_every_example(validator):
    files = list((ROOT / "examples").glob("*.yaml"))
    assert files
    for file in files:
        for document in yaml.safe_load_all(file.read_text()):
            validator.validate(document)


@pytest.mark.parametrize(
    "document",
    [
        policy("a", action="strip"),
        policy("a", rules=[{"lables": ["a"]}]),
        yaml.safe_load(TEST.replace("stripped", "Strip")),
    ],
)
def test_the_schema_refuses_a_slip(validator, document):
    assert not validator.is_valid(document)


@pytest.mark.parametrize(
    ("typed", "offered"), [("fieldkeeper ign", "ignore-rules"), ("fieldkeeper lint -o sa", "sarif")]
)
def test_bash_completes_as_the_docs_set_it_up(typed, offered):
    (line,) = [each for each in (ROOT / "docs/reference/commands.md").read_text().splitlines() if "bash_source" in each]
    words = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}"
    script = f'{line}\n{words}; _fieldkeeper_completion fieldkeeper; echo "${{COMPREPLY[@]}}"'
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    assert subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True).stdout == f"{offered}\n"
