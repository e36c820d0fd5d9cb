"""Upgrades, rollbacks and moves of a release."""

import re
import shlex

import pytest

from tests.support.writers import LABEL, RULES, guard, is_protected, new_namespace, set_label
from tools.harness.release import CHART, CRDS, HELM_4, NAME, NAMESPACE, POLICIES, REPORTS, ROOT
from webhook.cluster.journal import read_journal
from webhook.kube.connection import connect
from webhook.sandbox import SandboxError, wait_for

MISSPELT = {"rules": [{"paths": ["/sepc/finalizers"]}]}
FIRST_CHART = ROOT / "tests" / "fixtures" / "chart-0.1.0"


def test_old_pods_enforce_an_upgrade_s_policies_before_they_are_replaced(release, name):
    cluster, path = release.cluster, new_namespace(release.cluster, name)
    release.install(defaultPolicy={"rules": RULES})
    release.start(1)
    assert not is_protected(cluster, path)

    more = [{"name": "more", "spec": guard("more", "configmaps")["spec"]}]
    release.install(defaultPolicy={"action": "Strip", "rules": RULES}, policies=more, controlPlane=["a/b", "*/mesh"])
    wait_for("Strip", lambda: is_protected(cluster, path))
    assert set_label(cluster.client("rival"), path, "spared").check()["metadata"]["labels"][LABEL] == "spared"
    wait_for("the new webhook", lambda: "configmaps" in release.covered())

    release.helm("rollback", NAME, "1")
    wait_for("Audit", lambda: not is_protected(cluster, path))


@pytest.mark.parametrize("helm", [None, pytest.param(HELM_4, marks=pytest.mark.extended)], ids=["helm3", "helm4"])
def test_a_mistake_in_the_policies_fails_the_upgrade_and_takes_no_pod_down(release, name, helm):
    cluster, path = release.cluster, new_namespace(release.cluster, name)
    release.helm_version = helm
    release.install(defaultPolicy={"action": "Strip", "rules": RULES})
    release.start(1)

    def stored():
        objects = "configmaps,deployments,services"
        return cluster.kubectl("get", objects, "--namespace", NAMESPACE, "--output=json").stdout

    wait_for("the good copy", lambda: stored().count('"policies.yaml": "') == 2)
    before = stored()
    with pytest.raises(SandboxError, match=r"nothing was changed, since the chart's policies have a mistake: .*sepc"):
        release.install(defaultPolicy=MISSPELT, replicas=3)
    assert stored() == before

    release.install("--no-hooks", defaultPolicy=MISSPELT)
    release.endpoints[0].wait_for_log("the chart's policies stay as they were")
    assert is_protected(cluster, path)
    release.kill_all()
    [restarted] = release.start(1)
    assert is_protected(cluster, path)
    assert restarted.metric("fieldkeeper_policies_not_ready") == 1
    client = connect(str(cluster.kubeconfig()))
    wait_for("the journal", lambda: "sepc" in str(read_journal(client, NAMESPACE, NAME).problems))

    release.install(defaultPolicy={"rules": RULES})
    wait_for("Audit", lambda: not is_protected(cluster, path))
    wait_for("the journal", lambda: not read_journal(client, NAMESPACE, NAME).problems)


def test_after_a_first_install_with_a_mistake_the_pod_says_so_and_waits_for_the_fix(release):
    release.install(defaultPolicy=MISSPELT)
    pod = release.launch()
    pod.wait_for_log("sepc")
    assert pod.get("/readyz") == (503, "waiting for the chart's policies, which have a mistake and no good version\n")
    release.install()
    pod.process.wait_until(pod.ready)


@pytest.mark.parametrize("helm", [None, pytest.param(HELM_4, marks=pytest.mark.extended)], ids=["helm3", "helm4"])
def test_chart_0_1_0_upgrades_and_rolls_back(release, name, helm):
    cluster, path = release.cluster, new_namespace(release.cluster, name)
    release.remove_crds()
    release.chart, release.helm_version = FIRST_CHART, helm
    del release.values["reports"]
    release.install(defaultPolicy={"action": "Strip", "rules": RULES})
    release.apply(guard("the-team-s", "configmaps"))
    assert release.admin.get(REPORTS).code == 404

    refusal = release.helm("upgrade", NAME, CHART, "--reuse-values", check=False)
    assert refusal.returncode == 1
    assert "reports" in refusal.stderr

    release.chart = CHART
    release.install(defaultPolicy={"action": "Strip", "rules": RULES})
    wait_for("the reports' CRD", lambda: release.admin.get(REPORTS).ok)
    [pod] = release.start(1)
    assert is_protected(cluster, path)
    release.condition("the-team-s")
    release.stop(pod)

    release.helm("rollback", NAME, "1")
    assert release.covered() >= {"namespaces", "configmaps"}
    assert release.admin.get(f"{POLICIES}/the-team-s").ok
    [report] = release.admin.get(release.reports(name)).check()["items"]
    assert report["totals"]["writes"] == 1, "a rollback must keep the history"


def test_an_install_into_another_namespace_gives_the_command_that_lets_it_work(release):
    release.install()
    release.apply(guard("the-team-s"))
    release.helm("uninstall", NAME)
    elsewhere = {"namespace": "elsewhere"}
    install = ("install", "guard", CHART, "--create-namespace")
    try:
        refusal = release.helm(*install, check=False, **elsewhere).stderr
        assert f"belongs to the release {NAMESPACE}/{NAME}" in refusal
        release.cluster.kubectl(*shlex.split(re.search(r"kubectl (annotate .*)", refusal)[1]))
        release.helm(*install, **elsewhere)
        assert release.admin.get(f"{POLICIES}/the-team-s").ok
    finally:
        release.helm("uninstall", "guard", "--ignore-not-found", **elsewhere)
        release.remove_crds()


def test_without_the_policy_crd_pods_start_and_enforce_the_chart_s_policies(release, name):
    cluster, path = release.cluster, new_namespace(release.cluster, name)
    release.install(defaultPolicy={"action": "Strip", "rules": RULES})
    release.apply(guard("the-team-s", "configmaps"))
    release.start(1)
    release.admin.delete(f"{CRDS}/ownershippolicies.fieldkeeper.dev").check()
    wait_for("the CRD to go", lambda: release.admin.get(POLICIES).code == 404)
    wait_for("the resource's webhook to go", lambda: "configmaps" not in release.covered())

    [new] = release.roll()
    assert is_protected(cluster, path)
    assert new.process.output().count("does not serve ownershippolicies.fieldkeeper.dev") == 1

    release.install(defaultPolicy={"action": "Strip", "rules": RULES})
    release.apply(guard("the-team-s", "configmaps"))
    release.condition("the-team-s")
