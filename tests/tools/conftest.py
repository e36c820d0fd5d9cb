from contextlib import contextmanager
from functools import partial

import pytest

from tests.tools.runners import AnsibleRunner, HelmRunner, KubectlRunner, TerraformManifestRunner, TerraformRunner
from tools.harness.release import HELM_4
from webhook.sandbox import policy, serving

RUNNERS = {
    "kubectl": KubectlRunner,
    "kubectl-server-side": partial(KubectlRunner, flags=["--server-side", "--force-conflicts"]),
    "helm-3": HelmRunner,
    "helm-4": partial(HelmRunner, version=HELM_4, flags=["--force-conflicts"]),
    "helm-4-unforced": partial(HelmRunner, version=HELM_4),
    "terraform": TerraformRunner,
    "terraform-manifest": TerraformManifestRunner,
    "ansible": partial(AnsibleRunner, apply=True),
    "ansible-server-side": partial(
        AnsibleRunner, apply=True, server_side_apply={"field_manager": "ansible", "force_conflicts": True}
    ),
}


@pytest.fixture(scope="module")
def keeper(cluster):
    """The start of a namespace's name chooses the action."""
    rules = [{"paths": [".data", ".spec"]}, {"labels": ["*"], "annotations": ["*"]}]
    rules += [{"paths": [".data.locked"], "readOnly": True}]
    policies = [
        policy(
            action.lower(),
            ["configmaps", "deployments.apps"],
            match={"namespaces": [f"{action.lower()}-*"], "names": ["app"]},
            action=action,
            rules=rules,
        )
        for action in ("Strip", "Deny")
    ]
    with serving(cluster, *policies) as running:
        yield running


@pytest.fixture(scope="module")
def before_the_install(keeper):
    configurations = keeper.configurations()

    @contextmanager
    def unregistered():
        keeper.unregister()
        try:
            yield
        finally:
            keeper.register(configurations)

    return unregistered


@pytest.fixture
def runner(keeper, name, tmp_path):
    """`runner(tool, action)` is a key of RUNNERS, in a new namespace under that action."""

    def make(tool, action):
        namespace = f"{action.lower()}-{name}"
        keeper.cluster.admin.create("/api/v1/namespaces", {"metadata": {"name": namespace}}).check()
        return RUNNERS[tool](keeper.cluster, namespace, tmp_path)

    return make
