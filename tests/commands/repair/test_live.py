"""`repair` on a real API server, after real overwrites under Audit."""

import base64

import pytest

from tests.support.audit_lines import as_log, audit_line
from tests.support.manifests import OPERATOR, PORTAL, RIVAL, TIER, containers, create, create_namespace, labelled
from tools.harness.release import Release
from webhook.kube.client import KubeClient
from webhook.sandbox import policy, wait_for

OWNERS = [{"user": PORTAL}]
WATCHING = policy("labels", rules=[{"labels": ["*"]}])
DECLARING = policy("labels", action="Strip", rules=[{"labels": ["*"], "owners": OWNERS}])


@pytest.fixture
def repair(data, saved):
    """Runs the command on the keeper's log, once that has so many lines."""

    def on_log(keeper, lines, planned, *options, **more):
        keeper.audit(at_least=lines)
        return data("repair", saved(planned), "--log", keeper.audit_log, *options, **more)

    return on_log


def labels(cluster, path):
    found = cluster.admin.get(path).check()["metadata"]["labels"]
    return {key.removeprefix("example/"): value for key, value in found.items() if "kubernetes.io" not in key}


def causes(report):
    return {row["path"].rpartition(".")[2]: row["cause"] for row in report["left"]}


def overwritten(cluster, name):
    path = create_namespace(cluster, "portal", name, tier="gold")
    cluster.client("operator").patch(path, labelled(tier="tin")).check()
    return path


def test_it_puts_back_what_a_wiper_took_and_gives_each_field_to_its_owner(cluster, serve, repair, data, name):
    keeper = serve(WATCHING)
    paths = [create_namespace(cluster, "portal", f"{name}-{n}", tier="gold", team=f"t{n}") for n in range(4)]
    for path in paths:
        cluster.client("rival").patch(path, labelled(mesh="1")).check()
    cluster.client("alice").patch(paths[1], labelled(tier="hot-fix")).check()
    for path in paths:
        cluster.client("operator").patch(path, labelled(tier=None, team=None, mesh=None, own="1")).check()
    cluster.client("portal").patch(paths[2], labelled(tier="newer")).check()
    for value in ("again", None):
        cluster.client("portal").patch(paths[3], labelled(tier=value), fieldManager="portal").check()
    before = [cluster.admin.get(path).check() for path in paths]

    tried = repair(keeper, 4, WATCHING, "--dry-run")
    assert [cluster.admin.get(path).check() for path in paths] == before
    done = repair(keeper, 4, WATCHING)

    assert (tried["restored"], done["left"], done["failed"]) == (done["restored"], [], [])
    assert [labels(cluster, path).get("tier") for path in paths] == ["gold", "hot-fix", "newer", None]
    assert labels(cluster, paths[0]) == {"tier": "gold", "team": "t0", "mesh": "1", "own": "1"}
    fields = data("owners", f"ns/{name}-0", "/metadata/labels")["objects"][0]["fields"]
    assert [(f["managers"][0]["manager"], [owner["user"] for owner in f["owners"]]) for f in fields] == [
        ("portal", [PORTAL]),
        ("rival", [RIVAL]),
        ("operator", [OPERATOR]),
        ("portal", [PORTAL]),
    ]
    after = [cluster.admin.get(path).check() for path in paths]
    assert repair(keeper, 4, WATCHING)["restored"] == []
    assert [cluster.admin.get(path).check() for path in paths] == after
    cluster.client("portal").patch(paths[1], labelled(tier="platinum")).check()
    cluster.client("operator").patch(paths[1], labelled(tier="tin")).check()
    assert [line["user"] for line in keeper.audit(at_least=5)[4:]] == [OPERATOR]


def test_it_follows_a_run_of_offences_and_leaves_what_the_owner_chose_since(cluster, serve, repair, name):
    keeper, portal, operator = serve(WATCHING), cluster.client("portal"), cluster.client("operator")
    path = create_namespace(cluster, "portal", name, run="a", between="a", chosen="a", revived="a")
    portal.patch(path, labelled(revived=None), fieldManager="portal").check()
    operator.patch(path, labelled(run="b", between="b", chosen="b", revived="a")).check()
    for value in ("c", "b"):
        portal.patch(path, labelled(between=value, chosen=value)).check()
    operator.patch(path, labelled(run="c", between="c")).check()

    repair(keeper, 2, DECLARING)

    assert labels(cluster, path) == {"run": "a", "between": "b", "chosen": "b"}


