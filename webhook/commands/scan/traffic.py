"""`scan --watch`: counts, for each field, the claims that change hands and the values that go back and forth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import UNSET, Struct, UnsetType

from webhook.commands.common.output import Cell, Coloured, say, trimmed_table
from webhook.commands.scan.census import MAX_ROWS
from webhook.history.events import Event, FieldKey, party_of
from webhook.history.evidence import Evidence
from webhook.history.verdicts import Judgement
from webhook.history.watch.events import MOVED, RETURNED
from webhook.text import counted

_MAX_EXAMPLES = 5


class SideRow(Struct):
    manager: str
    users: list[str]
    took: int
    returns: int


class AuthorRow(Struct, omit_defaults=True, kw_only=True):
    user: str = ""
    manager: str = ""
    evidence: list[str]


class TrafficRow(Struct, rename="camel"):
    resource: str
    path: str
    handovers: int
    both_ways: bool
    returns: int
    sides: list[SideRow]
    objects: int
    examples: list[str]
    author: AuthorRow | UnsetType = UNSET


@dataclass
class FieldTraffic:
    """All counts are by manager name."""

    took: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    returns: Counter[str] = field(default_factory=Counter)
    objects: Counter[str] = field(default_factory=Counter)
    users: dict[str, set[str]] = field(default_factory=dict)


class Traffic:
    def __init__(self) -> None:
        self.fields: dict[FieldKey, FieldTraffic] = {}
        self.evidence = Evidence({})
        self.left_out = 0

    def add(self, event: Event) -> None:
        self.evidence.add(event)
        if event.basis not in (MOVED, RETURNED):
            return
        if event.field not in self.fields and len(self.fields) >= MAX_ROWS:
            self.left_out += 1
            return
        traffic = self.fields.setdefault(event.field, FieldTraffic())
        traffic.objects[event.object] += 1
        holders = [party_of(owner) for owner in event.owners]
        if event.basis == MOVED:
            traffic.took[event.writer.manager] += 1
            traffic.lost[holders[0].manager] += 1
        else:
            traffic.returns[event.writer.manager] += 1
        for party in (event.writer, *holders):
            if party.user:
                traffic.users.setdefault(party.manager, set()).add(party.user)

    @property
    def summary(self) -> str:
        moved = sum(bool(traffic.took) for traffic in self.fields.values())
        returned = sum(bool(traffic.returns) for traffic in self.fields.values())
        found = []
        if moved or not returned:
            found.append(f"{counted(moved, 'field')} changed hands")
        if returned:
            found.append(f"{counted(returned, 'field')} went back and forth under one manager name")
        return " and ".join(found)

    def rows(self) -> list[TrafficRow]:
        """Gives a row for each field, the busiest first."""
        rows = {key: _row(key, traffic) for key, traffic in self.fields.items()}
        judgement = Judgement(self.evidence)
        for fight in reversed(judgement.fights):
            verdict = judgement.verdict(fight)
            if verdict.copying and fight.field in rows:
                user, manager = verdict.copying.author
                rows[fight.field].author = AuthorRow(user=user, manager=manager, evidence=list(verdict.sentences))
        return sorted(rows.values(), key=lambda row: (-row.handovers - row.returns, row.resource, row.path))


def _row(key: FieldKey, traffic: FieldTraffic) -> TrafficRow:
    names = sorted({*traffic.took, *traffic.lost, *traffic.returns}, key=lambda name: (-traffic.took[name], name))
    return TrafficRow(
        resource=key.resource,
        path=key.path,
        handovers=traffic.took.total(),
        both_ways=not traffic.took.keys().isdisjoint(traffic.lost),
        returns=traffic.returns.total(),
        sides=[
            SideRow(name, sorted(traffic.users.get(name, ())), traffic.took[name], traffic.returns[name])
            for name in names
        ],
        objects=len(traffic.objects),
        examples=[name for name, _ in traffic.objects.most_common(_MAX_EXAMPLES)],
    )


def print_traffic(rows: Sequence[TrafficRow]) -> None:
    several = len({row.resource for row in rows}) > 1
    lines: list[list[Cell]] = [
        [
            row.resource if several else "",
            row.path,
            *_moves(row),
            Coloured(", ".join(f"{side.manager} ({side.returns:,})" for side in row.sides if side.returns), "red"),
            f"{row.objects:,}",
            row.examples[0],
        ]
        for row in rows
    ]
    headers = ["RESOURCE", "FIELD", "HANDOVERS", "DIRECTION", "TAKEN BY", "BACK AND FORTH UNDER", "OBJECTS", "BUSIEST"]
    trimmed_table(headers, lines)
    for row in rows:
        if row.author:
            say(f"{row.path}: ", " ".join(row.author.evidence))


def _moves(row: TrafficRow) -> list[Cell]:
    if not row.handovers:
        return ["", "", ""]
    return [
        f"{row.handovers:,}",
        Coloured("both ways", "red") if row.both_ways else "one way",
        ", ".join(f"{side.manager} ({side.took:,})" for side in row.sides),
    ]
