"""Policies as custom resources, on two running replicas."""

from datetime import UTC, datetime, timedelta

from tests.support.writers import RULES, guard, is_protected, new_namespace, set_label
from tools.harness.release import MUTATING, POLICIES
from webhook.cluster.status import confirmation, is_overdue
from webhook.sandbox import settle, wait_for

LONG_AGO = "2020-01-01T00:00:00Z"
# The schema lets it through, and the parser does not.
BAD_RULES = [{"paths": ["/sepc/finalizers"]}]


def test_a_policy_takes_effect_changes_and_goes(running, name):
    path = new_namespace(running.cluster, name)
    kubectl = running.cluster.kubectl
    running.apply(guard(name))
    kubectl("wait", "--for=condition=Ready", f"ownershippolicy/{name}", "--timeout=60s")
    settle(running.cluster)
    wait_for("Strip", lambda: is_protected(running.cluster, path))
    header, row = (line.split() for line in kubectl("get", "opol").stdout.splitlines())
    assert header[-2:] == ["CONFIRMED", "AGE"]
    assert row[-2].endswith("s")
    assert dict(zip(header[:-2], row, strict=False)) == {
        "NAME": name, "ACTION": "Strip", "RESOURCES": '["namespaces"]', "READY": "True", "REASON": "InForce",
    }  # fmt: skip

    running.apply(guard(name, action="Deny"))
    wait_for("Deny", lambda: set_label(running.cluster.client("operator"), path, "stale").code == 403)
    running.admin.delete(f"{POLICIES}/{name}").check()
    wait_for("no policy", lambda: set_label(running.cluster.client("operator"), path, "stale").ok)


def test_a_bad_edit_keeps_the_last_good_version_across_a_restart_and_stops_no_other(running, name):
    path = new_namespace(running.cluster, name)
    running.apply(guard(name))
    running.condition(name)
    running.apply(guard(name, action="Audit", rules=BAD_RULES))
    running.apply(guard("never-good", "secrets", rules=BAD_RULES))
    running.apply(guard("other", "configmaps"))

    condition = running.condition(name, "Invalid")
    assert condition["status"] == "False"
    assert 'did you mean "spec"' in condition["message"]
    assert "generation 1 stays in force" in condition["message"]
    running.condition("other")

    running.kill_all()
    pods = running.start()
    assert is_protected(running.cluster, path)
    assert "configmaps" in running.covered()
    assert "secrets" not in running.covered()
    assert pods[0].metric("fieldkeeper_policies_not_ready") == 2

    running.apply(guard(name, action="Audit"))
    assert running.condition(name)["status"] == "True"
    wait_for("Audit", lambda: not is_protected(running.cluster, path))


def test_a_policy_is_ready_once_its_crd_appears(running, name):
    running.apply(guard(name, "widgets.example.com"))
    assert "does not serve widgets.example.com" in running.condition(name, "ResourceNotServed")["message"]
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    running.admin.create(definitions, {"metadata": {"name": "widgets.example.com"}, "spec": spec}).check()
    running.condition(name)
    settle(running.cluster)
    running.admin.create(
        "/apis/example.com/v1/widgets", {"kind": "Widget", "apiVersion": "example.com/v1", "metadata": {"name": "a"}}
    ).check()
    assert is_protected(running.cluster, "/apis/example.com/v1/widgets/a")

    running.apply(guard(name, "widgtes.example.com"))
    message = running.condition(name, "ResourceNotServed")["message"]
    assert 'did you mean "widgets.example.com"? (generation 1 stays in force)' in message
    assert is_protected(running.cluster, "/apis/example.com/v1/widgets/a")


def test_a_rule_that_can_never_work_is_named_and_the_others_hold(running, name):
    path, document = new_namespace(running.cluster, name), guard(name)
    document["spec"]["rules"] = [*document["spec"]["rules"], {"paths": ["/data"]}]
    running.apply(document)
    assert 'namespaces have no field "data"' in running.condition(name, "FutileRule")["message"]
    wait_for("Strip", lambda: is_protected(running.cluster, path))


def test_a_resource_that_is_awaited_holds_back_no_edit(running, name):
    path, resources = new_namespace(running.cluster, name), ["namespaces", "gadgets.example.org"]
    running.apply(guard(name, resources))
    wait_for("Strip", lambda: is_protected(running.cluster, path))
    running.apply(guard(name, resources, action="Audit"))
    wait_for("Audit", lambda: not is_protected(running.cluster, path))


