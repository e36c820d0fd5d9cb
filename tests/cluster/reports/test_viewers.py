"""Whoever has the role `view` learns nothing from a report about a kind that it may not read."""

import msgspec
import pytest

from tests.cluster.reports.lines import at, field, line
from tools.harness.release import CLUSTER_REPORTS, NAME, REPORTS
from webhook.cluster.reports.format import OwnershipReport, Progress, rows_of
from webhook.cluster.reports.places import Place
from webhook.kube.errors import UnreachableError
from webhook.sandbox import wait_for

UNVIEWABLE = ["secrets", "rolebindings.rbac.authorization.k8s.io", "widgets.example.com"]


def test_a_viewer_of_the_whole_cluster_finds_only_rows_of_kinds_that_it_may_read(replicas, name):
    cluster, one = replicas.release.cluster, replicas.new()
    replicas.count(one, resource="namespaces", name=replicas.team, namespace="")
    replicas.count(one, resource="deployments.apps")
    for resource in UNVIEWABLE:
        replicas.count(one, field(".private", old="hunter2", new="hunter3"), resource=resource, name="private")
    replicas.count(one, field(".private"), resource="nodes", name="private", namespace="")
    one.save()

    viewer = cluster.client(cluster.service_account(f"{name}/viewer", f"{NAME}-report-reader"))
    wait_for("the right", lambda: viewer.get(REPORTS).ok)
    seen = viewer.get(REPORTS).check()["items"]
    assert {row["resource"] for each in seen for row in each.get("rows", ())} == {"namespaces", "deployments.apps"}
    assert "private" not in str(seen)
    assert viewer.get(CLUSTER_REPORTS).code == 403

    rows = {row.resource: row for row in replicas.history().rows()}
    assert rows.keys() == {"namespaces", "deployments.apps", "nodes", *UNVIEWABLE}
    assert (rows["secrets"].recent, rows["widgets.example.com"].recent[0].old) == ([], "hunter2")


def test_rows_follow_the_rights_of_view(replicas, view_reads):
    one, widgets = replicas.new(), {"apiGroups": ["example.com"], "resources": ["*"], "verbs": ["get", "list"]}
    view_reads(widgets, {"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["one"], "verbs": ["get"]})
    replicas.viewers.refresh()
    logged = [replicas.count(one, resource=resource) for resource in UNVIEWABLE]
    one.save()
    replicas.upkeep.run()
    assert [row.resource for row in replicas.rows()] == ["widgets.example.com"]

    view_reads()
    replicas.viewers.refresh()
    replicas.upkeep.run()
    logged.append(replicas.count(one, resource="widgets.example.com"))
    one.save()
    assert replicas.stored() == []
    assert sum(row.count for row in replicas.history().rows()) == 4
    assert list(replicas.history(*logged).rows()) == []


def test_rows_that_an_earlier_release_stored_are_withdrawn_whole_and_once(replicas, monkeypatch):
    lines = [line(1, replicas.team, resource=each) for each in ("configmaps", "secrets")]
    lines.append(line(1, "", resource="nodes"))
    rows = [msgspec.structs.replace(row, count=7, writes=7) for each in lines for row in rows_of(each)]
    old = OwnershipReport(rows=rows, progress=[Progress(replica="old", serial=21, time=at(1))])
    place = Place(replicas.team, "fieldkeeper")
    replicas.release.admin.create(replicas.release.reports(replicas.team), old.stored_at(place, {})).check()
    request = replicas.client.request

    def die_before_the_second_write(method, path, *arguments, **options):
        if method == "PUT" and "/namespaces/" in path:
            raise UnreachableError("killed")
        return request(method, path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(UnreachableError):
        patch.setattr(replicas.client, "request", die_before_the_second_write)
        replicas.upkeep.sweep()
    replicas.upkeep.sweep()

    assert [row.resource for row in replicas.rows()] == ["configmaps"]
    lines[1].counted_as = "old/3"
    counts = [(row.resource, row.count) for row in replicas.history(lines[1]).rows()]
    assert sorted(counts) == [("configmaps", 7), ("nodes", 7), ("secrets", 6)]
