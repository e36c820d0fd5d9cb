"""The reports, as real pods keep them."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support.writers import LABEL, RULES, new_namespace, set_label
from tools.harness.release import NAME, REPORTS, Release
from webhook.history.reports import read_reports
from webhook.kube.connection import connect
from webhook.reporting.audit_format import AuditLine
from webhook.sandbox import wait_for

STRIP = {"action": "Strip", "match": {"resources": ["namespaces", "secrets"]}, "rules": RULES}


def overwrite(release, path, times):
    for number in range(times):
        set_label(release.cluster.client("portal"), path, f"v{number + 1}").check()
        set_label(release.cluster.client("operator"), path, f"v{number}").check()


def test_a_fight_outlives_two_pods_that_stop_cleanly_and_a_tenant_can_read_it(release, name):
    cluster, path = release.cluster, new_namespace(release.cluster, name)
    client = connect(str(cluster.kubeconfig()))
    release.install(defaultPolicy=STRIP, reports={"interval": "1h"}, probeInterval="1h")
    for pod in release.start():  # each gets its share
        release.endpoints[:] = [pod]
        release.service.cut()
        wait_for("a new connection", lambda pod=pod: overwrite(release, path, 1) or pod.audit())
        overwrite(release, path, 3)
    assert list(read_reports(client).rows()) == []
    for pod in release.pods:
        release.stop(pod)

    lines, history = release.audit(decision="stripped"), read_reports(client)
    [row] = history.rows()
    assert row.count == len(lines) >= 8
    assert (row.namespace, row.name, row.path) == (name, name, f'.metadata.labels["{LABEL}"]')
    assert [(each.old, each.new) for each in row.recent] == [("v1", "v0"), ("v2", "v1"), ("v3", "v2")]
    # A pod that starts replaces the paths' secret, which may rightly show as a short gap.
    assert history.periods[0][0] < row.first.timestamp() < row.last.timestamp() < history.periods[-1][1]
    for each in lines:
        history.subtract(msgspec.json.decode(json.dumps(each), type=AuditLine))
    assert list(history.rows()) == []

    # The sandbox has no controller to merge the role into `view`, so it is bound directly.
    role = release.admin.get(f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{NAME}-report-reader").check()
    assert role["metadata"]["labels"]["rbac.authorization.k8s.io/aggregate-to-view"] == "true"
    tenant = cluster.service_account(f"{name}/tenant")
    bind = ["create", "rolebinding", "a", f"--clusterrole={NAME}-report-reader", f"--serviceaccount={name}:tenant"]
    cluster.kubectl(*bind, "-n", name)
    wait_for("the right", lambda: cluster.client(tenant).get(release.reports(name)).ok)
    shown = cluster.kubectl("get", "ownershipreports", "-n", name, user=tenant).stdout.splitlines()[1].split()
    assert [shown[index] for index in (0, 1, 3, 4)] == ["fieldkeeper", str(len(lines)), "stripped", row.path]
    assert cluster.client(tenant).delete(f"{release.reports(name)}/fieldkeeper").code == 403
    assert cluster.client(tenant).get(REPORTS).code == 403


@pytest.mark.parametrize("enabled", [True, False])
def test_a_running_pod_saves_what_audit_values_allows_unless_reports_are_off(release, name, enabled):
    path = new_namespace(release.cluster, name)
    release.install(defaultPolicy=STRIP, audit={"values": "none"}, reports={"enabled": enabled, "interval": "1s"})
    [pod] = release.start(1)
    overwrite(release, path, 1)
    if enabled:
        [report] = wait_for("the report", lambda: release.admin.get(release.reports(name)).check()["items"])
        assert [(row["count"], "recent" in row) for row in report["rows"]] == [(1, False)]
    release.stop(pod)
    assert ["countedAs" in each for each in pod.audit()] == [enabled]
    assert bool(release.admin.get(REPORTS).check()["items"]) == enabled
    assert "ERROR report" not in pod.process.output()


@pytest.mark.extended
def test_two_thousand_busy_namespaces_lose_nothing_to_a_stop_and_one_interval_to_a_kill(private_cluster):
    names = [f"busy-{number}" for number in range(2000)]
    client, operator = connect(str(private_cluster.kubeconfig())), private_cluster.client("operator")

    def fight():
        for name in names:
            set_label(operator, f"/api/v1/namespaces/{name}", "stale").check()

    def in_history():
        return sum(row.writes for row in read_reports(client).rows())

    with closing(Release(private_cluster)) as release:
        release.install(defaultPolicy=STRIP, reports={"interval": "15s"})
        [pod] = release.start(1)
        for name in names:
            body = {"metadata": {"name": name, "labels": {LABEL: "right"}}}
            private_cluster.client("portal").create("/api/v1/namespaces", body).check()
        fight()
        release.stop(pod)
        assert in_history() == len(release.audit()) == len(names)

        [pod] = release.start(1)
        fight()
        release.kill_all()
        saved = datetime.fromtimestamp(read_reports(client).periods[-1][1], UTC)
        lines = [datetime.fromisoformat(each["time"]) for each in release.audit()]
        print(f"{in_history()} of {len(lines)} writes outlived a kill {max(lines) - saved} after the last round")
        # A line is counted only after the check for a stale try, which may take half a second.
        assert sum(time < saved - timedelta(seconds=0.5) for time in lines) <= in_history() <= len(lines)