def test_a_repair_makes_no_owner_of_one_that_only_wrote_the_value(cluster, serve, repair, data, name):
    keeper = serve(WATCHING)
    path = create_namespace(cluster, "alice", name, tier="hot-fix")
    cluster.client("rival").patch(path, labelled(tier="gold")).check()
    cluster.client("operator").patch(path, labelled(tier=None)).check()
    rule = {"labels": ["example/tier"], "readOnly": True}
    fence = policy("fence", action="Strip", restrict=[{"user": OPERATOR}], rules=[rule])

    repair(keeper, 2, fence)

    (field,) = data("owners", f"ns/{name}", TIER)["objects"][0]["fields"]
    assert (field["value"], [owner["user"] for owner in field["owners"]]) == ("gold", ["alice"])


def test_an_owner_that_applies_can_change_and_prune_its_fields_afterwards(cluster, serve, repair, name):
    keeper, path = serve(WATCHING), f"/api/v1/namespaces/{name}"

    def apply(**wanted):
        manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": wanted}}
        cluster.client("portal").patch(path, manifest, "apply", fieldManager="portal").check()

    apply(changed="a", pruned="a")
    cluster.client("operator").patch(path, labelled(changed="b", pruned=None)).check()
    assert len(repair(keeper, 1, DECLARING)["restored"]) == 2

    apply(changed="c")

    assert labels(cluster, path) == {"changed": "c"}


def test_an_undecided_fight_is_left_until_the_team_decides_it(cluster, serve, repair, run, saved, name):
    keeper, path = serve(WATCHING), overwritten(cluster, name)
    shared = policy("labels", action="Strip", rules=[{"labels": ["*"], "shared": True}])

    (left,) = repair(keeper, 1, WATCHING)["left"]
    shown = run("repair", saved(WATCHING), "--log", keeper.audit_log).stdout

    assert (left["name"], left["path"], left["cause"]) == (name, TIER, "undecided")
    assert shown.startswith("Nothing was put back. 1 field is left in doubt.")
    assert repair(keeper, 1, shared)["left"] == []
    assert labels(cluster, path) == {"tier": "tin"}
    run("assign", f"ns/{name}", TIER, "--to", PORTAL)
    assert "Put back 1 field on 1 object." in run("repair", saved(WATCHING), "--log", keeper.audit_log).stdout
    assert labels(cluster, path) == {"tier": "gold"}


def test_a_value_that_is_cut_hidden_or_secret_is_listed_and_left(cluster, serve, repair, namespace):
    rule = {"labels": ["*"], "annotations": ["*"], "paths": ["/data"]}
    keeper = serve(policy("all", ["configmaps", "secrets"], rules=[rule]))

    def version(text):
        metadata = {"name": "x", "labels": {"label": text}, "annotations": {"long": text * 300}}
        return {"metadata": metadata, "data": {"key": base64.b64encode(text.encode()).decode()}}

    paths = [create(cluster, "portal", namespace, plural, version("a")) for plural in ("configmaps", "secrets")]
    for path in paths:
        cluster.client("operator").patch(path, version("b")).check()
    reports = [
        repair(keeper, 2, policy("all", plural, action="Strip", rules=[rule | {"owners": OWNERS}]))
        for plural in ("configmaps", "secrets")
    ]

    assert list(map(causes, reports)) == [{"long": "cut", "key": "hidden"}, {"long": "secret", "key": "secret"}]
    for stored in (cluster.admin.get(path).check() for path in paths):
        assert stored["metadata"]["labels"] == {"label": "a"}
        assert (stored["metadata"]["annotations"], stored["data"]) == ({"long": "b" * 300}, version("b")["data"])


def test_fields_that_go_together_are_put_back_together_or_not_at_all(cluster, serve, repair, namespace):
    rule = {"annotations": ["short", "long"], "together": True}
    keeper = serve(policy("pair", "configmaps", rules=[rule]))
    first, second = ({"metadata": {"name": "x", "annotations": {"short": v, "long": v * 300}}} for v in "ab")
    cluster.client("operator").patch(create(cluster, "portal", namespace, "configmaps", first), second).check()

    report = repair(keeper, 1, policy("pair", "configmaps", action="Strip", rules=[rule | {"owners": OWNERS}]))

    assert (report["restored"], causes(report)) == ([], {"long": "cut", "short": "together"})


