"""`status` on a real release. The sandbox has no kubelet, so the tests state what one would report of the pods."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from tests.support.manifests import TIER, create_namespace, labelled
from tools.harness.release import CONFIGURATIONS, NAME, NAMESPACE, POLICIES, Release
from webhook.admission.decision import Decision
from webhook.admission.field_decision import Outcome
from webhook.admission.review import GroupVersionResource, Request, UserInfo
from webhook.cli.main import main
from webhook.cluster.events import Events
from webhook.cluster.viewers import Viewers
from webhook.commands.status.install import check_certificate
from webhook.commands.status.journal import check_conditions, check_outages
from webhook.commands.status.model import Health, find_installs
from webhook.commands.status.policies import check_policies
from webhook.kube.connection import connect
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import USERS, control_plane, policy, settle, wait_for

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
LABELS = [{"labels": ["*"]}]
EVENTS = "/api/v1/namespaces/default/events"


@pytest.fixture(scope="module")
def release():
    with control_plane() as own:
        started = Release(own)
        started.install(defaultPolicy={"action": "Strip", "failurePolicy": "Ignore"}, replicas=1)
        started.start(1)
        yield started
        started.close()


@pytest.fixture
def checks(release, data):
    def of_release(*options, code=0, **more):
        report = data("status", *options, on=release.cluster, code=code, **more)
        assert report["working"] == (code == 0)
        return {each["check"]: f"{each['result']}: {each['detail']}" for each in report["checks"]}

    yield of_release
    for path in (PODS, EVENTS, POLICIES):
        release.admin.delete(path).check()
    wait_for("the conditions", lambda: results(release)["conditions"] == "ok", 60)


def failed(found):
    return [name for name, said in found.items() if said.startswith(("failed", "unknown"))]


def results(release):
    result = CliRunner().invoke(main, ["status", "-o", "json", f"--kubeconfig={release.cluster.kubeconfig()}"])
    return {each["check"]: each["result"] for each in json.loads(result.stdout)["checks"]}


def off_switch(release, value):
    """Throws the switch with "true" and takes it back with None, and waits until the API server goes by that."""
    for path in CONFIGURATIONS:
        patch = {"metadata": {"annotations": {"fieldkeeper.dev/paused": value}}}
        release.admin.patch(path, patch | ({"webhooks": []} if value else {})).check()
    if not value:
        wait_for("the webhooks", release.webhooks)
    settle(release.cluster)


def report_pod(release, name, ready="True", **status):
    admin = release.admin
    template = admin.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{NAME}").check()["spec"]["template"]
    template["metadata"]["name"] = name
    admin.create(PODS, template).check()
    status |= {"conditions": [{"type": "Ready", "status": ready}]}
    admin.patch(f"{PODS}/{name}/status", {"status": status}).check()


def test_a_sound_install_passes_every_check(release, checks, run):
    assert checks()["pods"].startswith("warning: there is none in namespace platform")
    report_pod(release, "sound")
    report_pod(release, "evicted", "False", phase="Failed")
    release.apply(policy("maps", "configmaps", action="Deny", rules=LABELS))
    release.condition("maps")
    wait_for("the conditions", lambda: results(release)["conditions"] == "ok")
    wait_for("a confirmation", lambda: "confirmedAt" in release.admin.get(f"{POLICIES}/maps").check()["status"])

    found, shown = checks(), run("status", on=release.cluster).stdout

    assert all(said.startswith("ok") for said in found.values()), found
    assert found["pods"] == "ok: 1 of 1 are ready in namespace platform"
    assert found["policy namespace-labels"] == "ok: Strip on namespaces, from the chart"
    assert found["policy maps"].startswith("ok: Deny on configmaps, last confirmed at 2")
    assert found["certificate"].startswith("ok: the certificate is valid until")
    assert shown.endswith("\nFieldkeeper is working.\n")
    (later,) = find_installs(connect(str(release.cluster.kubeconfig())), datetime.now(UTC) + timedelta(hours=1))
    assert [each.result for each in check_policies(later, Health.OK)] == ["ok", "failed"]


def test_a_pod_that_is_not_ready_is_named(release, checks):
    waiting = {"name": "fieldkeeper", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    report_pod(release, "new", "False", containerStatuses=[waiting])
    report_pod(release, "old")

    found = checks(code=1)

    assert failed(found) == ["pods"]
    assert "1 of 2 are ready in namespace platform; new is not ready (CrashLoopBackOff); see kubectl" in found["pods"]


def test_a_policy_that_is_not_in_force_gives_its_cause(release, checks):
    release.apply(policy("bad", rules=[{"paths": ["/metadata/nothing"]}]))
    release.apply(policy("early", "widgets.example.com", rules=LABELS))
    wait_for("the conditions", lambda: results(release)["conditions"] == "ok")

    found = checks(code=1)

    assert failed(found) == ["policy bad", "policy early"]
    assert "spec.rules[0].paths[0]" in found["policy bad"]
    assert "does not serve widgets.example.com" in found["policy early"]


@pytest.mark.parametrize(("days", "result", "said"), [(80, "warning", "not been renewed"), (91, "failed", "expired")])
def test_an_ageing_certificate_is_told(release, days, result, said):
    (later,) = find_installs(connect(str(release.cluster.kubeconfig())), datetime.now(UTC) + timedelta(days=days))

    health, detail = check_certificate(later)

    assert health == result
    assert said in detail


@pytest.mark.parametrize(("check", "said"), [("late answers", "could not be judged in time"), ("loops", "the cure")])
def test_a_late_answer_or_a_loop_that_a_pod_has_reported_fails(release, checks, check, said):
    client, shop = connect(str(release.cluster.kubeconfig())), GroupVersionResource("namespaces", "", "v1")
    viewers = Viewers(client)
    viewers.refresh()
    events = Events(client, viewers, NAMESPACE)
    request = Request("1", shop, "UPDATE", UserInfo("bob"), name="default")
    if check == "loops":
        events.loop(request, Decision(), SimpleNamespace(message="the cure"))
    else:
        events(request, Decision(outcome=Outcome.LATE))
    events.send_due()

    found = checks(code=1)
    checks(f"--since={datetime.now(UTC) + timedelta(seconds=2):%FT%TZ}")

    assert failed(found) == [check]
    assert re.fullmatch(rf"failed: on 1 object, last at \S+ on Namespace default: .*{said}.*", found[check])


def test_a_missing_right_leaves_a_check_unknown_and_the_rest_is_still_made(release, checks):
    rule = {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["get", "list"]}
    role = {"metadata": {"name": "viewer"}, "rules": [rule]}
    release.admin.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role).check()

    found = checks(code=1, user=release.cluster.service_account("default/viewer", "viewer"))

    assert failed(found) == ["pods", "conditions", "dry run", "policies", "outages", "late answers", "loops"]
    assert all(found[name].startswith("unknown") and "forbidden" in found[name] for name in failed(found))
    assert found["certificate"].endswith("the certificate itself could not be read")


def test_an_outage_fails_and_what_changed_in_it_is_listed_until_the_owner_writes(release, checks, run, data):
    cluster, pods = release.cluster, list(release.endpoints)
    for name in ("shop", "quiet"):
        create_namespace(cluster, "portal", name, tier="gold")
    checks("--objects")

    release.endpoints.clear()
    release.service.cut()
    found = checks(code=1)
    stale = {"metadata": {"labels": {"example/tier": "tin"}}}
    cluster.client("operator").patch("/api/v1/namespaces/shop", stale).check()
    same = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "quiet", "labels": {"example/tier": "gold"}}}
    cluster.client("gitops").patch("/api/v1/namespaces/quiet", same, "apply", fieldManager="gitops").check()
    release.endpoints += pods

    assert failed(found) == ["pods", "dry run", "policy namespace-labels"]
    assert "cannot reach the webhook" in found["dry run"]
    (row,) = data("status", "--objects", on=cluster, code=1)["changedUnseen"]
    assert (row["name"], row["value"], row["managers"][0]["manager"]) == ("shop", "tin", "operator")
    shown = run("status", "--objects", on=cluster, code=1).stdout
    assert re.search(rf"namespaces/shop .* tin +operator +\S+ +maybe +{USERS['portal'][0]}\n", shown)
    line = run("owners", "ns/shop", TIER, on=cluster).stdout.splitlines()[-1]
    assert line.split()[1:4] == ["tin", "operator", "<unknown>"]
    assert line.endswith(f"changed unseen; the recorded owner is {USERS['portal'][0]}")

    cluster.client("portal").patch(
        "/api/v1/namespaces/shop", {"metadata": {"labels": {"example/tier": "gold"}}}
    ).check()
    assert checks("--objects")["objects"].startswith("ok: no field of")


def test_what_was_removed_or_written_again_in_an_outage_is_listed_and_sound_fields_are_not(release, run, data):
    cluster = release.cluster
    operator, portal = cluster.client("operator"), cluster.client("portal")
    wait_for("the webhook", lambda: results(release)["dry run"] == "ok")
    paths = {
        name: create_namespace(cluster, "portal", name, tier="gold", o="1") for name in ("wiped", "twice", "sound")
    }
    off_switch(release, "true")
    operator.patch(paths["wiped"], labelled(tier=None)).check()
    operator.patch(paths["twice"], labelled(tier="tin")).check()
    portal.patch(paths["sound"], labelled(tier="platinum", new="1")).check()
    off_switch(release, None)
    operator.patch(paths["twice"], labelled(tier="lead")).check()

    def listed(code):
        rows = data("status", "--objects", "-l", "o=1", on=cluster, code=code)["changedUnseen"]
        return {(row["name"], row["path"], row["change"]) for row in rows}

    assert listed(1) == {("wiped", TIER, "removed"), ("twice", TIER, "changed")}
    assert "An object cannot show:\n  - who removed a field\n" in run("status", "--objects", on=cluster, code=1).stdout
    run("release", "ns/wiped", TIER, on=cluster)
    portal.patch(paths["twice"], labelled(tier="gold")).check()
    assert listed(0) == set()


def test_an_outage_that_is_over_is_a_warning_for_a_week(release, checks, run):
    off_switch(release, "true")
    wait_for("the note", lambda: "when the off switch was on" in checks(code=1)["outages"])
    off_switch(release, None)
    client = connect(str(release.cluster.kubeconfig()))
    (later,) = find_installs(client, datetime.now(UTC))

    found = checks()

    assert re.search(r"^warning: \d+ outages? since .* from \S+ to \S+, when .*status --objects", found["outages"])
    assert run("status", on=release.cluster).stdout.splitlines()[-1].startswith("Fieldkeeper is working now, but")
    assert check_outages(later, time.time() + 60)[1].count("; the last one was from") == 1


def test_conditions_that_no_pod_can_bring_up_to_date_fail(release, checks):
    role = f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{NAME}"
    rules = release.admin.get(role).check()["rules"]
    guarded = [rule for rule in rules if "admissionregistration.k8s.io" in rule["apiGroups"]]
    reading = [rule | {"verbs": ["get", "list", "watch"]} if rule in guarded else rule for rule in rules]
    release.admin.patch(role, {"rules": reading}).check()
    try:
        # It covers the same resource as the chart's policy, so only the conditions differ.
        release.apply(policy("more", action="Strip", rules=[{"annotations": ["*"]}]))
        wait_for("the pod's note", lambda: "derived from older" not in checks(code=1)["conditions"])
        found = checks(code=1)
    finally:
        release.admin.patch(role, {"rules": rules}).check()

    assert found["conditions"].startswith("failed: the webhook configurations could not be written")


def test_conditions_that_were_derived_from_older_policies_fail(release):
    (install,) = find_installs(connect(str(release.cluster.kubeconfig())), datetime.now(UTC))
    assert check_conditions(install)[0] == "ok"

    install.policies.chart.policies.append(parse_policy(policy("newer", rules=LABELS)))

    assert check_conditions(install)[1].startswith("they were derived from older policies")


def test_after_a_mistake_in_the_chart_s_policies_the_last_good_ones_are_shown(release, checks, run):
    path = f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}-policies"
    good = release.admin.get(path).check()["data"]
    release.admin.patch(path, {"data": {"policies.yaml": good["policies.yaml"].replace("Strip", "Stirp")}}).check()
    try:
        found = checks(code=1)
        shown = run("owners", "ns/default", "/metadata/labels/x", "--may=bob", on=release.cluster)
    finally:
        release.admin.patch(path, {"data": good}).check()

    assert "Stirp" in found["policies"]
    assert found["policy namespace-labels"] == "ok: Strip on namespaces, from the chart"
    assert "the last good ones are in force" in shown.stderr
    assert "the policy does not restrict the writer" in shown.stdout


def test_a_misspelt_owner_and_policies_in_conflict_fail(release, checks):
    def declaring(name, account):
        return policy(name, "configmaps", rules=[{"labels": ["tier"], "owners": [{"serviceAccount": account}]}])

    release.admin.create("/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "portal-api"}}).check()
    for each in (declaring("right", "default/portal-api"), declaring("wrong", "default/portal-apo")):
        release.apply(each)

    found = checks(code=1)

    assert found["accounts"] == (
        "failed: rules[0].owners of policy wrong names default/portal-apo, which does not exist; "
        'did you mean "default/portal-api"?'
    )
    assert "since rules[0] of policy" in found["rules"]


def test_the_off_switch_fails_and_says_how_to_undo_it(release, checks):
    for path in CONFIGURATIONS:
        off = {"metadata": {"annotations": {"fieldkeeper.dev/paused": "true"}}, "webhooks": []}
        release.admin.patch(path, off).check()

    found = checks(code=1)

    for path in CONFIGURATIONS:
        release.admin.patch(path, {"metadata": {"annotations": {"fieldkeeper.dev/paused": None}}}).check()
    wait_for("the webhooks", release.webhooks)
    assert {"registration", "off switch", "dry run", "policy namespace-labels"} <= set(failed(found))
    assert found["off switch"].endswith("fieldkeeper fieldkeeper.dev/paused-")


def test_with_nothing_installed_it_says_so(run):
    assert "has no webhook configuration of Fieldkeeper's" in run("status", code=1).stdout


def test_a_server_without_the_chart_cannot_be_vouched_for(serve, data):
    serve(policy("labels", rules=LABELS))

    found = {each["check"]: each["result"] for each in data("status", "--objects", code=1)["checks"]}

    assert found["objects"] == "unknown"
    assert (found["registration"], found["dry run"], found["pods"]) == ("ok", "unknown", "warning")
