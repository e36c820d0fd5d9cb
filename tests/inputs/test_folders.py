"""A folder of policies may hold what a repository keeps beside them."""

import pytest
from click.testing import CliRunner

from tests.inputs.test_files import CLEAN
from webhook.cli.main import main

PATCH = "apiVersion: fieldkeeper.dev/v1alpha1\nkind: OwnershipPolicy\nmetadata: {name: labels}\nspec: {action: Deny}\n"
OPERATIONS = "- {op: replace, path: /spec/action, value: Deny}\n"
NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"
HEAD = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"


def run(folder, files, *command):
    for name, text in ({"base/policy.yaml": CLEAN} | files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return CliRunner().invoke(main, [*command, str(folder)])


@pytest.mark.parametrize(
    "files",
    [
        {"base/kustomization.yaml": HEAD + "resources: [policy.yaml]\n"},
        {"kustomization.yml": "resources: [base/policy.yaml, ns.yaml]\n", "ns.yaml": NAMESPACE},
        {"kustomization.yaml": "configMapGenerator: [{name: a, files: [k=./app.json]}]\n", "app.json": '{"a": 1}'},
        {"kustomization.yaml": "patches: [{path: p.yaml, target: {kind: Namespace}}]\n", "p.yaml": OPERATIONS},
        {"kustomization.yaml": ""},
    ],
    ids=["plain", "no kind", "generator", "another kind's patch", "empty"],
)
def test_a_kustomization_and_its_inputs_are_passed_over(tmp_path, files):
    result = run(tmp_path, files, "lint", "--strict")
    assert (result.exit_code, result.output) == (0, "1 policy is valid\n")


@pytest.mark.parametrize(
    ("patches", "text"),
    [
        ("patches: [{path: p.yaml}]", PATCH),
        ("patchesStrategicMerge: [p.yaml]", PATCH),
        ("patches: [{path: p.yaml, target: {kind: OwnershipPolicy}}]", OPERATIONS),
        ("patches: [{patch: 'kind: OwnershipPolicy'}]", ""),
    ],
)
def test_a_patch_on_a_policy_is_a_warning_to_lint_and_stops_a_command_that_would_use_it(tmp_path, patches, text):
    files = {"prod/kustomization.yaml": f"resources: [../base]\n{patches}\n", "prod/p.yaml": text}
    linted = run(tmp_path, files, "lint")
    configured = run(tmp_path, files, "webhook-config", "--url=https://localhost", "--policy")
    assert (linted.exit_code, configured.exit_code) == (0, 1)
    assert "kustomization.yaml:2: warning: this patch is not applied" in linted.stderr
    assert "kustomize build" in configured.stderr


def test_a_misspelt_policy_in_a_folder_is_still_an_error(tmp_path):
    result = run(tmp_path, {"other.yaml": CLEAN.replace("OwnershipPolicy", "OwnerPolicy")}, "lint")
    assert (result.exit_code, "other.yaml:2" in result.stderr) == (1, True)


def test_lint_fails_on_two_files_that_leave_nobody_who_may_write(tmp_path):
    files = {
        f"{name}.yaml": CLEAN.replace("name: labels", f"name: {name}") + f"      owners: [{{serviceAccount: x/{name}}}]"
        for name in "ab"
    }
    result = run(tmp_path, files, "lint")
    assert result.exit_code == 1
    assert "a.yaml:12: spec.rules[0].owners: none of these owners may write" in result.stderr