def test_it_puts_back_list_items_and_fields_in_them(cluster, serve, repair, data, deploy, namespace):
    rule = {"paths": ["/spec/template/spec/containers"]}
    keeper = serve(policy("pods", "deployments.apps", rules=[rule]), flags=["--audit-values=all"])
    path = deploy("portal", container={"ports": [{"containerPort": 80}, {"containerPort": 81, "name": "admin"}]})
    original = cluster.admin.get(path).check()["spec"]
    stale = containers({"name": "app", "image": "app:0", "ports": [{"containerPort": 80}]})
    cluster.client("operator").patch(path, stale).check()

    repair(keeper, 1, policy("pods", "deployments.apps", action="Strip", rules=[rule | {"owners": OWNERS}]))

    assert cluster.admin.get(path).check()["spec"] == original
    fields = data("owners", "deploy/web", "-n", namespace, rule["paths"][0])["objects"][0]["fields"]
    assert {owner.get("user") for field in fields for owner in field["owners"]} == {PORTAL}


def test_it_puts_back_parts_of_a_document_and_keeps_the_rest_of_its_text(cluster, serve, repair, namespace):
    rule = {"paths": ["/data"], "split": {"document": "yaml"}}
    keeper = serve(policy("conf", "configmaps", rules=[rule]), flags=["--audit-values=all"])
    manifest = {"metadata": {"name": "x"}, "data": {"conf": "a: 1\nb: 2\n"}}
    path = create(cluster, "portal", namespace, "configmaps", manifest)
    for value in 9, 0:  # no claim shows who changed a part, so one line would not do
        cluster.client("operator").patch(path, {"data": {"conf": f"a: {value}\nmine: 3 # stays\n"}}).check()
    declared = {"paths": [".data.conf.a", ".data.conf.b"], "owners": OWNERS}

    report = repair(keeper, 2, policy("conf", "configmaps", action="Strip", rules=[rule, declared]))

    assert (len(report["restored"]), report["left"]) == (2, [])
    assert cluster.admin.get(path).check()["data"]["conf"] == "a: 1\nmine: 3 # stays\nb: 2\n"


def test_a_try_on_a_cached_copy_does_not_make_the_offender_s_value_the_rightful_one(
    cluster, serve, data, saved, namespace, tmp_path
):
    rule = {"paths": ["/data"], "split": {"document": "yaml"}}
    keeper = serve(policy("conf", "configmaps", rules=[rule]), flags=["--audit-values=all"])
    path = create(cluster, "portal", namespace, "configmaps", {"metadata": {"name": "x"}, "data": {"conf": "a: 1\n"}})
    for value in 9, 0:
        cluster.client("operator").patch(path, {"data": {"conf": f"a: {value}\n"}}).check()
    wait_for("the last line", lambda: keeper.audit(at_least=2)[-1]["violations"][0]["old"] == 9)
    first, *_, last = keeper.audit()
    # Under load, the API server first tries about one in ten such second writes on the version before.
    tried = first | {"uid": "tried", "violations": [first["violations"][0] | {"new": 0}]}
    log = tmp_path / "audit.jsonl"
    log.write_text(as_log([first, tried | {"time": last["time"]}, last]))
    declared = {"paths": [".data.conf.a"], "owners": OWNERS}

    data("repair", saved(policy("conf", "configmaps", action="Strip", rules=[rule, declared])), "--log", log)

    assert cluster.admin.get(path).check()["data"]["conf"] == "a: 1\n"


def test_a_removed_value_that_is_back_in_another_shape_is_not_replaced(cluster, run, saved, namespace, tmp_path):
    path = create(cluster, "portal", namespace, "configmaps", {"metadata": {"name": "x"}, "data": {"new": "1"}})
    removal = {"path": ".data", "decision": "audited"}
    place = {"resource": "configmaps", "namespace": namespace, "name": "x", "time": "2099-01-01T00:00:00Z"}
    log = tmp_path / "audit.jsonl"
    log.write_text(as_log([audit_line({"old": "1"}, None, decision="audited", field=removal, **place)]))
    planned = policy("maps", "configmaps", action="Strip", rules=[{"paths": ["/data"], "owners": OWNERS}])

    assert run("repair", saved(planned), "--log", log).stdout.startswith("Nothing to put back.")
    assert cluster.admin.get(path).check()["data"] == {"new": "1"}


