"""Makes what Strip leaves of a write an object that the API server accepts, and that means what its writers meant.

What cannot stand without a stripped field goes back with it, whether or not a rule covers it. If only defaults would
then be left, they go back too, so that the write is a no-op.
"""

from collections.abc import Collection, Iterator
from functools import cached_property, partial
from typing import Any

from msgspec.structs import replace

from webhook.admission.field_decision import FieldChange, FieldDecision, FieldDecisions, Outcome, Silence
from webhook.admission.write import Write
from webhook.fields.builtin import CONSTRAINTS
from webhook.fields.changes import FieldKind, Undo
from webhook.fields.constraints import Constraint, Mixture
from webhook.fields.metadata import clashing
from webhook.fields.paths import Path, is_item
from webhook.fields.places import Finder, Found
from webhook.fields.restore import Restored, restore_further
from webhook.fields.values import MISSING
from webhook.ownership.entries import names
from webhook.ownership.owners import FREE

_Changes = dict[Path, FieldChange]

_MAX_ROUNDS, _BYTES_IN_ALL_ROUNDS = 10, 2**20
"""What goes back can take more with it, and each round reads the whole spec. Past these, all of the spec goes back."""


class Remainder:
    """Keeps, from round to round, the changes that go back for the sake of what is left."""

    def __init__(self, write: Write) -> None:
        self.write = write
        self._going: _Changes = {}
        self._search: _Search | None = None

    def taken_from(self, restored: Restored) -> Restored:
        """Takes those changes back too. No rule need cover them, so they are found by a diff of their own."""
        if not self._going:
            return restored
        left = _by_path(self.write.compared_with(restored.value))
        return restore_further(restored, left[()], [left[path] for path in self._going if path in left])

    def undo_more(self, restored: Restored, fields: FieldDecisions) -> bool:
        """Marks in `fields` what cannot be left as it is. Returns whether there was anything."""
        kept = restored.value
        new = self.write.changes.new
        if kept is new:
            return False
        if self._search is None:
            sections = [key for key in kept if key != "metadata" and kept[key] is not new.get(key)]
            if not sections and not clashing(self.write.changes.old, new, kept):
                return False
            self._search = _Search(self.write, fields, sections)
        found = self._search.next_round(kept, fields, self._going)
        self._going |= found
        for change, field in fields.items() if found else ():
            if _is_within(change.path, self._going):
                fields[change] = replace(field, undo=Undo.ALL)
        return bool(found)

    def reported(self, fields: FieldDecisions) -> FieldDecisions:
        return self._search.reported(fields, self._going) if self._search and self._going else fields


