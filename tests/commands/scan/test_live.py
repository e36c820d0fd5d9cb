import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
import yaml

from tests.support import command
from tests.support.manifests import OPERATOR, PORTAL, TIER, containers, create, create_namespace, labelled
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import policy


@pytest.fixture
def tenants(cluster, name):
    """Three namespaces of the portal's. The operator has taken a label of the last."""
    paths = [create_namespace(cluster, "portal", f"{name}-{n}", tier="gold", of=name) for n in range(3)]
    cluster.client("operator").patch(paths[2], labelled(tier="tin")).check()
    return paths


@pytest.fixture
def watching(cluster):
    """Runs `scan --watch` in a process, until its progress shows the text `until`. Then comes a Ctrl-C."""

    @contextmanager
    def watch(*arguments, until, on=cluster):
        words = [sys.executable, "-m", "webhook", "scan", *map(str, arguments), "--watch=2m"]
        words.append(f"--kubeconfig={on.kubeconfig()}")
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr.readline().startswith("Watching")
                yield process
                assert any(until in line for line in process.stderr)
                process.send_signal(signal.SIGINT)
                process.printed, warned = process.communicate(timeout=60)
            finally:
                process.kill()
        assert process.returncode == 0, warned

    return watch


def fight(cluster, path, rounds, **values):
    for _ in range(rounds):
        for user, patch in values.items():
            cluster.client(user).patch(path, patch, "strategic").check()


def test_it_lists_who_owns_which_labels_with_nothing_installed(run, tenants, name):
    result = run("scan", "ns", "-l", f"of={name}")

    assert [re.split(r" {3,}", line) for line in result.stdout.splitlines()] == [
        ["FIELD", "MANAGER", "OBJECTS", "EXAMPLE"],
        [".metadata.labels.of", "portal", "3", f"{name}-0"],
        [TIER, "portal", "2", f"{name}-0"],
        [TIER, "operator", "1", f"{name}-2"],
        ["Scanned 3 objects."],
    ]
    assert not result.stderr


def test_it_lists_who_owns_a_path_in_every_item(cluster, data, deploy, namespace):
    path = deploy("gitops")
    cluster.client("rival").patch(path, containers({"name": "proxy", "image": "proxy:1"}), "strategic").check()

    rows = data("scan", "deploy", "-n", namespace, ".spec.template.spec.containers[*].image")["fields"]

    assert [(row["path"].partition("containers")[2], row["owners"]) for row in rows] == [
        ("[name=app].image", [{"manager": "gitops"}]),
        ("[name=proxy].image", [{"manager": "rival"}]),
    ]


def test_it_pages_through_more_objects_than_one_list_gives(cluster, data, namespace):
    for n in range(120):
        create(cluster, "portal", namespace, "configmaps", {"metadata": {"name": f"c{n}"}, "data": {"k": "v"}})
    lists = {"verb": "LIST", "resource": "configmaps", "scope": "namespace"}
    before = cluster.metric("apiserver_request_total", **lists)

    report = data("scan", "cm", "-n", namespace, "--path", "/data/k")

    assert (report["objects"], [row["objects"] for row in report["fields"]]) == (120, [120])
    assert cluster.metric("apiserver_request_total", **lists) - before >= 3


def test_a_suggestion_lists_both_holders_and_picks_neither(run, tenants, name):
    text = run("scan", "ns", "-l", f"of={name}", "--suggest").stdout

    assert not any(rule.owners for rule in parse_policy(yaml.safe_load(text)).rules)
    assert re.search("Undecided.*\n.*manager operator\n.*manager portal", text)


def test_a_watch_reports_the_fields_that_change_hands_busiest_first(cluster, watching, tenants, name):
    with watching("ns", "-l", f"of={name}", "-o", "json", until="8 writes") as scan:
        fight(cluster, tenants[0], 3, operator=labelled(tier="tin"), portal=labelled(tier="gold"))
        cluster.client("portal").patch(tenants[1], labelled(tier="silver", own="1")).check()
        cluster.client("rival").patch(tenants[1], labelled(own="2", new="1")).check()

    report = json.loads(scan.printed)
    found = [
        (f["path"], f["bothWays"], {side["manager"]: side["took"] for side in f["sides"]}) for f in report["fights"]
    ]
    assert found == [
        (TIER, True, {"operator": 3, "portal": 3}),
        (".metadata.labels.own", False, {"rival": 1, "portal": 0}),
    ]
    assert (report["objects"], report["writes"], report["fights"][0]["examples"]) == (3, 8, [f"{name}-0"])


