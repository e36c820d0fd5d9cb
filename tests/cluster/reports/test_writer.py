"""How audit lines become rows of reports."""

import msgspec
import pytest
import yaml

from tests.cluster.reports.lines import PATH, at, field, line
from tests.support.writers import new_namespace
from tools.harness.release import CLUSTER_REPORTS, ROOT
from webhook.cluster.reports import merging, writer
from webhook.errors import UserError
from webhook.history.reports import read_reports
from webhook.kube.connection import connect
from webhook.kube.errors import UnreachableError
from webhook.sandbox import wait_for

DAY = 86_400
FIXTURE = ROOT / "tests" / "fixtures" / "ownership-report-v1alpha1.yaml"


def test_two_replicas_add_up_in_one_row_that_keeps_the_last_different_values(replicas):
    one, two = replicas.new(), replicas.new()
    for number in range(8):
        replicas.count([one, two][number % 2], field(old=f"v{number + 1}", new=f"v{number}"))
    for _ in range(20):
        replicas.count(one, field(old="v9", new=None))
    replicas.count(one, dry_run=True)
    one.save()
    two.save()

    [row] = replicas.rows()
    assert (row.path, row.user, row.decision, row.count, row.writes) == (PATH, "operator", "stripped", 28, 28)
    assert (row.first, row.last) == (at(1), at(28))
    assert [each.new for each in row.recent] == ["v3", "v4", "v5", "v6", "v7", None]
    assert row.as_line(row.recent[0]).violations == [field(old="v4", new="v3")]


def test_a_write_counts_once_however_many_fields_it_has_or_none(replicas):
    one = replicas.new()
    replicas.count(one, field(".a", "audited"), field(".b"), field(".c"))
    replicas.count(one, decision="late", violations=[])
    one.save()
    assert {row.path: (row.decision, row.count, row.writes) for row in replicas.rows()} == {
        ".a": ("audited", 1, 0), ".b": ("stripped", 1, 1), ".c": ("stripped", 1, 0), "": ("late", 1, 1),
    }  # fmt: skip
    assert replicas.stored()[0]["totals"]["writes"] == 2


def test_logs_and_reports_together_count_each_write_once(replicas):
    gone, one, two = replicas.new(), replicas.new(), replicas.new()
    for _ in range(10):
        replicas.count(gone)
    gone.stop()
    logged = [replicas.count(each, field(old="a", new=str(replicas.now))) for each in (one, two, one, two)]
    two.save()  # the lines of the first lie within the row's time, and are not in it
    of_an_older_version = line(5, replicas.team)

    [left] = replicas.history(*logged, *logged, of_an_older_version).rows()
    assert (left.count, left.writes, left.recent) == (10, 10, [])
    one.save()
    assert [row.count for row in replicas.history(*logged).rows()] == [10]
    assert [row.count for row in replicas.history().rows()] == [14]


def test_lines_of_replicas_that_a_report_no_longer_lists_are_still_counted_once(replicas, monkeypatch):
    monkeypatch.setattr(merging, "MAX_REPLICAS", 1)
    logged = []
    for replica in replicas.new(), replicas.new(), replicas.new():
        logged.append(replicas.count(replica))
        replica.stop()
    assert len(replicas.stored()[0]["progress"]) == 1
    assert [row.count for row in replicas.history(*logged[:2]).rows()] == [1]


def test_an_update_whose_answer_is_lost_is_not_added_again(replicas, monkeypatch):
    one, update = replicas.new(), replicas.store.update

    def lose_the_answer(*arguments):
        update(*arguments)
        raise UnreachableError("timed out")

    replicas.count(one)
    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(replicas.store, "update", lose_the_answer)
        one.save()
    replicas.count(one)
    one.save()
    assert [row.count for row in replicas.rows()] == [2]


def test_a_replica_that_loses_a_race_adds_to_what_the_other_wrote(replicas, monkeypatch):
    one, two, find = replicas.new(), replicas.new(), replicas.client.find

    def let_the_other_in(*arguments):
        found = find(*arguments)
        monkeypatch.setattr(replicas.client, "find", find)
        two.save()
        return found

    for total in 2, 4:  # a race to create, and one to update
        replicas.count(one)
        replicas.count(two)
        monkeypatch.setattr(replicas.client, "find", let_the_other_in)
        one.save()
        assert [row.count for row in replicas.rows()] == [total]


def test_a_report_keeps_the_newest_rows_that_fit_and_says_what_is_missing(replicas):
    one = replicas.new()
    logged = [replicas.count(one, field(f".f{n}", old="x" * 256, new="y" * 256)) for n in range(503)]
    one.save()
    assert [each.counted_as for each in logged[writer.MAX_WAITING_ROWS_PER_REPORT :]] == ["", "", ""]
    rows = replicas.rows()
    assert merging.MAX_ROW_BYTES * 0.9 < len(msgspec.json.encode(rows)) < merging.MAX_ROW_BYTES * 1.01
    assert rows[0].path == ".f499"
    dropped, uncounted = replicas.history().notes
    assert f"1 report dropped rows from before {at(500 - len(rows)):%FT%TZ}" in dropped
    assert "could not put 3 writes" in uncounted


