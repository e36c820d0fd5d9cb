"""The keys of one map in an object, such as its labels: which of them are covered, and by which rule."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from webhook.fields import globs
from webhook.fields.patterns import Key, KeyGlob, specificity
from webhook.policy.known import OPERATOR_STATE
from webhook.policy.model import METADATA_FIELDS, NEVER_COVERED, Policy, Rule
from webhook.routing.cel import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    choice,
    glob_cost,
    matches,
    may_overlap,
    negated,
    text,
    texts,
)

Keys = tuple[str, ...]

METADATA: Keys = ("metadata",)
LABELS: Keys = (*METADATA, "labels")
ANNOTATIONS: Keys = (*METADATA, "annotations")
MAX_KEY = 320
"""No label or annotation has a longer key. Matching one would cost too much, so it is taken as covered."""
_MAX_GLOBS_LENGTH = 2000
_MAX_NESTING = 20
"""The API server's parser has a limit on depth."""


class KeyRule(NamedTuple):
    glob: str
    is_exact: bool
    rule: Rule
    looks_inside: bool
    """The rule is about parts of the key's value."""


def key_rules(policy: Policy, path: Keys) -> list[KeyRule]:
    """The policy's rules that reach into the map at `path`, the most specific first."""
    found = [
        (specificity(pattern), -rule.number, each)
        for rule in policy.rules
        for pattern in rule.patterns
        if all(step.matches(f"f:{key}") for step, key in zip(pattern, path, strict=False))
        for each in _key_rules(rule, pattern[len(path) :], path)
    ]
    return [each for *_, each in sorted(found, key=lambda row: row[:2], reverse=True)]


def _key_rules(rule: Rule, steps: tuple[object, ...], path: Keys) -> Iterator[KeyRule]:
    step = steps[0] if steps else None
    looks_inside = bool(rule.split) or len(steps) > 1
    glob = step.name if isinstance(step, Key) else step.glob if isinstance(step, KeyGlob) else "*"
    if path == METADATA:  # labels and annotations are maps of their own
        others = [name for name in METADATA_FIELDS if name not in NEVER_COVERED and globs.matches(glob, name)]
        yield from (KeyRule(name, True, rule, True) for name in others)
    else:
        yield KeyRule(glob, isinstance(step, Key), rule, looks_inside)


def by_rule(rules: list[KeyRule], answer: Callable[[KeyRule], str], in_doubt: str = TRUE) -> str:
    """Returns the answer for the first of the rules that names the key `k`, which is false if none does."""
    runs = [(found, list(run)) for found, run in groupby(rules, answer)]
    if len(runs) > _MAX_NESTING:
        return in_doubt
    result = FALSE
    for found, run in reversed(runs):
        exact = [each.glob for each in run if each.is_exact]
        by_glob = matches("k", [each.glob for each in run if not each.is_exact])
        result = choice(any_of([f"k in {texts(exact)}" if exact else FALSE, by_glob]), found, result)
    return result


def by_map(answers: Mapping[Keys, str]) -> str:
    """Returns the answer for the map whose name is `m`, which has to be one of these."""
    names: dict[str, list[str]] = {}
    for path, answer in answers.items():
        names.setdefault(answer, []).append(path[-1])
    (result, _), *others = names.items()
    for answer, group in others:
        result = choice(f"m == {text(group[0])}" if len(group) == 1 else f"m in {texts(group)}", answer, result)
    return result


def rules_cost(rules: list[KeyRule]) -> int:
    """An upper bound on the steps of `by_rule`, but for its answers."""
    return glob_cost({each.glob for each in rules}, MAX_KEY) + 10 * min(len(rules), _MAX_NESTING)


class CoveredKeys:
    """The keys of one map that some globs cover. Where telling would cost too much, it takes in more keys."""

    def __init__(self, path: Keys, wanted: Iterable[str], max_cost: int) -> None:
        """If telling would cost more than `max_cost` steps a key, nearly every key is taken as covered."""
        self.path = path
        self.globs = frozenset(wanted)
        self._named = [glob for glob in self.globs if "*" not in glob and globs.any_matches(OPERATOR_STATE, glob)]
        if glob_cost(self.globs, MAX_KEY) > max_cost or sum(map(len, self.globs)) > _MAX_GLOBS_LENGTH:
            self.globs = frozenset("*")
        self._state = [
            state
            for state in OPERATOR_STATE
            if path == ANNOTATIONS and any(may_overlap(state, glob) for glob in self.globs if "*" in glob)
        ]
        self.is_all_labels = path == LABELS and "*" in self.globs
        """Whether every label is covered. Conditions then skip the exception for the name label, to save latency."""
        self.cost = glob_cost([*self.globs, *self._state], MAX_KEY)

    def exact(self, at_most: int) -> list[str]:
        """Returns the covered keys if none is a glob and there are `at_most` that many, and otherwise nothing."""
        return sorted(self.globs) if len(self.globs) <= at_most and "*" not in "".join(self.globs) else []

    def covers(self, prefix: str = "") -> str:
        """Whether `k` is a covered key, after the prefix."""

        def is_one_of(found: Iterable[str]) -> str:
            # A prefix before a leading star would make a regular expression of what `endsWith` does cheaply.
            return matches("k", [glob if glob.startswith("*") else prefix + glob for glob in found])

        never = NEVER_COVERED[self.path[1]] if self.path in (LABELS, ANNOTATIONS) else None
        ordinary = [f"k != {text(prefix + never)}" if never else TRUE, "k != '.'" if prefix else TRUE]
        selected = TRUE if "*" in self.globs else is_one_of(self.globs)
        no_state = any_of([negated(is_one_of(self._state)), is_one_of(self._named)])
        return all_of([*ordinary, any_of([f"size(k) > {MAX_KEY}", all_of([selected, no_state])])])


def map_at(name: str, path: Keys) -> str:
    """What that object has at `path`. Labels and annotations are always maps; anything else may be null."""
    if path in (LABELS, ANNOTATIONS):
        return f"{name}.metadata.?{path[1]}.orValue({{}})"
    return f"dyn(dyn({name})[?{text(path[0])}].orValue(null))"
