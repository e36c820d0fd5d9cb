import pytest

from tests.support.manifests import GITOPS, OPERATOR, PORTAL, TIER, containers, create, create_namespace, labelled
from webhook.kube.client import KubeClient
from webhook.sandbox import policy

LABELS = policy("labels", action="Strip", rules=[{"labels": ["*"]}])
DOCUMENT = policy("document", "configmaps", action="Strip", rules=[{"paths": ["/data"], "split": {"document": "yaml"}}])


def tier(cluster, path):
    return cluster.admin.get(path).check()["metadata"]["labels"]["example/tier"]


def owners(data, *arguments):
    fields = data("owners", *arguments)["objects"][0]["fields"]
    return [[(each.get("user"), each["grade"]) for each in field["owners"]] for field in fields]


def conf(text):
    return {"data": {"conf.yaml": text}}


def test_it_ends_a_contest_in_one_write_and_keeps_the_value(cluster, serve, run, data, name):
    portal, operator = (cluster.client(user, "OpenAPI-Generator") for user in ("portal", "operator"))
    path = create_namespace(cluster, "alice", name)
    portal.patch(path, labelled(tier="gold")).check()
    keeper = serve(LABELS)
    assert owners(data, f"ns/{name}", TIER) == [[(None, "name only")]]
    operator.patch(path, labelled(tier="tin")).check()
    assert run("owners", f"ns/{name}", TIER).stdout.split()[-2] == "presumed"
    portal.patch(path, labelled(tier="gold")).check()
    assert keeper.audit()[-1]["decision"] == "contested"

    result = run("assign", f"ns/{name}", TIER, "--to", "self-service/portal-api", user="alice")

    assert result.stdout.endswith(f"Assigned 1 field on 1 of 1 object to {PORTAL}.\n")
    assert OPERATOR in result.stdout
    assert owners(data, f"ns/{name}", TIER) == [[(PORTAL, "confirmed")]]
    assert operator.patch(path, labelled(tier="tin")).warnings
    assert tier(cluster, path) == "gold"
    assert "Nothing to assign" in run("assign", f"ns/{name}", TIER, "--to", PORTAL).stdout
    assert not portal.patch(path, labelled(tier="platinum")).warnings
    assert tier(cluster, path) == "platinum"


@pytest.mark.parametrize("action", ["Audit", "Deny"])
def test_only_one_who_may_release_may_assign_and_a_refusal_changes_nothing(cluster, serve, run, name, action):
    serve(policy("labels", action=action, rules=[{"labels": ["*"]}]))
    path = create_namespace(cluster, "portal", name, tier="gold")
    cluster.client("operator").patch(path, labelled(mine="1")).check()
    before = cluster.admin.get(path).check()

    refused = run("assign", f"ns/{name}", "/metadata/labels", "--to", GITOPS, user="operator", code=1)
    tried = run("assign", f"ns/{name}", TIER, "--to", GITOPS, "--dry-run", user="portal")

    assert f"not assigned: {TIER} still belongs to {PORTAL}" in refused.stderr
    assert "Would assign 1 field" in tried.stdout
    assert cluster.admin.get(path).check() == before
    run("assign", f"ns/{name}", TIER, "--to", GITOPS, user="portal")


def test_a_renamed_account_gets_only_what_the_old_one_held(cluster, serve, data, deploy, namespace, saved):
    spec = policy("spec", "deployments.apps", action="Strip", rules=[{"paths": ["/spec/template"]}])
    serve(spec)
    paths = [deploy("portal", name) for name in ("a", "b")]
    sidecar = containers({"name": "mesh", "image": "mesh:1"})
    cluster.client("operator").patch(paths[0], sidecar, "strategic").check()

    options = "--all", "-n", namespace, "--owned-by=self-service/*", "--to=delivery/agent", "--policy", saved(spec)
    report = data("assign", "deploy", "/spec", *options)

    assert ([each["name"] for each in report["assigned"]], report["to"]) == (["a", "b"], GITOPS)
    assert not any("mesh" in each["path"] or "replicas" in each["path"] for each in report["assigned"][0]["fields"])
    cluster.client("gitops").patch(
        paths[0], containers({"name": "app", "image": "app:2"}, {"name": "mesh", "image": "x"}), "strategic"
    )
    cluster.client("portal").patch(paths[0], containers({"name": "app", "image": "app:3"}), "strategic")
    live = cluster.admin.get(paths[0]).check()["spec"]["template"]["spec"]["containers"]
    assert {each["image"] for each in live} == {"app:2", "mesh:1"}


@pytest.mark.parametrize(
    ("path", "knows_policy", "expected"),
    [('.data["conf.yaml"].a', False, "a: 2\nb: 1\n"), ("/data", True, "a: 2\nb: 2\n")],
)
def test_it_covers_the_parts_of_a_split_value(cluster, serve, run, namespace, saved, path, knows_policy, expected):
    serve(DOCUMENT)
    live = create(cluster, "portal", namespace, "configmaps", {"metadata": {"name": "c"}} | conf("a: 1\n"))
    cluster.client("operator").patch(live, conf("a: 1\nb: 1\n")).check()

    run("assign", "cm/c", path, "-n", namespace, "--to", GITOPS, *["--policy", saved(DOCUMENT)] * knows_policy)

    cluster.client("gitops").patch(live, conf("a: 2\nb: 2\n")).check()
    cluster.client("portal").patch(live, conf(expected.replace("a: 2", "a: 3"))).check()
    assert cluster.admin.get(live).check()["data"]["conf.yaml"] == expected
    assert "give --policy" in run("assign", "cm/c", "/data", "-n", namespace, "--to", PORTAL).stderr