def test_a_namespace_that_refuses_its_report_holds_up_no_other_and_is_given_up(replicas):
    admin, one, full = replicas.release.admin, replicas.new(), f"{replicas.team}-full"
    quotas, limit = (
        f"{new_namespace(replicas.release.cluster, full)}/resourcequotas",
        "count/ownershipreports.fieldkeeper.dev",
    )
    admin.create(quotas, {"metadata": {"name": "a"}, "spec": {"hard": {limit: "0"}}}).check()
    admin.patch(f"{quotas}/a/status", {"status": {"hard": {limit: "0"}, "used": {limit: "0"}}}).check()
    empty = {"apiVersion": "fieldkeeper.dev/v1alpha1", "kind": "OwnershipReport", "metadata": {"name": "a"}}
    wait_for("the quota", lambda: admin.create(replicas.release.reports(full), empty, dryRun="All").code == 403)

    replicas.count(one, namespace=full)
    replicas.count(one)
    for _ in range(2):
        with pytest.raises(UserError, match=f"the OwnershipReport fieldkeeper in {full}: .*exceeded quota"):
            one.save()
        assert [row.count for row in replicas.rows()] == [1]
        replicas.now += writer.RETRY_FOR.total_seconds()
    one.save()
    assert replicas.history().notes == ["the pods could not put 1 write in any report"]


def test_what_is_too_old_goes_even_from_a_report_that_nobody_writes_to(replicas):
    one = replicas.new()
    replicas.count(one, field(".quiet"), field(".busy", old="a", new="b"))
    replicas.now = 20 * DAY
    replicas.count(one, field(".busy", old="c", new="d"))
    one.save()

    replicas.now = 31 * DAY
    replicas.upkeep.run()
    assert [(row.path, [each.old for each in row.recent]) for row in replicas.rows()] == [(".busy", ["c"])]
    replicas.now = 51 * DAY
    replicas.upkeep.run()
    assert replicas.stored() == []
    one.save()
    assert replicas.history().periods == [(at(21 * DAY).timestamp(), at(51 * DAY).timestamp())]


def test_the_covered_time_leaves_out_what_a_kill_lost_and_the_time_of_a_pause(replicas):
    def periods():
        return [tuple(round(time - at(0).timestamp()) for time in each) for each in replicas.history().periods]

    first, killed, steady = replicas.new(), replicas.new(), replicas.new()
    for replicas.now, step in (
        (50, first.stop),
        (100, killed.save),
        (200, lambda: steady.set_reached(False)),
        (300, lambda: steady.set_reached(True)),
        (400, steady.save),
        (500, steady.save),
    ):
        step()
    assert periods() == [(0, 100), (130, 200), (300, 500)]


def test_the_crd_keeps_every_field_of_the_first_version_and_it_still_opens(replicas):
    saved = list(yaml.safe_load_all(FIXTURE.read_text()))
    for each in saved:
        each["metadata"]["namespace"] = replicas.team
        replicas.release.admin.create(replicas.release.reports(replicas.team), each, fieldValidation="Strict").check()

    history = read_reports(replicas.client, replicas.team)
    label, ports, late = history.rows()
    assert (late.as_line().allowed, late.as_line().violations) == (True, [])
    assert (label.user, label.count, label.owners[0].manager) == (
        "system:serviceaccount:operators:pipelines",
        3,
        "portal",
    )
    assert [(each.old, each.new) for each in label.recent] == [("silver", "bronze"), ("gold", None)]
    assert ports.recent[0].old == [{"port": 80}]
    assert history.periods == [(at(0).timestamp(), at(600).timestamp())]


def test_one_who_may_not_read_reports_is_told_so(installed):
    cluster = installed.cluster
    history = read_reports(connect(str(cluster.kubeconfig(cluster.service_account("default/nobody")))))
    assert (list(history.rows()), history.periods) == ([], [])
    assert [note.partition(":")[0] for note in history.notes] == [
        "the ClusterOwnershipReports are left out",
        "the OwnershipReports are left out",
    ]


def test_a_cluster_report_and_a_backlog_of_the_first_version_still_open(replicas):
    for each in yaml.safe_load_all(FIXTURE.with_name("cluster-ownership-report-v1alpha1.yaml").read_text()):
        replicas.release.admin.create(CLUSTER_REPORTS, each, fieldValidation="Strict").check()
    assert {(row.resource, row.name, row.count) for row in replicas.history().rows()} == {
        ("secrets", "database", 5),
        ("namespaces", "team-a", 1),
    }