def test_a_write_in_between_wins(cluster, serve, repair, name, monkeypatch):
    keeper, path, patch, raced = serve(WATCHING), overwritten(cluster, name), KubeClient.patch, []

    def racing(*arguments, dry_run, **options):
        if not dry_run and not raced:
            raced.append(cluster.client("portal").patch(path, labelled(tier="newer")).check())
        return patch(*arguments, dry_run=dry_run, **options)

    monkeypatch.setattr(KubeClient, "patch", racing)

    assert repair(keeper, 1, DECLARING)["restored"] == []
    assert raced
    assert labels(cluster, path) == {"tier": "newer"}


def test_it_goes_on_past_a_refusal_and_spares_a_new_object_of_the_same_name(cluster, serve, repair, namespace):
    keeper = serve(policy("maps", "configmaps", rules=[{"labels": ["*"]}]))
    paths = {}
    for each in ("forbidden", "gone", "renewed", "sound"):
        paths[each] = create(
            cluster, "portal", namespace, "configmaps", {"metadata": {"name": each, "labels": {"k": "a"}}}
        )
        cluster.client("operator").patch(paths[each], labelled(k="b")).check()
    for each in ("gone", "renewed"):
        cluster.admin.delete(paths[each]).check()
    create(cluster, "operator", namespace, "configmaps", {"metadata": {"name": "renewed", "labels": {"k": "b"}}})
    rules = [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["patch"], "resourceNames": ["renewed", "sound"]},
    ]
    role = {"metadata": {"name": namespace}, "rules": rules}
    cluster.admin.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role).check()
    cluster.grant(namespace, {"kind": "User", "name": "mender"})
    planned = policy("maps", "configmaps", action="Strip", rules=[{"labels": ["*"], "owners": OWNERS}])

    report = repair(keeper, 4, planned, "--as=mender", code=1)

    assert [row["name"] for row in report["restored"]] == ["sound"]
    assert [(row["name"], "cannot patch" in row["error"]) for row in report["failed"]] == [("forbidden", True)]
    assert labels(cluster, paths["renewed"]) == {"k": "b"}


def test_the_options_choose_which_objects_are_repaired(cluster, serve, repair, name):
    keeper = serve(WATCHING)
    paths = [overwritten(cluster, f"{name}-{n}") for n in range(2)]
    cluster.admin.patch(paths[1], labelled(chosen="yes")).check()

    def names(*options):
        return [row["name"][-1] for row in repair(keeper, 2, DECLARING, "--dry-run", *options)["restored"]]

    assert (names(), names("-n", f"{name}-0"), names("-l", "chosen")) == (["0", "1"], ["0"], ["1"])
    assert names("--since", "2099-01-01T00:00:00Z") == []


def test_it_changes_nothing_where_it_could_not_finish(cluster, serve, repair, run, saved, name, tmp_path):
    keeper, path = serve(WATCHING), overwritten(cluster, name)
    before = cluster.admin.get(path).check()
    (tmp_path / "other.log").write_text("INFO ready\n")

    (restricted,) = repair(keeper, 1, DECLARING, user="rival", code=1)["failed"]
    keeper.unregister()
    (unserved,) = repair(keeper, 1, DECLARING, code=1)["failed"]

    assert "whom the policy does not restrict" in restricted["error"]
    assert "apply the policy first" in unserved["error"]
    assert "No audit line was found" in run("repair", saved(DECLARING), "--log", tmp_path / "other.log", code=1).stderr
    assert "Give --log FILE" in run("repair", saved(DECLARING), code=1).stderr
    assert cluster.admin.get(path).check() == before


def test_with_no_log_it_goes_by_the_cluster_s_reports_and_so_does_owners(private_cluster, data, saved):
    release = Release(private_cluster)
    release.install(replicas=1)
    release.start(1)
    try:
        path = overwritten(private_cluster, "shop")

        def history():
            return data("owners", "ns/shop", TIER, on=private_cluster)["objects"][0]["fields"][0].get("history")

        wait_for("the report", history, 60)
        report = data("repair", saved(DECLARING), on=private_cluster)
    finally:
        release.close()

    assert [(row["was"], row["value"], row["takenBy"]) for row in report["restored"]] == [("tin", "gold", OPERATOR)]
    assert labels(private_cluster, path) == {"tier": "gold"}
