"""From `helm install` to `helm uninstall`, and rotation under load, on each supported pair of versions."""

import base64
import re
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
import yaml

from tests.support.writers import RULES, Race, guard, is_protected, new_namespace, set_label
from tools.harness.release import CHART, CONFIGURATIONS, HELM_4, NAME, NAMESPACE, POLICIES, ROOT, SECRETS, Release
from webhook.sandbox import OLDEST_KUBERNETES, settle, tool, wait_for

ENFORCING = {"action": "Strip", "failurePolicy": "Fail", "rules": RULES}


@pytest.fixture(
    params=[
        pytest.param((None, None), id="helm3"),
        pytest.param((HELM_4, None), id="helm4", marks=pytest.mark.extended),
        # `make test-all` runs all that is not extended on the oldest Kubernetes too, which completes the matrix.
        pytest.param((HELM_4, OLDEST_KUBERNETES), id="helm4-oldest", marks=pytest.mark.extended),
    ]
)
def release(request, release, new_cluster):
    helm, kubernetes = request.param
    if not helm:
        yield release
        return
    with closing(Release(new_cluster(kubernetes), helm=helm)) as own:
        yield own
        for pod in own.pods:
            print(pod.process.output()[-3000:])


def upgrade_as_the_notes_say(release, edit):
    """Runs the two Helm commands of the chart's notes, with `edit` in the place of `plan`. Returns the new notes."""
    notes = release.helm("get", "notes", NAME).stdout
    get = re.search(r"helm (get values .*) >", notes)[1]
    values = release.cluster.folder / "enforcing.yaml"
    values.write_text(yaml.safe_dump(edit(yaml.safe_load(release.helm(*get.split()).stdout))))
    words = re.search(r"helm (upgrade .*) --wait", notes)[1].split()  # the sandbox has no controller to wait for
    return release.helm(*({"CHART": CHART, values.name: values}.get(word, word) for word in words)).stdout


def turn_on_strip(release):
    return upgrade_as_the_notes_say(release, lambda values: values | {"defaultPolicy": ENFORCING})


def test_the_upgrade_in_the_notes_keeps_no_setting_that_was_deleted_from_the_file(release):
    def policies():
        return release.admin.get(f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}-policies").check()["data"]

    release.install(defaultPolicy={"exempt": [{"user": "migration"}]}, controlPlane=["ops/*"])
    upgrade_as_the_notes_say(release, lambda values: values | {"defaultPolicy": {}})
    assert "migration" not in str(policies())
    assert "ops/*" in str(policies())
    upgrade_as_the_notes_say(release, lambda _: {})
    assert "ops/*" not in str(policies())


def throw_the_off_switch(cluster, notes):
    """Runs the very commands that the chart's notes print, which are those of the docs."""
    script = re.search(r"for kind in .*?done", notes, re.DOTALL)[0]
    assert " ".join(script.split()) in " ".join((ROOT / "docs/guides/operating.md").read_text().split())
    env = {"KUBECONFIG": str(cluster.kubeconfig()), "PATH": str(tool("kubectl").parent), "HOME": str(cluster.folder)}
    subprocess.run(["/bin/sh", "-ec", script], env=env, check=True)
    settle(cluster)


