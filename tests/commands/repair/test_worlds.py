"""What `repair` would put back after seeded traffic in the simulator, against the labels' true values."""

import json
import os

import pytest

from tests.history.test_worlds import WATCHING, Simulated
from tests.support.worlds import WORLDS, World
from webhook.commands.common.objects import Stored
from webhook.commands.repair.blame import Blame
from webhook.commands.repair.mends import mending_of
from webhook.fields.paths import LABELS, dotted
from webhook.history.store import open_history
from webhook.history.verdicts import judge
from webhook.kube.resources import NAMESPACES
from webhook.policy.catalog import PolicySet
from webhook.policy.model import user_name

SEEDS = int(os.environ.get("FIELDKEEPER_SEEDS", "1"))


class Witness(Simulated):
    """Knows each label's last rightful change. A write of the value that is already there leaves no trace."""

    def __init__(self):
        super().__init__()
        self.true = {}

    def write(self, name, program, labels):
        before = self.objects[name]["metadata"].get("labels", {})
        after = super().write(name, program, labels)
        for key, value in labels.items():
            is_rightful = not program.habit or key in program.labels
            if is_rightful and (before.get(key) != value or program.applies):
                self.true[name, key] = value
        return after

    def wrong(self):
        labels = {name: data["metadata"]["labels"] for name, data in self.objects.items()}
        return {(name, key) for (name, key), value in self.true.items() if labels[name].get(key) != value}


def logged_losses(stage, programs):
    """Returns the wrong labels of which a line shows an offender taking the last rightful value away."""
    offenders = {user_name(program.account) for program in programs if program.habit}
    lines = [line for line in map(json.loads, stage.lines) if line["user"] in offenders]
    taken = {(line["name"], each["path"], each["old"]) for line in lines for each in line["violations"]}
    return {
        (name, key)
        for name, key in stage.wrong()
        if (name, dotted((*LABELS, f"f:{key}")), stage.true[name, key]) in taken
    }


def repair(stage, log):
    log.write_bytes(b"".join(stage.lines))
    changes = {}
    with open_history([str(log)]) as history:
        blame = Blame(judge(history), history.groups, stage.policies, stage.now)
        for event in history.events():
            changes.setdefault(event.object, {}).setdefault(event.path, []).append(event)
    for name, its_changes in changes.items():
        mending = mending_of(Stored(NAMESPACES, stage.objects[name]), its_changes, [WATCHING], [WATCHING], blame)
        stage.objects[name] = mending.mended()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("name", WORLDS)
def test_every_logged_loss_is_mended_and_no_right_label_is_harmed(name, seed, tmp_path):
    stage = Witness()
    world = World(WORLDS[name], stage, seed)
    world.add_namespaces(16)
    world.run(2)
    stage.policies = PolicySet([WATCHING])
    world.add_namespaces(6)
    world.run(4)
    wrong, losses = stage.wrong(), logged_losses(stage, WORLDS[name])

    repair(stage, tmp_path / "log")

    assert losses or not any(program.habit for program in WORLDS[name])
    assert {"harmed": stage.wrong() - wrong, "missed": stage.wrong() & losses} == {"harmed": set(), "missed": set()}
