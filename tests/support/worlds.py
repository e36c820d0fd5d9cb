"""Seeded traffic on namespaces' labels by writers whose true fields are known, to score a policy against.

A world plays on any stage that has `write(name, program, labels)`, which returns the labels that were stored.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from webhook.policy.model import NAME_LABEL

ANY = 0
"""In place of a number of values: the label gets a new value each time."""


@dataclass(frozen=True, eq=False)
class Program:
    account: str
    """NAMESPACE/NAME, or the name of a person."""
    labels: dict[str, int] = field(default_factory=dict)
    """Its labels, each with the number of values that it takes."""
    habit: str = ""
    """An offender `replays` its stale copy of others' labels, or `wipes` them."""
    manager: str = ""
    applies: bool = False
    is_a_maker: bool = False
    """Each namespace has one of the makers, and every other program."""

    @property
    def name(self):
        return self.manager or self.account.rpartition("/")[2]


PERSON = Program("alice", manager="kubectl-label")


class World:
    def __init__(self, programs, stage, seed, prefix="team"):
        self.programs = programs
        self.stage = stage
        self.prefix = prefix
        self.score = Counter()
        self._chance = random.Random(seed)
        self._labels = {program: dict(program.labels) for program in programs}
        self._present = {}
        self._meant = {}
        self._stored = {}

    def add_namespaces(self, count):
        makers = [program for program in self.programs if program.is_a_maker]
        for _ in range(count):
            name = f"{self.prefix}-{len(self._present)}"
            maker = self._chance.choice(makers)
            self._present[name] = [maker, *(program for program in self.programs if not program.is_a_maker)]
            self.stage.create(name, maker)
            self._stored[name] = {}
            for program in self._present[name]:
                self._set(name, program, {key: self._new_value(name, program, key) for key in self._labels[program]})

    def run(self, rounds, newest=None):
        """Each round, in each namespace or in the newest few, one owner writes, and an offender may follow."""
        for _ in range(rounds):
            for name in list(self._present)[-(newest or len(self._present)) :]:
                self._turn(name)

    def final_score(self, namespaces, rounds):
        """Gives the rightful changes that were stopped and the foreign ones that were stored, in later traffic."""
        self.score.clear()
        for program, labels in self._labels.items():
            labels[f"example.com/later-{program.account.replace('/', '-')}"] = ANY
        self.add_namespaces(namespaces)
        self.run(rounds)
        assert self.score["rightful"]
        assert self.score["foreign"] or not any(program.habit for program in self.programs)
        return self.score["stopped"], self.score["lost"]

    def _turn(self, name):
        chance = self._chance
        stale = dict(self._stored[name])
        owner = chance.choice([program for program in self._present[name] if not program.habit])
        key = chance.choice(list(self._labels[owner]))
        if chance.random() < 0.1:
            self._send(name, PERSON, {key: f"fix{chance.randrange(10**6)}"})
        elif chance.random() < 0.1 and not owner.applies:
            self._set(name, owner, {key: None})
        else:
            self._set(name, owner, {key: self._new_value(name, owner, key)})
        offenders = [program for program in self._present[name] if program.habit]
        if offenders and chance.random() < 0.6:
            self._trample(name, chance.choice(offenders), stale)
            if chance.random() < 0.5:
                self._set(name, owner, dict(self._meant[name, owner]))

    def _new_value(self, name, program, key):
        choices = [f"v{number}" for number in range(self._labels[program][key])]
        choices = [value for value in choices if value != self._stored[name].get(key)]
        return self._chance.choice(choices) if choices else f"n{self._chance.randrange(10**6)}"

    def _set(self, name, program, changes, beside=()):
        meant = self._meant.setdefault((name, program), {})
        meant.update(changes)
        wanted = {key: value for key, value in changes.items() if value != self._stored[name].get(key)}
        self._send(name, program, dict(beside) | (meant if program.applies or program.habit else changes))
        self.score["rightful"] += len(wanted)
        self.score["stopped"] += sum(self._stored[name].get(key) != value for key, value in wanted.items())

    def _trample(self, name, offender, stale):
        before = self._stored[name]
        key = self._chance.choice(list(self._labels[offender]))
        others = stale if offender.habit == "replays" else dict.fromkeys(before)
        its_own = {*self._meant[name, offender], key, NAME_LABEL}
        others = {label: value for label, value in others.items() if label not in its_own}
        self._set(name, offender, {key: self._new_value(name, offender, key)}, beside=others)
        foreign = [label for label, value in others.items() if value != before.get(label)]
        self.score["foreign"] += len(foreign)
        self.score["lost"] += sum(self._stored[name].get(label) != before.get(label) for label in foreign)

    def _send(self, name, program, labels):
        self._stored[name] = self.stage.write(name, program, labels)


def portal(manager="", **labels):
    return Program("self-service/portal-api", {"example.com/tier": 3, "team": ANY} | labels, "", manager, False, True)


def offender(habit, manager="", account="operators/pipelines", **labels):
    return Program(account, {f"{account.replace('/', '.')}/version": ANY} | labels, habit, manager)


GITOPS = Program("delivery/agent", {"team": ANY, "env": 3}, manager="argocd-controller", applies=True, is_a_maker=True)
MESH = Program("operators/mesh", {"mesh.example.com/rev": 2})
SHARERS = [
    Program("operators/mesh", {"mesh.example.com/rev": 2, "checked": ANY}),
    Program("security/scanner", {"security.example.com/level": 3, "checked": ANY}),
]
LIBRARY = "OpenAPI-Generator"

WORLDS = {
    "a replayer, beside two that share a label": [portal(centre=ANY), GITOPS, *SHARERS, offender("replays")],
    "a wiper with the portal's manager name": [portal(LIBRARY), GITOPS, MESH, offender("wipes", LIBRARY)],
    "a replayer with the portal's manager name": [portal(LIBRARY), GITOPS, MESH, offender("replays", LIBRARY)],
    "a replayer and a wiper": [
        portal(),
        GITOPS,
        *SHARERS,
        offender("replays"),
        offender("wipes", "", "billing/sync"),
    ],
    "two replayers": [portal(), GITOPS, MESH, offender("replays"), offender("replays", "", "billing/sync")],
    "two wipers under one name": [
        portal(),
        GITOPS,
        MESH,
        offender("wipes", "manager"),
        offender("wipes", "manager", "billing/sync"),
    ],
    "labels with few values": [
        portal(team=2),
        Program("operators/mesh", {"rev": 2, "checked": 2}),
        Program("security/scanner", {"level": 2, "checked": 2}),
        offender("replays"),
    ],
    "one owner and a replayer": [portal(centre=ANY), offender("replays")],
    "one owner and a wiper": [portal(), offender("wipes")],
    "a replayer that shares a label": [portal(), GITOPS, SHARERS[0], offender("replays", checked=ANY)],
    "one manager name for all, and a replayer that shares a label": [
        portal(LIBRARY, team=2),
        Program("security/scanner", {"level": 2, "checked": ANY}, manager=LIBRARY),
        offender("replays", LIBRARY, checked=ANY),
    ],
    "no offender": [portal(), GITOPS, *SHARERS],
    "no offender, and many shared labels": [
        portal(synced=3, seen=ANY),
        Program("operators/mesh", {"rev": 2, "checked": 2, "phase": 3}),
        Program("security/scanner", {"checked": 2, "synced": 3, "seen": ANY, "phase": 3}),
    ],
}
