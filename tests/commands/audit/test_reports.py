"""`audit --cluster` and `report --cluster` on the reports and logs of real pods."""

import time
from contextlib import closing

import pytest
import yaml

from tests.support.kubelet import create_pod, kubelet
from tools.harness.release import NAMESPACE, REPORTS, Release
from webhook.history.cluster import _with_logs
from webhook.sandbox import control_plane, policy, wait_for
from webhook.text import timestamp

WRITES, TEAM = 10, "/api/v1/namespaces/team"


def labels(value):
    return {"metadata": {"labels": {"tier": value, "plan": value}}}


@pytest.fixture(scope="module")
def fought():
    """Two replicas have stripped stale copies of two labels, and saved their reports. `logs` is what a kubelet has."""
    with control_plane() as cluster, closing(Release(cluster)) as release:
        spec = policy("labels", match={"names": ["team"]}, action="Strip", rules=[{"labels": ["*"]}])["spec"]
        release.install(defaultPolicy={"enabled": False}, policies=[{"name": "labels", "spec": spec}])
        began = timestamp(time.time())
        pods = release.start()
        portal, operator = cluster.client("portal"), cluster.client("operator")
        portal.create("/api/v1/namespaces", {"metadata": {"name": "team", **labels("v0")["metadata"]}}).check()
        for number in range(WRITES):
            portal.patch(TEAM, labels(f"v{number + 1}")).check()
            operator.patch(TEAM, labels(f"v{number}")).check()

        def saved():
            return sum(each.get("totals", {}).get("writes", 0) for each in cluster.admin.get(REPORTS).check()["items"])

        wait_for("the reports", lambda: saved() == WRITES == len(release.audit()))
        release.logs = {
            name: [(began, line) for line in pod.process.output().splitlines()]
            for name, pod in zip("ab", pods, strict=True)
        }
        with kubelet(cluster, "node", lambda pod, previous: release.logs.get(pod)):
            for name in "ab":
                create_pod(cluster, NAMESPACE, name, "node")
            yield release


def keep(release, monkeypatch, wanted):
    logs = {
        pod: [each for each in log if "countedAs" not in each[1] or wanted(each[1])]
        for pod, log in release.logs.items()
    }
    monkeypatch.setattr(release, "logs", logs)


@pytest.mark.parametrize("in_logs", [range(WRITES), [8, 9], [0, 5], []], ids=["all", "rotated", "some", "none"])
def test_a_write_counts_once_whether_it_is_in_a_log_or_a_report_or_both(fought, data, monkeypatch, in_logs):
    keep(fought, monkeypatch, lambda line: any(f'"new":"v{number}"' in line for number in in_logs))

    summary, listed = (
        data("audit", "--cluster", on=fought.cluster),
        data("audit", "--cluster", "--list", on=fought.cluster),
    )

    assert (summary["writes"], summary["fromReports"]) == (WRITES, WRITES - len(in_logs))
    assert [group["count"] for group in summary["groups"]] == [WRITES, WRITES]
    assert sum(line.get("count", 1) * len(line["violations"]) for line in listed) == 2 * WRITES
    assert summary["covered"]["from"] <= summary["first"] <= summary["last"] <= summary["covered"]["to"]


def test_the_reports_alone_show_the_fight_and_its_offender(fought, run, monkeypatch):
    monkeypatch.setattr(fought, "logs", {})

    suggested = run("audit", "--cluster", "--suggest", on=fought.cluster)
    page = run("report", "--cluster", "-o", "-", on=fought.cluster).stdout

    assert "only the reports were read" in suggested.stderr
    assert "It sends stale copies: it overwrote 2 fields" in suggested.stdout
    fence = yaml.safe_load(suggested.stdout)["spec"]
    assert fence["restrict"] == [{"serviceAccount": "operators/pipelines"}]
    assert fence["rules"][0] == {"labels": ["plan", "tier"], "readOnly": True}
    assert all(words in page for words in ["Stale copies.", ">v9<", "4 changes since", "OwnershipReports: 10 more"])
    assert f"<dt>Writes logged</dt><dd>{WRITES}<small>with {2 * WRITES} changes" in page
    assert f'data-label="Writes">{WRITES}</td>' in page


def test_a_count_that_may_lie_on_either_side_of_since_is_left_out_and_named(fought, data, monkeypatch):
    keep(fought, monkeypatch, lambda line: False)
    since = next(line["time"] for line in fought.audit() if line["violations"][0]["new"] == "v2")

    summary = data("audit", "--cluster", "--since", since, on=fought.cluster)

    assert (summary["writes"], summary["leftOut"]["undated"]) == (6, 4)


def test_a_tenant_reads_the_report_of_its_namespace(fought, data):
    admin, rbac = fought.admin, "/apis/rbac.authorization.k8s.io/v1/namespaces/team"
    tenant = fought.cluster.service_account("team/tenant")
    rule = {"apiGroups": ["fieldkeeper.dev"], "resources": ["ownershipreports"], "verbs": ["list"]}
    binding = {"roleRef": {"kind": "Role", "name": "r"}, "subjects": [{"kind": "ServiceAccount", "name": "tenant"}]}
    admin.create(f"{rbac}/roles", {"metadata": {"name": "r"}, "rules": [rule]}).check()
    admin.create(f"{rbac}/rolebindings", {"metadata": {"name": "r"}, **binding}).check()
    wait_for("the right", lambda: fought.cluster.client(tenant).get(fought.reports("team")).ok)

    summary = data("audit", "--cluster", "-n", "team", user=tenant, on=fought.cluster)

    assert (summary["writes"], summary["covered"]) == (WRITES, None)


@pytest.mark.parametrize(
    ("logs_since", "covered"),
    [(None, [(1, 3), (5, 7)]), (0, [(1, 3), (5, 9)]), (6, [(1, 3), (5, 9)]), (8, [(1, 3), (5, 7), (8, 9)])],
)
def test_the_logs_cover_the_time_since_the_last_save_and_no_earlier_gap(logs_since, covered):
    assert _with_logs([(1, 3), (5, 7)], logs_since, 9) == covered
