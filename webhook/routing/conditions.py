"""Which writes go to the webhook that fails open, which to the one that fails closed, and which to neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from webhook.policy.model import Policy, Subject
from webhook.policy.resources import is_built_in
from webhook.policy.scope import RuleScope
from webhook.policy.steps import declared_writers
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, all_of, any_of, choice, negated
from webhook.routing.creation import sets_guarded_field
from webhook.routing.entries import RECORD_ALONE_IN_VERSION, RECORD_CHANGED
from webhook.routing.owners_write import needs_no_call, needs_no_check
from webhook.routing.requests import FINALIZERS_CHANGED, IS_CREATE, IS_CURRENT, IS_DELETING, IS_SCALE, SUBRESOURCE
from webhook.routing.routine import is_routine
from webhook.routing.touched import REPLICAS, Covered, touched

_BUDGET = 250_000
"""The loops of one `_touches` may take this many steps. An expression runs up to two, and compares large values."""
_MAX_GROUPS = 4
_MAX_LENGTH = 25_000
"""Each `_touches` may take this many of the 100,000 characters that an expression can have."""
_SHORT = 6_000
"""Each rarer kind of write may take this many characters."""

Conditions = dict[str, str]
"""The expressions of one webhook, by their names. The webhook is called if all are true."""


class Sparing(IntEnum):
    """How much the conditions do for owners. Each step makes them longer."""

    NONE = auto()
    CALLS = auto()
    """An owner's change of its own value makes no call."""
    TIME = auto()
    """The most common updates take the API server less time, too."""


