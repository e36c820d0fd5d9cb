"""Events and audit annotations, as the cluster shows them."""

import base64
import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client import REGISTRY

from tools.harness.release import NAMESPACE, Release
from tools.harness.traffic import NAMESPACES
from webhook.admission.decision import Decision, Violation
from webhook.admission.field_decision import Outcome
from webhook.admission.review import GroupVersionResource, Request, UserInfo
from webhook.cluster import events
from webhook.cluster.viewers import Viewers
from webhook.kube.connection import connect
from webhook.kube.errors import ApiError, UnreachableError
from webhook.sandbox import USERS, control_plane, policy, settle, wait_for

OPERATOR, PORTAL = USERS["operator"][0], USERS["portal"][0]
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "verbs": ["patch"], "users": [OPERATOR]}],
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The chart's pod, with the chart's rights, on a cluster that keeps an audit log."""
    folder = tmp_path_factory.mktemp("events")
    (folder / "policy.yaml").write_text(yaml.safe_dump(AUDIT_POLICY))
    flags = [f"--audit-policy-file={folder / 'policy.yaml'}", f"--audit-log-path={folder / 'audit.log'}"]
    policies = [
        policy("labels", "namespaces", action="Strip", rules=[{"labels": ["*"], "message": "Use the portal."}]),
        policy("keys", "secrets", action="Deny", rules=[{"paths": ["/data"], "annotations": ["*"]}]),
        policy("size", "deployments.apps", action="Deny", rules=[{"paths": ["/spec/replicas"], "readOnly": True}]),
    ]
    with control_plane(flags=flags) as cluster, closing(Release(cluster)) as release:
        listed = [{"name": each["metadata"]["name"], "spec": each["spec"]} for each in policies]
        release.install(defaultPolicy={"enabled": False}, policies=listed)
        [pod] = release.start(1)
        wait_for("the webhooks", lambda: {"namespaces", "secrets", "deployments"} <= release.covered())
        settle(cluster)
        yield SimpleNamespace(cluster=cluster, pod=pod, audit_log=folder / "audit.log")


def stored(cluster, name, namespace="default"):
    listing = cluster.admin.get(f"{NAMESPACES}/{namespace}/events", fieldSelector=f"involvedObject.name={name}")
    return listing.check()["items"]


def shown(cluster, about):
    """What kubectl shows, once there is something."""
    return wait_for("an Event", lambda: cluster.kubectl("events", "--for", about, "-n", "default").stdout)


def overwrite(cluster, name, user="operator", **query):
    cluster.client("portal").create(NAMESPACES, {"metadata": {"name": name, "labels": {"team": "a"}}})
    return cluster.client(user).patch(f"{NAMESPACES}/{name}", {"metadata": {"labels": {"team": "b"}}}, **query).check()


def test_kubectl_shows_one_event_for_many_stripped_writes_and_none_for_a_dry_run(installed, name):
    cluster = installed.cluster
    overwrite(cluster, name, "rival", dryRun="All")
    for _ in range(30):
        namespace = overwrite(cluster, name)
    wait_for("the count", lambda: [event["count"] for event in stored(cluster, name, name)] == [30])

    [event] = stored(cluster, name, name)
    assert event["involvedObject"]["uid"] == namespace["metadata"]["uid"]
    [_, line] = cluster.kubectl("events", "--for", f"namespace/{name}", "-n", name).stdout.splitlines()
    for words in "x30", "Warning", "WriteStripped", OPERATOR, ".metadata.labels.team", PORTAL, "policy labels":
        assert words in line
    assert line.endswith("Use the portal.")


def test_the_event_of_a_write_to_a_kind_that_viewers_may_not_read_says_nothing_of_the_object(installed, name):
    def secret(value):
        return {"metadata": {"name": name, "annotations": {"hint": value}}, "stringData": {"password": value}}

    cluster, secrets = installed.cluster, f"{NAMESPACES}/default/secrets"
    cluster.client("portal").create(secrets, secret("old-hunter2")).check()
    assert cluster.client("operator").patch(f"{secrets}/{name}", secret("new-hunter2")).code == 403

    [event] = wait_for("the Event", lambda: stored(cluster, NAMESPACE, NAMESPACE))
    assert (event["reason"], OPERATOR in event["message"]) == ("WriteDenied", True)
    text = json.dumps(cluster.admin.get("/api/v1/events").check()["items"])
    for value in name, "password", "hint", "old-hunter2", "new-hunter2":
        assert value not in text
        assert base64.b64encode(value.encode()).decode() not in text


def test_the_event_of_a_write_to_scale_is_on_the_deployment(installed, name):
    cluster = installed.cluster
    cluster.kubectl("create", "deployment", name, "--image=web")
    assert cluster.kubectl("scale", "deployment", name, "--replicas=5", user="operator", check=False).returncode
    assert ".spec.replicas: it is read-only" in shown(cluster, f"deployment/{name}")


def test_a_watching_writer_that_its_own_stripped_write_wakes_is_named_as_a_loop(installed, name):
    cluster, pod, calm = installed.cluster, installed.pod, f"{name}-calm"
    for each in name, calm:
        cluster.client("portal").create(NAMESPACES, {"metadata": {"name": each, "labels": {"team": "a"}}}).check()

    operator, loops = cluster.client("operator"), []
    # With no version, the watch would wait for the cache to reach etcd's revision, which any other write moves on.
    with closing(operator.watch(NAMESPACES, 60, fieldSelector=f"metadata.name={name}", resourceVersion="0")) as changes:
        for attempt, change in enumerate(changes):
            assert change["object"]["metadata"]["labels"]["team"] == "a"
            time.sleep(0.05)  # the work of a reconcile
            wanted = {"labels": {"team": "b"}}
            operator.patch(f"{NAMESPACES}/{name}", {"metadata": wanted | {"annotations": {"try": str(attempt)}}})
            # Just as often, but these writes store nothing.
            operator.patch(f"{NAMESPACES}/{calm}", {"metadata": wanted})
            found = cluster.admin.get("/api/v1/events", fieldSelector="source=fieldkeeper,reason=WriteLoop")
            if loops := found.check()["items"]:
                break

    [event] = loops
    assert event["involvedObject"]["name"] == name
    for words in OPERATOR, "policy labels", ".metadata.labels.team", "/metadata/annotations/try", "To end it":
        assert words in event["message"]
    pod.wait_for_log(f"WARNING namespaces {name}: {event['message']}")
    assert pod.metric("fieldkeeper_last_loop_timestamp_seconds", policy="labels", resource="namespaces") > 0


def test_the_cluster_s_own_audit_log_has_the_decision(installed, name):
    overwrite(installed.cluster, name)

    def annotations():
        entries = map(json.loads, installed.audit_log.read_text().split("\n")[:-1])
        done = [each for each in entries if each["stage"] == "ResponseComplete" and each["objectRef"]["name"] == name]
        return done and done[0]["annotations"]

    ours = {key: value for key, value in wait_for("the entry", annotations).items() if "fieldkeeper.dev/" in key}
    assert ours == {
        "namespaces.ignore.fieldkeeper.dev/decision": "stripped",
        "namespaces.ignore.fieldkeeper.dev/policies": "labels",
        "namespaces.ignore.fieldkeeper.dev/fields": ".metadata.labels.team",
    }


class Observed:
    """An observer in this process, on a clock that the test moves."""

    def __init__(self, cluster, namespace, user="admin"):
        self.cluster, self.namespace, self.now = cluster, namespace, 0.0
        viewers = Viewers(connect(str(cluster.kubeconfig())))
        viewers.refresh()
        self.events = events.Events(connect(str(cluster.kubeconfig(user))), viewers, "default", lambda: self.now)

    def write(self, name, outcome=Outcome.STRIPPED, user=OPERATOR):
        resource = GroupVersionResource("configmaps", "", "v1")
        request = Request("1", resource, "UPDATE", UserInfo(user), name=name, namespace=self.namespace)
        violation = Violation("p", outcome, (), ".data.key", "changed", (), "declared", "a", "b")
        self.events(request, Decision(outcome, [violation]))

    def counts_after(self, seconds):
        self.now += seconds
        self.events.send_due()
        return {event["involvedObject"]["name"]: event["count"] for event in self.stored()}

    def stored(self):
        return self.cluster.admin.get(f"{NAMESPACES}/{self.namespace}/events").check()["items"]


@pytest.fixture
def observed(cluster, namespace):
    return Observed(cluster, namespace)


@pytest.fixture
def dropped():
    def read(reason):
        return REGISTRY.get_sample_value("fieldkeeper_events_dropped_total", {"reason": reason})

    before = {reason: read(reason) for reason in ("overflow", "refused")}
    return lambda reason: read(reason) - before[reason]


def test_only_stripped_denied_and_late_writes_get_events(observed):
    for outcome in Outcome:
        observed.write(str(outcome), outcome)
    assert observed.counts_after(0) == {"stripped": 1, "denied": 1, "late": 1}


@pytest.mark.parametrize(("refusal", "fate"), [("", "may have passed unchecked"), ("no", "was refused")])
def test_the_event_of_a_late_write_says_what_became_of_it(observed, refusal, fate):
    resource = GroupVersionResource("configmaps", "", "v1")
    request = Request("1", resource, "UPDATE", UserInfo(OPERATOR), name="a", namespace=observed.namespace)
    observed.events(request, Decision(Outcome.LATE, refusal=refusal, policies=("p",)))
    observed.counts_after(0)
    [event] = observed.stored()
    assert event["reason"] == "WriteLate"
    assert event["message"] == f"a write by {OPERATOR} could not be judged in time, and {fate}, under policy p"


def test_a_lasting_fight_updates_its_event_ever_more_rarely(observed):
    counts = []
    for _ in range(9):
        observed.write("a")
        counts.append(observed.counts_after(events.FIRST_PAUSE)["a"])
    assert counts == [1, 2, 2, 4, 4, 4, 4, 8, 8]


def test_a_flood_is_sent_at_a_bounded_rate_and_what_has_no_room_is_counted(observed, dropped):
    for number in range(events.MAX_SERIES + 500):
        observed.write(f"object-{number}")
    assert dropped("overflow") == 500
    assert len(observed.counts_after(0)) == events.BURST
    assert len(observed.counts_after(10)) == events.BURST + 10 * events.PER_SECOND


def test_an_event_that_has_expired_comes_back_with_its_count(observed):
    observed.write("a")
    observed.counts_after(0)
    observed.cluster.admin.delete(f"{NAMESPACES}/{observed.namespace}/events").check()
    observed.write("a")
    assert observed.counts_after(60) == {"a": 2}


def test_a_user_s_name_stays_one_line_of_text(observed):
    observed.write("a", user="eve\n\x1b[2J" + "x" * 5000)
    observed.counts_after(0)
    [event] = observed.stored()
    assert event["message"].startswith(r"eve\n\x1b[2J")
    assert len(event["message"]) <= 1024


def test_a_namespace_that_is_going_is_no_error(observed, dropped):
    observed.cluster.admin.delete(f"{NAMESPACES}/{observed.namespace}").check()
    probe = {"metadata": {"name": "probe"}}
    collection = f"{NAMESPACES}/{observed.namespace}/configmaps"
    wait_for("the deletion", lambda: observed.cluster.admin.create(collection, probe, dryRun="All").code == 403)
    observed.write("a")
    assert (observed.counts_after(0), dropped("refused")) == ({}, 1)


def test_without_the_right_it_reports_the_cause_and_does_not_retry(cluster, namespace, dropped):
    observed = Observed(cluster, namespace, cluster.service_account(f"{namespace}/nobody"))
    observed.write("a")
    with pytest.raises(ApiError, match="cannot"):
        observed.counts_after(0)
    assert (observed.counts_after(600), dropped("refused")) == ({}, 1)


def test_writes_made_while_the_api_server_is_away_are_sent_afterwards(private_cluster, dropped):
    observed = Observed(private_cluster, "default")
    private_cluster.api_server.kill()
    observed.write("a")
    with pytest.raises(UnreachableError):
        observed.counts_after(0)
    private_cluster.start_api_server()
    assert (observed.counts_after(60)["a"], dropped("refused")) == (1, 0)
