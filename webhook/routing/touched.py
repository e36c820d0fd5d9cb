"""Whether an UPDATE changes a covered value, or a claim on one.

The API server gives an expression a budget of 1,000,000 steps, and one that runs out counts as a failed call. So
each loop is guarded by a size past which the answer is true.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from webhook.fields.patterns import Anything, Key, KeyGlob, leading_keys
from webhook.policy.model import Policy
from webhook.routing.cel import FALSE, TRUE, any_of, is_respelt, text
from webhook.routing.entries import MAX_ENTRIES, NEW, OLD, claims
from webhook.routing.keys import CoveredKeys, map_at
from webhook.routing.requests import SUBRESOURCE

_MAX_MOVED = 4
_KEY_STEPS = 40
_MAX_EXACT = 4
_MIN_KEYS = 8
"""With too many globs to look at this many keys, every key is taken as covered."""
_MAX_PATHS = 12
_VALUE_DEPTH = 4
_CLAIM_DEPTH = 2

_SAME_ENTRY = "o.?manager == e.?manager && o.?operation == e.?operation && o.?subresource == e.?subresource"


@dataclass(frozen=True)
class Covered:
    """The fields that some policies cover. Long or many paths are cut short, which takes in more fields."""

    labels: frozenset[str]
    annotations: frozenset[str]
    paths: frozenset[tuple[str, ...]]

    @classmethod
    def by(cls, policies: Iterable[Policy]) -> "Covered":
        globs: dict[str, set[str]] = {"labels": set(), "annotations": set()}
        paths: set[tuple[str, ...]] = set()
        for pattern in {pattern for policy in policies for rule in policy.rules for pattern in rule.patterns}:
            keys = leading_keys(pattern)
            if keys[:1] == ("metadata",) and keys[1:2] in (("labels",), ("annotations",)):
                step = pattern[2] if len(pattern) > 2 else Anything()
                globs[keys[1]].add(
                    step.name if isinstance(step, Key) else step.glob if isinstance(step, KeyGlob) else "*"
                )
            elif keys == ("metadata",):
                globs["labels"].add("*")
                globs["annotations"].add("*")
                paths |= {("metadata", "finalizers"), ("metadata", "ownerReferences")}
            else:
                paths.add(keys)
        return cls(frozenset(globs["labels"]), frozenset(globs["annotations"]), _widened(paths))


REPLICAS = Covered(frozenset(), frozenset(), frozenset([("spec", "replicas")]))
"""A Scale has this one field."""


def _widened(paths: set[tuple[str, ...]]) -> frozenset[tuple[str, ...]]:
    for depth in range(_VALUE_DEPTH, -1, -1):
        cut = {path[:depth] for path in paths}
        outermost = frozenset(path for path in cut if not any(path[:n] in cut for n in range(len(path))))
        if len(outermost) <= _MAX_PATHS:
            break
    return outermost


def touched(covered: Covered, budget: int, *, is_typed: bool) -> str:
    """`budget` is the number of steps that its loops over keys may take.

    `is_typed` says that the resource is built in, so that no field can hold an integer now and a float next.
    """
    if () in covered.paths:
        return TRUE
    sections = [
        _Section(name, globs, budget)
        for name, globs in (("labels", covered.labels), ("annotations", covered.annotations))
        if globs
    ]
    values = [section.value_changed() for section in sections]
    values += [_differs("object", "oldObject", path, _comparison(path, is_typed)) for path in sorted(covered.paths)]
    gains = [section.claim_gained() for section in sections]
    gains += [_claim_differs(path) for path in sorted({path[:_CLAIM_DEPTH] for path in covered.paths})]
    return any_of([*values, _some_entry(any_of(gains))])


def _some_entry(gained: str) -> str:
    """Whether some entry `e` has a claim that its counterparts `t` lack, on either side of the write."""
    if gained == FALSE:
        return FALSE
    return (
        f"[[{NEW}, {OLD}], [{OLD}, {NEW}]].exists(p, size(p[0]) > {MAX_ENTRIES} || size(p[1]) > {MAX_ENTRIES}"
        f" || [p[0].filter(e, !(e in p[1]))].exists(m, size(m) > {_MAX_MOVED}"
        f" || m.exists(e, [p[1].filter(o, {_SAME_ENTRY})].exists(t, size(t) > 1 || {gained}))))"
    )


def _claim_differs(path: tuple[str, ...]) -> str:
    return f"({claims('e', path)}.hasValue() && !t.exists(o, {claims('o', path)} == {claims('e', path)}))"


def _comparison(path: tuple[str, ...], is_typed: bool) -> Callable[[str, str], str]:
    """Returns what tells whether two values at the path differ."""
    if is_typed or path[0] == "metadata":
        return lambda a, b: f"{a} != {b}"
    # Status is written often, and such a write stores nothing else, so the rest is not worth the closer look.
    is_stored = "" if path[0] == "status" else f"{SUBRESOURCE} != 'status' && "
    return lambda a, b: f"({a} != {b} || {is_stored}{is_respelt(a, b)})"


def _differs(new: str, old: str, path: tuple[str, ...], compare: Callable[[str, str], str]) -> str:
    """Whether the two values differ at the path. Each level is checked to be a map, as indexing any other fails."""
    below_new, below_old = (f"dyn(dyn({side})[?{text(path[0])}].orValue(null))" for side in (new, old))
    pair = f"v{len(path)}"
    a, b = f"{pair}[0]", f"{pair}[1]"
    if len(path) == 1:
        body = compare(a, b)
    else:
        body = f"type({a}) == map && type({b}) == map ? {_differs(a, b, path[1:], compare)} : {a} != {b}"
    return f"[[{below_new}, {below_old}]].exists({pair}, {body})"


class _Section:
    def __init__(self, name: str, globs: frozenset[str], budget: int) -> None:
        # Each key is looked at in two objects, and in the moved entries of both; and there are two sections.
        steps = budget // (2 * 2 * (1 + _MAX_MOVED))
        self.keys = CoveredKeys(("metadata", name), globs, steps // _MIN_KEYS - _KEY_STEPS)
        self.limit = steps // (_KEY_STEPS + self.keys.cost)

    def value_changed(self) -> str:
        new, old = (map_at(name, self.keys.path) for name in ("object", "oldObject"))
        if self.keys.is_all_labels:
            return f"{new} != {old}"
        if exact := self.keys.exact(_MAX_EXACT):
            return any_of(f"{new}[?{text(key)}] != {old}[?{text(key)}]" for key in exact)
        return (
            f"({new} != {old} && [[{new}, {old}], [{old}, {new}]].exists(v, size(v[0]) > {self.limit}"
            f" || v[0].exists(k, v[0][?k] != v[1][?k] && {self.keys.covers()})))"
        )

    def claim_gained(self) -> str:
        mine, theirs = (f"{claims(entry, self.keys.path)}.orValue({{}})" for entry in ("e", "t[?0]"))
        return (
            f"[[{mine}, {theirs}]].exists(c, c[0] != c[1] && (size(c[0]) > {self.limit}"
            f" || c[0].exists(k, !(k in c[1]) && {self.keys.covers('f:')})))"
        )
