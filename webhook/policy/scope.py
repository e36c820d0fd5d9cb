"""Which rule of each policy covers a place in an object, worked out a step at a time as the diff descends."""

from enum import Enum, auto
from typing import Any

from msgspec import Struct

from webhook.fields import globs
from webhook.fields.patterns import ItemWith, Key, Pattern, leading_keys, specificity
from webhook.fields.split import Split
from webhook.fields.values import MISSING
from webhook.policy.known import OPERATOR_STATE
from webhook.policy.model import METADATA_FIELDS, NEVER_COVERED, Match, Policy, Rule

_MEMO_SIZE = 256
_MEMO_KEY = 200

EVERYTHING = Policy("", Match(()), (Rule(((), (Key("status"),))),))
"""Reaches every field that a policy could cover, for commands that list fields."""


class _Place(Enum):
    ROOT = auto()
    METADATA = auto()
    LABELS = auto()
    ANNOTATIONS = auto()
    OTHER = auto()


_PLACES = {
    (_Place.ROOT, "f:metadata"): _Place.METADATA,
    (_Place.METADATA, "f:labels"): _Place.LABELS,
    (_Place.METADATA, "f:annotations"): _Place.ANNOTATIONS,
}
_NEVER = {
    (_Place.ROOT, "f:apiVersion"),
    (_Place.ROOT, "f:kind"),
    (_Place.LABELS, f"f:{NEVER_COVERED['labels']}"),
    (_Place.ANNOTATIONS, f"f:{NEVER_COVERED['annotations']}"),
}


class _Match(Struct, frozen=True):
    """A pattern whose steps have matched so far."""

    policy: Policy
    rule: Rule
    number: int

    @property
    def pattern(self) -> Pattern:
        return self.rule.patterns[self.number]


class RuleScope:
    def __init__(self, ended: dict[Policy, _Match], pending: tuple[_Match, ...], depth: int, place: _Place) -> None:
        rules = self.rules = {policy: each.rule for policy, each in ended.items()}
        """The most specific rule of each policy that covers this place."""
        self._ended = ended
        self._pending = pending
        self._depth = depth
        self._place = place
        self.policies = tuple(dict.fromkeys([*rules, *(each.policy for each in pending)]))
        """The policies that cover this place or something below it."""
        self.covered = bool(rules)
        self.deeper = bool(pending)
        self.has_together = any(rule.together for rule in rules.values())
        self.is_named = any(len(each.pattern) == depth for each in ended.values())
        splitting = sorted((each for each in ended.values() if each.rule.split), key=lambda each: -each.policy.action)
        self._splits = [(len(each.pattern), each.rule.split) for each in splitting]
        self.split = self.split_below(-1)
        selectors = [step for each in pending if isinstance(step := each.pattern[depth], ItemWith)]
        self.item_keys = tuple(key for key, _ in selectors[0].wanted) if selectors else ()
        self._by_value = bool(selectors)
        self._memo: dict[str, RuleScope | None] = {}
        self._shared: dict[tuple[Any, ...], RuleScope] = {}

    @classmethod
    def of(cls, policies: tuple[Policy, ...], within: tuple[str, ...] = ()) -> "RuleScope":
        """Returns the scope of an object's root. With `within`, it has only the paths that start with those keys."""
        found = [
            _Match(policy, rule, number)
            for policy in policies
            for rule in policy.rules
            for number, pattern in enumerate(rule.patterns)
            if not within or leading_keys(pattern)[: len(within)] == within
        ]
        return cls._at({}, found, 0, _Place.ROOT)

    @classmethod
    def _at(cls, inherited: dict[Policy, _Match], matched: list[_Match], depth: int, place: _Place) -> "RuleScope":
        ending = [each for each in matched if len(each.pattern) == depth]
        # The last in this order wins: the most specific, and of equals the first in the policy.
        ending.sort(key=lambda each: (specificity(each.pattern), -each.rule.number))
        ended = inherited | {each.policy: each for each in ending}
        return cls(ended, tuple(each for each in matched if len(each.pattern) > depth), depth, place)

    def child(self, element: str, old: Any = None, new: Any = None) -> "RuleScope | None":
        known = self._memo.get(element, MISSING)  # in one step, for another thread may clear it
        if known is not MISSING:
            return known
        if not self._pending and self._place is _Place.OTHER:
            return self
        child = self._step(element, old, new)
        if not self._by_value and len(element) <= _MEMO_KEY:
            _remember(self._memo, element, child)
        return child

    def _step(self, element: str, old: Any, new: Any) -> "RuleScope | None":
        here = self._place, element
        if here in _NEVER or (self._place is _Place.METADATA and element[2:] not in METADATA_FIELDS):
            return None
        matched = [each for each in self._pending if each.pattern[self._depth].matches(element, old, new)]
        inherited = self._ended
        if here == (_Place.ROOT, "f:status"):  # covered only where a path names it
            inherited = {}
            matched = [each for each in matched if each.pattern[0] == Key("status")]
        elif self._place is _Place.ANNOTATIONS and globs.any_matches(OPERATOR_STATE, element[2:]):
            inherited = {policy: each for policy, each in inherited.items() if policy is EVERYTHING}
            matched = [each for each in matched if isinstance(each.pattern[self._depth], Key)]
        if not inherited and not matched:
            return None
        place = _PLACES.get(here, _Place.OTHER)
        key = (place, len(inherited), *matched)
        child = self._shared.get(key) or self._at(inherited, matched, self._depth + 1, place)
        _remember(self._shared, key, child)
        return child

    def rules_within(self, policy: Policy) -> list[Rule]:
        """Returns the policy's rules for this place and for any below it."""
        here = [self.rules[policy]] if policy in self.rules else []
        return list(dict.fromkeys(here + [each.rule for each in self._pending if each.policy is policy]))

    def split_below(self, depth: int) -> Split | None:
        for length, split in self._splits:
            if length > depth:
                return split
        return None

    def looks_inside(self, policy: Policy) -> bool:
        """Whether the policy judges the parts of a value here, rather than the whole."""
        rule = self.rules.get(policy)
        return bool(rule and rule.split) or any(each.policy is policy for each in self._pending)

    def parts(self) -> "RuleScope":
        ended = {policy: each for policy, each in self._ended.items() if self.looks_inside(policy)}
        return self if len(ended) == len(self.rules) else RuleScope(ended, self._pending, self._depth, self._place)


UNRULED = RuleScope({}, (), 0, _Place.OTHER)
"""Takes a diff to every field, with no rule for any."""
UNRULED.covered = True


def _remember(memo: dict[Any, Any], key: Any, value: Any) -> None:
    """Stores a value in a memo of bounded size, since its keys come from users' objects."""
    if len(memo) >= _MEMO_SIZE:
        memo.clear()
    memo[key] = value