def test_a_namespace_selector_follows_the_namespaces_labels(running, name):
    cluster = running.cluster
    namespace = new_namespace(cluster, name, tier="gold")
    cluster.admin.create(f"{namespace}/configmaps", {"metadata": {"name": "a"}}).check()
    # Another policy sends every ConfigMap to the webhook, so the selector is the pods' to apply.
    running.apply(guard("everywhere", "configmaps", action="Audit", rules=RULES))
    running.apply(guard(name, "configmaps", match={"namespaceSelector": {"matchLabels": {"tier": "gold"}}}))
    wait_for("Strip", lambda: is_protected(cluster, f"{namespace}/configmaps/a"))
    set_label(cluster.admin, namespace, "silver", key="tier").check()
    wait_for("Audit", lambda: not is_protected(cluster, f"{namespace}/configmaps/a"))
    set_label(cluster.admin, namespace, "gold", key="tier").check()
    wait_for("Strip again", lambda: is_protected(cluster, f"{namespace}/configmaps/a"))


def test_the_charts_policies_keep_their_names_and_have_their_faults_logged(release, name):
    release.install(policies=[{"name": "gadgets", "spec": guard("gadgets", "gadgets.example.org")["spec"]}])
    release.apply(guard("namespace-labels"))
    [pod] = release.start(1)
    release.condition("namespace-labels", "NameTaken")
    assert not is_protected(release.cluster, new_namespace(release.cluster, name))
    pod.wait_for_log("policy gadgets: the cluster does not serve gadgets.example.org")
    assert pod.metric("fieldkeeper_policies_not_ready") == 2


def test_an_exemption_that_ends_is_taken_out_of_the_conditions(running, name):
    def is_named():
        return "operators:pipelines" in str(running.webhooks())

    until = f"{datetime.now(UTC) + timedelta(seconds=3):%FT%TZ}"
    exempt = [{"serviceAccount": "operators/pipelines", "until": "2100-01-01T00:00:00Z"}]
    running.apply(guard(name, failurePolicy="Fail", exempt=exempt))
    wait_for("the exemption", is_named)
    running.apply(guard(name, failurePolicy="Fail", exempt=[exempt[0] | {"until": until}]))
    running.condition(name)
    wait_for("its end", lambda: not is_named())


def test_a_policy_too_large_to_copy_into_its_status_still_gets_one(running, name):
    exempt = [{"user": "alice", "reason": "x" * 1000}] * 900
    running.apply(guard(name, exempt=exempt))
    running.condition(name)
    assert "namespaces" in running.covered()


def test_many_policies_are_confirmed_less_often_and_two_missed_intervals_are_overdue():
    now = datetime(2026, 3, 1, tzinfo=UTC)
    assert [confirmation(now, count)["confirmEverySeconds"] for count in (1, 60, 1000)] == [60, 60, 1000]
    assert [is_overdue(confirmation(now, 1), now + timedelta(seconds=age)) for age in (119, 120)] == [False, True]
    assert is_overdue({"observedGeneration": 1}, now)


def test_pods_renew_a_confirmation_that_is_due_but_not_while_they_are_paused(running, name):
    def status():
        return running.admin.get(f"{POLICIES}/{name}").check()["status"]

    def age():
        running.admin.patch(f"{POLICIES}/{name}/status", {"status": {"confirmedAt": LONG_AGO}}).check()

    running.apply(guard(name))
    condition = running.condition(name)
    assert not is_overdue(status(), datetime.now(UTC))
    age()
    wait_for("a confirmation", lambda: not is_overdue(status(), datetime.now(UTC)))
    assert running.condition(name) == condition

    running.admin.patch(MUTATING, {"metadata": {"annotations": {"fieldkeeper.dev/paused": "true"}}}).check()
    running.condition(name, "Paused")
    age()
    running.apply(guard(name, action="Audit"))
    running.condition(name, "Paused")
    assert status()["confirmedAt"] == LONG_AGO
    running.admin.patch(MUTATING, {"metadata": {"annotations": {"fieldkeeper.dev/paused": None}}}).check()
    wait_for("a confirmation", lambda: status()["confirmedAt"] != LONG_AGO)
