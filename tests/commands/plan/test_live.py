"""`plan` on a real API server. Each fix is pasted as it is printed, and must settle its finding."""

import json
import re
import shlex
import textwrap
from contextlib import closing

import pytest
import yaml

from tests.support.audit_lines import as_log, audit_line
from tests.support.manifests import NAMESPACES, TIER, containers, create, deployment, labelled
from tools.harness.release import NAME, Release
from webhook.commands.common.suggest import TO_FILL_IN
from webhook.history.watch.watcher import Watcher
from webhook.policy.model import user_name
from webhook.sandbox import policy, wait_for

SHARED_NAME = "OpenAPI-Generator"
ALL_LABELS = [{"labels": ["*"]}]


class Team:
    """One namespace, two accounts that may write anything, and the file that is planned."""

    def __init__(self, cluster, run, name, folder):
        self.cluster, self.run, self.name, self.file = cluster, run, name, folder / "policy.yaml"
        self.portal, self.operator = (self.account(each) for each in ("portal", "operator"))
        self.path, self.log = f"{NAMESPACES}/{name}", folder / "audit.jsonl"
        self.quiet = folder / "quiet.jsonl"
        """A log which shows that the policy has been in Audit, and has no write."""
        self.quiet.write_text(as_log([audit_line(dryRun=True, field={"policy": "p"})]))

    def account(self, name):
        account = self.cluster.service_account(f"{self.name}/{name}", "cluster-admin")
        wait_for("its rights", lambda: self.cluster.client(account).get(NAMESPACES + "/default").ok)
        return account

    def reader(self):
        """May list namespaces, and nothing else."""
        rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list"]}
        role = {"metadata": {"name": self.name}, "rules": [rule]}
        self.cluster.admin.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role).check()
        reader = self.cluster.service_account(f"{self.name}/reader", self.name)
        wait_for("its rights", lambda: self.cluster.client(reader).get(NAMESPACES).ok)
        return reader

    def policy(self, rules=ALL_LABELS, resource="namespaces", **spec):
        return policy("p", resource, match={"namespaces": [self.name]}, rules=rules, **spec)

    def save(self, *documents):
        self.file.write_text(yaml.safe_dump_all(json.loads(json.dumps(documents))))

    def write(self, account, manager=None, **labels):
        reply = self.cluster.client(account, manager).patch(self.path, labelled(**labels)).check()
        return reply["metadata"]["labels"]

    def line(self, **options):
        sides = {"user": user_name(self.operator), "owners": [user_name(self.portal)], "decision": "audited"}
        return audit_line(name=self.name, **sides | {"field": {"path": TIER}} | options)

    def plan(self, *options, code=0, **more):
        logs = [f"--log={each}" for each in (self.log, self.quiet) if each and each.exists()]
        report = json.loads(self.run("plan", self.file, *logs, *options, "-o", "json", code=code, **more).stdout)
        assert report["ready"] == (code == 0)
        return report

    def found(self, kind, *options, code=0):
        findings = self.plan(*options, code=code)["findings"]
        return [each for each in findings if each["kind"] == kind and each["level"] != "note"]

    def paste(self, fix, account=""):
        document = yaml.safe_load(self.file.read_text())
        spec = document.get("spec") or document["defaultPolicy"]
        for edit in fix["edits"]:
            lines = yaml.safe_load(edit["lines"].replace(TO_FILL_IN, account or TO_FILL_IN))
            key, number = re.fullmatch(r"(\w+)\[?(\d*)]?", edit["at"]).groups()
            if number:
                spec[key][int(number) : int(number) + 1] = lines or []
            elif edit["how"] == "set":
                spec |= lines
            else:
                spec[key] = lines + spec[key] if edit["how"] == "prepend" else spec.get(key, []) + lines
        self.save(document)
        for program, *words in map(shlex.split, fix["commands"]):
            self.run(*words) if program == "fieldkeeper" else self.cluster.kubectl(*words)


@pytest.fixture
def team(cluster, run, name, tmp_path):
    return Team(cluster, run, name, tmp_path)


