"""The ways in which the fields of a built-in kind depend on each other. `builtin.py` says which fields do.

The stored object and the written one are both valid, and Strip mixes the two. Each constraint looks at one struct in
those three versions, and names what else must get its old value back. Every path here starts at that struct.
"""

import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from webhook.fields import globs
from webhook.fields.paths import Path
from webhook.fields.places import find
from webhook.fields.values import MISSING, same

_WHOLE: Path = ()
_QUANTITY = re.compile(r"([-+]?[0-9]{1,40}(?:\.[0-9]{1,40})?)(?:[eE]([-+]?[0-9]{1,2})|([KMGTPE])i|([numkMGTPE]))?")


class Mixture(NamedTuple):
    """One struct. `old` or `new` is MISSING if the write adds or removes it."""

    old: Any
    new: Any
    kept: Any
    """What is left of the write."""
    is_stripped: Callable[[Path], bool]
    """Whether a field at or below a path goes back in its own right, and not only with an item that holds it."""


class Switch(NamedTuple):
    """A write that gives a unit another form, or removes it."""

    heads: list[Path]
    """The fields that made up its old form. Their owner is the unit's."""
    dropped: list[Path]
    """What cannot stay as it was."""
    replacing: list[Path]
    """What takes the place of the heads."""


class Constraint:
    def going_back(self, struct: Mixture) -> Iterator[Path]:
        yield from ()

    def is_broken(self, struct: Any) -> bool:
        """Says whether one version of the struct, seen alone, breaks the constraint."""
        return False

    def switch(self, old: Any, new: Any) -> Switch | None:
        return None

    def defaults(self, old: Any, new: Any) -> Iterator[Path]:
        """Yields the paths at which `new` has a default, or omits a default that `old` has."""
        yield from ()


@dataclass(frozen=True)
class Tagged(Constraint):
    """A unit whose `tag` says which other fields it may have."""

    tag: str
    only: Mapping[str, Collection[Any] | None]
    """Each field, with the values of the tag that allow it. None is any value."""
    default: Any = MISSING

    def _tag(self, struct: Any) -> Any:
        return next(iter(find(struct, self.tag).values()), self.default)

    def _dropped(self, old: Any, new: Any) -> list[Path]:
        """Returns the fields of `old` that `new` lacks, and that the tag of `new` would not allow."""
        before, after = self._tag(old), self._tag(new)
        places = [place for place, tags in self.only.items() if _allows(before, tags) and not _allows(after, tags)]
        return [path for place in places for path in sorted(find(old, place).keys() - find(new, place).keys())]

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        dropped = self._dropped(struct.old, struct.new)
        if not same(self._tag(struct.kept), self._tag(struct.new)):
            yield from dropped + self._dropped(struct.new, struct.old)
        elif any(map(struct.is_stripped, dropped)):
            yield from find(struct.old, self.tag) | find(struct.new, self.tag)

    def switch(self, old: Any, new: Any) -> Switch | None:
        dropped = self._dropped(old, new)
        return Switch(list(find(old, self.tag)), dropped, []) if dropped else None


def _allows(tag: Any, tags: Collection[Any] | None) -> bool:
    return tag is not MISSING if tags is None else tag in tags


class OneOf(Constraint):
    """A unit that has one of these fields. `httpGet.port` is `httpGet`, which stands or falls with its `port`."""

    def __init__(self, choices: str) -> None:
        self.choices = {choice.partition(".")[0]: choice for choice in choices.split()}

    def _chosen(self, struct: Any) -> list[str]:
        return [name for name in self.choices if name in struct] if type(struct) is dict else []

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        old, new, kept, _ = struct
        before, after = self._chosen(old), self._chosen(new)
        places = [self.choices[name] for name in after]
        intact = self._chosen(kept) == after and all(find(kept, place) == find(new, place) for place in places)
        if before != after and (not intact or new is MISSING):
            yield from [_WHOLE] if MISSING in (old, new) else []
            yield from [(f"f:{name}",) for name in before + after]

    def is_broken(self, struct: Any) -> bool:
        return len(self._chosen(struct)) > 1

    def switch(self, old: Any, new: Any) -> Switch | None:
        before, after = self._chosen(old), self._chosen(new)
        if not before or before == after:
            return None
        heads = [path for name in before for path in find(old, self.choices[name]) or [(f"f:{name}",)]]
        dropped: list[Path] = [_WHOLE] if new is MISSING else [(f"f:{name}",) for name in before if name not in after]
        return Switch(heads, dropped, [(f"f:{name}",) for name in after if name not in before])