def test_a_watch_sees_an_item_that_is_removed_and_put_back_in_any_of_several_types(
    cluster, watching, deploy, namespace
):
    path = deploy("gitops")
    added, removed = (containers({"name": "proxy"} | rest) for rest in ({"image": "proxy:1"}, {"$patch": "delete"}))

    with watching("deploy,cm", "-n", namespace, until="6 writes") as scan:
        fight(cluster, path, 3, rival=added, gitops=removed)

    header, row, summary = (re.split(r" {3,}", line) for line in scan.printed.splitlines())
    assert (
        dict(zip(header, row, strict=True)).items()
        >= {
            "FIELD": ".spec.template.spec.containers[name=proxy]",
            "DIRECTION": "both ways",
            "TAKEN BY": "(unknown) (2), rival (2)",
        }.items()
    )
    assert summary[0].startswith("1 field changed hands, in 6 writes")


def test_a_watch_ends_by_itself(run, tenants, name):
    result = run("scan", "ns", "-l", f"of={name}", "--watch", "1s")

    assert result.stdout == "0 fields changed hands, in 0 writes to 3 objects in 1s.\n"


@pytest.mark.extended
def test_a_watch_outlasts_a_restart_of_the_api_server(private_cluster, watching):
    path = create_namespace(private_cluster, "portal", "team", tier="gold")

    with watching("ns", "-o", "json", until="1 field changed hands", on=private_cluster) as scan:
        private_cluster.restart_api_server()
        private_cluster.client("operator").patch(path, labelled(tier="tin")).check()

    assert [each["path"] for each in json.loads(scan.printed)["fights"]] == [TIER]


def test_a_suggestion_from_a_watch_covers_the_fight_alone(cluster, watching, tenants, name):
    with watching("ns", "-l", f"of={name}", "--suggest", until="2 writes") as scan:
        fight(cluster, tenants[0], 1, operator=labelled(tier="tin"), portal=labelled(tier="gold"))

    assert yaml.safe_load(scan.printed)["spec"]["rules"] == [{"labels": ["example/tier"]}]
    assert "Undecided" in scan.printed


def stale_rounds(cluster, path, patch, rounds=3, **agent):
    """The portal writes twice, and the operator puts the first value back."""
    for number in range(rounds):
        for user, value in ("portal", f"a{number}"), ("portal", f"b{number}"), ("operator", f"a{number}"):
            cluster.client(user, **agent).patch(path, patch(value), "strategic").check()


def test_a_watch_sees_values_go_back_and_forth_under_one_name_in_any_field(cluster, watching, deploy, namespace):
    path = deploy("portal", fieldManager="manager")

    with watching("deploy", "-n", namespace, "-o", "json", until="9 writes") as scan:
        stale_rounds(cluster, path, lambda value: containers({"name": "app", "image": value}), agent="manager")

    (row,) = json.loads(scan.printed)["fights"]
    assert (row["path"], row["handovers"], row["returns"]) == (".spec.template.spec.containers[name=app].image", 0, 3)
    assert "author" not in row


def test_a_watch_picks_the_author_by_its_account_where_the_record_has_both_sides(cluster, serve, watching, name):
    path = create_namespace(cluster, "admin", name)
    cluster.client("portal", "manager").patch(path, labelled(tier="gold")).check()
    serve(policy("p", match={"names": [name]}, rules=[{"labels": ["*"]}]))
    cluster.client("operator", "manager").patch(path, labelled(tier="tin")).check()

    with watching("ns", name, "--suggest", until="9 writes") as scan:
        stale_rounds(cluster, path, lambda value: labelled(tier=value), agent="manager")

    assert yaml.safe_load(scan.printed)["spec"]["rules"][0]["owners"] == [{"serviceAccount": "self-service/portal-api"}]
    assert f'On {name}, operators/pipelines put back "a0", then "a1", then "a2".' in scan.printed


def test_a_watch_finds_the_author_of_a_secret_s_key_and_shows_no_value(cluster, watching, namespace):
    path = create(cluster, "portal", namespace, "secrets", {"metadata": {"name": "s"}, "stringData": {"k": "first"}})

    with watching("secrets", "-n", namespace, "--suggest", until="9 writes") as scan:
        stale_rounds(cluster, path, lambda value: {"stringData": {"k": value}})

    assert "manager portal is the author: it first wrote 3 values" in scan.printed
    assert "# owners: [{serviceAccount: NAMESPACE/NAME}]  # whoever is behind manager portal" in scan.printed
    assert "On " not in scan.printed


def test_a_preview_says_who_would_hold_each_covered_field(cluster, data, saved, name):
    path = create_namespace(cluster, "portal", name, tier="gold", mine="1", open="1", fixed="1", uncovered="1")
    both = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"both": "1"}}}
    for user in ("operator", "rival"):
        cluster.client(user).patch(path, both, "apply", fieldManager=user).check()
    rules = [
        {"labels": ["mine", "both"]},
        {"labels": ["example/*"], "owners": [{"serviceAccount": "operators/pipelines"}]},
        {"labels": ["open"], "shared": True},
        {"labels": ["fixed"], "readOnly": True},
    ]
    managers = [{"names": ["portal"], "writers": [{"serviceAccount": "self-service/portal-api"}]}]

    report = data("scan", "--policy", saved(policy("p", match={"names": [name]}, rules=rules, managers=managers)))

    assert report["matched"] == {"p": 1}
    assert {row["path"]: (row["basis"], row["holders"], row["contested"]) for row in report["fields"]} == {
        TIER: ("declared", [OPERATOR], False),
        ".metadata.labels.mine": ("observed", [PORTAL], False),
        ".metadata.labels.both": ("observed", ["operator", "rival"], True),
        ".metadata.labels.open": ("shared", [], False),
        ".metadata.labels.fixed": ("read-only", [], False),
    }