@pytest.mark.parametrize("way", ["edits", "commands"])
def test_either_fix_for_an_old_fight_makes_it_ready_and_strip_then_holds(team, serve, way):
    team.write(team.portal, SHARED_NAME, tier="v1")
    keeper = serve(team.policy())
    team.write(team.operator, SHARED_NAME, tier="v0")
    for number in range(2, 5):
        team.write(team.portal, SHARED_NAME, tier=f"v{number}")
        team.write(team.portal, SHARED_NAME, tier=f"w{number}")
        team.write(team.operator, SHARED_NAME, tier=f"v{number}")
    keeper.audit(at_least=6)
    team.log = keeper.audit_log
    team.save(team.policy(action="Strip"))

    (fight,), (shared,) = team.found("fight", code=1), team.found("shared-name", code=1)
    (fix,) = [each for each in fight["fixes"] if each[way]]
    team.paste(fix)

    assert [(row["path"], row["writes"], row["note"]) for row in fight["fields"]] == [(TIER, 6, "would stay contested")]
    assert fight["notes"][0].startswith(f"{team.portal} is the author")
    assert [each["user"] for each in shared["writers"]] == [user_name(team.operator), user_name(team.portal)]
    assert [(each["kind"], each["level"], each["writers"][0]["user"]) for each in team.plan()["findings"]] == [
        ("stopped", "note", user_name(team.operator)),
        ("shared-name", "note", user_name(team.operator)),
    ]
    keeper.unregister()
    serve(yaml.safe_load(team.file.read_text()))
    team.write(team.portal, SHARED_NAME, tier="mine")
    assert team.write(team.operator, SHARED_NAME, tier="stale")["example/tier"] == "mine"


def test_a_presumed_owner_is_never_picked_and_the_record_alone_shows_a_fight(team, serve):
    team.write(team.portal, SHARED_NAME, tier="gold")
    serve(team.policy())
    team.write(team.operator, SHARED_NAME, tier="tin")
    team.save(team.policy())

    (presumed,) = team.found("presumed")
    suggested = team.run("scan", "ns", team.name, "--suggest").stdout
    (previewed,) = json.loads(team.run("scan", "--policy", team.file, "-o", "json").stdout)["fields"]
    team.write(team.portal, SHARED_NAME, tier="gold")
    (fight,) = team.found("fight", code=1)

    assert presumed["fields"][0]["note"] == f"{team.operator} (presumed)"
    assert "owners" not in yaml.safe_load(suggested)["spec"]["rules"][0]
    assert (previewed["basis"], previewed["holders"]) == ("presumed", [user_name(team.operator)])
    assert fight["notes"] == ["Nothing shows which side is right.", "Choose the owner."]
    assert [fix["purpose"] for fix in fight["fixes"] if fix["edits"]] == [
        f"To make {each} the owner" for each in (team.operator, team.portal)
    ]


def test_the_fix_for_a_values_file_keeps_the_default_rule_and_reaches_a_field_that_was_removed(team):
    team.write(team.portal, other="1")
    team.log.write_text(as_log([team.line(new=None, at=at) for at in (0, 60)]))
    team.save({"defaultPolicy": {"action": "Strip", "match": {"names": [team.name]}}})

    (fight,) = team.found("fight", code=1)
    team.paste(fight["fixes"][-1])

    assert not any(fix["commands"] for fix in fight["fixes"]), "a field that is not there cannot be assigned"
    assert yaml.safe_load(team.file.read_text())["defaultPolicy"]["rules"] == [
        {"labels": ["example/tier"], "owners": [{"serviceAccount": team.portal}]},
        {"labels": ["*"]},
    ]
    assert team.found("stopped")[0]["summary"] == f"{team.operator} would be stopped from changing 1 field."


def test_a_fight_older_than_since_or_on_an_object_that_is_gone_blocks_nothing(team):
    team.write(team.portal, tier="gold")
    old = [team.line(at=at - 10**8) for at in (0, 60)]
    team.log.write_text(as_log([*old, audit_line(name="deleted-long-ago", at=10**8)]))
    team.save(team.policy())

    assert team.found("fight", "-n", "default", code=1), "-n narrows neither the namespaces nor their history"
    assert "Left out, as gone or not chosen: 1 object of the history." in team.plan("--since=7d")["basis"]


