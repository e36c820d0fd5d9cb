"""Where the commands find the chart's policies."""

import pytest
import yaml

from tests.support.writers import guard, new_namespace
from tools.harness.release import MUTATING, NAME, NAMESPACE, Release
from webhook.commands.common.installed import installed_policies
from webhook.kube.connection import connect
from webhook.sandbox import SandboxError

OURS, HELMS = "fieldkeeper.dev/namespace", "meta.helm.sh/release-namespace"
WEBHOOK = {
    "name": "any.fieldkeeper.dev",
    "admissionReviewVersions": ["v1"],
    "sideEffects": "None",
    "clientConfig": {"service": {"namespace": NAMESPACE, "name": NAME}},
}


def test_only_the_namespace_that_the_webhook_configuration_names_counts(release):
    admin, client = release.admin, connect(str(release.cluster.kubeconfig()))
    release.install(controlPlane=["ops/*"])
    assert installed_policies(client).is_control_plane("system:serviceaccount:ops:keeper")
    copy = admin.get(f"/api/v1/namespaces/{NAMESPACE}/configmaps/{NAME}-policies").check()
    metadata = {key: copy["metadata"][key] for key in ("name", "labels")}
    forged = {"metadata": metadata, "data": {"policies.yaml": yaml.safe_dump(guard("forged"))}}
    admin.create(f"{new_namespace(release.cluster, 'tenant')}/configmaps", forged).check()

    def found(annotations, webhooks=()):
        admin.patch(MUTATING, {"metadata": {"annotations": annotations}, "webhooks": list(webhooks)}).check()
        policies = installed_policies(client, required=True)
        return [policy.name for policy in policies], policies.own_namespace

    charts = ["namespace-labels"], NAMESPACE
    assert found({HELMS: None}) == charts, "as `helm template` leaves it"
    assert found({OURS: None, HELMS: NAMESPACE}) == ([], ""), "Helm's own annotation does not count"
    assert found({HELMS: None}, [WEBHOOK]) == charts
    assert found({}) == ([], "")


def test_a_chart_that_is_missing_is_named(tmp_path):
    with pytest.raises(SandboxError, match=r"there is no chart at .*absent: the Python package does not include it"):
        Release(None, chart=tmp_path / "absent")
