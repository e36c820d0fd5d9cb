import json
import re

import jq
import pytest
import yaml
from click.testing import CliRunner

from webhook.cli.main import main
from webhook.commands.ignore_rules.paths import jq_path
from webhook.fields.spelling import parse_path
from webhook.sandbox import policy

THEIRS = {"owners": [{"serviceAccount": "scaling/keda"}]}
ARGO = {"serviceAccount": "openshift-gitops/openshift-gitops-argocd-application-controller"}
REPLICAS = {"paths": ["/spec/replicas"], **THEIRS}


@pytest.fixture
def settings(tmp_path):
    """The settings and the warnings for one policy, with no cluster."""

    def run(tool, *options, resource="deployments.apps", rules=(REPLICAS,), action="Strip", **spec):
        file = tmp_path / "policy.json"
        file.write_text(json.dumps(policy("p", resource, action=action, rules=rules, **spec)))
        command = ["ignore-rules", "--for", tool, "--policy", str(file), *map(str, options)]
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return yaml.safe_load(result.stdout), result.stderr

    return run


def argo_rules(found):
    return found[0]["spec"]["ignoreDifferences"]


def test_each_tool_gets_its_own_layout(settings):
    match, pointers = {"namespaces": ["shop"], "names": ["web.v2"]}, ["/spec/replicas"]
    exact = {"kind": "Deployment", "namespace": "shop", "name": "web.v2", "jsonPointers": pointers}
    flux = [
        {"target": {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": r"web\.v2"}, "paths": pointers}
    ]
    argo = {
        "ignoreDifferences": [{"group": "apps"} | exact],
        "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]},
    }

    assert settings("argocd", match=match) == ({"spec": argo}, "")
    assert settings("flux", match=match) == ({"spec": {"ignore": flux}}, "")
    assert settings("flux", "--helm-release", match=match) == ({"spec": {"driftDetection": {"ignore": flux}}}, "")
    assert settings("fleet", match=match) == ({"diff": {"comparePatches": [{"apiVersion": "apps/v1"} | exact]}}, "")


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param({"rules": [REPLICAS | {"owners": [ARGO]}]}, id="its own"),
        pytest.param(
            {"rules": [REPLICAS | {"owners": [{"group": "system:serviceaccounts:argocd"}]}]}, id="its group's"
        ),
        pytest.param({"rules": [{"paths": ["/spec/replicas"], "shared": True}]}, id="shared"),
        pytest.param({"exempt": [ARGO]}, id="exempt"),
        pytest.param({"restrict": [{"serviceAccount": "operators/mesh"}]}, id="not restricted"),
    ],
)
def test_a_field_that_the_tool_may_write_is_not_ignored(settings, spec):
    assert argo_rules(settings("argocd", **spec)) == []


def test_the_tool_is_found_in_another_namespace_or_named_by_as(settings):
    assert argo_rules(settings("argocd", restrict=[ARGO]))
    assert not argo_rules(settings("argocd", "--as", "scaling/keda"))


def test_flux_takes_globs_and_selectors_and_the_core_group_is_not_any_group(settings):
    requirements = [
        {"key": "tier", "operator": "NotIn", "values": ["a", "b"]},
        {"key": "x", "operator": "DoesNotExist"},
    ]
    match = {
        "namespaces": ["team-*"],
        "objectSelector": {"matchLabels": {"app": "web"}, "matchExpressions": requirements},
    }

    found, _ = settings("flux", resource="services", match=match, rules=[{"annotations": ["a.b/c"], **THEIRS}])

    (rule,) = found["spec"]["ignore"]
    assert rule["paths"] == ["/metadata/annotations/a.b~1c"]
    assert rule["target"].items() >= {"namespace": "team-.*", "labelSelector": "app=web,tier notin (a,b),!x"}.items()
    assert rule["target"]["group"]
    assert [bool(re.fullmatch(rule["target"]["group"], group)) for group in ("", "serving.knative.dev")] == [
        True,
        False,
    ]


DOCUMENT = {"paths": ["/data/conf"], "split": {"document": "yaml"}, "shared": True}


@pytest.mark.parametrize(
    ("tool", "spec", "said"),
    [
        ("argocd", {"match": {"names": ["web-*"]}}, "exact name"),
        ("fleet", {"match": {"objectSelector": {"matchLabels": {"a": "b"}}}}, "exact name"),
        ("flux", {"match": {"excludeNamespaces": ["dev"]}}, "cannot exclude namespaces"),
        ("flux", {"rules": [{"labels": ["example/*"], **THEIRS}]}, "no wildcards"),
        ("fleet", {"rules": [{"paths": [".spec.template.spec.containers[name=a]"], **THEIRS}]}, "by its position"),
        (
            "argocd",
            {"rules": [{"labels": ["a/*"], **THEIRS}, {"labels": ["a/b"], "owners": [ARGO]}]},
            "rule 2 makes an",
        ),
        ("argocd", {"rules": [{"paths": ["/metadata"], "readOnly": True}]}, "that no policy covers"),
        (
            "argocd",
            {"resource": "configmaps", "rules": [DOCUMENT, {"paths": ["/data/conf/a"], **THEIRS}]},
            "inside a string",
        ),
        ("argocd", {"rules": [{"labels": ["*"]}]}, "whoever set"),
        ("argocd", {"resource": "widgets.example.com"}, "kind of widgets.example.com is not known"),
    ],
)
def test_what_cannot_be_expressed_is_said_and_not_widened(settings, tool, spec, said):
    found, warnings = settings(tool, **spec)

    assert "kind" not in str(found)
    assert re.search(f"left out: .*{said}", warnings)


