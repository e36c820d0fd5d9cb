"""The audit line."""

import json
from functools import partial
from pathlib import Path

import msgspec
import pytest

from tests.support.reviews import OPERATOR, encoded, entry, review
from webhook.admission.decide import decide
from webhook.admission.failure import on_failure
from webhook.admission.review import read_review
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.reporting.audit import audit_line
from webhook.reporting.audit_format import AuditLine
from webhook.sandbox import policy

CLAIMS = {"f:metadata": {"f:labels": {"f:l": {}}, "f:annotations": {"f:a": {}}}, "f:data": {"f:d": {}}}


def line(value="new", resource="configmaps", values="labels", judge=decide, **request):
    def version(manager, text):
        metadata = {"labels": {"l": text}, "annotations": {"a": text}, "managedFields": [entry(manager, CLAIMS)]}
        return {"metadata": metadata | {"uid": "1234", "resourceVersion": "7"}, "data": {"d": text}}

    chosen = PolicySet([parse_policy(policy("p", resource, rules=[{"paths": ["/"]}]))])
    body = review(version("portal", "old"), version("operator", value), resource=resource, **request)
    read = read_review(encoded(body))
    return audit_line(read, judge(read, chosen, 1_800_000_000.5), 1_800_000_000.5, values)


def test_a_line_has_the_fields_of_schema_1():
    found = json.loads(line(dryRun=True, userInfo={"username": OPERATOR, "groups": ["g"]}))
    assert found.pop("violations")[0] == {
        "policy": "p",
        "decision": "audited",
        "path": ".metadata.labels.l",
        "change": "changed",
        "owners": [{"manager": "portal"}],
        "basis": "observed",
        "old": "old",
        "new": "new",
        "claimedBy": ["portal"],
    }
    assert found == {
        "schema": 1,
        "time": "2027-01-15T08:00:00.500000Z",
        "uid": "705ab4f5",
        "decision": "audited",
        "dryRun": True,
        "user": OPERATOR,
        "groups": ["g"],
        "manager": "operator",
        "resource": "configmaps",
        "subresource": "",
        "namespace": "default",
        "name": "web",
        "objectUid": "1234",
        "resourceVersion": "7",
    }


@pytest.mark.parametrize(
    ("resource", "values", "shown"),
    [
        ("configmaps", "labels", "la"),
        ("configmaps", "all", "lad"),
        ("configmaps", "none", ""),
        ("secrets", "labels", "l"),
        ("secrets", "all", "l"),
    ],
)
def test_values_are_shown_as_asked_and_of_a_secret_only_a_labels(resource, values, shown):
    violations = json.loads(line(resource=resource, values=values))["violations"]
    assert "".join(each["path"][-1] for each in violations if each.keys() & {"old", "new"}) == shown


@pytest.mark.parametrize("fixture", [f"audit-schema-1{each}.jsonl" for each in ("", "-of-0.2", "-of-0.3")])
def test_released_lines_are_written_again_byte_for_byte(fixture):
    released = (Path(__file__).parents[1] / "fixtures" / fixture).read_bytes().splitlines()
    assert [msgspec.json.encode(msgspec.json.decode(each, type=AuditLine)) for each in released] == released


def test_a_late_line_names_the_policies_and_says_whether_the_write_passed():
    found = json.loads(line(judge=partial(on_failure, late=True)))
    assert [found[key] for key in ("decision", "policies", "allowed", "violations")] == ["late", ["p"], True, []]


def test_a_removed_label_has_a_null_new_value():
    violation = json.loads(line(object={"metadata": {}}, options={"fieldManager": "operator"}))["violations"][0]
    assert (violation["change"], violation["old"], violation["new"]) == ("removed", "old", None)


def test_a_value_is_cut_and_stays_text():
    odd = "\n\x1b[2J\x7f\x9b\u2028\u202e\U000e0001é"
    text = line(odd + "x" * 300).decode()
    assert text.removesuffix("\n").isprintable()
    assert json.loads(text)["violations"][0]["new"] == (odd + "x" * 300)[:256]
