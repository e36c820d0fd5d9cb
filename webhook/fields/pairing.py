"""Works out which new item of a list without keys is which old one, by what the rules do not name in them."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from webhook.fields.changes import Scope
from webhook.fields.paths import Path
from webhook.fields.values import canonical

AMBIGUOUS = "the list is one field, since nothing shows which new item is which old one; give it a split with keys"

_NAME: Path = ("f:name",)
"""Kubernetes' convention for what identifies an item."""

_STEPS_AN_ITEM = 2
_CHARACTERS_A_STEP = 3
"""These two say what pairing costs of the write's budget."""

_Values = frozenset[tuple[Path, str]]


class Pairing(NamedTuple):
    old_of: dict[int, int]
    """This maps the index of each paired new item to the index of its old one."""
    ambiguous: bool


class _Contents(NamedTuple):
    named: _Values
    """These are the values that a rule's path leads to."""
    rest: _Values

    @property
    def name(self) -> str | None:
        return next((value for path, value in self.rest if path == _NAME), None)


def pair(
    olds: Sequence[Any], news: Sequence[Any], scope: Scope, spend: Callable[[int], None], *, by_likeness: bool
) -> Pairing:
    """Pairs a list's items. Without `by_likeness`, only items that agree in all unnamed fields are paired."""
    spend(_STEPS_AN_ITEM * (len(olds) + len(news)))
    texts = [canonical(item) for item in olds], [canonical(item) for item in news]
    places: dict[str, deque[int]] = {}
    for index, text in enumerate(texts[0]):
        places.setdefault(text, deque()).append(index)
    old_of = {index: places[text].popleft() for index, text in enumerate(texts[1]) if places.get(text)}
    if len(old_of) in (len(olds), len(news)):
        return Pairing(old_of, False)

    spend(sum(map(len, texts[0] + texts[1])) // _CHARACTERS_A_STEP)
    pairs = _Pairs(old_of, _contents(olds, texts[0], scope), _contents(news, texts[1], scope))
    pairs.join_by(lambda item: item.rest)
    if not by_likeness:
        rests = {item.rest for item in pairs.olds.values()}
        return Pairing(old_of, any(item.rest in rests for item in pairs.news.values()))
    pairs.join_by(lambda item: item.name)
    pairs.join_the_alike()
    pairs.join_in_order()
    return Pairing(old_of, bool(pairs.olds and pairs.news))


class _Pairs:
    def __init__(self, old_of: dict[int, int], olds: dict[int, _Contents], news: dict[int, _Contents]) -> None:
        self.old_of = old_of
        self._all = (olds, news)
        paired = set(old_of.values())
        self.olds = {index: item for index, item in olds.items() if index not in paired}
        self.news = {index: item for index, item in news.items() if index not in old_of}
        """`olds` and `news` hold the items that are not paired yet."""

    def _join(self, old: int, new: int) -> None:
        self.old_of[new] = old
        del self.olds[old], self.news[new]

    def join_by(self, key: Callable[[_Contents], Hashable]) -> None:
        olds, news = (_unique([(key(item), at) for at, item in side.items()]) for side in (self.olds, self.news))
        for value in olds.keys() & news.keys() - {None}:
            self._join(olds[value], news[value])

    def join_the_alike(self) -> None:
        """Pairs items that share a value which no other item has, unless they have different names."""
        olds, news = (_unique([(v, at) for at, item in side.items() for v in item.rest]) for side in self._all)
        alike = {(olds[value], news[value]) for value in olds.keys() & news.keys()}
        old_of = _unique([(new, old) for old, new in alike])
        for old, new in _unique(list(alike)).items():
            is_free = old in self.olds and new in self.news
            if is_free and new in old_of and not (self.olds[old].name and self.news[new].name):
                self._join(old, new)

    def join_in_order(self) -> None:
        """Pairs the remaining items by position, if that leaves every named field unchanged."""
        before, after = ([item.named for item in side.values()] for side in (self.olds, self.news))
        if before == after and all(before):
            for old, new in list(zip(self.olds, self.news, strict=True)):
                self._join(old, new)


def _unique(entries: list[tuple[Any, int]]) -> dict[Any, int]:
    counts = Counter(key for key, _ in entries)
    return {key: index for key, index in entries if counts[key] == 1}


def _contents(items: Sequence[Any], texts: list[str], scope: Scope) -> dict[int, _Contents]:
    """Divides each item that a rule looks into, and returns the results by index."""
    found = {}
    for index, (item, text) in enumerate(zip(items, texts, strict=True)):
        inner = scope.child(f"v:{text}", item, item) if type(item) is dict else None
        if inner and inner.deeper:
            found[index] = _divided(item, inner)
    return found


def _divided(item: dict[str, Any], scope: Scope) -> _Contents:
    named = set()
    rest = set()
    pending: list[tuple[Path, Any, Scope | None]] = [((), item, scope)]
    while pending:
        path, value, here = pending.pop()
        deeper = here if here and here.deeper else None
        if here and here.is_named and not (deeper and type(value) in (dict, list)):
            named.add((path, canonical(value)))
        elif type(value) is dict:
            pending += [((*path, f"f:{k}"), v, deeper and deeper.child(f"f:{k}", v, v)) for k, v in value.items()]
        elif type(value) is list:  # where in it a value stands says nothing of the item
            pending += [((*path, "*"), v, deeper and deeper.child(f"v:{canonical(v)}", v, v)) for v in value]
        else:
            rest.add((path, canonical(value)))
    return _Contents(frozenset(named), frozenset(rest))
