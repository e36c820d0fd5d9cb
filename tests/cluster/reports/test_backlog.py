"""A write is in the history from the first round after it, however many reports are waiting."""

import pytest

from tests.cluster.reports.lines import at
from tests.support.writers import new_namespace
from webhook.cluster.reports import backlog, writer
from webhook.kube.errors import UnreachableError


@pytest.fixture
def teams(replicas, monkeypatch):
    monkeypatch.setattr(backlog, "_PART_BYTES", 1000)
    names = [f"{replicas.team}-{number}" for number in range(5)]
    for each in names:
        new_namespace(replicas.release.cluster, each)
    return names


def count_in_each(replicas, replica, teams):
    return [replicas.count(replica, namespace=each) for each in teams]


def in_history(replicas, *lines):
    return sum(row.writes for row in replicas.history(*lines).rows())


def in_own_reports(replicas, teams):
    return [sum(row.writes for row in replicas.rows(each)) for each in teams]


def test_a_round_writes_so_many_reports_and_the_history_has_every_write_once(replicas, teams):
    one = replicas.new()
    logged = count_in_each(replicas, one, teams)
    one.save(limit=2)
    assert in_own_reports(replicas, teams) == [1, 1, 0, 0, 0]
    assert len(replicas.of_the_cluster()) > 1, "the backlog is in parts"
    assert (in_history(replicas), in_history(replicas, *logged)) == (5, 0)
    assert replicas.history().periods == [(at(0).timestamp(), at(5).timestamp())]

    count_in_each(replicas, one, teams)
    one.save(limit=2)
    assert (in_own_reports(replicas, teams), in_history(replicas)) == ([1, 1, 2, 2, 0], 10)
    one.save()
    assert (in_own_reports(replicas, teams), replicas.of_the_cluster()) == ([2] * 5, [])


def test_another_replica_takes_over_what_a_stop_left(replicas, teams):
    stopping, other = replicas.new(), replicas.new()
    count_in_each(
        replicas, stopping, [*teams, *(f"deleted-{number}" for number in range(writer.REPORTS_PER_ROUND))][::-1]
    )
    stopping.stop()
    assert in_own_reports(replicas, teams) == [0] * 5
    other.save()
    other.save()
    assert (in_own_reports(replicas, teams), replicas.of_the_cluster()) == ([1] * 5, [])
    assert replicas.history().notes == []


def test_a_kill_loses_only_what_came_after_the_last_round_and_two_heirs_double_nothing(replicas, teams):
    killed, one, two = replicas.new(), replicas.new(), replicas.new()
    count_in_each(replicas, killed, teams)
    killed.save(limit=1)
    count_in_each(replicas, killed, teams)

    one.save()
    assert in_own_reports(replicas, teams) == [1, 0, 0, 0, 0], "a backlog that is not overdue is left to its replica"
    for heir in one, two:
        replicas.now += 300
        heir.save(limit=1)
        assert in_history(replicas) == 5
    one.save()
    two.save()
    assert (in_own_reports(replicas, teams), replicas.of_the_cluster()) == ([1] * 5, [])


def test_a_kill_while_the_backlog_is_replaced_loses_and_doubles_nothing(replicas, teams, monkeypatch):
    killed, request = replicas.new(), replicas.client.request

    def die_before_deleting(method, *arguments, **options):
        if method == "DELETE":
            raise UnreachableError("killed")
        return request(method, *arguments, **options)

    count_in_each(replicas, killed, teams)
    killed.save(limit=0)
    count_in_each(replicas, killed, teams)
    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(replicas.client, "request", die_before_deleting)
        killed.save()
    assert in_history(replicas) == 10

    replicas.now += 300
    replicas.new().save()
    assert (in_own_reports(replicas, teams), replicas.of_the_cluster()) == ([2] * 5, [])
