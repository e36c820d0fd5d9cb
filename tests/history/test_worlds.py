"""Whole rollouts in the simulator: a past with no webhook, a time in Audit, the fences, and traffic under them."""

import os

import pytest
import yaml

from tests.support.worlds import WORLDS, World
from webhook.commands.common.fences import manifest_lines
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.plan.fences import fences_for
from webhook.commands.plan.past import Past
from webhook.commands.plan.states import FieldStates
from webhook.history.store import open_history
from webhook.kube.resources import NAMESPACES
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action, user_name
from webhook.policy.parse.policy import parse_policy
from webhook.reporting.audit import audit_line
from webhook.sandbox import policy
from webhook.simulator.kinds import kind_of
from webhook.simulator.objects import absent
from webhook.simulator.server import Server
from webhook.simulator.writes import ClientWrite

WATCHING = parse_policy(policy("labels", rules=[{"labels": ["*"]}]))
SEEDS = int(os.environ.get("FIELDKEEPER_SEEDS", "1"))


class Simulated:
    def __init__(self):
        self.policies = PolicySet([])
        self.objects = {}
        self.lines = []
        self.now = 1_800_000_000.0
        self._kind = kind_of(self._manifest("any"), [])

    def create(self, name, program):
        self.objects[name] = absent(self._manifest(name))
        self._send(name, program, "create", self._manifest(name))

    def write(self, name, program, labels):
        self._send(name, program, "apply" if program.applies else "merge", self._manifest(name, labels=labels))
        return self.objects[name]["metadata"]["labels"]

    def _send(self, name, program, verb, body):
        self.now += 0.2
        named = program.name if verb == "apply" else ""
        write = ClientWrite(user_name(program.account), verb, body, (), named, program.name, force=True)
        result = Server(self._kind, self.policies).write(self.objects[name], write, self.now)
        self.objects[name] = result.stored
        if result.decision.outcome:
            line = audit_line(result.request, result.decision, self.now)
            self.lines.append(line.replace(b'"simulated"', b'"%d"' % len(self.lines)))

    def _manifest(self, name, **metadata):
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, **metadata}}


def audited(programs, seed, older=16, newer=6, rounds=3):
    stage = Simulated()
    world = World(programs, stage, seed)
    world.add_namespaces(older)
    world.run(2)
    stage.policies = PolicySet([WATCHING])
    world.add_namespaces(newer)
    world.run(rounds)
    return world


def fences(stage, log):
    log.write_bytes(b"".join(stage.lines))
    past = Past()
    with open_history([str(log)]) as history:
        past.add_history(history)
    lookup = PolicyLookup(stage.policies)
    states = FieldStates([WATCHING], lookup, lookup, past, stage.now)
    for name, data in stage.objects.items():
        states.add(Stored(NAMESPACES, data), past.objects.get(("namespaces", name), {}))
    found = list(fences_for(past.judgement.offenders, states))
    for fence in found:
        fence.take_a_name([each.name for each in found])
    return found


def enforce(stage, found):
    documents = [yaml.safe_load("\n".join(manifest_lines(fence, Action.STRIP))) for fence in found]
    stage.policies = PolicySet([WATCHING, *map(parse_policy, documents)])


def habits(found):
    return {fence.offender.writer.name: str(fence.offender.habit) for fence in found}


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("name", WORLDS)
def test_the_fences_stop_no_rightful_change_and_let_no_foreign_one_through(name, seed, tmp_path):
    world = audited(WORLDS[name], seed)

    found = fences(world.stage, tmp_path / "log")
    enforce(world.stage, found)

    assert habits(found) == {program.account: program.habit for program in WORLDS[name] if program.habit}
    assert world.final_score(namespaces=2, rounds=2) == (0, 0)


@pytest.mark.parametrize("seed", range(5, 5 + SEEDS))
@pytest.mark.parametrize(("older", "newer", "rounds"), [(0, 4, 30), (4, 0, 30), (2, 1, 2)], ids=["new", "old", "brief"])
@pytest.mark.parametrize("name", ["labels with few values", "no offender, and many shared labels"])
def test_no_innocent_writer_is_accused_by_a_long_history_or_a_short_one(name, older, newer, rounds, seed, tmp_path):
    world = audited(WORLDS[name], seed, older, newer, rounds)

    accused = habits(fences(world.stage, tmp_path / "log"))

    assert accused.keys() <= {program.account for program in WORLDS[name] if program.habit}
