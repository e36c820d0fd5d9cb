"""Compares two versions of an object. No schema is needed: the claims show which maps and lists have parts."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from math import inf
from typing import Any, Generic

from webhook.fields.changes import Change, FieldKind, ManagerId, S
from webhook.fields.documents.limits import STEPS_A_CHANGE, Budget, OverBudgetError, UnreadableError
from webhook.fields.fieldsv1 import Tree
from webhook.fields.items import Duplicates, Items, as_group
from webhook.fields.pairing import AMBIGUOUS, pair
from webhook.fields.paths import Path, content, is_item, respelt
from webhook.fields.split import Documents, Split
from webhook.fields.values import MISSING, same

MAX_DEPTH = 100
"""What lies deeper in an object is one field."""
MAX_FIELDS = 10_000
"""How many fields of one write are told apart, beside the parts of split values. It bounds time and memory."""
_LOOKS_PER_FIELD = 5
"""A key that turns out not to be covered, or an item that does not change, costs about a fifth of a field."""

Claims = dict[ManagerId, Tree]
"""Each entry's FieldsV1 at one place in the object."""

_NOBODY: Claims = {}
_NESTING = dict, list
_ALWAYS_MAPS = ("f:labels", "f:annotations")


@dataclass(slots=True)
class Walk(Generic[S]):
    everything: bool = False
    """Also reach the fields that do not change."""
    secret: bool = False
    open_values: bool = True
    """Whether to look into split values."""
    split: Split | None = None
    """This is set while the walk is inside a split value. That value's own path has `depth` elements."""
    depth: int = 0
    room: float = inf
    """How many more fields may be told apart."""
    budget: Budget | None = None
    """All split values of a write share this budget. If it is None, each gets its own."""

    def compare(self, scope: S, old: dict[str, Any], new: dict[str, Any], was: Claims, now: Claims) -> Change[S]:
        if self.secret:
            was, now = _with_string_data(was), _with_string_data(now)
        return self._map((), scope, old, new, was, now)

    def _value(self, path: Path, scope: S, old: Any, new: Any, was: Claims, now: Claims) -> Change[S] | None:
        if len(path) - self.depth > MAX_DEPTH:
            return Change(path, FieldKind.LEAF, scope, old, new, not same(old, new), frozenset(was), frozenset(now))
        if self.split is not None and (inner := scope.split_below(self.depth)) and _fits(inner, old, new):
            return self._inner_split(path, scope, old, new, inner)
        if type(old) not in _NESTING and type(new) not in _NESTING:
            return self._leaf(path, scope, old, new, was, now)
        old_shape = self._shape(path, scope, old, was, now)
        new_shape = old_shape if type(new) is type(old) else self._shape(path, scope, new, was, now)
        if old == {} and not now and type(new) is dict and self.split is None:
            old_shape = new_shape = dict  # a childless claim on an empty map does not show that it is atomic
        shape = old_shape or new_shape
        # The parts of a split value must be judged even if something that has fields of its own replaces it.
        if shape is None or (old_shape is None and self.split is None and _split_of(scope, old, MISSING)):
            return self._leaf(path, scope, old, new, was, now)
        walk = self._map if shape is dict else self._list
        if old_shape is new_shape or _is_nothing(new if old_shape else old):
            if old_shape is new_shape or (old if old_shape else new) or _is_label_map(path):
                return walk(path, scope, old, new, was, now)
            return self._leaf(path, scope, old, new, was, now)  # an empty map can mean something: `emptyDir: {}`
        # One type replaces another, so the write can only stand or fall whole.
        change = Change(path, FieldKind.LEAF, scope, old, new, True, _members(was), _members(now))
        sides = [walk(path, scope, old, MISSING, was, _NOBODY)] if old_shape else []
        if new_shape:
            walk = self._map if new_shape is dict else self._list
            sides.append(walk(path, scope, MISSING, new, _NOBODY, now))
        if any(side.kind is FieldKind.BULK for side in sides):
            return self._bulk(path, scope, old, new, was, now)
        change.children = [child for side in sides for child in side.children]
        return change

    def _shape(self, path: Path, scope: S, value: Any, was: Claims, now: Claims) -> type | None:
        """Returns `dict` or `list` if the value's parts are fields, or None if it is one field."""
        kind = type(value)
        if kind is dict:
            if self.split is not None:
                return dict if scope.deeper or self.split.document or scope.split_below(self.depth) else None
            atomic = _are_childless(was, now) and not _is_label_map(path)
            return None if atomic else dict
        if kind is list:
            if self.split is not None:
                named = self.split.keys_at(path[self.depth :]) is not None
                return list if named or scope.deeper else None
            return list if any(is_item(key) for tree in (*was.values(), *now.values()) for key in tree) else None
        return None

    def _leaf(self, path: Path, scope: S, old: Any, new: Any, was: Claims, now: Claims) -> Change[S] | None:
        change = Change(path, FieldKind.LEAF, scope, old, new, not same(old, new), _members(was), _members(now))
        if self.split is None and (scope.split or scope.deeper) and (split := _split_of(scope, old, new)):
            change.kind = FieldKind.SPLIT
            if self.open_values:
                self._open(change, split)
            return change
        if scope.split and (unfit := scope.split_below(len(path) - 1)) and self.split is None:
            change.note = _why_not_split(unfit, new if old is MISSING else old)
        return change if scope.covered else None

    def _inner_split(self, path: Path, scope: S, old: Any, new: Any, split: Split) -> Change[S] | None:
        """Compares a split value inside another. Its parts count as the outer value's, unless it cannot be read."""
        change = Change(path, FieldKind.LEAF, scope, old, new, not same(old, new))
        self._open(change, split)
        if change.note or not change.children:
            return _noted(change)
        change.kind = FieldKind.MAP
        return change if split.document else change.children[0]

    def _open(self, change: Change[S], split: Split) -> None:
        path = change.path
        scope = change.scope.parts()
        old = change.old
        new = change.new
        encoded = self.split is None and (path[0] == "f:binaryData" or (self.secret and path[0] == "f:data"))
        documents = Documents(split, encoded=encoded, budget=self.budget)
        read = documents.read if split.document else partial(split.check_size, budget=self.budget)
        try:
            old_text = read(old)
        except OverBudgetError as error:  # it may well have parts of other owners, so its own is not enough
            change.kind = FieldKind.BULK
            change.note = f"it is one field, since {error}"
            return
        except UnreadableError as error:
            change.note = f"the stored value is one field, since {error}"
            return
        try:
            new_text = read(new) if change.differs else old_text
        except UnreadableError as error:
            change.note = f"the new value is one field, since {error}"
            new_text = None
            new = MISSING
        if split.document:
            change.documents = documents, old_text, new_text
            old, new = (text.value if text else MISSING for text in (old_text, new_text))
        # Whoever moves the claim on the whole value moves it on every part.
        inside = Walk[S](self.everything or not change.differs, split=split, depth=len(path), budget=self.budget)
        if all(_is_nothing(value) or value in ([], {}) for value in (old, new)):
            change.children.append(Change(path, FieldKind.MAP, scope, old, new, False))
            return
        try:
            parts = inside._value(path, scope, old, new, _NOBODY, _NOBODY)
            inside._spend(0)  # a split inside this one may have run out
        except OverBudgetError as error:
            change.kind = FieldKind.BULK
            change.note = f"it is one field, since {error}"
            return
        # A document that is a lone scalar has no parts, and its path is taken by the whole.
        if parts and (parts.kind is not FieldKind.LEAF or inside._shape(path, scope, old, _NOBODY, _NOBODY)):
            change.children.append(parts)
        elif list in (type(old), type(new)) and not change.note:
            change.note = "the value is one field, since its document is a list; give the split keys, or keys: []"

    def _map(self, path: Path, scope: S, old: Any, new: Any, was: Claims, now: Claims) -> Change[S]:
        change = Change(path, FieldKind.MAP, scope, old, new, True)
        olds, news = old if type(old) is dict else {}, new if type(new) is dict else {}
        reached = {f"f:{key}": key for key in self._differing(olds, news)}
        for element in _moved(was, now):
            if element[:2] == "f:" and (element[2:] in olds or element[2:] in news):
                reached[element] = element[2:]
        if len(reached) > self.room:
            if len(reached) > self.room * _LOOKS_PER_FIELD:
                return self._bulk(path, scope, old, new, was, now)
            self.room -= len(reached) / _LOOKS_PER_FIELD
            reached = {
                element: key
                for element, key in reached.items()
                if scope.child(element, olds.get(key, MISSING), news.get(key, MISSING))
            }
        if not self._has_room_for(len(reached)):
            return self._bulk(path, scope, old, new, was, now)
        if self.depth:
            self._spend(STEPS_A_CHANGE * len(reached))
        were, are = _below(was, reached), _below(now, reached)
        for element, key in reached.items():
            a, b = olds.get(key, MISSING), news.get(key, MISSING)
            if inner := scope.child(element, a, b):
                child = self._value((*path, element), inner, a, b, were.get(element, {}), are.get(element, {}))
                if child:
                    change.children.append(child)
        return change

    def _list(self, path: Path, scope: S, old: Any, new: Any, was: Claims, now: Claims) -> Change[S]:
        if not self._has_room_for(sum(len(side) for side in (old, new) if type(side) is list) / _LOOKS_PER_FIELD):
            return self._bulk(path, scope, old, new, was, now)
        was, now = _respelt(was), _respelt(now)
        claimed = [{element for tree in side.values() for element in tree if is_item(element)} for side in (was, now)]
        before, after = old if type(old) is list else (), new if type(new) is list else ()
        change = Change(path, FieldKind.LIST, scope, old, new, True)
        named_as = []
        if self.split is None:
            keys = _key_names(claimed[0] | claimed[1])
        else:
            named = self.split.keys_at(path[self.depth :])
            keys = scope.item_keys if named is None else named
            if scope.deeper and not keys and before is not after:
                pairing = pair(before, after, scope, self._spend, by_likeness=named is None)
                named_as = [before[pairing.old_of[n]] if n in pairing.old_of else item for n, item in enumerate(after)]
                change.paired = named is None
                change.note = AMBIGUOUS if pairing.ambiguous else ""
        items = change.items = (
            Items(before, keys, claimed[0] or claimed[1]),
            Items(after, keys, claimed[1] | claimed[0], named_as),
        )
        # A paired item's name changes with it, so the record has to find all of its parts.
        walk = replace(self, everything=True) if named_as else self
        olds, news = items[0].values(), items[1].values()
        reached = dict.fromkeys(self._differing(olds, news))
        reached.update((element, None) for element in _moved(was, now) if element in olds or element in news)
        if not self._has_room_for(len(reached)):
            return self._bulk(path, scope, old, new, was, now)
        if self.depth:
            self._spend(STEPS_A_CHANGE * len(reached))
        were, are = _below(was, reached), _below(now, reached)
        for element in reached:
            a, b = olds.get(element, MISSING), news.get(element, MISSING)
            if inner := scope.child(element, a, b):
                child = walk._item((*path, element), inner, a, b, were.get(element, {}), are.get(element, {}), keys)
                if child:
                    change.children.append(child)
        if change.note:
            change.kind = FieldKind.LEAF
        return _noted(change)

    def _item(
        self, path: Path, scope: S, old: Any, new: Any, was: Claims, now: Claims, keys: tuple[str, ...]
    ) -> Change[S] | None:
        whole = path[-1][0] == "v" or self.split is not None
        if Duplicates in (type(old), type(new)) or (whole and not (scope.deeper and dict in (type(old), type(new)))):
            change = Change(path, FieldKind.LEAF, scope, old, new, not same(old, new), frozenset(was), frozenset(now))
            if scope.deeper and change.differs:  # a second item with the same keys is no way round a rule
                for a, b in zip_longest(as_group(old), as_group(new), fillvalue=MISSING):
                    inside = self._map(path, scope, a, b, _NOBODY, _NOBODY)
                    if inside.kind is FieldKind.BULK:
                        return self._bulk(path, scope, old, new, was, now)
                    change.children += [c for c in inside.children if c.differs and c.path[-1][2:] not in keys]
            return change
        if self.split is None and _are_childless(was, now):  # an atomic item, such as an owner reference
            return self._leaf(path, scope, old, new, was, now)
        change = self._map(path, scope, old, new, was, now)
        if change.kind is FieldKind.BULK:
            return change
        change.kind = FieldKind.ITEM
        change.keys = keys
        change.differs = old is MISSING or new is MISSING
        change.before, change.after = _members(was), _members(now)
        change.children = [child for child in change.children if child.path[-1][2:] not in keys]
        return change

    def _spend(self, steps: int) -> None:
        """Pays for work inside a split value, and raises OverBudgetError if the budget runs out."""
        if self.budget:
            self.budget.spend(steps)

    def _has_room_for(self, fields: float) -> bool:
        fits = fields <= self.room
        self.room -= fields if fits else 0
        return fits

    def _bulk(self, path: Path, scope: S, old: Any, new: Any, was: Claims, now: Claims) -> Change[S]:
        change = Change(path, FieldKind.BULK, scope, old, new, not same(old, new), frozenset(was), frozenset(now))
        change.note = f"it is one field, since the write changes more than {MAX_FIELDS:,}"
        return change

    def _differing(self, olds: dict[str, Any], news: dict[str, Any]) -> list[str]:
        if self.everything:
            return list(olds | news)
        get = olds.get
        differing = [
            key
            for key, value in news.items()
            if (old := get(key, MISSING)) != value or (type(value) is not str and not same(old, value))
        ]
        return differing + [key for key in olds if key not in news]


