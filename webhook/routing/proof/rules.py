"""What the policies say of the key `k` of one map, and of this writer. Each part errs only towards no proof."""

from collections.abc import Callable, Sequence
from functools import partial

from webhook.policy.known import ANYONE_MAY_SET, OPERATOR_STATE
from webhook.policy.model import NEVER_COVERED, Policy
from webhook.policy.steps import declared_writers
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, TRUE, Facts, all_of, any_of, glob_cost, matches, may_overlap, negated
from webhook.routing.keys import ANNOTATIONS, LABELS, MAX_KEY, KeyRule, Keys, by_rule, key_rules, rules_cost

_Answer = Callable[[Policy, KeyRule], str]


class KeyRules:
    """`protecting` are the policies that a proof may rest on, and `others` all that may match the object too.

    The caller has made sure that at least one protecting policy matches the object and restricts the writer.
    """

    def __init__(
        self, path: Keys, protecting: Sequence[Policy], others: Sequence[Policy], audience: Audience, facts: Facts
    ) -> None:
        self._path = path
        self._protecting = protecting
        self._audience = audience
        self._facts = facts
        self._rules = {policy: key_rules(policy, path) for policy in (*protecting, *others)}
        self.cost = 0
        """The parts that have been asked for take at most this many steps for one key."""

    def is_covered(self) -> str:
        """Whether a pod surely looks at the key."""
        return all_of([negated(self._is_bookkeeping()), self._by_a_protecting_policy(lambda policy, found: TRUE)])

    def is_in_doubt(self) -> str:
        """Whether the key may be bookkeeping, may be judged part by part, or may be declared the writer's."""
        return any_of([self._is_bookkeeping(), self._may_be_split(), self._may_be_declared_the_writers()])

    def is_declared_anothers(self) -> str:
        """Whether a rule gives the key to others, or to nobody. It holds unless the key is in doubt."""
        return self._by_a_protecting_policy(lambda policy, found: _constant(_declares(found)))

    def is_kept_from_its_creator(self) -> str:
        """Whether such a rule has `onCreate`, and the writer is no restorer. It holds unless the key is in doubt."""

        def answer(policy: Policy, found: KeyRule) -> str:
            if not (_declares(found) and found.rule.on_create):
                return FALSE
            return self._facts.of(negated(self._audience.may_be_one_of(policy.restorers)))

        return self._by_a_protecting_policy(answer)

    def goes_by_the_record(self) -> str:
        """Whether the key belongs to its recorded owners, or else to its claimants."""
        return self._by_a_protecting_policy(lambda policy, found: _constant(policy.record and _observes(found)))

    def goes_by_the_claims(self) -> str:
        """Whether the key belongs to its claimants, whatever the record says."""
        return self._by_a_protecting_policy(lambda policy, found: _constant(not policy.record and _observes(found)))

    def _by_a_protecting_policy(self, answer: _Answer) -> str:
        """Whether that is so of the key's rule in a protecting policy that surely applies to this write."""
        terms = []
        for found, group in self._grouped(self._protecting, answer, in_doubt=FALSE).items():
            is_known = len(group) == len(self._protecting)
            terms.append(all_of([TRUE if is_known else self._facts.of(self._audience.surely_restricts(group)), found]))
        return any_of(terms)

    def _may_be_declared_the_writers(self) -> str:
        def answer(policy: Policy, found: KeyRule) -> str:
            return self._facts.of(self._audience.may_be_one_of(declared_writers(policy, found.rule)))

        declaring = [policy for policy, rules in self._rules.items() if any(each.rule.owners for each in rules)]
        groups = self._grouped(declaring, answer, in_doubt=TRUE)
        return any_of(all_of([self._may_match(group), found]) for found, group in groups.items())

    def _may_be_split(self) -> str:
        groups: dict[frozenset[str], list[Policy]] = {}
        for policy, rules in self._rules.items():
            if globs := frozenset(each.glob for each in rules if each.looks_inside):
                groups.setdefault(globs, []).append(policy)
        self.cost += sum(glob_cost(globs, MAX_KEY) for globs in groups)
        return any_of(all_of([self._may_match(group), matches("k", globs)]) for globs, group in groups.items())

    def _is_bookkeeping(self) -> str:
        if self._path not in (LABELS, ANNOTATIONS):
            return FALSE
        known = [NEVER_COVERED[self._path[-1]]]
        if self._path == ANNOTATIONS:
            known += [*OPERATOR_STATE, *ANYONE_MAY_SET]
        wanted = {each.glob for policy in self._protecting for each in self._rules[policy]}
        reached = [glob for glob in known if any(may_overlap(glob, each) for each in wanted)]
        self.cost += glob_cost(reached, MAX_KEY)
        return matches("k", reached)

    def _may_match(self, policies: Sequence[Policy]) -> str:
        if set(self._protecting) <= set(policies):
            return TRUE
        return self._facts.of(self._audience.concerns(policies))

    def _grouped(self, policies: Sequence[Policy], answer: _Answer, *, in_doubt: str) -> dict[str, list[Policy]]:
        """Groups the policies by the expression that gives their answer, and leaves out those whose answer is no."""
        groups: dict[str, list[Policy]] = {}
        for policy in policies:
            groups.setdefault(by_rule(self._rules[policy], partial(answer, policy), in_doubt), []).append(policy)
        groups.pop(FALSE, None)
        self.cost += sum(rules_cost(self._rules[group[0]]) for group in groups.values())
        return groups


def _declares(found: KeyRule) -> bool:
    return bool(found.rule.owners or found.rule.read_only)


def _observes(found: KeyRule) -> bool:
    return not (_declares(found) or found.rule.shared)


def _constant(value: bool) -> str:
    return TRUE if value else FALSE