@dataclass(frozen=True)
class Alias(Constraint):
    """A unit of two fields that the API server keeps in step."""

    name: str
    alias: str

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        if any(find(struct.kept, name) != find(struct.new, name) for name in (self.name, self.alias)):
            yield from [(f"f:{self.name}",), (f"f:{self.alias}",)]

    def switch(self, old: Any, new: Any) -> Switch | None:
        before = find(old, self.name)
        return Switch(list(before), [(f"f:{self.alias}",)], []) if before != find(new, self.name) else None


@dataclass(frozen=True)
class Follows(Constraint):
    """The default of `name` is worked out from the field `source`, which may be MISSING."""

    name: str
    source: str
    default_for: Callable[[Any], Any]

    def _default(self, struct: Any) -> Any:
        return self.default_for(struct.get(self.source, MISSING))

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        if struct.new is not MISSING and self._default(struct.kept) != self._default(struct.new):
            yield from self.defaults(struct.old, struct.new)

    def defaults(self, old: Any, new: Any) -> Iterator[Path]:
        return (path for path, value in find(new, self.name).items() if value == self._default(new))


@dataclass(frozen=True)
class Defaults(Constraint):
    """Fields with their defaults. MISSING marks an allocated value, which the API server itself carries over."""

    values: Mapping[str, Any]

    def defaults(self, old: Any, new: Any) -> Iterator[Path]:
        for place, default in self.values.items():
            found = find(new, place)
            omitted = {path: value for path, value in find(old, place).items() if path not in found}
            if default is MISSING:
                yield from omitted
            else:
                yield from (path for path, value in (found | omitted).items() if same(value, default))


class Has:
    """The field is there, with one of the values if any are given."""

    def __init__(self, place: str, *values: Any) -> None:
        self.place = place
        self.values = values

    def paths(self, struct: Any) -> list[Path]:
        found = find(struct, self.place).items()
        return [path for path, value in found if (value in self.values if self.values else value not in ([], ""))]

    def holds(self, struct: Any) -> bool:
        return bool(self.paths(struct))

    def causes(self, struct: Mixture) -> list[Path]:
        return self.paths(struct.kept)


class Lacks(Has):
    def holds(self, struct: Any) -> bool:
        return not self.paths(struct)

    def causes(self, struct: Mixture) -> list[Path]:
        return self.paths(struct.old) + self.paths(struct.new)


class Like(Has):
    """The field is there, and matches one of the globs."""

    def paths(self, struct: Any) -> list[Path]:
        return [path for path, value in find(struct, self.place).items() if globs.any_matches(self.values, str(value))]


class Differs(Has):
    """The field is set, and differs from the one beside it that has the given name."""

    def paths(self, struct: Any) -> list[Path]:
        others = find(struct, f"{self.place.rpartition('.')[0]}.{self.values[0]}")
        found = find(struct, self.place).items()
        return [path for path, value in found if value and value != others.get((*path[:-1], f"f:{self.values[0]}"))]


class SomeLack(Has):
    """One of the items does not have the field set to true."""

    def __init__(self, items: str, name: str) -> None:
        super().__init__(items)
        self.name = name

    def paths(self, struct: Any) -> list[Path]:
        return [path for path, item in find(struct, self.place).items() if True not in find(item, self.name).values()]

    def causes(self, struct: Mixture) -> list[Path]:
        """An item that was there gets the field back, and a new one goes."""
        earlier = find(struct.old, self.place)
        inside = tuple(f"f:{key}" for key in self.name.split("."))
        return [path + inside if path in earlier else path for path in self.paths(struct.kept)]