def _noted(change: Change[S]) -> Change[S]:
    """Copies a value's note to its parts, so that a message about one says why the value is one field."""
    for part in change.fields() if change.note else ():
        part.note = change.note
    return change


def _is_nothing(value: Any) -> bool:
    return value is MISSING or value is None


def _is_label_map(path: Path) -> bool:
    return path[-1] in _ALWAYS_MAPS and path[-2:-1] == ("f:metadata",)


def _are_childless(was: Claims, now: Claims) -> bool:
    """Says whether there are claims here and none below, which is how the API server claims an atomic value."""
    return bool(was or now) and not (any(was.values()) or any(now.values()))


def _members(claims: Claims) -> frozenset[ManagerId]:
    return frozenset([manager_id for manager_id, tree in claims.items() if not tree or "." in tree])


def _moved(was: Claims, now: Claims) -> list[str]:
    """Returns the elements under which some entry's claims differ."""
    moved: set[str] = set()
    for manager_id in was.keys() | now.keys():
        a, b = was.get(manager_id, {}), now.get(manager_id, {})
        if a is not b and a != b:
            moved.update(
                [key for key, tree in a.items() if (other := b.get(key)) is not tree and other != tree],
                b.keys() - a.keys(),
            )
    return sorted(moved)


def _below(claims: Claims, elements: dict[str, Any]) -> dict[str, Claims]:
    below: dict[str, Claims] = {}
    for manager_id, tree in claims.items():
        for element in tree.keys() & elements.keys():
            if type(tree[element]) is dict:
                below.setdefault(element, {})[manager_id] = tree[element]
    return below