def test_a_policy_that_fences_one_offender_takes_no_field_from_its_owner(cluster, data, saved, name):
    create_namespace(cluster, "portal", name, tier="gold")
    match, offender = {"names": [name]}, [{"serviceAccount": "operators/pipelines"}]
    fence = policy("fence", match=match, action="Deny", restrict=offender, rules=[{"labels": ["*"], "readOnly": True}])

    report = data("scan", "--policy", saved(fence, policy("labels", match=match, rules=[{"labels": ["*"]}])))

    assert [(row["basis"], row["holders"]) for row in report["fields"]] == [("observed", ["portal"])] * 2


def test_a_field_that_audit_found_contested_stays_so_until_owners_are_declared(cluster, serve, run, saved, name):
    path = create_namespace(cluster, "portal", name, tier="gold")
    serve(policy("p", rules=[{"labels": ["*"]}]))
    fight(cluster, path, 1, operator=labelled(tier="tin"), portal=labelled(tier="gold"))

    def preview(**terms):
        stripping = policy("p", action="Strip", rules=[{"labels": ["*"], **terms}])
        return run("scan", "ns", name, "--policy", saved(stripping)).stdout

    assert "1 would stay contested" in preview()
    assert "0 would stay contested" in preview(owners=[{"serviceAccount": "self-service/portal-api"}])


def test_a_preview_with_a_watch_marks_what_was_fought_over(cluster, watching, saved, tenants, name):
    previewed = policy("p", rules=[{"labels": ["*"]}])

    with watching("ns", "-l", f"of={name}", "--policy", saved(previewed), "-o", "json", until="2 writes") as scan:
        fight(cluster, tenants[0], 1, operator=labelled(tier="tin"), portal=labelled(tier="gold"))

    rows = json.loads(scan.printed)["fields"]
    assert [(row["path"], row["example"]) for row in rows if row["contested"]] == [(TIER, f"{name}-0")]


def test_a_preview_follows_a_namespace_selector_and_names_what_it_cannot_match(cluster, run, saved, tenants, name):
    for n in (0, 2):
        create(cluster, "portal", f"{name}-{n}", "configmaps", {"metadata": {"name": "app"}, "data": {"k": "v"}})
    match = {"namespaceSelector": {"matchLabels": {"of": name, "example/tier": "tin"}}}
    rules = [{"paths": ["/data"]}]
    file = saved(policy("p", "configmaps", match=match, rules=rules), policy("q", "absent.example.com", rules=rules))

    result = run("scan", "--policy", file, "-o", "json")

    assert [(row["objects"], row["example"]) for row in json.loads(result.stdout)["fields"]] == [(1, f"{name}-2/app")]
    assert "does not serve absent.example.com" in result.stderr
    assert "policy q matches none" in result.stderr


def test_saved_objects_give_the_same_rows_as_the_cluster(cluster, data, saved, tenants, name, tmp_path):
    file = tmp_path / "saved.yaml"
    file.write_text(cluster.kubectl("get", "ns", "-l", f"of={name}", "--show-managed-fields", "-o", "yaml").stdout)
    previewed = saved(policy("p", rules=[{"labels": ["*"]}]))

    for options in [], ["--policy", previewed]:
        assert command.data("scan", "-f", file, *options) == data("scan", "ns", "-l", f"of={name}", *options)
    assert "Undecided" in command.run("scan", "-f", file, "--suggest").stdout
    assert "-f or --watch" in command.run("scan", "-f", file, "--watch=1s", code=2).stderr


def test_two_names_of_one_tool_are_no_contest(cluster, data, run, saved, watching, name):
    path = create_namespace(cluster, "admin", name)
    client = cluster.client("gitops", "argocd-application-controller")
    applied = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"a": "1"}}}
    with watching("ns", name, "-o", "json", until="4 writes") as scan:
        for value in "23":
            client.patch(path, applied, "apply", fieldManager="argocd-controller", force="true").check()
            client.patch(path, labelled(a=value)).check()
    applied["metadata"]["labels"]["a"] = "3"
    client.patch(path, applied, "apply", fieldManager="argocd-controller").check()

    (row,) = data("scan", "ns", name, "--policy", saved(policy("p", rules=[{"labels": ["*"]}])))["fields"]

    assert (len(row["managers"]), row["contested"]) == (2, False)
    assert "Undecided" not in run("scan", "ns", name, "--suggest").stdout
    assert json.loads(scan.printed)["fights"] == []