def test_a_team_goes_from_a_race_to_strip_and_out_again(release):
    cluster, operator = release.cluster, release.cluster.client("operator")
    path = new_namespace(cluster, "racing")
    with Race(cluster, path) as race:
        assert race.play(5) >= 4

        release.install()
        first = release.start()
        assert release.webhooks()[0]["clientConfig"]["service"]["name"] == NAME
        assert race.play(5) >= 4
        wait_for("an audit line", lambda: release.audit(name="racing"))
        assert {line["decision"] for line in release.audit()} <= {"audited", "contested"}

        notes = turn_on_strip(release)
        assert release.webhooks(), "the upgrade must keep what the pods registered"
        second = release.roll()
        assert race.play(50) == 0
        assert not race.failures
    assert release.audit(decision="stripped", user="system:serviceaccount:operators:pipelines")
    assert {line["name"] for line in release.audit()} == {"racing"}, "the probe must leave no audit line"
    for pod in second:  # each replica, alone, is reached and protects
        release.endpoints[:] = [pod]
        release.service.cut()
        wait_for("a new connection", lambda: set_label(operator, path, "stale").ok)
        assert is_protected(cluster, path)
    assert not any(pod.process.running for pod in first)

    release.apply(guard("written-by-the-team", "configmaps"))
    release.kill_all()
    assert "failed calling webhook" in set_label(operator, path, "blocked").message
    throw_the_off_switch(cluster, notes)
    assert not is_protected(cluster, path)

    release.install(defaultPolicy=ENFORCING, replicas=3)
    [pod] = release.start(1)
    release.condition("written-by-the-team", "Paused")
    assert pod.metric("fieldkeeper_paused") == 1
    assert not any(cluster.admin.get(each).check().get("webhooks") for each in CONFIGURATIONS)

    kinds = "mutatingwebhookconfiguration,validatingwebhookconfiguration"
    cluster.kubectl("annotate", kinds, NAME, "fieldkeeper.dev/paused-")
    release.condition("written-by-the-team")
    settle(cluster)
    assert is_protected(cluster, path)

    release.helm("uninstall", NAME)
    pod.wait_for_log("registration: ")  # it outlives the release, and fails to bring anything back
    release.kill_all()
    settle(cluster)
    assert [cluster.admin.get(each).code for each in CONFIGURATIONS] == [404, 404]
    assert cluster.admin.get(SECRETS).check()["items"] == []
    assert not is_protected(cluster, path)
    assert cluster.admin.get(f"{POLICIES}/written-by-the-team").ok

    forget = [sys.executable, "-m", "webhook", "forget", f"--kubeconfig={cluster.kubeconfig()}"]
    assert "namespaces/racing forgotten" in subprocess.run(forget, capture_output=True, text=True, check=True).stdout
    assert "fieldkeeper" not in str(cluster.admin.get(path).check())

    release.close()
    release.install()
    assert cluster.admin.get(f"{POLICIES}/written-by-the-team").ok


def test_rotation_and_policy_changes_fail_no_write(release):
    cluster = release.cluster
    release.install(defaultPolicy={"enabled": False}, certificates={"lifetime": "18s", "caLifetime": "36s"})
    release.apply(guard("labels", failurePolicy="Fail"))
    pods = release.start()
    release.condition("labels")
    settle(cluster)

    def secret(key):
        return base64.b64decode(cluster.admin.get(f"{SECRETS}/{NAME}-tls").check()["data"][key])

    def bundle():
        return base64.b64decode(release.webhooks()[0]["clientConfig"]["caBundle"])

    with Race(cluster, new_namespace(cluster, "rotation")) as race:
        for resources in (["namespaces", "configmaps"], ["namespaces", "deployments.apps"], ["namespaces"]):
            release.apply(guard("labels", resources, failurePolicy="Fail", removalGrace=f"{len(resources)}m"))
            release.condition("labels")
            race.play(5)

        first_ca = secret("ca.crt")
        wait_for("a new CA", lambda: secret("ca.crt") != first_ca, 90)
        wait_for("both CAs in caBundle", lambda: first_ca in bundle() and secret("ca.crt") in bundle())
        # A new caBundle makes the API server shake hands again, now with only the new CA to go by.
        wait_for("the old CA to go", lambda: first_ca not in bundle(), 90)
        settle(cluster)
        race.play(20)
    assert (race.failures, race.lost) == ([], 0)
    assert all(pod.process.output().count("Booting worker") <= 1 for pod in pods)


def test_an_upgrade_updates_the_crd(release, tmp_path):
    newer = shutil.copytree(CHART, tmp_path / "chart")
    schema = newer / "schema" / "ownershippolicy.yaml"
    schema.write_text(schema.read_text().replace("description: The policy.", "description: A newer policy."))
    release.install()
    release.chart = newer
    release.install()
    explain = ("explain", "ownershippolicy.spec", f"--namespace={NAMESPACE}")
    wait_for("the new schema", lambda: "A newer policy." in release.cluster.kubectl(*explain, check=False).stdout)
