"""Files as people save them give what clean ones give, or a message that names the cause."""

import json

import pytest
import yaml
from click.testing import CliRunner

from webhook.cli.main import main
from webhook.inputs.policies import load_policies

CLEAN = """\
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipPolicy
metadata:
  name: labels
spec:
  action: Strip
  match:
    resources: [namespaces]
  exempt: [{user: zoë, until: "2030-01-01T00:00:00Z"}]
  rules:
    - labels: ["*"]
"""
DATA = yaml.safe_load(CLEAN)
AS_JSON = json.dumps(DATA, indent="\t", ensure_ascii=False)
SAVED = {
    "bom.yaml": CLEAN.encode("utf-8-sig"),
    "crlf.yaml": CLEAN.replace("\n", "\r\n").encode(),
    "powershell.yaml": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "big-endian.yaml": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "empty-documents.yml": f"---\n# nothing\n---\n{CLEAN}---\n...\n".encode(),
    "unquoted-time.YAML": CLEAN.replace('"2030-01-01T00:00:00Z"', "2030-01-01T00:00:00Z").encode(),
    "list.yaml": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [DATA]}).encode(),
    "tabs.json": AS_JSON.encode(),
    "powershell.json": AS_JSON.encode("utf-16"),
    "array.json": json.dumps([DATA]).encode(),
    "joined.yaml": ("\ufeff# one file\n---\n\ufeff" + CLEAN).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_same_policy(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert [policy.document for policy in load_policies([tmp_path])] == [DATA]


def test_a_mounted_config_map_gives_each_policy_once(tmp_path):
    (tmp_path / "..2030_01_01").mkdir()
    (tmp_path / "..2030_01_01" / "policy.yaml").write_text(CLEAN)
    (tmp_path / "..data").symlink_to("..2030_01_01")
    (tmp_path / "policy.yaml").symlink_to("..data/policy.yaml")
    assert len(load_policies([tmp_path, tmp_path / "policy.yaml", tmp_path / "..data"])) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "  action: Deny\n", ':12: the key "action" is already on line 6'),
        (CLEAN + CLEAN, "start a new document with ---"),
        (CLEAN.replace("    resources", "\tresources"), ":8: not valid YAML or JSON: a tab is used"),
        (CLEAN.replace('"*"', "*"), ":11: not valid YAML or JSON: a value that starts with *"),
        (CLEAN.replace('["*"]', "\n      - */name"), ":12: not valid YAML or JSON: a value that starts with *"),
        (CLEAN.replace("Strip", "strip"), ':6: spec.action: "strip" is not one of'),
        (CLEAN.replace("labels: [", "lables: ["), ':11: spec.rules[0].lables: unknown field "lables"; did you mean'),
        (CLEAN.replace("Strip", '"\\e[2J"'), ':6: spec.action: "\\x1b[2J"'),
        (CLEAN.replace("Strip", "!!python/name:os.getcwd"), "YAML tags are not taken"),
        (f"{CLEAN}---\n{CLEAN}", ':16: a policy named "labels" is already at'),
        (AS_JSON.replace('"action"', '"action": "Deny", "action"'), 'the key "action" is already'),
        (CLEAN.encode("latin-1"), ":9: not UTF-8 or UTF-16"),
        ("a: " + "[" * 100_000, "nests deeper"),
        ("a: &a [*a]", "aliases"),
        (f"```yaml\n{CLEAN}```", ":1: not valid YAML or JSON: this is a Markdown fence"),
        (CLEAN.replace("kind: ", "kind:\xa0"), "a no-break space"),
        ("", "no policy in"),
    ],
    ids=range(17),
)
def test_lint_names_the_file_the_line_and_the_cause(tmp_path, content, message):
    file = tmp_path / "policy.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    result = CliRunner().invoke(main, ["lint", str(file)])
    assert result.exit_code == 1
    assert str(file) in result.stderr
    assert message in result.stderr