class Never(Constraint):
    """Conditions that must not all hold at once."""

    def __init__(self, *conditions: Has) -> None:
        self.conditions = conditions

    def is_broken(self, struct: Any) -> bool:
        return struct is not MISSING and all(condition.holds(struct) for condition in self.conditions)

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        if self.is_broken(struct.kept) and not self.is_broken(struct.new) and not self.is_broken(struct.old):
            yield from [_WHOLE] if MISSING in (struct.old, struct.new) else []
            for condition in self.conditions:
                yield from condition.causes(struct)


def required(names: str) -> list[Constraint]:
    return [Never(Lacks(name)) for name in names.split()]


@dataclass(frozen=True)
class Compared(Constraint):
    """One number or quantity is bounded by another. If `high` ends in `*`, fields of one name are compared."""

    low: str
    high: str
    holds: Callable[[Any, Any], bool] = operator.le

    def _bound(self, low: Path) -> Path:
        return tuple(low[-1] if key == "*" else f"f:{key}" for key in self.high.split("."))

    def _broken(self, struct: Any) -> set[Path]:
        highs = find(struct, self.high)
        broken = set()
        for path, low in find(struct, self.low).items():
            amount = _amount(low)
            bound = _amount(highs[self._bound(path)]) if self._bound(path) in highs else inf
            if amount is not None and bound is not None and not self.holds(amount, bound):
                broken.add(path)
        return broken

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        if broken := self._broken(struct.kept):
            for path in sorted(broken - self._broken(struct.new) - self._broken(struct.old)):
                yield from [path, self._bound(path)]


def _amount(value: Any) -> Fraction | None:
    found = _QUANTITY.fullmatch(str(value))
    if not found:
        return None
    number, exponent, binary, decimal = found.groups()
    if binary:
        return Fraction(number) * Fraction(1024) ** " KMGTPE".index(binary)
    return Fraction(number) * Fraction(10) ** (3 * ("num kMGTPE".index(decimal) - 3) if decimal else int(exponent or 0))


@dataclass(frozen=True)
class Unique(Constraint):
    """No two of the `items` have the same value in the field `name`."""

    items: str
    name: str
    needed: bool = False
    """If there are several items, each must have the field."""

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        old, new, kept = (
            {path: item.get(self.name) for path, item in find(side, self.items).items() if type(item) is dict}
            for side in struct[:3]
        )
        groups: dict[Any, list[Path]] = {}
        for path, value in kept.items():
            groups.setdefault(str(value) if value else None, []).append(path)
        if groups.pop(None, None) and self.needed:
            groups[None] = list(kept)
        for group in groups.values():
            if len(group) > 1 and not any(all(side.get(p, MISSING) == kept[p] for p in group) for side in (old, new)):
                yield from ((*path, f"f:{self.name}") if path in old else path for path in group)


@dataclass(frozen=True)
class Disjoint(Constraint):
    """No key is in both maps."""

    one: str
    other: str

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        one, other = (find(struct.kept, name).get((f"f:{name}",), {}) for name in (self.one, self.other))
        for key in sorted(one.keys() & other.keys()):
            yield from ((f"f:{name}", f"f:{key}") for name in (self.one, self.other))


@dataclass(frozen=True)
class Refers(Constraint):
    """Each of the `references` is the name of one of the `targets`."""

    references: str
    targets: str
    by_key: bool = False
    """The name is not the reference's value, but the end of its key, after the slash."""

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        old, new, kept = (
            {str(item.get("name")): path for path, item in find(side, self.targets).items() if type(item) is dict}
            for side in struct[:3]
        )
        earlier = find(struct.old, self.references)
        for path, value in find(struct.kept, self.references).items():
            name = path[-1].rpartition("/")[2] if self.by_key else value
            if name in old and name not in kept:
                yield old[name]
            elif name in new and name not in kept:
                yield path if path in earlier or self.by_key else path[:-1]


@dataclass(frozen=True)
class Selects(Constraint):
    """Each entry of the map `selector` is one of the `labels` too."""

    selector: str
    labels: str

    def going_back(self, struct: Mixture) -> Iterator[Path]:
        labels = {path[-1]: value for path, value in find(struct.kept, f"{self.labels}.*").items()}
        for path, value in find(struct.kept, f"{self.selector}.*").items():
            if labels.get(path[-1]) != value:
                yield from [path, (*(f"f:{key}" for key in self.labels.split(".")), path[-1])]
