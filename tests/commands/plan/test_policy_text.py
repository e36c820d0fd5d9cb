"""`plan --write` gives the policies back in the form that it was given, with the user's text as it was."""

import json

import pytest
import yaml

from tests.support.command import SAVED_AS, run
from tools.harness.release import CHART
from webhook.commands.common.fences import Fence
from webhook.commands.plan.files import check_target, read_policy_files
from webhook.commands.plan.policy_text import check_form, with_fences
from webhook.errors import UserError
from webhook.history.events import Party
from webhook.history.habits import Conduct, Habit
from webhook.inputs.chart import DEFAULT_POLICY
from webhook.inputs.policies import check_policies
from webhook.sandbox import policy

OTHER = "{name: other, spec: {match: {resources: [nodes]}, rules: [{labels: [zone]}]}}"
POLICY = policy("namespace-labels", rules=[{"labels": ["*"]}], action="Strip")
VALUES = {
    "no list": "# Ours.\nreplicas: 3  # one a zone\n",
    "an empty list": "policies: []\n# Ours.\nreplicas: 3\n",
    "an empty list with a comment": "policies: []  # Ours.\nreplicas: 3\n",
    "a key with no value": "policies:\n# Ours.\nreplicas: 3\n",
    "a list": f"policies:\n  # Ours.\n  - {OTHER}\nreplicas: 3\n",
    "a list that is not indented": f"replicas: 3\npolicies: # Ours.\n- {OTHER}",
    "a list on one line": f"# Ours.\npolicies: [{OTHER}]\nreplicas: 3\n",
    "a parent chart's": "fieldkeeper:\n    replicas: 3\n# Ours.\nredis:\n    policies: []\n",
    "a parent chart's, with no value": "fieldkeeper: {}\nreplicas: 3\n",
    "text after a block": "# Ours.\nreplicas: 3\nnote: |\n  é\n",
    "markers": "---\n# Ours.\nreplicas: 3\n...\n",
    "JSON": '{"replicas": 3}',
    "nothing set": "null\n",
    "only comments": "# Ours.\n",
}


def fence(user="system:serviceaccount:operators:pipelines", path=".metadata.labels.tier"):
    made = Fence(Conduct(Party(user), Habit.WIPES, reason="It wipes."), "namespaces", DEFAULT_POLICY, {path})
    made.take_a_name([])
    return made


def written(folder, content, name="values.yaml", to_audit=(), added=None):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    files, _ = read_policy_files([str(folder / name)])
    check_form(files)
    text = with_fences(files, [added or fence()], to_audit)
    (folder / "out.yaml").write_text(text)
    return text, {each.name: str(each.action) for each in check_policies([folder / "out.yaml"]).valid().policies}


@pytest.mark.parametrize("given", VALUES.values(), ids=VALUES)
def test_values_get_the_fence_and_keep_everything_else(given, tmp_path):
    text, actions = written(tmp_path, given)

    before, after = yaml.safe_load(given) or {}, yaml.safe_load(text)
    for values in before, after:
        values.get("fieldkeeper", values).pop("policies", None)
    assert after == before
    assert ("# Ours." in text) == ("# Ours." in given)
    assert actions == {"namespace-labels": "Audit", "fence-operators-pipelines": "Strip"} | (
        {"other": "Audit"} if "other" in given else {}
    )


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_way_that_a_file_was_saved_makes_no_difference(form, tmp_path):
    assert written(tmp_path, SAVED_AS[form](VALUES["a list"])) == written(tmp_path, VALUES["a list"])


@pytest.mark.parametrize(
    "given",
    [
        "# Ours.\n" + yaml.safe_dump(POLICY),
        json.dumps(POLICY),
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [POLICY]}),
        "# é\ndefaultPolicy: {action: 'Strip', enabled: true}\n",
    ],
    ids=["a policy", "JSON", "a List", "values"],
)
def test_a_policy_that_is_not_safe_is_set_to_audit_and_any_other_is_left(given, tmp_path):
    text, left = written(tmp_path, given, "given.yaml")
    _, changed = written(tmp_path, given, "given.yaml", ["namespace-labels"])

    assert left == {"namespace-labels": "Strip", "fence-operators-pipelines": "Strip"}
    assert changed == left | {"namespace-labels": "Audit"}
    assert text.startswith(given) or given.startswith("{")
    run("lint", "--strict", tmp_path / "out.yaml")


@pytest.mark.parametrize("odd", ["a\naction: Deny", "\x1b[2J", "a\u2028b", "no", "x: [", "😀" * 200])
def test_odd_names_stay_text(odd, tmp_path):
    text, actions = written(tmp_path, "replicas: 3\n", added=fence(odd, f".metadata.labels[{json.dumps('no')}]"))

    (added,) = yaml.safe_load(text)["policies"]
    assert (added["spec"]["restrict"], added["spec"]["rules"][0]["labels"]) == ([{"user": odd}], ["no"])
    assert sorted(actions.values()) == ["Audit", "Strip"]
    assert text.replace("\n", "").isprintable()


def test_any_key_of_the_chart_marks_a_values_file_whatever_its_name(tmp_path):
    for key in yaml.safe_load((CHART / "values.yaml").read_text()):
        assert (
            "fence-operators-pipelines"
            in written(tmp_path, f"{key}: {{}}\n" if key == "defaultPolicy" else f"{key}: []\n", "prod.yaml")[1]
        )


def test_what_cannot_be_written_as_one_file_is_refused(tmp_path):
    (tmp_path / "values.yaml").write_text("replicas: 3\n")
    (tmp_path / "more.yaml").write_text(yaml.safe_dump(policy("more", rules=[{"labels": ["a"]}])))
    labels = {"fieldkeeper.dev/policies": "true"}
    rendered = {"kind": "ConfigMap", "metadata": {"labels": labels}, "data": {"policies.yaml": yaml.safe_dump(POLICY)}}

    with pytest.raises(UserError, match="values or policies, not both"):
        check_form(read_policy_files([str(tmp_path)])[0])
    with pytest.raises(UserError, match="give the values file"):
        written(tmp_path, yaml.safe_dump(rendered), "rendered.yaml")


@pytest.mark.parametrize(
    ("target", "said"),
    [("audit.jsonl", "not overwritten"), ("-", "name of a file"), ("no/a.yaml", "folder"), ("a.json", "name a.yaml")],
)
def test_it_never_writes_over_a_log(target, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audit.jsonl").write_text("{}")

    with pytest.raises(UserError, match=said):
        check_target(target)