@pytest.mark.parametrize(
    ("shared", "owned", "is_listed"),
    [
        ("cost/*", "team/*", True),
        ("*/cost", "*/team", True),
        ("cost/*.a", "cost/*.b", True),
        ("team/a*", "team/*", False),
        ("*/the-cost", "team/*", False),
    ],
)
def test_a_shared_glob_is_an_exception_only_to_a_glob_that_it_overlaps(settings, shared, owned, is_listed):
    rules = [{"labels": [shared], "shared": True}, {"labels": [owned], **THEIRS}]

    found = settings("argocd", rules=rules)

    assert (bool(argo_rules(found)), "rule 1 makes an exception" in found[1]) == (is_listed, not is_listed)


def test_a_declared_field_under_deny_turns_argo_cd_s_server_side_diff_off(settings):
    """Git may have the field while an object lacks it, and then no manager's name takes it out of the dry run."""
    found, warnings = settings("argocd", action="Deny")

    assert found["metadata"] == {"annotations": {"argocd.argoproj.io/compare-options": "ServerSideDiff=false"}}
    assert "turns server-side diff off" in warnings
    assert "metadata" not in settings("argocd", action="Deny", exempt=[ARGO])[0]


def test_flux_is_told_that_its_rules_do_not_get_past_deny(settings):
    assert "do not get Flux past Deny" in settings("flux", action="Deny")[1]
    assert "Deny" not in settings("flux")[1]


def test_a_rule_for_every_namespace_says_where_it_reaches_beyond_the_policy(settings):
    assert "hold in kube-system" in settings("argocd")[1]


def test_saved_objects_stand_in_for_a_match_that_the_tool_cannot_express(settings, tmp_path):
    objects = [{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": n}} for n in ("web-1", "db")]
    (tmp_path / "saved.yaml").write_text(yaml.safe_dump_all(objects))

    found = settings(
        "argocd", "-f", tmp_path / "saved.yaml", resource="widgets.example.com", match={"names": ["web-*"]}
    )

    assert argo_rules(found) == [
        {"group": "example.com", "kind": "Widget", "name": "web-1", "jsonPointers": ["/spec/replicas"]}
    ]


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ('.m["a.b/*"]', {"m": {"a.b/c": 1, "a.b/d": 1, "axb/c": 1, "za.b/c": 1}}, {"m": {"axb/c": 1, "za.b/c": 1}}),
        (
            ".l[name=a].x-y",
            {"l": [{"name": "b", "x-y": 1}, {"name": "a", "x-y": 1}]},
            {"l": [{"name": "b", "x-y": 1}, {"name": "a"}]},
        ),
        (
            ".l[port=80,protocol=TCP]",
            {"l": [{"port": 80}, {"port": 80, "protocol": "UDP"}]},
            {"l": [{"port": 80, "protocol": "UDP"}]},
        ),
        (".l[*].x", {"l": [{"x": 1}, {"x": 2, "y": 1}]}, {"l": [{}, {"y": 1}]}),
        ('.l[={"a":1}]', {"l": [{"a": 1}, {"a": 1, "b": 1}]}, {"l": [{"a": 1, "b": 1}]}),
        (r'.l[name="\\(1)\") | .."]', {"l": [{"name": '\\(1)") | ..'}, {"name": "1"}]}, {"l": [{"name": "1"}]}),
    ],
)
def test_a_jq_expression_deletes_what_the_path_names_and_no_more(path, before, after):
    deletion = jq.compile(f"del({jq_path(parse_path(path))})")

    assert deletion.input_value(before).first() == after
    assert deletion.input_value({"other": 1}).first() == {"other": 1}


@pytest.mark.parametrize("namespace", ["cattle-fleet-system", "cattle-fleet-local-system"])
@pytest.mark.parametrize("account", ["fleet-agent", "fleet-default", "*"])
def test_fleet_is_known_under_each_of_its_accounts(settings, namespace, account):
    fleet = [{"serviceAccount": f"{namespace}/{account}"}]

    def pointers(**spec):
        return [patch["jsonPointers"] for patch in settings("fleet", **spec)[0]["diff"]["comparePatches"]]

    assert pointers(rules=[REPLICAS, {"paths": ["/spec/paused"], "owners": fleet}]) == [["/spec/replicas"]]
    assert pointers(restrict=fleet) == [["/spec/replicas"]]
    assert pointers(exempt=fleet) == []
