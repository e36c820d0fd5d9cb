"""The costliest policy files are read, or refused, within the chart's memory limit. `-s` prints the peaks."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from tools.harness.release import CHART
from webhook.inputs.documents import POLICY_FILES
from webhook.inputs.policies import MAX_POLICIES, MAX_TOTAL
from webhook.policy.parse.policy import MAX_SIZE

pytestmark = pytest.mark.extended


def policy(name, rules, match=""):
    head = f"apiVersion: fieldkeeper.dev/v1alpha1\nkind: OwnershipPolicy\nmetadata: {{name: {name}}}\n"
    return f"---\n{head}spec: {{action: Strip, match: {{resources: [configmaps]{match}}}, rules: [{rules}]}}\n"


def _two(item, count, rules="{{labels: [{}]}}"):
    return "".join(policy(name, rules.format(", ".join(map(item, range(count))))) for name in "ab")


def _owned(number):
    return f"{{labels: [k], owners: [{{user: u{number}}}]}}"


_VALUES = min(MAX_SIZE.values, MAX_TOTAL.values // 2) - 100
_LONG_PATHS = MAX_TOTAL.characters // 2 // 1024

WITHIN = {
    "the most policies": lambda: "".join(
        policy(f"p{n}", "{labels: [k]}", f", names: [n{n}]") for n in range(MAX_POLICIES)
    ),
    "the most labels": lambda: _two("k{}".format, _VALUES),
    "the most rules": lambda: _two(
        "{{labels: [k{}]}}".format, min(_VALUES // 3, int(POLICY_FILES.values) // 8 - 20), "{}"
    ),
    "the longest paths": lambda: _two(lambda n: f"/data{n:04}" + "/ab" * 337, _LONG_PATHS, "{{paths: [{}]}}").replace(
        "configmaps", "widgets.example.com"
    ),
    "the most owners to compare": lambda: "".join(policy(f"p{n}", _owned(n)) for n in range(MAX_POLICIES)),
    "the most maps beside a policy": lambda: (
        policy("a", "{labels: [k]}")
        + "---\napiVersion: v1\nkind: Other\nspec: ["
        + "{}," * (int(POLICY_FILES.values) - 100)
        + "]"
    ),
}
BEYOND = {
    "bytes": lambda: "#" * (POLICY_FILES.size + 1),
    "values in YAML": lambda: "a: [" + "{}," * (POLICY_FILES.size // 3 - 2) + "]",
    "values in JSON": lambda: json.dumps([{}] * (POLICY_FILES.size // 3 - 2), separators=(",", ":")),
    "nested JSON": lambda: "[" + "[[[[[[[[]]]]]]]]," * (POLICY_FILES.size // 17 - 1) + "0]",
    "documents": lambda: "a\n---\n" * (int(POLICY_FILES.values) - 1),
    "unknown keys": lambda: policy("a", "{" + ", ".join(f"k{n}: 0" for n in range(_VALUES)) + "}"),
    "empty lines": lambda: "\n" * (POLICY_FILES.size - 10) + "a: b: c",
    "a rendered ConfigMap": lambda: (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {labels: {fieldkeeper.dev/policies: a}}\n"
        + "spec: ["
        + "{}," * (int(POLICY_FILES.values) - 100)
        + "]\n"
        + "data:\n  policies.yaml: |\n    a: ["
        + "{}," * (int(POLICY_FILES.values) - 100)
        + "]"
    ),
}


@pytest.mark.parametrize("case", WITHIN | BEYOND)
def test_lint_fits_a_pod(tmp_path, case):
    file, output = tmp_path / "policies.yaml", tmp_path / "output"
    file.write_text((WITHIN | BEYOND)[case]())
    with (
        output.open("w") as out,
        subprocess.Popen([sys.executable, "-m", "webhook", "lint", file], stdout=out, stderr=out) as lint,
    ):
        _, status, usage = os.wait4(lint.pid, 0)
    peak = usage.ru_maxrss / 2**10
    print(f"\n{case}: {peak:.0f} MiB, {usage.ru_utime + usage.ru_stime:.1f} s of CPU")

    limit = yaml.safe_load((CHART / "values.yaml").read_text())["resources"]["limits"]["memory"]
    assert peak < int(limit.removesuffix("Mi"))
    assert os.waitstatus_to_exitcode(status) == (case in BEYOND)
    assert output.read_text().splitlines()[-1].startswith(str(file)) == (case in BEYOND)
