"""What the chart renders. tests/cluster runs it."""

import json
import subprocess

import pytest
import yaml

from tests.charts.policy_schema import VALUES_SCHEMA, with_policy_schema
from tools.harness.release import CHART, HELM_4, ROOT
from webhook import __version__
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import tool

OPTIONAL = ("serviceMonitor", "networkPolicy", "prometheusRule", "grafanaDashboard")


class Helm:
    def __init__(self, version, folder):
        self._program, self._folder = tool("helm", version), folder

    def run(self, *arguments, **values):
        (self._folder / "values.json").write_text(json.dumps(values))
        options = ["--namespace=fieldkeeper", "--kube-version=1.30.0", f"--values={self._folder / 'values.json'}"]
        env = {"HOME": str(self._folder)}
        return subprocess.run([self._program, *arguments, *options], capture_output=True, text=True, env=env)

    def render(self, *options, release="fieldkeeper", **values):
        """Each object, by "Kind/name"."""
        done = self.run("template", release, CHART, *options, **values)
        assert done.returncode == 0, done.stderr
        return by_name(done.stdout)

    def pod(self, *options, **values):
        return self.render(*options, **values)["Deployment/fieldkeeper"]["spec"]["template"]

    def policies(self, *options, **values):
        text = self.render(*options, **values)["ConfigMap/fieldkeeper-policies"]["data"]["policies.yaml"]
        return [parse_policy(document, watching=True) for document in yaml.safe_load_all(text)]


def by_name(text):
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in yaml.safe_load_all(text) if each}


@pytest.fixture(params=[None, pytest.param(HELM_4, marks=pytest.mark.extended)], ids=["helm3", "helm4"])
def helm(request, tmp_path):
    return Helm(request.param, tmp_path)


def test_the_chart_lints_and_renders_the_same_every_time(helm):
    everything = {key: {"enabled": True} for key in OPTIONAL}
    assert helm.run("lint", "--strict", CHART, **everything).returncode == 0
    [text] = {helm.run("template", "fieldkeeper", CHART, **everything).stdout for _ in range(3)}
    kinds = {each["kind"] for each in by_name(text).values()}
    assert kinds - {each["kind"] for each in helm.render().values()} == {
        "ServiceMonitor", "NetworkPolicy", "PrometheusRule",
    }  # fmt: skip


def test_the_chart_has_the_package_s_version_and_the_crd_s_schema():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__
    schema = json.loads(VALUES_SCHEMA.read_text())
    assert schema == with_policy_schema(schema), "run: python -m tests.charts.policy_schema"


def test_by_default_two_spread_replicas_audit_namespace_labels(helm):
    objects, [policy] = helm.render(), helm.policies()
    deployment = objects["Deployment/fieldkeeper"]["spec"]
    pod = deployment["template"]["spec"]
    [container] = pod["containers"]
    assert deployment["replicas"] == 2
    assert objects["PodDisruptionBudget/fieldkeeper"]["spec"]["selector"] == deployment["selector"]
    assert len(pod["topologySpreadConstraints"]) == 2
    assert 0 < container["lifecycle"]["preStop"]["sleep"]["seconds"] < pod["terminationGracePeriodSeconds"]
    assert {kind: set(each) for kind, each in container["resources"].items()} == {
        "requests": {"cpu", "memory"}, "limits": {"cpu", "memory"},
    }  # fmt: skip
    assert not {"runAsUser", "runAsGroup", "fsGroup"} & {*pod["securityContext"], *container["securityContext"]}
    assert policy.action is Action.AUDIT
    assert policy.document["spec"]["match"] == {"resources": ["namespaces"]}


def test_the_default_policy_takes_any_field_and_more_can_follow(helm):
    exempt = [{"user": 'on: "call" {{ x }}\n#', "until": "2030-01-31T18:00:00Z"}]
    more = {"name": "more", "spec": {"match": {"resources": ["secrets"]}, "rules": [{"labels": ["*", "1", "no"]}]}}
    options = ["--set=defaultPolicy.action=Strip,defaultPolicy.record=false,defaultPolicy.removalGrace=0s"]
    first, second = helm.policies(*options, defaultPolicy={"exempt": exempt}, policies=[more])
    assert (first.action, first.record, first.removal_grace) == (Action.STRIP, False, 0)
    assert first.document["spec"]["exempt"] == exempt
    assert second.document["spec"] == more["spec"]
    assert helm.policies(defaultPolicy={"enabled": False}) == []


def test_a_change_of_policy_replaces_the_pods(helm):
    assert helm.pod()["metadata"] != helm.pod("--set=defaultPolicy.action=Strip")["metadata"]


def test_the_values_reach_the_pod(helm):
    placement = {
        "imagePullSecrets": [{"name": "pull"}],
        "hostNetwork": True,
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "high",
        "nodeSelector": {"pool": "system"},
    }
    image = {"repository": "registry.example/fieldkeeper", "tag": "1.10"}
    pod = helm.pod(image=image, port=10260, controlPlane=["ops/*"], events={"enabled": False}, **placement)["spec"]
    [container] = pod["containers"]
    assert placement.items() <= pod.items()
    assert container["image"] == "registry.example/fieldkeeper:1.10"
    assert container["ports"][0]["containerPort"] == 10260
    assert {"--bind=:10260", "--control-plane=ops/*", "--no-events"} <= set(container["args"])


def test_the_openshift_example_spares_the_control_plane_and_not_add_on_operators(helm):
    [container] = helm.pod("--values", CHART / "examples" / "openshift.yaml")["spec"]["containers"]
    added = [arg.partition("=")[2] for arg in container["args"] if arg.startswith("--control-plane=")]
    policies = PolicySet([], added)
    assert policies.is_control_plane("system:serviceaccount:openshift-infra:namespace-security-allocation-controller")
    assert not policies.is_control_plane("system:serviceaccount:openshift-operators:openshift-pipelines-operator")


@pytest.mark.parametrize("release", ["guard", "1.fieldkeeper", "x" * 53])
def test_any_release_name_gives_a_valid_service_name(helm, release):
    [name] = [key.partition("/")[2] for key in helm.render(release=release) if key.startswith("Service/")]
    assert name[0].isalpha()
    assert name.replace("-", "").isalnum()
    assert len(name) <= 63


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("defaultPolicy.action=strip", "action"),
        ("defaultPolicy.acton=Strip", "acton"),
        ("defaultPolicy.rules[0].label[0]=a", "label"),
        ("defaultPolicy.match.resources[0]=*", "resources"),
        ("defaultPolicy.removalGrace=1d", "removalGrace"),
        ("policies[0].name=a", "spec"),
        ("replicaCount=3", "replicaCount"),
        ("port=70000", "port"),
        ("opsPort=8443", "opsPort"),
        ("certificates.mode=own-secret", "secretName"),
        ("certificates.secretName=mine", "own-secret"),
        ("certificates.issuerRef.name=mine", "cert-manager"),
        ("clientCertificate.names[0]=kube-apiserver", "clientCertificate.ca"),
    ],
)
def test_a_bad_value_is_refused_by_name(helm, setting, named):
    done = helm.run("template", CHART, f"--set={setting}")
    assert done.returncode
    assert named in done.stderr


@pytest.mark.parametrize("way", ["self-managed", "cert-manager"])
def test_the_manifests_in_certs_are_those_that_the_chart_makes(helm, way):
    folder = ROOT / "certs" / way
    rendered = helm.render("--values", folder / "values.yaml", "--show-only=templates/certificates.yaml")
    for each in rendered.values():
        del each["metadata"]["labels"]
    assert rendered == by_name((folder / "manifests.yaml").read_text())