def test_a_warning_fails_lint_only_if_asked(tmp_path):
    (tmp_path / "policy.yaml").write_text(CLEAN.replace('labels: ["*"]', "paths: [/spec]"))
    results = [CliRunner().invoke(main, ["lint", str(tmp_path), *flags]) for flags in ([], ["--strict"])]
    assert [result.exit_code for result in results] == [0, 1]
    assert "policy.yaml:11: warning:" in results[0].stderr


def test_a_rule_that_can_never_work_fails_lint_and_still_loads(tmp_path):
    (tmp_path / "policy.yaml").write_text(CLEAN.replace('labels: ["*"]', "{annotations: [a], split: {keys: [id]}}"))
    linted = CliRunner().invoke(main, ["lint", str(tmp_path)])
    assert linted.exit_code == 1
    assert "policy.yaml:11: spec.rules[0].split:" in linted.stderr
    assert (
        CliRunner().invoke(main, ["webhook-config", "--url=https://localhost", f"--policy={tmp_path}"]).exit_code == 0
    )


def test_a_policy_that_needs_the_cluster_is_a_warning_to_lint_and_an_error_without_one(tmp_path):
    selecting = CLEAN.replace("[namespaces]", "[pods]\n    namespaceSelector: {matchLabels: {a: b}}")
    (tmp_path / "policy.yaml").write_text(selecting)
    commands = ["lint"], ["lint", "--watch"], ["webhook-config", "--url=https://localhost", "--policy"]
    results = [CliRunner().invoke(main, [*command, str(tmp_path)]) for command in commands]
    assert [(each.exit_code, "without --watch" in each.stderr) for each in results] == [
        (0, True),
        (0, False),
        (1, True),
    ]


def test_too_many_policies_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("webhook.inputs.policies.MAX_POLICIES", 2)
    for number, exit_code in enumerate([0, 0, 1]):
        (tmp_path / f"{number}.yaml").write_text(CLEAN.replace("name: labels", f"name: p{number}"))
        result = CliRunner().invoke(main, ["lint", str(tmp_path)])
        assert (result.exit_code, "more than 2 policies" in result.stderr) == (exit_code, bool(exit_code))


def with_labels(name, labels):
    return CLEAN.replace("name: labels", f"name: {name}").replace('["*"]', f"[{labels}]")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (lambda: [CLEAN + "#" * 8 * 2**20], "larger than 8 MiB"),
        (lambda: [with_labels("a", "a," * 300_000)], "more than 300,000 keys and values"),
        (lambda: [json.dumps([0] * 300_001)], "more than 300,000 keys and values"),
        (lambda: [with_labels("a", f"&long {'a' * 1000}" + ", *long" * 1500)], "a policy holds at most"),
        (lambda: [with_labels(name, f"&long {'a' * 1000}" + ", *long" * 1100) for name in "ab"], "text in all"),
    ],
    ids=["bytes", "values", "values in JSON", "one policy", "all policies"],
)
def test_each_limit_has_a_refusal_that_names_it(tmp_path, files, message):
    for number, text in enumerate(files()):
        (tmp_path / f"{number}.yaml").write_text(text)
    result = CliRunner().invoke(main, ["lint", str(tmp_path)])
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr


def test_a_file_that_is_all_faults_gets_only_its_first(tmp_path):
    (tmp_path / "policy.yaml").write_text(with_labels("a", "a=b," * 5000))
    result = CliRunner().invoke(main, ["lint", str(tmp_path)])
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 100)


def test_a_key_whose_value_was_commented_out_is_a_warning(tmp_path):
    (tmp_path / "policy.yaml").write_text(CLEAN + "      owners:\n      # - user: alice\n")
    result = CliRunner().invoke(main, ["lint", str(tmp_path)])
    assert result.exit_code == 0
    assert "policy.yaml:12: warning: spec.rules[0].owners: it has no value" in result.stderr