def test_a_writer_that_no_log_shows_is_named_if_a_declaration_leaves_it_out(team, serve):
    serve(team.policy())
    team.write(team.operator, tier="tin", other="1")
    rule = {"labels": ["*"], "owners": [{"serviceAccount": team.portal}], "message": "Ask us."}
    team.save(team.policy([rule], action="Deny"))

    (stopped,) = team.found("stopped")
    team.paste(stopped["fixes"][0])

    assert stopped["summary"] == f"{team.operator} would be stopped from changing 2 fields."
    assert {row["note"] for row in stopped["fields"]} == {f"Deny by p: it belongs to {team.portal}"}
    assert not team.found("stopped")
    assert yaml.safe_load(team.file.read_text())["spec"]["rules"][0]["message"] == "Ask us."


def test_exemptions_groups_and_creates_count_as_they_do_in_a_decision(team):
    team.write("admin", tier="gold")
    alice = team.line(user="alice", groups=["contractors"])
    team.log.write_text(as_log([team.line(), team.line(at=5), alice, team.line(user="bob", operation="CREATE")]))
    restrict = [{"serviceAccount": team.operator}, {"group": "contractors"}, {"user": "bob"}]

    def stopped(until, **terms):
        exempt = [{"serviceAccount": team.operator, "until": f"{until}-01-01T00:00:00Z"}]
        team.save(team.policy([{"labels": ["*"], "readOnly": True, **terms}], restrict=restrict, exempt=exempt))
        return {each["writers"][0]["user"]: each["fields"][0]["writes"] for each in team.found("stopped")}

    assert stopped(2999) == {"alice": 1}
    assert stopped(2000, onCreate=True) == {user_name(team.operator): 2, "alice": 1, "bob": 1}


def test_an_owner_whom_another_policy_stops_is_named(team):
    team.write(team.portal, tier="gold")
    first, second = (
        team.policy([{"labels": ["*"], "owners": [{"serviceAccount": each}]}]) for each in (team.portal, team.operator)
    )
    team.save(first, second | {"metadata": {"name": "q"}})

    assert "none of these owners may write" in team.found("policy", code=1)[0]["summary"]
    assert {each["writers"][0].get("user") for each in team.found("stopped", code=1)} >= {
        user_name(team.portal),
        user_name(team.operator),
    }


@pytest.mark.parametrize(("managers", "kind"), [(["a"], "presumed"), ([SHARED_NAME], "presumed"), ("ab", "contested")])
def test_with_nothing_installed_an_owner_by_name_is_settled_once_its_account_is_filled_in(team, managers, kind):
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.name, "labels": {"tier": "gold"}}}
    for manager in managers:
        team.cluster.client(team.portal).patch(team.path, manifest, "apply", fieldManager=manager).check()
    team.save(team.policy())

    report = team.plan()
    (finding,) = report["findings"]
    team.paste(finding["fixes"][0], team.portal)

    assert finding["kind"] == kind
    assert not [each for each in team.plan()["findings"] if each["kind"] != "stopped"]


def test_a_name_that_hides_two_accounts_is_settled_by_declaring_each_one_s_fields(team, serve):
    team.write(team.portal, SHARED_NAME, tier="gold", other="1")
    serve(team.policy())
    team.write(team.portal, SHARED_NAME, tier="tin")
    team.write(team.operator, SHARED_NAME, other="2")
    team.save(team.policy())

    (shared,) = team.found("shared-name")
    (edit,) = shared["fixes"][0]["edits"]
    assert edit["lines"].count(TO_FILL_IN) == 2, "a presumed owner is not filled in"
    rules = {"[other]": team.operator, "[example/tier]": team.portal}
    for key, account in rules.items():
        edit["lines"] = re.sub(
            f"({re.escape(key)}.*?){TO_FILL_IN}", rf"\g<1>{account}", edit["lines"], count=1, flags=re.S
        )
    team.paste(shared["fixes"][0])

    assert [(each["kind"], each["level"]) for each in team.plan()["findings"]] == [("shared-name", "note")]


