"""`scan --watch`: the fields that change hands, or whose values go back and forth, and who is right about them."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from webhook.admission.secrecy import shown
from webhook.commands.audit.stale_copies import Overwrite, StaleCopies
from webhook.commands.common.field_rows import Row
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import Cell, Coloured, say, trimmed_table
from webhook.commands.common.suggest import Evidence, Party
from webhook.commands.common.values import shown_path
from webhook.commands.scan.census import MAX_ROWS
from webhook.commands.scan.changes import ChangedValue, changed_values, digested
from webhook.commands.scan.handovers import UNKNOWN, Gone, claims_of, handovers
from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern
from webhook.fields.values import canonical
from webhook.ownership.entries import NOBODY, ManagedFields
from webhook.ownership.managers import SHARED
from webhook.ownership.owners import FREE, Ownership
from webhook.ownership.record import field_id, read_record
from webhook.policy.model import Match, Policy, Rule
from webhook.policy.scope import RuleScope
from webhook.survey.fields import Object, managed_fields

_MAX_GONE, _MAX_RUNS, _MAX_VALUES = 200, 50_000, 16
_MAX_EXAMPLES = 5
_BY_NAME = "manager "
_ONE_NAME = (
    "Values go back and forth under one manager name, which may hide two programs.",
    "To tell them apart by their accounts, install Fieldkeeper in Audit and run `fieldkeeper audit --cluster`.",
)

FieldKey = tuple[str, str]
"""A resource and a path, as they are shown."""
Wanted = Callable[[Stored, Path], bool]


def wanted_fields(patterns: Sequence[Pattern], lookup: PolicyLookup, previewed: Sequence[Policy]) -> Wanted:
    """The fields that the paths name and the previewed policies cover. With neither, all that a policy could."""
    by_paths = RuleScope.of((Policy("", Match(()), (Rule(tuple(patterns) or ((),)),)),))

    def is_wanted(stored: Stored, path: Path) -> bool:
        if not previewed:
            return _reaches(by_paths, path)
        covering = lookup.policies.scope(tuple(p for p in lookup.matching(stored) if p in previewed))
        return _reaches(covering, path) and (not patterns or _reaches(by_paths, path))

    return is_wanted


def _reaches(scope: RuleScope | None, path: Path) -> bool:
    for element in path:
        scope = scope and scope.child(element)
    return scope is not None


class Author(NamedTuple):
    """The side of a fight whose values the others put back."""

    party: Party
    copiers: tuple[Party, ...]
    evidence: tuple[str, ...]


@dataclass
class Fight:
    moves: Counter[tuple[str, str]] = field(default_factory=Counter)
    """From one manager to another."""
    returns: Counter[str] = field(default_factory=Counter)
    """By manager name: how often a value came back that the field had left under that same name."""
    objects: dict[str, Counter[str]] = field(default_factory=dict)
    """The moves and returns on each, by the manager that made them."""
    users: dict[str, set[str]] = field(default_factory=dict)
    """Who the record shows behind a manager name."""
    has_shown_values: bool = True

    @property
    def takes(self) -> Counter[str]:
        takes = Counter({loser: 0 for loser, _ in self.moves})
        for (_, winner), times in self.moves.items():
            takes[winner] += times
        return takes

    @property
    def goes_both_ways(self) -> bool:
        return not {loser for loser, _ in self.moves}.isdisjoint(winner for _, winner in self.moves)

    @property
    def sides(self) -> tuple[Party, ...]:
        names = dict.fromkeys([*self.takes, *self.returns])
        return tuple(Party(user, n) for n in names if n != UNKNOWN for user in sorted(self.users.get(n, [""])))

    def party(self, manager: str) -> Party:
        """With its user, if the name is no library's default and just one was recorded under it."""
        users = self.users.get(manager, set())
        return Party(min(users) if len(users) == 1 and manager not in SHARED else "", manager)