def _respelt(claims: Claims) -> Claims:
    return {
        manager_id: {respelt(element): child for element, child in tree.items()} for manager_id, tree in claims.items()
    }


def _key_names(elements: set[str]) -> tuple[str, ...]:
    keys = [content(element) for element in elements if element[0] == "k"]
    return tuple(sorted({name for key in keys if isinstance(key, dict) for name in key}))


def _split_of(scope: S, old: Any, new: Any) -> Split | None:
    """A rule that names a path inside an atomic map or list splits it as far as it needs."""
    if scope.split and _fits(scope.split, old, new):
        return scope.split
    return Split() if scope.deeper and (type(old) in _NESTING or type(new) in _NESTING) else None


def _fits(split: Split, old: Any, new: Any) -> bool:
    return (str if split.document else list) in (type(old), type(new))


def _why_not_split(split: Split, value: Any) -> str:
    if split.document:
        return "the value is one field, since it is not a string; leave document out of the split"
    if type(value) is str:
        return "the value is one field, since it is a string; give the split a document"
    return "the value is one field, since it is not a list"


def _with_string_data(claims: Claims) -> Claims:
    """Counts claims on a Secret's `stringData` as claims on `data`, which is where the values are stored."""
    merged = dict(claims)
    for manager_id, tree in claims.items():
        data = tree.get("f:data", {})
        text = tree.get("f:stringData")
        if text and type(text) is dict and type(data) is dict:
            merged[manager_id] = tree | {"f:data": data | text}
    return merged
