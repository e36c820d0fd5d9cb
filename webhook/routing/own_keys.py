"""What the policies ask of a writer before a change to one key of a map counts as the owner's own."""

from collections.abc import Callable, Sequence
from functools import partial

from webhook.policy.model import NAMESPACES, Policy, Resource
from webhook.policy.resources import is_built_in
from webhook.policy.steps import declared_writers
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, TRUE, Facts, all_of, any_of, negated
from webhook.routing.keys import (
    ANNOTATIONS,
    LABELS,
    METADATA,
    CoveredKeys,
    KeyRule,
    Keys,
    by_rule,
    key_rules,
    rules_cost,
)

_MAX_GLOB_STEPS = 1000


class OwnKeys:
    """Expressions on the key `k`. It is the writer's own in any of three ways, unless `never` holds.

    if_declared          by the rules alone
    if_user_listed       if the record's index lists it for the user
    if_manager_listed    if the index lists it for the user, under the manager name of this write
    """

    def __init__(
        self, path: Keys, policies: Sequence[Policy], audience: Audience, facts: Facts, *, may_change_record: bool
    ) -> None:
        self.path = path
        self._audience = audience
        self._facts = facts
        self._count = len(policies)
        self.rules = {policy: found for policy in policies if (found := key_rules(policy, path))}
        self.covered = CoveredKeys(
            path, [each.glob for found in self.rules.values() for each in found], _MAX_GLOB_STEPS
        )
        self.cost = 2 * self.covered.cost
        """An upper bound on the steps that these expressions take for one key."""
        self.if_declared = self.if_user_listed = self.if_manager_listed = FALSE
        self.never = negated(_is_judged_alone(audience.resource, path))
        if self.never == TRUE:
            return
        self.never = any_of([self.never, self._some(self._objects)])
        recording = [policy for policy in self.rules if policy.record]
        if recording and may_change_record and self._goes_by_user():
            self.if_user_listed = TRUE
        elif recording:
            self.if_manager_listed = self._is_restricted()
        declaring = [policy for policy, found in self.rules.items() if any(each.rule.owners for each in found)]
        if any(may_change_record or not policy.record for policy in declaring):
            recorded = FALSE if may_change_record else self._some(_covers, recording)
            self.if_declared = negated(any_of([recorded, self._some(self._leaves_undeclared)]))

    @property
    def is_hopeless(self) -> bool:
        return self.never == TRUE or any_of([self.if_declared, self.if_user_listed, self.if_manager_listed]) == FALSE

    def _some(self, answer: Callable[[Policy, KeyRule], str], among: Sequence[Policy] | None = None) -> str:
        """Whether that is so of the rule for `k` of some policy that may match the object."""
        groups: dict[str, list[Policy]] = {}
        for policy in self.rules if among is None else among:
            groups.setdefault(by_rule(self.rules[policy], partial(answer, policy)), []).append(policy)
        groups.pop(FALSE, None)
        self.cost += sum(rules_cost(self.rules[group[0]]) for group in groups.values())
        return any_of(all_of([self._match(group), found]) for found, group in groups.items())

    def _match(self, policies: Sequence[Policy]) -> str:
        """Whether one of these policies matches the object. The caller knows that at least one of all policies does."""
        return TRUE if len(policies) == self._count else self._facts.of(self._audience.concerns(policies))

    def _objects(self, policy: Policy, found: KeyRule) -> str:
        """Whether the rule may stop or log a recorded owner. An exemption is passed over, since its use is logged."""
        rule = found.rule
        if found.looks_inside:
            return TRUE
        if rule.owners or rule.read_only:
            is_named = self._audience.is_one_of(declared_writers(policy, rule))
            return self._facts.of(all_of([self._audience.may_list(policy), negated(is_named)]))
        return TRUE if policy.managers and not policy.record and not rule.shared else FALSE

    def _leaves_undeclared(self, policy: Policy, found: KeyRule) -> str:
        return FALSE if found.rule.owners else self._facts.of(self._audience.may_list(policy))

    def _goes_by_user(self) -> bool:
        """Whether a recorded owner may write under any name, whoever has the claim. An autoscaler's does count."""
        by_name = any(not p.record or p.separate_managers or p.keeps_hot_fixes for p in self.rules)
        return not by_name and self.path != ("spec",)

    def _is_restricted(self) -> str:
        """Whether a policy on the field still restricts the writer. If none does, /mutate has to record that."""
        audience, fact = self._audience, self._facts.of
        restricts = {policy: audience.restricts(policy) for policy in self.rules}
        if len(set(restricts.values())) == 1:
            return fact(next(iter(restricts.values())))
        certain = [p for p in self.rules if audience.resource == NAMESPACES or not p.match.namespace_selector]
        by_one = [all_of([fact(audience.surely_restricts([p])), self._some(_covers, [p])]) for p in certain]
        by_all = negated(self._some(lambda policy, _: negated(fact(restricts[policy]))))
        return any_of([*by_one, by_all])


def _covers(policy: Policy, found: KeyRule) -> str:
    return TRUE


def _is_judged_alone(resource: Resource, path: Keys) -> str:
    """Whether the key `k` is judged by itself. Most fields of built-in kinds go with neighbours or bring defaults."""
    if path in (METADATA, ("status",)) or "/" in path[-1]:  # the index lists no key of these
        return FALSE
    if path in (LABELS, ANNOTATIONS, ("data",), ("binaryData",)) or not is_built_in(resource):
        return TRUE
    return "k == 'replicas'" if path == ("spec",) else FALSE
