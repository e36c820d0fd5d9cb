"""`--list`, `--object`, `-o csv`, and the lines of late answers, creates and exemptions."""

import csv
import io

import pytest
import yaml

from tests.support.audit_lines import OPERATOR, PORTAL, TIER, as_log, audit_line
from tests.support.command import data, run

WEB = {"resource": "deployments.apps", "namespace": "shop", "name": "web"}
LOG = as_log([audit_line(at=20, **WEB), audit_line(at=0), audit_line("a", None, at=10, name="web")])


def rows(*options, stdin):
    return list(csv.DictReader(io.StringIO(run("audit", "-o", "csv", *options, stdin=stdin).stdout)))


def test_the_list_has_a_row_a_write_with_the_oldest_first():
    table = [line.split(None, 5) for line in run("audit", "--list", stdin=LOG).stdout.splitlines()]

    assert table[1] == [
        "2026-12-25T14:00:00Z",
        "stripped",
        "operators/pipelines",
        "namespaces",
        "team-a",
        f'{TIER}: "gold" -> "tin"',
    ]
    assert [row[4:] for row in table[2:4]] == [["web", f'{TIER}: "a" -> <none>'], ["shop/web", table[1][5]]]
    assert table[-1] == ["3", "writes."]


@pytest.mark.parametrize("log", [LOG, ""])
def test_the_list_as_data_can_be_read_again(log):
    listed = run("audit", "--list", "-o", "json", stdin=log).stdout

    assert yaml.safe_load(run("audit", "--list", "-o", "yaml", stdin=log).stdout) == data("audit", "--list", stdin=log)
    assert data("audit", stdin=listed)["groups"] == data("audit", stdin=log)["groups"]


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("web", ["namespaces", "deployments.apps"]),
        ("shop/web", ["deployments.apps"]),
        ("shop/*", ["deployments.apps"]),
        ("deployment/web", ["deployments.apps"]),
        ("Deployments.apps/shop/web", ["deployments.apps"]),
        ("namespace/web", ["namespaces"]),
        ("ns/web", ["namespaces"]),
        ("team-*", ["namespaces"]),
        ("secret/web", []),
    ],
)
def test_an_object_is_named_in_any_of_the_usual_ways(glob, found):
    assert [line["resource"] for line in data("audit", "--list", "--object", glob, stdin=LOG)] == found


def test_times_are_listed_in_utc():
    (line,) = data("audit", "--list", stdin=as_log([audit_line(time="2026-12-25T19:30:00+05:30")]))

    assert line["time"] == "2026-12-25T14:00:00Z"


def test_csv_has_a_row_a_group_or_a_write():
    two = audit_line()
    two["violations"] += audit_line("x", {"k": 1}, field={"path": ".spec.a"})["violations"]

    (write,) = rows("--list", stdin=as_log([two]))
    group = rows(stdin=LOG)[0]

    assert (write["time"], write["fields"]) == ("2026-12-25T14:00:00Z", f"{TIER}\n.spec.a")
    assert (write["old"], write["new"]) == ("gold\nx", 'tin\n{"k": 1}')
    assert (group["count"], group["user"], group["objects"]) == ("2", OPERATOR, "team-a\nweb")


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\uff1d1", "007", "1.10", "1e5", ".5", "2026-01-02", "TRUE", "mar-1", "'a"],
)
def test_a_cell_that_a_spreadsheet_would_convert_is_marked_as_text(text):
    log = as_log([audit_line(text, text, user=text, manager=text, name=text)])

    (write,), (group,) = rows("--list", stdin=log), rows(stdin=log)

    assert {*(write[key] for key in ("old", "new", "user", "manager", "name")), group["objects"]} == {"'" + text}


def test_other_cells_are_as_they_were_but_for_control_characters():
    (write,) = rows("--list", stdin=as_log([audit_line('a,"b";=c é', "\t=1\r\n\x1b")]))

    assert (write["old"], write["new"]) == ('a,"b";=c é', r"\t=1\r\n\x1b")


def test_a_late_write_with_no_violations_is_counted_and_shown():
    log = as_log([audit_line(decision="late", violations=[], policies=["labels"], allowed=True), audit_line(at=9)])

    late = next(group for group in data("audit", stdin=log)["groups"] if not group["path"])

    assert (late["decisions"], late["policies"]) == ({"late": 1}, ["labels"])
    assert "<not judged> (let through)" in run("audit", "--list", stdin=log).stdout
    assert data("audit", "--decision", "stripped", stdin=log)["writes"] == 1
    assert data("audit", "--decision", "late", stdin=log)["writes"] == 1
    assert run("audit", "--suggest", stdin=log).stdout.count("- labels:") == 1


def test_reasons_messages_creates_and_presumed_owners_are_shown():
    log = as_log(
        [
            audit_line(decision="exempted", field={"reason": "INC-42"}, owners=[{"user": PORTAL, "presumed": True}]),
            audit_line(None, "x", at=9, operation="CREATE", name="", owners=[], field={"message": "Ask #platform"}),
        ]
    )

    listed, summary = run("audit", "--list", stdin=log).stdout, run("audit", stdin=log).stdout

    assert '"tin" (INC-42)' in listed
    assert "<unnamed> (on create)" in listed
    assert "self-service/portal-api(presumed)" in summary
    assert [group["notes"] for group in data("audit", stdin=log)["groups"]] == [["Ask #platform"], ["INC-42"]]


def test_a_create_that_both_webhooks_judged_counts_once():
    calls = audit_line(operation="CREATE"), audit_line(operation="CREATE", at=0.01, decision="denied")

    assert [line["decision"] for line in data("audit", "--list", stdin=as_log(calls))] == ["denied"]


@pytest.mark.parametrize("options", [["--list"], ["-o", "csv"]])
def test_a_suggestion_is_no_table(options):
    assert "leave out" in run("audit", "--suggest", *options, stdin=LOG, code=2).stderr