@dataclass(frozen=True)
class Routing:
    """The conditions for the objects of one region."""

    policies: Sequence[Policy]
    closed: Sequence[Policy]
    """The policies whose restricted writers are refused whenever they need a call and no pod answers."""
    audience: Audience
    sparing: Sparing

    def mutating(self) -> tuple[Conditions, Conditions]:
        """The conditions of the webhook that fails open, and of the one that fails closed.

        The API server evaluates the second after the first has patched the object. That patch moves fields back, and
        changes what the record holds only along with a covered field, so it does not make the second true. The one
        exception is an owner's write that `needs_no_check` and yet changes the record: a condition cannot tell that
        patch from tampering, so the write is judged again, with the same result.
        """
        covered = self._touches(self.policies, restricted=False)
        spares_owners = self.sparing >= Sparing.CALLS
        spared = needs_no_call(self.policies, self.audience) if spares_owners else FALSE
        edited = all_of([RECORD_CHANGED, self.audience.concerns(self.policies)])
        updated = any_of([choice(covered, negated(spared), edited), RECORD_ALONE_IN_VERSION])
        scaled = self._scales(self.policies, restricted=False)
        wanted = self._update(self.policies, choice(IS_SCALE, scaled, updated), restricted=False)
        wanted = choice(IS_CREATE, self.audience.concerns(self.policies), wanted)
        routine = is_routine(self.policies, self.audience) if self.sparing is Sparing.TIME else FALSE
        wanted = all_of([negated(routine), wanted])
        if not self.closed:
            return {"covered": wanted}, {}
        recording = [policy for policy in self.closed if policy.record]
        guarded = choice(
            self._touches(self.closed, restricted=True),
            negated(needs_no_check(self.policies, self.audience) if spares_owners else FALSE),
            all_of([RECORD_CHANGED, self.audience.concerns(recording, restricted=True, room=_SHORT), negated(covered)]),
        )
        scaled = self._scales(self.closed, restricted=True)
        closed = self._update(self.closed, choice(IS_SCALE, scaled, guarded), restricted=True)
        return _split(wanted, choice(IS_CREATE, self._creates(), closed))

    def validating(self) -> tuple[Conditions, Conditions]:
        """The same two, for policies that deny. They take only subresources but /scale, as /mutate decides the rest."""

        def refusable(policies: Sequence[Policy]) -> str:
            update = self._update(policies, self._touches(policies, restricted=True), restricted=True)
            return all_of([f"!({SUBRESOURCE} in ['', 'scale'])", update])

        wanted = refusable(self.policies)
        return _split(wanted, refusable(self.closed)) if self.closed else ({"covered": wanted}, {})

    def _update(self, policies: Sequence[Policy], wanted: str, *, restricted: bool) -> str:
        """A stale write is about to get its 409, and during a deletion only finalizers are judged.

        Both are rare, so they are looked at last.
        """
        guarding = self.audience.concerns(
            [p for p in policies if p.guards_finalizers], restricted=restricted, room=_SHORT
        )
        return all_of([wanted, IS_CURRENT, any_of([negated(IS_DELETING), all_of([FINALIZERS_CHANGED, guarding])])])

    def _creates(self) -> str:
        judging = [policy for policy in self.closed if policy.has_on_create]
        groups: dict[str, list[Policy]] = {}
        for policy in judging:
            groups.setdefault(sets_guarded_field(policy, self.audience, _BUDGET // len(judging)), []).append(policy)
        exact = any_of(all_of([self.audience.concerns(group, restricted=True), sets]) for sets, group in groups.items())
        if len(exact) <= _SHORT:
            return exact
        restorers = [each for each in judging[0].restorers if all(each in policy.restorers for policy in judging)]
        is_restorer = self.audience.is_one_of(restorers)
        return all_of([self.audience.concerns(judging, restricted=True, room=_SHORT), negated(is_restorer)])

    def _scales(self, policies: Sequence[Policy], *, restricted: bool) -> str:
        """A Scale's replicas stand for the scale path. It shows no record, so a declared owner needs no call."""
        resource, catalog = self.audience.resource, self.audience.catalog
        groups: dict[tuple[Subject, ...], list[Policy]] = {}
        for path in sorted({catalog.scale_path(resource, [policy]) for policy in self.policies} - {()}):
            scope: RuleScope | None = RuleScope.of(tuple(policies))
            for key in path:
                scope = scope and scope.child(f"f:{key}")
            for policy, rule in scope.rules.items() if scope else ():
                groups.setdefault(tuple(declared_writers(policy, rule)), []).append(policy)
        strangers = any_of(
            all_of([self.audience.concerns(group, restricted=restricted), negated(self.audience.is_one_of(owners))])
            for owners, group in groups.items()
        )
        if len(strangers) > _SHORT:
            strangers = self.audience.concerns(policies, restricted=restricted, room=_SHORT)
        return all_of([strangers, touched(REPLICAS, _BUDGET, is_typed=True)])

    def _touches(self, policies: Sequence[Policy], *, restricted: bool) -> str:
        """Whether the write touches a field that one of the policies covers on this object.

        With more than a few kinds of policy, any of their fields on any of their objects counts.
        """
        groups: dict[Covered, list[Policy]] = {}
        for policy in policies:
            groups.setdefault(Covered.by([policy]), []).append(policy)

        def either(groups: dict[Covered, list[Policy]]) -> str:
            terms = []
            for covered, group in groups.items():
                is_touched = touched(covered, _BUDGET // len(groups), is_typed=is_built_in(self.audience.resource))
                terms.append(all_of([self.audience.concerns(group, restricted=restricted), is_touched]))
            return any_of(terms)

        # Comparing a path can cost a tenth of the object's size, so only one group may do it.
        if len(groups) <= _MAX_GROUPS and sum(bool(covered.paths) for covered in groups) <= 1:
            exact = either(groups)
            if len(exact) <= _MAX_LENGTH:
                return exact
        merged = either({Covered.by(policies): list(policies)})
        return merged if len(merged) <= _MAX_LENGTH else self.audience.concerns(policies, restricted=restricted)


def _split(wanted: str, closed: str) -> tuple[Conditions, Conditions]:
    return {"covered": wanted, "fails-open": negated(closed)}, {"fails-closed": closed}
