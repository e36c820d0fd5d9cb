"""Each case is played offline and on the sandbox, and after each write the two must agree."""

import time
from pathlib import Path

import pytest

from tests.examples.live import EXAMPLES, LiveObject, install_crd
from webhook.admission.field_decision import Outcome
from webhook.commands.test.check import Observed, differences
from webhook.commands.test.load import load_suites
from webhook.commands.test.run import play, set_up
from webhook.sandbox.metrics import total
from webhook.simulator.managed import with_entries
from webhook.simulator.objects import tidied
from webhook.simulator.writes import ClientWrite
from webhook.survey.fields import survey

FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("ownership-test-*.yaml"))
SEEDER = "bob"


@pytest.mark.parametrize("file", [*sorted(EXAMPLES.glob("*.test.yaml")), *FORMATS], ids=lambda file: file.name)
def test_the_real_api_server_and_webhook_give_what_the_offline_run_does(file, cluster, serve):
    suite, policies = load_suites([str(file)])[0]
    flags = [f"--control-plane={user}" for user in suite.control_plane]
    keeper = serve(*(policy.document for policy in policies), flags=flags, register=False)
    configurations = keeper.configurations(*flags)
    for webhook in (webhook for each in configurations for webhook in each.get("webhooks", [])):
        spared = {"name": "seeder", "expression": f"request.userInfo.username != '{SEEDER}'"}
        webhook["matchConditions"] = [*webhook.get("matchConditions", []), spared]
    for group in "break-glass", "system:nodes":
        cluster.grant("cluster-admin", {"kind": "Group", "name": group})
    if suite.cases[0].crd:
        install_crd(cluster, suite.cases[0].crd)
    keeper.register(configurations)

    for case in suite.cases:
        server, stored = set_up(case, policies, time.time())
        live = LiveObject(cluster, server.kind, tidied(case.manifest, server.kind))
        if not case.is_new:
            create(live, case, stored)
        for step in case.steps:
            offline, _ = play(server, stored, step.write, time.time())
            real = observe(keeper, live, step.write)
            stored, where = offline.stored, suite.document.where(step.place)

            assert differences(step.expect, real) == [], where
            assert (real.decision, real.unchanged) == (offline.decision, offline.unchanged), where
            expected = ownership(server, stored)
            assert {path: ownership(server, real.stored).get(path) for path in expected} == expected, where
        live.delete()


def create(live, case, stored):
    """A lone owner really creates the object, which checks what `owners` stands for. Other states are put in place."""
    manifest, (owner, *others) = with_entries(stored, []), case.owners
    if owner.user and not others and "status" not in manifest:
        live.send(
            ClientWrite(owner.user, "apply" if owner.applies else "create", manifest, user_agent=owner.manager)
        ).check()
        return
    seeder = live.cluster.client(SEEDER)
    seeder.create(live.collection, manifest).check()
    if "status" in manifest:
        seeder.patch(f"{live.path}/status", {"status": manifest["status"]}).check()
    seeder.patch(live.path, {"metadata": {"managedFields": stored["metadata"]["managedFields"]}}).check()


def observe(keeper, live, write):
    def counts():
        page = keeper.ops("/metrics")[1]
        return {outcome: total(page, "fieldkeeper_decisions_total", decision=str(outcome)) for outcome in Outcome}

    before, counted = live.read(), counts()
    reply, after = live.send(write), live.read()
    assert reply.code in (200, 201, 403, 409), reply.message
    decision = max(
        (outcome for outcome, count in counts().items() if count > counted[outcome]), default=Outcome.ALLOWED
    )
    told = reply.warnings if reply.ok else [reply.message]
    unchanged = before["metadata"].get("resourceVersion") == after["metadata"].get("resourceVersion")
    return Observed("conflict" if reply.code == 409 else str(decision), after, unchanged, told)


def ownership(server, stored):
    """Each covered field's owners, claims and plain value. The real object has more fields, which are defaults."""
    return {
        field.path: (
            field.ownership.owners,
            {entry.manager_id for entry in field.claims},
            None if isinstance(field.value, dict) else field.value,
        )
        for field in survey(server.kind.resource, stored, list(server.policies))
        if field.rules
    }