def test_it_works_before_the_install_but_not_on_a_part_that_nothing_vouches_for(cluster, serve, run, namespace):
    manifest = {"metadata": {"name": "c", "labels": {"example/tier": "gold"}}} | conf("a: 1\n")
    live = create(cluster, "operator", namespace, "configmaps", manifest)

    run("assign", "cm/c", TIER, "-n", namespace, "--to", PORTAL)
    part = run("assign", "cm/c", '.data["conf.yaml"].a', "-n", namespace, "--to", PORTAL, code=1)

    assert "no policy in force splits" in part.stderr
    serve(policy("labels", "configmaps", action="Strip", rules=[{"labels": ["*"]}]))
    cluster.client("portal").patch(live, labelled(tier="platinum")).check()
    cluster.client("operator").patch(live, labelled(tier="tin")).check()
    assert tier(cluster, live) == "platinum"


def test_a_write_in_between_is_kept(cluster, serve, run, data, name, monkeypatch):
    serve(LABELS)
    path, patch, raced = create_namespace(cluster, "portal", name, tier="gold"), KubeClient.patch, []

    def racing(*arguments, dry_run, **options):
        if not dry_run and not raced:
            raced.append(cluster.client("operator").patch(path, labelled(late="1")).check())
        return patch(*arguments, dry_run=dry_run, **options)

    monkeypatch.setattr(KubeClient, "patch", racing)
    run("assign", f"ns/{name}", TIER, "--to", GITOPS)

    assert owners(data, f"ns/{name}", TIER, ".metadata.labels.late") == [
        [(GITOPS, "confirmed")],
        [(OPERATOR, "confirmed")],
    ]


@pytest.mark.parametrize(
    ("to", "code", "said"),
    [
        ("team/*", 1, "one user, not a glob"),
        ("", 1, "must not be empty"),
        ("system:serviceaccount:a/b", 1, 'did you mean "system:serviceaccount:a:b"'),
        ("system:serviceaccount:a", 1, "is not a user"),
        ("default/nobody", 0, "there is no service account default/nobody"),
        ("portal", 0, "portal is the name of a manager here"),
    ],
)
def test_a_slip_in_the_new_owner_is_refused_or_warned_of(cluster, run, name, to, code, said):
    create_namespace(cluster, "portal", name, tier="gold")

    assert said in run("assign", f"ns/{name}", TIER, f"--to={to}", code=code).stderr


def test_owners_shows_a_kept_hot_fix_as_the_fixer_s_alone(cluster, serve, data, name, saved):
    keeping = policy("labels", action="Strip", hotFixes="Keep", rules=[{"labels": ["*"]}])
    serve(keeping)
    cluster.client("alice").patch(create_namespace(cluster, "portal", name, tier="gold"), labelled(tier="tin")).check()

    (field,) = data("owners", f"ns/{name}", TIER, "--policy", saved(keeping))["objects"][0]["fields"]

    assert [each["user"] for each in field["owners"]] == ["alice"]
    assert field["notes"] == ["a hot fix, kept until it is released"]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"rules": [{"labels": ["*"], "owners": [{"user": PORTAL}]}]}, f"is only for {PORTAL}"),
        ({"rules": [{"labels": ["*"], "owners": [{"user": GITOPS}]}]}, f"is only for {GITOPS}"),
        ({"rules": [{"labels": ["*"], "readOnly": True}]}, "is read-only"),
        ({"rules": [{"labels": ["*"]}, {"labels": ["example/*"], "shared": True}]}, "anyone may write"),
        ({"rules": [{"labels": ["*"]}], "record": False}, "no record is kept"),
        ({"rules": [{"annotations": ["*"]}]}, "no policy covers"),
    ],
)
def test_an_assignment_that_can_have_no_effect_fails_and_writes_nothing(cluster, run, name, saved, spec, said):
    path = create_namespace(cluster, "portal", name, tier="gold")
    before = cluster.admin.get(path).check()

    result = run("assign", f"ns/{name}", TIER, "--to", GITOPS, "--policy", saved(policy("p", **spec)), code=1)

    assert "not assigned, since it would have no effect" in result.stderr
    assert said in result.stderr
    assert cluster.admin.get(path).check() == before


def test_a_stricter_policy_that_bars_the_new_owner_fails_it_too(cluster, run, name, saved):
    create_namespace(cluster, "portal", name, tier="gold")
    declaring = policy("declaring", action="Strip", rules=[{"labels": ["example/*"], "owners": [{"user": PORTAL}]}])
    options = "--policy", saved(LABELS, declaring)

    assert "by policy declaring" in run("assign", f"ns/{name}", TIER, "--to", GITOPS, *options, code=1).stderr
    run("assign", f"ns/{name}", TIER, "--to", PORTAL, *options)


def test_a_wide_path_assigns_what_it_can_and_names_the_rest(cluster, run, name, saved):
    create_namespace(cluster, "portal", name, tier="gold", team="a")
    mixed = policy("mixed", rules=[{"labels": ["*"]}, {"labels": ["example/*"], "owners": [{"user": PORTAL}]}])

    result = run("assign", f"ns/{name}", "/metadata/labels", "--to", GITOPS, "--policy", saved(mixed))

    assert ".metadata.labels.team" in result.stdout
    assert TIER not in result.stdout
    assert f"left as it is: by policy mixed, {TIER} is only for {PORTAL}" in result.stderr
