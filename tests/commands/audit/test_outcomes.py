"""`audit` tells changes that took effect from those that were stopped, exempted or only tried."""

from tests.support.audit_lines import TIER, as_log, audit_line
from tests.support.command import data, run


def test_exempted_writes_and_dry_runs_rank_nobody():
    lines = [
        *(audit_line(at=at, user="migration", decision="exempted") for at in range(4)),
        *(audit_line(at=at, user="preview", decision="audited", dryRun=True) for at in range(3)),
        audit_line(user="operator", decision="audited"),
    ]

    groups = data("audit", "--dry-runs", stdin=as_log(lines))["groups"]

    assert [(group["user"], group["decisions"]) for group in groups] == [
        ("operator", {"audited": 1}),
        ("migration", {"exempted": 4}),
        ("preview", {"dry run": 3}),
    ]


def test_the_list_marks_a_dry_run():
    log = as_log([audit_line(decision="audited", dryRun=True)])

    for form in ("table", "csv"):
        assert "audited (dry run)" in run("audit", "--list", "--dry-runs", "-o", form, stdin=log).stdout


def test_the_list_marks_a_change_that_went_through_beside_one_that_was_stripped():
    def listed(decision):
        line = audit_line(decision=decision)
        line["violations"].append(line["violations"][0] | {"path": ".data.a", "decision": "audited"})
        return run("audit", "--list", stdin=as_log([line])).stdout

    assert f'{TIER}: "gold" -> "tin"; .data.a: "gold" -> "tin" (audited)' in listed("stripped")
    assert "audited" not in listed("denied")