@pytest.mark.parametrize("way", [0, 1], ids=["the name is corrected", "the account is made"])
def test_a_declared_owner_that_does_not_exist_blocks(team, way):
    team.write(team.portal, tier="gold")
    slip = team.portal.replace("portal", "protal") if way == 0 else f"{team.name}-new/app"
    owners = [{"serviceAccount": slip}, {"serviceAccount": f"{team.name}/oper*"}, {"user": "alice"}, {"group": "ops"}]
    team.save(team.policy([{"labels": ["*"], "owners": owners}]))

    (missing,) = team.found("missing-owner", code=1)
    team.paste(missing["fixes"][way])

    assert slip in missing["summary"]
    assert not team.found("missing-owner")
    now = yaml.safe_load(team.file.read_text())["spec"]["rules"][0]["owners"]
    assert all(each in now for each in [*owners[1:], {"serviceAccount": slip if way else team.portal}])


@pytest.mark.parametrize("path", ["/data", '.data["a.*"]', "."])
def test_a_recorded_owner_that_was_deleted_blocks_until_its_fields_are_released(team, serve, path):
    guarding, count = team.policy([{"paths": [path]}], "configmaps", action="Deny"), 3
    serve(guarding)
    for number in range(count):
        manifest = {"metadata": {"name": f"c{number}"}, "data": {"a.b": "v"}}
        create(team.cluster, team.operator, team.name, "configmaps", manifest)
    team.cluster.admin.delete(f"{team.path}/serviceaccounts/operator").check()
    team.save(guarding)

    (missing,) = team.found("missing-owner", code=1)
    team.paste(missing["fixes"][0])

    assert (missing["fields"][0]["objects"], len(missing["fixes"][0]["commands"])) == (count, 1)
    assert team.plan()["findings"] == []


def test_rules_that_match_no_field_are_corrected_or_removed(team):
    create(team.cluster, team.portal, team.name, "deployments", deployment())
    image = ".spec.template.spec.containers[*].image"
    rules = [{"paths": [image, ".spec.replcas"], "readOnly": True}, {"annotations": ["absent"]}]
    team.save(team.policy(rules, "deployments.apps"))

    slip, absent = team.found("unmatched")
    for finding in absent, slip:
        team.paste(finding["fixes"][0])

    assert yaml.safe_load(team.file.read_text())["spec"]["rules"] == [
        {"paths": [image, ".spec.replicas"], "readOnly": True}
    ]
    assert not team.found("unmatched")
    (elsewhere,) = team.plan("-n", "default")["findings"]
    assert (elsewhere["summary"], elsewhere["fixes"]) == ("Policy p matches no object in namespace default.", [])


@pytest.mark.parametrize(
    ("manager", "tool", "action", "better"),
    [
        ("helm", "Helm", "Deny", "Strip"),
        ("argocd-controller", "Argo CD", "Deny", "Strip"),
        ("HashiCorp", "Terraform", "Strip", "Deny"),
    ],
)
def test_a_deploy_tool_gets_the_action_that_suits_it_even_if_it_has_lost_the_claim(team, manager, tool, action, better):
    path = create(team.cluster, team.portal, team.name, "deployments", deployment(), fieldManager=manager)
    team.cluster.client(team.operator).patch(path, containers({"name": "app", "image": "app:2"}), "strategic").check()
    team.save(team.policy([{"paths": [".spec.template.spec.containers[*].image"]}], "deployments.apps", action=action))

    (finding,) = team.found("deploy-tool")
    team.paste(finding["fixes"][0])

    assert f"deployed by {tool}" in finding["summary"]
    assert yaml.safe_load(team.file.read_text())["spec"]["action"] == better
    assert not team.found("deploy-tool")


def test_with_no_history_it_is_not_ready(team):
    team.write(team.portal, tier="gold")
    team.save(team.policy())
    assert team.plan()["ready"]

    team.quiet.write_text("INFO ready\n")
    assert team.found("no-history", code=1)
    team.quiet.write_text(as_log([audit_line(resource="secrets")]))
    assert team.found("no-history", code=1), "that line is of another policy and resource"
    team.quiet = None
    assert team.found("no-history", code=1)
    assert not team.found("no-history", "--watch=1s")


