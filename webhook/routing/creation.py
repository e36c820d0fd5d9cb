"""Whether a CREATE sets a field that an `onCreate` rule keeps from its writer."""

from collections.abc import Callable

from webhook.fields.patterns import Key, KeyGlob, Pattern, leading_keys
from webhook.policy.model import Policy, Rule
from webhook.policy.steps import declared_writers
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, TRUE, Facts, all_of, any_of, glob_cost, let, matches, negated, text
from webhook.routing.keys import ANNOTATIONS, LABELS, MAX_KEY, CoveredKeys, Keys, by_rule, key_rules, map_at, rules_cost

_STEPS = 40
"""One turn of a loop costs this many steps, beside its globs."""
_MIN_TURNS = 8
_MAX_DEPTH = 10


def sets_guarded_field(policy: Policy, audience: Audience, budget: int) -> str:
    """`budget` is the number of steps that its loops may take. Where that is too few, the answer is true."""
    paths = [
        (rule, pattern)
        for rule in policy.rules
        for pattern in rule.patterns
        if rule.on_create and leading_keys(pattern)[:2] not in (LABELS, ANNOTATIONS)
    ]
    share = budget // (2 + len(paths))
    facts = Facts("f")

    def is_stranger(rule: Rule) -> str:
        return facts.of(negated(audience.is_one_of(declared_writers(policy, rule))))

    terms = [_sets_key(policy, path, is_stranger, share) for path in (LABELS, ANNOTATIONS)]
    terms += [all_of([is_stranger(rule), _has("dyn(object)", pattern[:_MAX_DEPTH], share)]) for rule, pattern in paths]
    return all_of([negated(audience.is_one_of(policy.restorers)), facts.around(any_of(terms))])


def _sets_key(policy: Policy, path: Keys, is_stranger: Callable[[Rule], str], budget: int) -> str:
    rules = key_rules(policy, path)
    guarded = [each for each in rules if each.rule.on_create]
    if not guarded:
        return FALSE
    keys = CoveredKeys(path, [each.glob for each in guarded], budget // _MIN_TURNS)
    # A rule on a part of a value leaves the rest to the less specific ones.
    whole = [each for each in rules if each.rule.on_create or not each.looks_inside]
    refused = by_rule(whole, lambda each: is_stranger(each.rule) if each.rule.on_create else FALSE)
    cost = _STEPS + keys.cost + rules_cost(rules)
    values = map_at("object", path)
    if exact := keys.exact(budget // cost):
        return f"[{', '.join(map(text, exact))}].exists(k, {all_of([f'k in {values}', refused])})"
    test = all_of([keys.covers(), any_of([f"size(k) > {MAX_KEY}", refused])])
    return f"(size({values}) > {budget // cost} || {values}.exists(k, {test}))"


def _has(value: str, pattern: Pattern, budget: int) -> str:
    """Whether the value has something there. Any item of a list fits, and text may be a split document."""
    if not pattern:
        return TRUE
    step = pattern[0]
    rest = pattern[1:]
    v = f"v{len(pattern)}"
    if isinstance(step, Key):
        key = text(step.name)
        inside = f"type({v}) == map && {all_of([f'{key} in {v}', _has(f'{v}[{key}]', rest, budget)])}"
        return let(v, value, f"type({v}) == string || {inside}")
    glob = step.glob if isinstance(step, KeyGlob) else "*"
    loops = sum(not isinstance(each, Key) for each in pattern)
    cost = _STEPS * len(pattern) + glob_cost([glob], MAX_KEY)
    turns = int((budget / cost) ** (1 / loops))
    if turns < _MIN_TURNS:
        return TRUE
    x = f"x{len(pattern)}"
    named = any_of([f"size({x}) > {MAX_KEY}", matches(x, [glob])])
    child = f"dyn(type({v}) == map ? {v}[{x}] : {x})"
    below = all_of([any_of([f"type({v}) == list", named]), _has(child, rest, budget // turns)])
    inside = f"(type({v}) == map || type({v}) == list) && (size({v}) > {turns} || {v}.exists({x}, {below}))"
    return let(v, value, f"type({v}) == string || {inside}")