class Fights:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._last: dict[str, bytes] = {}
        """Each object, digested and compressed."""
        self._gone: dict[str, dict[Path, Gone]] = {}
        self._runs: dict[tuple[str, Path], tuple[str, list[int]]] = {}
        """For an object's field, the latest manager and the hashes of the values under it. The oldest is first."""
        self._by_name, self._by_user = StaleCopies(), StaleCopies()
        self.fights: dict[FieldKey, Fight] = {}
        self.writes = self.left_out = 0

    @property
    def objects(self) -> int:
        return len(self._last)

    def see(self, event: str, stored: Stored) -> None:
        uid = stored.metadata.get("uid") or str(stored)
        self.writes += event == "MODIFIED"
        if event == "DELETED":
            self._last.pop(uid, None)
            self._gone.pop(uid, None)
            return
        kept = digested(stored)
        previous, self._last[uid] = self._last.get(uid), zlib.compress(msgspec.json.encode(kept))
        if previous is not None and previous != self._last[uid]:
            self._compare(uid, stored, msgspec.json.decode(zlib.decompress(previous)), kept)

    def _compare(self, uid: str, stored: Stored, old: Object, new: Object) -> None:
        versions = managed_fields(old), managed_fields(new)
        before, after = (claims_of(stored.resource, each) for each in versions)
        gone, moved = self._gone.pop(uid, {}), set[Path]()
        for path, loser, winner in handovers(*versions, before, after, gone):
            moved.add(path)
            if self._wanted(stored, path) and (fight := self._count(stored, path, winner, versions)):
                fight.moves[loser, winner] += 1
        if gone:
            self._gone[uid] = dict(list(gone.items())[-_MAX_GONE:])
        for change in changed_values(stored.resource, old, new):
            path = change.path
            was, now = before.get(path, frozenset()), after.get(path, frozenset())
            name = min(now - was or now or was, default="")
            if not name or name in NOBODY or not self._wanted(stored, path):
                continue
            self._note_values(stored, change, name, _recorded(versions[1], path))
            is_handover = path in moved or path in gone or bool(was and name not in was)
            returns = self._comes_back(uid, change, name, is_handover)
            if returns and (fight := self._count(stored, path, name, versions)):
                fight.returns[name] += 1

    def _comes_back(self, uid: str, change: ChangedValue, name: str, is_handover: bool) -> bool:
        old, new = hash(canonical(change.old)), hash(canonical(change.new))
        last, values = self._runs.pop((uid, change.path), (name, [old]))
        if is_handover or last != name:
            values = []
        self._runs[uid, change.path] = name, [*values[-_MAX_VALUES:], new]
        if len(self._runs) > _MAX_RUNS:
            del self._runs[next(iter(self._runs))]
        return new in values

    def _note_values(self, stored: Stored, change: ChangedValue, name: str, recorded: Ownership) -> None:
        """Nobody gets credit for the value that is found first: its holder may be the one that copied it."""
        # The record follows each write only while nothing shows who is right. Otherwise it names the owner throughout.
        latest = next(
            (o for o in recorded.owners[:1] if o.manager == name and (o.presumed or recorded.contested)), None
        )
        for copies, writer in (self._by_name, _BY_NAME + name), (self._by_user, latest.user if latest else ""):
            copies.add(Overwrite(stored.key, _key(stored, change.path), writer, "", change.old, change.new))

    def _count(self, stored: Stored, path: Path, manager: str, versions: Sequence[ManagedFields]) -> Fight | None:
        key = _key(stored, path)
        if key not in self.fights and len(self.fights) >= MAX_ROWS:
            self.left_out += 1
            return None
        fight = self.fights.setdefault(key, Fight(has_shown_values=shown(stored.resource, path).with_value))
        fight.objects.setdefault(stored.key, Counter())[manager] += 1
        for owner in (owner for version in versions for owner in _recorded(version, path).owners if owner.user):
            fight.users.setdefault(owner.manager, set()).add(owner.user)
        return fight

    def author(self, key: FieldKey) -> Author | None:
        fight, found = self.fights.get(key), self._by_user.authorship(key) or self._by_name.authorship(key)
        if fight is None or found is None:
            return None
        author, *copiers = (
            fight.party(side.removeprefix(_BY_NAME)) if side.startswith(_BY_NAME) else Party(side)
            for side in (found.author, *found.copiers)
        )
        return Author(author, tuple(copiers), found.evidence[: 2 if fight.has_shown_values else 1])

    def rows(self) -> list[Row]:
        """The busiest first."""
        ordered = sorted(self.fights.items(), key=lambda f: (-f[1].moves.total() - f[1].returns.total(), f[0]))
        return [self._row(key, fight) for key, fight in ordered]

    def _row(self, key: FieldKey, fight: Fight) -> Row:
        takes = dict.fromkeys(fight.returns, 0) | fight.takes
        row = {
            "resource": key[0],
            "path": key[1],
            "handovers": fight.moves.total(),
            "bothWays": fight.goes_both_ways,
            "returns": fight.returns.total(),
            "sides": [
                {"manager": n, "users": sorted(fight.users.get(n, ())), "took": times, "returns": fight.returns[n]}
                for n, times in sorted(takes.items(), key=lambda item: (-item[1], item[0]))
            ],
            "objects": len(fight.objects),
            "examples": sorted(fight.objects, key=lambda name: -fight.objects[name].total())[:_MAX_EXAMPLES],
        }
        if author := self.author(key):
            names = {"user": author.party.user, "manager": author.party.manager}
            row["author"] = {k: v for k, v in names.items() if v} | {"evidence": list(author.evidence)}
        return row

    def evidence(self, namespace: str) -> Iterator[Evidence]:
        for key, fight in self.fights.items():
            author, sides = self.author(key), fight.sides
            why = author.evidence if author else _ONE_NAME * _has_unknown_sides(fight)
            if author and all(is_among(side, (author.party, *author.copiers)) for side in sides):
                yield Evidence(*key, (author.party,), author.copiers, True, namespace, why)
            else:
                yield Evidence(*key, sides, sides, False, namespace, why)


