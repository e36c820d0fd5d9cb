"""Finds the declared owners that another policy keeps from their own fields.

Each policy is judged on its own, so a writer must pass them all. For each field that two rules declare, this asks the
one rule for a field about a writer that stands for each owner.
"""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from webhook.fields import globs
from webhook.fields.paths import content, is_item
from webhook.fields.patterns import Pattern, leading_keys
from webhook.fields.spelling import spell
from webhook.ownership.owners import FREE
from webhook.ownership.writer import Writer
from webhook.policy.catalog import PolicySet
from webhook.policy.field_rule import Attempt, Field, Verb, judge_field, standing_of
from webhook.policy.model import Action, Policy, Resource, Rule, Subject, implied_groups
from webhook.policy.overlap import sample_path, shared_namespace, shared_pattern, writer_for
from webhook.policy.resources import is_cluster_scoped
from webhook.policy.scope import RuleScope
from webhook.policy.steps import Access, declared_writers

MAX_WORK = 300_000
"""How many steps the search may take. A step is one comparison of two paths, globs or subjects."""
_STEPS_A_QUESTION = 10


class TooManyToCompareError(Exception):
    """The policies declare so much that the search was given up."""


class Conflict(NamedTuple):
    """A rule of `policy` names owners that `other` does not let write the field."""

    policy: Policy
    rule: Rule
    other: Policy
    other_rule: Rule
    field: str
    stopped: tuple[Subject, ...]
    locks_out_all: bool
    """On every object that both policies match, each owner that either of them names is stripped or refused."""


class _Declaration(NamedTuple):
    policy: Policy
    rule: Rule
    pattern: Pattern


def conflicts(policies: PolicySet) -> Iterator[Conflict]:
    """Yields one conflict at most for each rule. Raises TooManyToCompareError."""
    by_resource: dict[Resource, list[_Declaration]] = {}
    search = _Search(policies)
    for policy in policies:
        rules = [rule for rule in policy.rules if rule.owners or rule.read_only]
        declared = [_Declaration(policy, rule, pattern) for rule in rules for pattern in rule.patterns]
        for resource in policy.match.resources:
            search.spend(len(declared))
            by_resource.setdefault(resource, []).extend(declared)
    reported: set[Rule] = set()
    for resource, declarations in by_resource.items():
        if declarations and declarations[0].policy is declarations[-1].policy:
            continue
        index = _Index(declarations)
        for mine in declarations:
            if not mine.rule.owners or mine.rule in reported:
                continue
            found = filter(None, (search.between(mine, theirs, resource) for theirs in index.near(mine)))
            if gravest := _gravest(found):
                reported.add(mine.rule)
                yield gravest


def _gravest(found: Iterator[Conflict]) -> Conflict | None:
    """Returns the first conflict that locks everyone out, without looking further, or else the first of all."""
    first = None
    for conflict in found:
        if conflict.locks_out_all:
            return conflict
        first = first or conflict
    return first


class _Index:
    """Spares most comparisons, since two declarations with different exact names, namespaces or keys never meet."""

    def __init__(self, declarations: Sequence[_Declaration]) -> None:
        self._all = declarations
        self._filed: dict[tuple[int, object], list[_Declaration]] = {}
        for declaration in declarations:
            for way, values in enumerate(_exact_values(declaration)):
                for value in values or [None]:
                    self._filed.setdefault((way, value), []).append(declaration)

    def near(self, declaration: _Declaration) -> Iterator[_Declaration]:
        choices = [[self._all]]
        for way, values in enumerate(_exact_values(declaration)):
            if values:
                choices.append([self._filed.get((way, value), []) for value in (*values, None)])
        for group in min(choices, key=lambda groups: sum(map(len, groups))):
            yield from group


def _exact_values(declaration: _Declaration) -> list[Sequence[object]]:
    """Returns its names, its namespaces and the start of its path. Each is empty unless it is short and has no glob."""
    match = declaration.policy.match
    exact = [each if len(each) <= 10 and "*" not in "".join(each) else () for each in (match.names, match.namespaces)]
    if any(map(is_cluster_scoped, match.resources)):
        exact[1] = ()
    keys = leading_keys(declaration.pattern)
    return [*exact, [keys[:2]] if len(keys) >= 2 else (), [keys[:3]] if len(keys) >= 3 else ()]


