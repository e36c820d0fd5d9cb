"""A small world on a real API server, from Audit through `plan --write` to traffic under what it wrote."""

import json

import yaml

from tests.support.manifests import NAMESPACES
from tests.support.report_page import Page
from tests.support.worlds import GITOPS, LIBRARY, SHARERS, World, offender, portal
from webhook.policy.model import account_of
from webhook.sandbox import policy, wait_for

PROGRAMS = [portal(LIBRARY), GITOPS, *SHARERS, offender("replays"), offender("wipes", LIBRARY, "billing/sync")]


class Live:
    def __init__(self, cluster):
        self.cluster = cluster
        for program in PROGRAMS:
            client = cluster.client(cluster.service_account(program.account, "cluster-admin"))
            wait_for("its rights", lambda client=client: client.get(f"{NAMESPACES}/default").ok)

    def create(self, name, program):
        self.cluster.client(program.account, program.name).create(NAMESPACES, {"metadata": {"name": name}}).check()

    def write(self, name, program, labels):
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        kind, query = ("apply", {"fieldManager": program.name, "force": "true"}) if program.applies else ("merge", {})
        reply = self.cluster.client(program.account, program.name).patch(f"{NAMESPACES}/{name}", body, kind, **query)
        return reply.check()["metadata"]["labels"]


def test_the_written_policy_stops_both_offenders_and_nobody_else(private_cluster, serve, run, saved, tmp_path):
    world = World(PROGRAMS, Live(private_cluster), seed=1)
    watching = policy("labels", match={"names": ["team-*"]}, rules=[{"labels": ["*"]}])
    world.add_namespaces(12)
    world.run(2)
    keeper = serve(watching, on=private_cluster, patient=True)
    world.add_namespaces(6)
    world.run(5)
    keeper.unregister()
    written = tmp_path / "written.yaml"

    def plan(file, *options, code=0):
        return run("plan", file, "--log", keeper.audit_log, *options, on=private_cluster, code=code).stdout

    before = plan(saved(watching), code=1)
    screen = plan(saved(watching), "--write", written)
    text = written.read_text()
    again = plan(written, "--write", written)
    checked = json.loads(plan(written, "-o", "json"))
    suggested = list(yaml.safe_load_all(run("audit", keeper.audit_log, "--suggest").stdout))
    page = Page([], keeper.audit_log)
    policies = list(yaml.safe_load_all(text))
    serve(*policies, on=private_cluster, patient=True)

    assert world.final_score(namespaces=3, rounds=3) == (0, 0)
    assert before.startswith("Not ready")
    assert screen.startswith("Ready to enforce.\n\nOFFENDER")
    assert max(len(each.splitlines()) for each in (before, screen)) <= 40
    assert "operators/mesh and security/scanner" in screen, "the label that they share is listed"
    assert {each["user"].rpartition(":")[2]: each["habit"] for each in checked["offenders"]} == {
        "pipelines": "replays",
        "sync": "wipes",
    }
    assert [each["summary"] for each in checked["findings"] if each["level"] != "note"] == []
    assert (again.splitlines()[0], written.read_text()) == ("Nothing to add: each offender is already stopped.", text)
    assert [each["spec"].get("action", "Audit") for each in policies] == ["Audit", "Strip", "Strip"]
    assert [each["spec"]["restrict"] for each in suggested[:2]] == [each["spec"]["restrict"] for each in policies[1:]]
    assert {name: (row["Habit"].lower(), row["Let through"].split()[2]) for name, row in page.offenders.items()} == {
        account_of(each["user"]): (each["habit"], str(each["overwrites"])) for each in checked["offenders"]
    }