def is_among(side: Party, parties: Sequence[Party]) -> bool:
    """By user where both have one, and otherwise by manager name."""
    return any(side.user == each.user if side.user and each.user else side.manager == each.manager for each in parties)


def _has_unknown_sides(fight: Fight) -> bool:
    return any(name not in fight.users for name in fight.returns)


def _key(stored: Stored, path: Path) -> FieldKey:
    return str(stored.served), shown_path(stored.resource, path)


def _recorded(version: ManagedFields, path: Path) -> Ownership:
    return read_record(version.record).ownerships.get(field_id(path), FREE)


def print_fights(rows: Sequence[Row]) -> None:
    several = len({row["resource"] for row in rows}) > 1
    lines: list[list[Cell]] = [
        [
            row["resource"] if several else "",
            row["path"],
            f"{row['handovers']:,}" if row["handovers"] else "",
            Coloured("both ways", "red") if row["bothWays"] else "one way" * bool(row["handovers"]),
            _counts(row, "took") if row["handovers"] else "",
            Coloured(_counts(row | {"sides": [side for side in row["sides"] if side["returns"]]}, "returns"), "red"),
            f"{row['objects']:,}",
            row["examples"][0],
        ]
        for row in rows
    ]
    headers = ["RESOURCE", "FIELD", "HANDOVERS", "DIRECTION", "TAKEN BY", "BACK AND FORTH UNDER", "OBJECTS", "BUSIEST"]
    trimmed_table(headers, lines)
    for row in (row for row in rows if "author" in row):
        say(f"{row['path']}: ", " ".join(row["author"]["evidence"]))


def _counts(row: Row, what: str) -> str:
    return ", ".join(f"{side['manager']} ({side[what]:,})" for side in row["sides"])