class _Search:
    def __init__(self, policies: PolicySet) -> None:
        self._policies = policies
        self._steps = MAX_WORK
        self._namespaces: dict[tuple[Policy, Policy, Resource], str | None] = {}

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooManyToCompareError

    def between(self, mine: _Declaration, theirs: _Declaration, resource: Resource) -> Conflict | None:
        self.spend(1)
        if mine.policy is theirs.policy or mine.rule.owners == theirs.rule.owners:
            return None
        pattern = shared_pattern(mine.pattern, theirs.pattern)
        namespace = None if pattern is None else self._shared_namespace(mine.policy, theirs.policy, resource)
        if pattern is None or namespace is None:
            return None
        field = self._field(pattern, mine.policy, theirs.policy)
        if field.rules != {mine.policy: mine.rule, theirs.policy: theirs.rule}:  # a more specific rule wins there
            return None
        stopped = tuple(each for each in mine.rule.owners if self._objecting(writer_for(each), field, namespace))
        if not stopped:
            return None
        locks_out_all = _surely_meet(mine.policy, theirs.policy) and not any(
            all(policy.action < Action.STRIP for policy in self._objecting(writer, field, namespace))
            for writer in _candidates(*(declared_writers(each.policy, each.rule) for each in (mine, theirs)))
        )
        return Conflict(mine.policy, mine.rule, theirs.policy, theirs.rule, spell(pattern), stopped, locks_out_all)

    def _shared_namespace(self, a: Policy, b: Policy, resource: Resource) -> str | None:
        if (a, b, resource) not in self._namespaces:
            self.spend(_size(a) * _size(b))
            self._namespaces[a, b, resource] = shared_namespace(a, b, resource)
        return self._namespaces[a, b, resource]

    def _field(self, pattern: Pattern, *policies: Policy) -> Field:
        self.spend(_STEPS_A_QUESTION + sum(len(rule.patterns) for policy in policies for rule in policy.rules))
        path = sample_path(pattern)
        scope: RuleScope | None = RuleScope.of(policies)
        for element in path:
            item = content(element) if is_item(element) else None
            scope = scope and scope.child(element, item, item)
        return Field(path, scope.rules if scope else {}, FREE)

    def _objecting(self, writer: Writer, field: Field, namespace: str) -> list[Policy]:
        """Returns the policies that take the writer's change for a violation, once every timed exemption has ended."""
        lists = [each for policy, rule in field.rules.items() for each in (policy.restrict, policy.exempt, rule.owners)]
        self.spend(_STEPS_A_QUESTION + sum(map(len, lists)))
        standing = standing_of(writer.user, writer.groups, field.rules, self._policies, inf, namespace)
        decisions = judge_field(field, Attempt(writer, Verb.CHANGE), standing)
        return [each.policy for each in decisions if each.access is Access.VIOLATION]


def _size(policy: Policy) -> int:
    match = policy.match
    selectors = len(match.object_selector or ()) + len(match.namespace_selector or ())
    return (1 + len(match.names)) * (1 + len(match.namespaces)) + len(match.exclude_namespaces) + selectors


def _surely_meet(a: Policy, b: Policy) -> bool:
    """Two different selectors may be meant for objects that never have both sets of labels."""
    selectors = [{*(each.match.object_selector or ()), *(each.match.namespace_selector or ())} for each in (a, b)]
    return selectors[0] <= selectors[1] or selectors[1] <= selectors[0]


def _candidates(mine: Sequence[Subject], theirs: Sequence[Subject]) -> Iterator[Writer]:
    """Yields a writer for each owner, and for each who is an owner by both rules."""
    yield from map(writer_for, (*mine, *theirs))
    for a in map(writer_for, mine):
        for b in map(writer_for, theirs):
            if user := globs.common(a.user, b.user):
                yield Writer(user, (*a.groups, *b.groups, *implied_groups(user)), "any")
