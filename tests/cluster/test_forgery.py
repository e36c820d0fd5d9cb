"""A review that does not come from the API server is answered, is counted, and leaves no other trace."""

import http.client
import json
import re
import ssl
from contextlib import closing

import pytest

from tests.support.processes import descendants
from tests.support.releases import last_release, run_as
from tests.support.reviews import encoded, theft
from tests.support.traffic import assert_protected
from tests.support.writers import RULES, guard, is_protected, is_reached, new_namespace, set_label
from tools.harness.release import CHART, MUTATING, NAME, NAMESPACE
from tools.harness.traffic import Traffic
from webhook.cluster.journal import read_journal
from webhook.kube.connection import connect
from webhook.sandbox import settle, wait_for

UNVERIFIED = "fieldkeeper_unverified_reviews_total"
BOTH = ["namespaces", "configmaps"]


def post(pod, path, name):
    """Posts a made-up theft on a ConfigMap of this name to one of the test's own pods, and returns the answer."""
    tls = ssl.create_default_context()
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    with closing(http.client.HTTPSConnection(pod.ip, pod.ports["webhook"], context=tls, timeout=30)) as connection:
        connection.request("POST", path, encoded(theft(name=name)))
        return json.load(connection.getresponse())["response"]


def is_believed(pod, path, name="control"):
    before = pod.metric(UNVERIFIED)
    post(pod, path, name)
    return pod.metric(UNVERIFIED) == before


def registered_path(release):
    return release.webhooks()[0]["clientConfig"]["service"]["path"]


def quoted_path(reply):
    return re.search(r'https://[^/]+(/[^?"]+)', reply.message)[1]


def assert_logs_a_real_write(release, name):
    path = new_namespace(release.cluster, name)
    settle(release.cluster)
    assert is_protected(release.cluster, path)
    wait_for("the audit line", lambda: release.audit(name=name))


def test_on_each_replica_a_forged_review_leaves_no_line_report_or_event(running):
    running.apply(guard("labels", BOTH))
    running.condition("labels")
    paths = ["/mutate", "/mutate/closed", "/validate", f"/mutate/{'0' * 32}", "/mutate?timeout=0s"]
    for pod in running.endpoints:
        before = pod.metric(UNVERIFIED)
        answers = [post(pod, path, "forged") for path in paths]
        assert answers[0]["patch"], "it is answered as any other, in case it is the API server's after all"
        assert pod.metric(UNVERIFIED) - before == len(paths)
        assert pod.metric("fieldkeeper_decisions_total", resource="configmaps") == 0
        assert pod.metric("fieldkeeper_errors_total", kind="late") == 0

    def traces():
        reports = running.admin.get(running.reports("default")).check()
        events = running.admin.get("/api/v1/namespaces/default/events").check()
        return [str(each) for each in (running.audit(), reports, events)]

    for number, pod in enumerate(running.endpoints):
        assert is_believed(pod, registered_path(running), f"genuine-{number}")
        wait_for("every trace of the control", lambda n=number: all(f"genuine-{n}" in each for each in traces()))
    assert not any("forged" in each for each in traces())
    assert not any("forged" in pod.process.output() for pod in running.endpoints)


def test_a_path_that_was_quoted_in_an_outage_is_never_believed_again(release, name):
    cluster = release.cluster
    operator = cluster.client("operator")
    release.install(defaultPolicy={"action": "Strip", "rules": RULES}, probeInterval="1h")
    [first] = release.start(1)
    path = new_namespace(cluster, name)

    [worker] = descendants(first.process.pid)
    worker.suspend()
    try:
        while_frozen = quoted_path(set_label(operator, path, "stale"))
    finally:
        worker.resume()
    wait_for("a new secret", lambda: not is_believed(first, while_frozen))
    wait_for("the pod", first.at_work)
    assert_logs_a_real_write(release, f"{name}-thawed")
    client = connect(str(cluster.kubeconfig()))
    wait_for("the note", lambda: [each.cause for each in read_journal(client, NAMESPACE, NAME).outages] == ["late"])

    release.kill_all()
    while_dead = quoted_path(set_label(operator, path, "stale"))
    second = release.launch()
    second.process.wait_until(second.ready)
    while_starting = quoted_path(set_label(operator, path, "stale"))
    assert not is_believed(second, while_dead)
    assert not is_believed(second, while_starting)

    release.endpoints.append(second)
    wait_for("the pod", second.at_work)
    assert not any(is_believed(second, quoted) for quoted in (while_frozen, while_dead, while_starting))
    assert_logs_a_real_write(release, f"{name}-after")


def test_a_second_replica_that_starts_under_steady_writes_loses_no_line(release, name):
    release.install(defaultPolicy={"action": "Strip", "failurePolicy": "Fail", "rules": RULES}, probeInterval="1h")
    release.start(1)
    before = registered_path(release)
    traffic = Traffic(release.cluster, name, namespaces=1, pause=0.05)
    with traffic.running(), traffic.counting() as tally:
        release.start(1)
    assert_protected(tally)
    assert registered_path(release) != before
    assert [pod.metric(UNVERIFIED) for pod in release.pods] == [0, 0]


@pytest.mark.extended
def test_an_upgrade_from_the_last_release_and_its_rollback_fail_no_call(release, name, tmp_path):
    cluster = release.cluster
    values = {"defaultPolicy": {"action": "Strip", "failurePolicy": "Fail", "rules": RULES}}
    source = last_release(tmp_path)
    release.chart = source / "charts" / NAME
    release.install(**values)
    with run_as(source):
        [old] = release.start(1)
    traffic = Traffic(cluster, name, namespaces=1, pause=0.05)
    with traffic.running(), traffic.counting() as tally:
        release.chart = CHART
        release.install(**values)
        [new] = release.start(1)
        wait_for("a trial to meet the old pod", lambda: "answered 404" in old.process.output())
        traffic.wait(20)
        assert registered_path(release) == "/mutate"
        release.stop(old)
        wait_for("the secret", lambda: not is_believed(new, "/mutate"))
        assert_logs_a_real_write(release, f"{name}-new")

        release.helm("rollback", NAME)
        with run_as(source):
            again = release.launch()
        again.process.wait_until(lambda: again.ready() and again.metric("fieldkeeper_registered"))
        settle(cluster)
        release.endpoints.append(again)
        traffic.wait(20)
        release.stop(new)
        assert is_reached(cluster, f"/api/v1/namespaces/{name}-new")
    assert_protected(tally)
    assert "/probe/paths" not in str(release.admin.get(MUTATING).check()["webhooks"])