@pytest.mark.parametrize(("action", "writes"), [("Strip", 1), ("Strip", 3), ("Audit", 1)])
def test_a_policy_at_work_and_one_line_alone_block_nothing(team, serve, action, writes):
    keeper = serve(team.policy(action=action))
    team.write(team.portal, tier="gold")
    for number in range(writes):
        team.write(team.operator, tier=f"mine-{number}")
    keeper.audit(at_least=writes)
    team.log = keeper.audit_log
    team.save(team.policy(action="Strip"))

    report = team.plan()

    assert (report["offenders"], [each["kind"] for each in report["findings"]]) == ([], ["stopped"])


def test_a_revision_that_a_writer_omits_is_no_fight(team, serve):
    guarding = team.policy([{"annotations": ["*"]}], "deployments.apps", action="Strip")
    keeper = serve(guarding)
    path = create(team.cluster, team.portal, team.name, "deployments", deployment())
    for revision in "123":
        for user, value in ("kube-controller-manager", revision), (team.portal, None):
            patch = {"metadata": {"annotations": {"deployment.kubernetes.io/revision": value}}}
            team.cluster.client(user).patch(path, patch).check()
    keeper.audit(at_least=3)
    team.log = keeper.audit_log
    team.save(guarding)

    assert team.plan()["findings"] == []


def test_the_owner_of_a_removed_item_with_a_numeric_key_is_still_known(team, serve):
    rules = [{"paths": [".spec.ports"]}]
    keeper = serve(team.policy(rules, "services"))
    ports = [{"name": "a", "port": 80}, {"name": "b", "port": 81}]
    service = {"metadata": {"name": "app"}, "spec": {"ports": ports}}
    path = create(team.cluster, team.portal, team.name, "services", service)
    team.cluster.client(team.operator).patch(path, [{"op": "remove", "path": "/spec/ports/1"}], "json").check()
    keeper.audit(at_least=1)
    team.log = keeper.audit_log
    team.save(team.policy(rules, "services", action="Strip"))

    (stopped,) = team.found("stopped")

    assert {row["note"] for row in stopped["fields"]} == {f"Strip by p: it belongs to {team.portal}"}
    assert ".spec.ports[port=81,protocol=TCP]" in [row["path"] for row in stopped["fields"]]


def test_a_fight_over_a_part_is_settled_by_either_fix_and_no_secret_is_shown(team, serve):
    rules = [{"paths": ["/data/*"], "split": {"document": "yaml"}}]
    guarding = policy("p", ["configmaps", "secrets"], match={"namespaces": [team.name]}, rules=rules)
    keeper = serve(guarding)
    for plural, key in ("configmaps", "data"), ("secrets", "stringData"):
        manifest = {"metadata": {"name": "app"}, key: {"app": f"{plural}-key: 1\nb: 1\n"}}
        path = create(team.cluster, team.portal, team.name, plural, manifest)
        for value in 2, 3, 4:
            team.cluster.client(team.operator).patch(path, {key: {"app": f"{plural}-key: {value}\nb: 1\n"}}).check()
    keeper.audit(at_least=6)
    team.log = keeper.audit_log

    for way in 0, 1:
        team.save(guarding)
        report = team.plan(code=1)
        assert "configmaps-key" in str(report)
        assert "secrets-key" not in str(report)
        assert "confirmed owner" in report["findings"][0]["notes"][0]
        team.paste(report["findings"][0]["fixes"][way])
        assert not team.found("fight")


def test_it_says_what_a_reader_s_rights_leave_unchecked(team):
    reader = team.reader()
    team.write(team.portal, tier="gold")
    labels = team.policy([{"labels": ["*"], "owners": [{"serviceAccount": "nowhere/nobody"}]}])

    team.save(labels)
    shown = team.run("plan", team.file, "--watch=1s", "--log", team.quiet, "--full", user=reader).stdout
    team.save(labels, policy("q", "secrets", rules=ALL_LABELS))
    report = team.plan(user=reader, code=1)

    assert "Not checked: whether nowhere/nobody exists" in shown
    assert "cannot watch" in shown
    assert "Ready to enforce, as far as it could be checked" in shown
    assert report["notChecked"][0].startswith("secrets: secrets is forbidden")
    assert "unmatched" not in [each["kind"] for each in report["findings"]]