class _Search:
    def __init__(self, write: Write, fields: FieldDecisions, sections: list[str]) -> None:
        """`sections` are the top-level fields in which something is stripped."""
        self.write = write
        self.old = write.changes.old
        self.new = write.changes.new
        self.sections = sections
        self.in_old = Finder(self.old)
        self.in_new = Finder(self.new)
        self.table = CONSTRAINTS.get(str(write.envelope.resource), {})
        self.judged = {change.path: field for change, field in fields.items() if field.whole is None}
        causes = [(change.path, f.decisive) for change, f in fields.items() if f.undo is Undo.ALL and f.decisive]
        self.causes = {above: decisive for path, decisive in causes for above in _prefixes(path)}
        """For each path, the decision on some stripped field at or below it."""
        size = sum(len((write.envelope.request.object or {}).get(key, b"")) for key in sections)
        self.rounds_left = min(_MAX_ROUNDS, _BYTES_IN_ALL_ROUNDS // (size + 1))

    def next_round(self, kept: Any, fields: FieldDecisions, gone: Collection[Path]) -> _Changes:
        found = self._going_back(kept, fields, gone)
        self.rounds_left -= 1
        return self._everything(kept) if found and self.rounds_left < 0 else found

    def _going_back(self, kept: Any, fields: FieldDecisions, gone: Collection[Path]) -> _Changes:
        """Returns the next changes to take back, of those between the old object and `kept`."""
        broken = clashing(self.old, self.new, kept)
        if not broken and all(kept[key] == self.old.get(key) for key in kept if key != "metadata"):
            return {}
        undone = [change.path for change, field in fields.items() if field.undo is Undo.ALL and change.differs]
        broken += self._broken(kept, {above for path in (*undone, *gone) for above in _prefixes(path)})
        if not (broken or self._defaults or self._partly_stripped):
            return {}
        left = _by_path(self.write.compared_with(kept))
        reached = filter(None, [_reached(left, path) for path in broken])
        if found := {change.path: change for change in reached if _leaves(change) and change.path not in gone}:
            return found
        rest = [leaf for key in self.sections if (f"f:{key}",) in left for leaf in _leaves(left[(f"f:{key}",)])]
        if all(self._is_default(leaf) and not self._is_the_writers(leaf) for leaf in rest):
            return {leaf.path: leaf for leaf in rest if leaf.path not in gone}
        return {}

    def _everything(self, kept: Any) -> _Changes:
        left = self.write.compared_with(kept)
        return {change.path: change for change in left.children if change.path != ("f:metadata",)} or {(): left}

    def _broken(self, kept: Any, stripped: set[Path]) -> Iterator[Path]:
        in_kept = Finder(kept)
        for place, constraints in self.table.items():
            structs = in_kept(place)
            news = self.in_new(place) if structs else {}
            mixed = {at: each for at, each in structs.items() if each is not news.get(at) and type(each) is dict}
            olds = self.in_old(place) if mixed else {}
            if mixed and "[]" in place:
                yield from _newly_broken(constraints, olds, news, structs)
                continue
            for at, struct in mixed.items():
                mixture = Mixture(olds.get(at, MISSING), news.get(at, MISSING), struct, partial(_has, stripped, at))
                # A new object has no old version to fall back on, so only what is in its items can be dropped whole.
                may_drop = not self.write.envelope.is_create or any(map(is_item, at))
                for constraint in constraints if struct is not mixture.old else ():
                    yield from (at + path for path in constraint.going_back(mixture) if path or may_drop)

    @cached_property
    def _defaults(self) -> set[Path]:
        found = set()
        for place, constraints in self.table.items():
            for at, new in self.in_new(place).items():
                old = self.in_old(place).get(at, MISSING)
                found |= {at + path for each in constraints if type(new) is dict for path in each.defaults(old, new)}
        return found

    @cached_property
    def _partly_stripped(self) -> set[Path]:
        """The maps and items that the write adds or removes whole, and in which a field is stripped."""
        found = set()
        pending = [self.write.changes]
        while pending:
            change = pending.pop()
            if change.children and change.kind is not FieldKind.SPLIT and change.path in self.causes:
                pending += change.children
                if change.old is MISSING or change.new is MISSING:
                    found.add(change.path)
        return found

    def _is_default(self, leaf: FieldChange) -> bool:
        """Without a schema, a default shows by having no claim in a map that comes or goes. An apply claims none."""
        if any(each.operation == "Apply" for each in leaf.after):
            return False
        unclaimed = bool(self.write.old.entries) and not leaf.before and not leaf.after
        return leaf.path in self._defaults or (unclaimed and _is_within(leaf.path, self._partly_stripped))

    def _is_the_writers(self, leaf: FieldChange) -> bool:
        """An owner may mean to go back to the default."""
        field = self.judged.get(leaf.path)
        own = {self.write.writer.manager, *names(leaf.after)}
        return bool(own.intersection(names(leaf.before)) or (field and field.prior.owners and leaf.old is not MISSING))

    def reported(self, fields: FieldDecisions, going: _Changes) -> FieldDecisions:
        """The writer is told of each outermost change that went back, unless that is only defaults."""
        result = dict(fields)
        written = _by_path(self.write.compared_with(self.new))
        for change, field in fields.items():
            was_let_through = Outcome.ALLOWED < field.outcome < Outcome.REPAIRED
            if was_let_through and _is_within(change.path, going):
                result[change] = replace(field, outcome=Outcome.STRIPPED, silence=Silence.WITH_ITS_HOLDER)
        for path, change in going.items():
            if _is_within(path[:-1], going) or all(self._is_default(x) and not x.before for x in _leaves(change)):
                continue
            field = self.judged.get(path) or FieldDecision(written.get(path, change), "", FREE, undo=Undo.ALL)
            field = result.get(field.change, field)
            cause = next((self.causes[above] for above in _prefixes(path) if above in self.causes), None)
            if cause:
                result[field.change] = field.stripped_with_another(cause.policy, cause.rule)
        return result


def _newly_broken(constraints: list[Constraint], olds: Found, news: Found, kept: Found) -> Iterator[Path]:
    """A mixed item without keys has no old or new version to compare with, so the breaches are counted instead."""
    for constraint in constraints:
        before, after, left = ([at for at in side if constraint.is_broken(side[at])] for side in (olds, news, kept))
        if len(left) > max(len(before), len(after)):
            yield from left


def _has(paths: set[Path], start: Path, rest: Path) -> bool:
    return start + rest in paths


def _prefixes(path: Path) -> Iterator[Path]:
    """Yields the path and each path above it, the longest first."""
    return (path[:depth] for depth in range(len(path), -1, -1))


def _is_within(path: Path, others: Collection[Path]) -> bool:
    return any(above in others for above in _prefixes(path))


def _leaves(change: FieldChange) -> list[FieldChange]:
    return [each for each in change.fields() if each.differs]


def _by_path(root: FieldChange) -> _Changes:
    """Leaves out what cannot go back alone: the inside of an atomic value, or of an item that is removed."""
    found = {}
    pending = [root]
    while pending:
        change = pending.pop()
        found[change.path] = change
        if change.kind is not FieldKind.LEAF and not (change.kind is FieldKind.ITEM and change.new is MISSING):
            pending += change.children
    return found


def _reached(changes: _Changes, path: Path) -> FieldChange | None:
    """The change at the path, or that of the atomic value which holds it."""
    nearest = next(changes[above] for above in _prefixes(path) if above in changes)
    return nearest if nearest.path == path or nearest.kind in (FieldKind.LEAF, FieldKind.BULK) else None
