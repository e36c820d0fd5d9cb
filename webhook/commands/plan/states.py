"""The covered fields of the live objects. Those that are alike in all that a decision looks at are judged once."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from webhook.commands.common.declarations import ANY_ACCOUNT
from webhook.commands.common.logged_paths import absent_field
from webhook.commands.common.named_fields import overlaps, without_items
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.values import shown_path
from webhook.commands.plan.past import Attempt, FieldPast, Past
from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern
from webhook.fields.values import MISSING
from webhook.history.events import FieldKey, Party
from webhook.history.fights import Fight, FightKey
from webhook.ownership.managers import CONTROL_PLANE, tool_of
from webhook.policy.model import Policy, Rule
from webhook.policy.scope import RuleScope
from webhook.survey.fields import Owned, managed_fields, survey

_MAX_PATHS = 2000
_NO_PAST = FieldPast()


@dataclass(slots=True)
class FieldState:
    """One field, on all the objects where it has the same owners, rules and past writers."""

    resource: str
    path: str
    owned: Owned
    """This is the field as the first of those objects has it, without its value."""
    fights: frozenset[Fight]
    is_listed: bool
    """False for an item or a split value whose fields are listed in its place, and for a field that is not there."""
    can_be_assigned: bool
    objects: list[str] = field(default_factory=list)
    attempts: Counter[Attempt] = field(default_factory=Counter)

    @property
    def key(self) -> FieldKey:
        return FieldKey(self.resource, self.path)


class FieldStates:
    def __init__(
        self, planned: Sequence[Policy], lookup: PolicyLookup, installed: PolicyLookup, past: Past, now: float
    ) -> None:
        self.planned = planned
        self.policies = lookup.policies
        self.past = past
        self.judgement = past.judgement
        self.now = now
        self._lookup = lookup
        self._installed = installed
        self._contests: dict[tuple[FieldKey, tuple[Party, ...]], Fight] = {}
        self._states: dict[Hashable, FieldState] = {}
        self.matched = Counter[Policy]()
        self.unmatched = {policy: {p for rule in policy.rules for p in rule.patterns} for policy in planned}
        self.paths: dict[str, None] = {}
        """Some that exist, covered or not, for a "did you mean"."""
        self.users: dict[str, set[str]] = {}
        """Who has written under each manager name."""
        self.tools: dict[tuple[Policy, str, str], list[str]] = {}
        """By policy, a deploy tool's manager name and resource: the objects with covered fields that it writes."""

    def __iter__(self) -> Iterator[FieldState]:
        return iter(self._states.values())

    def covering(self, state: FieldState) -> list[Policy]:
        return [policy for policy in state.owned.rules if policy in self.unmatched]

    def may_restrict(self, policy: Policy, party: Party) -> bool:
        """Says whether the policy restricts the user, or any account that may be behind a bare manager name."""
        users = [party.user] if party.user else self.users.get(party.manager) or [ANY_ACCOUNT]
        writers = (self.past.writer(Party(user)) for user in users)
        return any(self.policies.restricting([policy], writer.user, writer.groups, self.now) for writer in writers)

    def add(self, stored: Stored, past: dict[str, FieldPast]) -> None:
        """`past` has the object's history by path, and is used up."""
        policies = self._lookup.matching(stored)
        planned = [policy for policy in policies if policy in self.unmatched]
        if not planned:
            return
        self.matched.update(planned)
        fields = survey(stored.resource, stored.data, policies, self.now)
        if len(self.paths) < _MAX_PATHS:
            self.paths |= dict.fromkeys(shown_path(stored.resource, each.path, each.whole) for each in fields)
        names = {attempt.party.manager for each in past.values() for attempt in each.attempts}
        names |= {manager_id.manager for manager_id in managed_fields(stored.data).entries}

        covered = [each for each in fields if not each.rules.keys().isdisjoint(planned)]
        listed = {each.path for each in without_items(covered)}
        in_force = self._installed.matching(stored)
        for each in covered:
            path = shown_path(stored.resource, each.path, each.whole)
            self._note(stored, path, each, past.pop(path, None), each.path in listed, in_force)
        # An overwrite may have removed the field, and an attempt to add one may have been stopped.
        for path, its_past in past.items():
            gone = absent_field(stored.data, path, policies, self.now)
            if gone and not gone.rules.keys().isdisjoint(planned):
                self._note(stored, path, gone, its_past, False, in_force)
                covered.append(gone)
        for policy in planned:
            own = [each for each in covered if policy in each.rules]
            if self.unmatched[policy]:
                self.unmatched[policy] -= _matching(self.unmatched[policy], own, fields)
            for name in filter(tool_of, names) if own else ():
                self.tools.setdefault((policy, name, str(stored.served)), []).append(stored.key)

    def _note(
        self,
        stored: Stored,
        path: str,
        owned: Owned,
        past: FieldPast | None,
        is_listed: bool,
        in_force: Sequence[Policy],
    ) -> None:
        # A watch sees a split value whole, so the owners of its parts look like rivals.
        if past is None or (past.is_only_watched and owned.kind is FieldKind.SPLIT):
            past = _NO_PAST
        fights = self._fights(FieldKey(str(stored.served), path), owned, past)
        exists = owned.value is not MISSING
        # A running webhook records only what a policy in force covers.
        is_kept = not in_force or any(policy.record for policy in _rules_at(self._installed, in_force, owned.path))
        can_be_assigned = exists and is_kept and all(policy.record for policy in owned.rules)
        claims = tuple(entry.manager_id for entry in owned.claims)
        facts = str(stored.served), path, owned.ownership, claims, *owned.rules.items(), owned.kind, exists
        key: tuple[Hashable, ...] = *facts, fights, frozenset(past.attempts), is_listed, can_be_assigned
        if any(subject.namespaces for policy in owned.rules for subject in policy.exempt):
            key = *key, owned.namespace
        if (state := self._states.get(key)) is None:
            bare = replace(
                owned, value=None if exists else MISSING, claims=[entry.with_fields({}) for entry in owned.claims]
            )
            state = self._states[key] = FieldState(str(stored.served), path, bare, fights, is_listed, can_be_assigned)
            holders = [Party(owner.user, owner.manager) for owner in owned.ownership.owners]
            for party in (*holders, *(attempt.party for attempt in past.attempts)):
                if party.user and party.manager:
                    self.users.setdefault(party.manager, set()).add(party.user)
        if not state.objects or state.objects[-1] != stored.key:
            state.objects.append(stored.key)
        if past.attempts:
            state.attempts.update(past.attempts)

    def _fights(self, key: FieldKey, owned: Owned, past: FieldPast) -> frozenset[Fight]:
        """Gives the history's fights over the field, or else the one that a contest in the record shows."""
        # In a watch, a claim that moves once or a value that comes back once may be a mere rollback.
        fights = frozenset(filter(_goes_on, past.fights)) if past.is_only_watched else past.fights
        if fights or not owned.ownership.contested:
            return fights
        known = {owner.manager for owner in owned.ownership.owners if owner.user}
        holders = [Party(owner.user, owner.manager) for owner in owned.ownership.owners]
        sides = tuple(sorted({each.identity for each in holders if each.user or each.manager not in known}))
        logged = self.past.evidence.fights.get(FightKey(key, sides))
        return frozenset([logged or self._contests.setdefault((key, sides), Fight(key, sides))])


def _goes_on(fight: Fight) -> bool:
    if len(fight.sides) > 1:
        return len(fight.overwrites) > 1
    return fight.count > 1 and fight.sides[0].manager not in CONTROL_PLANE


def _rules_at(lookup: PolicyLookup, policies: Sequence[Policy], path: Path) -> dict[Policy, Rule]:
    scope: RuleScope | None = lookup.policies.scope(tuple(policies))
    for element in path:
        scope = scope and scope.child(element)
    return scope.rules if scope else {}


def _matching(patterns: set[Pattern], covered: Sequence[Owned], fields: Sequence[Owned]) -> set[Pattern]:
    items = {each.path: each.value for each in fields if each.kind is FieldKind.ITEM}
    return {p for p in patterns if any(len(p) <= len(each.path) and overlaps(p, each.path, items) for each in covered)}