def test_many_findings_stay_short_and_the_lines_on_screen_are_the_ones_to_paste(team):
    keys = {f"key-{number}": "v" for number in range(60)}
    team.write(team.portal, **keys)
    users = [f"system:serviceaccount:{team.name}:w{number}" for number in range(40)]
    fields = {user: {"path": f".metadata.labels.key-{n}"} for n, user in enumerate(users)}
    lines = [team.line(user=user, field=field, at=at) for user, field in fields.items() for at in (0, 60)]
    team.log.write_text(as_log(lines))
    team.save(team.policy())

    brief, full = (team.run("plan", team.file, "--log", team.log, *each, code=1).stdout for each in ([], ["--full"]))

    assert len(brief.splitlines()) <= 40
    assert "more. --full shows each" in brief
    assert all(f"/w{number} " in full for number in range(40))
    assert textwrap.indent(team.found("fight", code=1)[0]["fixes"][0]["edits"][0]["lines"], "    ") in brief


def test_a_watch_shows_it_a_fight_with_nothing_installed(team, monkeypatch):
    team.write(team.portal, tier="v0")
    team.save(team.policy())
    watch = Watcher.watch

    def during_a_fight(*arguments):
        for number in range(1, 4):
            for account, value in (team.portal, f"v{number}"), (team.portal, "next"), (team.operator, f"v{number}"):
                team.write(account, tier=value)
        return watch(*arguments)

    monkeypatch.setattr(Watcher, "watch", during_a_fight)
    (fight,) = team.found("fight", "--watch=1s", code=1)
    team.paste(fight["fixes"][0], team.portal)

    assert fight["notes"][0].startswith("manager portal is the author")
    assert not team.found("fight", "--watch=1s")


def test_the_name_that_first_held_a_field_does_not_keep_the_author_from_being_picked(team):
    team.write(team.portal, tier="v4")
    first = team.line(old="v0", new="x", owners=[{"manager": "kubectl-create"}])
    values = [("v1", "x"), ("v2", "v1"), ("v3", "v2")]
    team.log.write_text(as_log([first, *(team.line(old=a, new=b, at=n) for n, (a, b) in enumerate(values, 1))]))
    team.save(team.policy())

    (fight,) = team.found("fight", code=1)

    assert [fix["purpose"] for fix in fight["fixes"] if fix["edits"]] == [f"To make {team.portal} the owner"]


def test_it_takes_a_rendered_chart_and_says_that_it_may_not_read_an_install(private_cluster, run, name, tmp_path):
    team, release = Team(private_cluster, run, name, tmp_path), Release(private_cluster)
    with closing(release):
        release.install()
    team.file.write_text(release.helm("template", NAME, release.chart, "--set=defaultPolicy.action=Deny").stdout)

    report = team.plan("--cluster", user=team.reader(), on=private_cluster)

    assert report["policies"] == [{"name": "namespace-labels", "action": "Deny"}]
    assert [gap.partition(":")[0] for gap in report["notChecked"][:2]] == [
        "the policies that are in force",
        "the cluster's history",
    ]


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_write_on_scale_is_called_stopped_only_if_it_then_is(team, serve, is_declared):
    rule, scale = {"paths": ["/spec/replicas"]}, team.cluster.client(team.operator)
    keeper = serve(team.policy([rule], "deployments.apps"))
    path = create(team.cluster, team.portal, team.name, "deployments", deployment())
    scale.patch(f"{path}/scale", {"spec": {"replicas": 5}}).check()
    team.cluster.client(team.portal).patch(path, {"spec": {"replicas": 2}}).check()
    keeper.audit(at_least=1)
    team.log, rule = keeper.audit_log, rule | {"owners": [{"serviceAccount": team.portal}]} if is_declared else rule
    enforcing = team.policy([rule], "deployments.apps", action="Strip")
    team.save(enforcing)

    predicted = [each["writers"][0]["user"] for each in team.found("stopped")]
    keeper.unregister()
    serve(enforcing)
    stored = scale.patch(f"{path}/scale", {"spec": {"replicas": 7}}).check()["spec"]["replicas"]

    assert (predicted, stored) == (([user_name(team.operator)], 2) if is_declared else ([], 7))
