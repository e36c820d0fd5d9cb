"""Sorts the covered fields into an offender's own, others' and undecided ones, by the history and the objects.

The history shows only fields that were fought over. The objects show the rest: the offender's own fields, which it
must keep, and those whose claims it took before the install, on which it would pass for the owner.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from webhook.commands.common.fences import Fence, fence_for, is_a_fence
from webhook.commands.plan.fights import undeclared
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.history.events import FieldKey, Party
from webhook.history.evidence import FieldEvidence
from webhook.history.habits import Conduct, Habit, outweighs
from webhook.ownership.managers import tool_of
from webhook.ownership.owners import Grade, Owner, Role
from webhook.policy.known import anyone_may_set
from webhook.policy.model import Action, Policy


@dataclass
class _Holding:
    """Who holds one field, over all objects, as it bears on one offender."""

    confirmed: int = 0
    """On how many objects the offender is a confirmed owner."""
    passes: bool = False
    """Whether the record or a manager name lets the offender write it on some object."""
    by_a_program: bool = False
    """Whether another program is known to set it of its own accord."""
    by_a_name: bool = False
    """Whether a bare manager name holds it somewhere. Against that, a removal that names no manager passes."""


def fences_for(offenders: Sequence[Conduct], states: FieldStates, installed: Iterable[Policy] = ()) -> Iterator[Fence]:
    """Gives one for each offender, and for each policy and resource under which it overwrote others' fields.

    A fence that the files have is never edited. If it lets the offender at another's field, a second one lists that.
    """
    covered: dict[tuple[Policy, str], list[FieldState]] = {}
    for state in states:
        for policy in states.covering(state):
            if not is_a_fence(policy):
                covered.setdefault((policy, state.resource), []).append(state)
    for offender in offenders:
        for (policy, resource), its_states in covered.items():
            is_concerned = states.may_restrict(policy, offender.writer) and any(
                state.key in offender.foreign for state in its_states
            )
            fence = fence_for(offender, resource, policy.document["spec"]) if is_concerned else None
            if fence is None:
                continue
            # Under a fence, the log shows only that the offender defies it, and no longer why it was built.
            fence.guards_the_rest |= bool(_fences_of(offender, installed))
            _sort_fields(fence, [state for state in its_states if policy in undeclared(states, state)], states)
            earlier = _fences_of(offender, (each for state in its_states for each in states.covering(state)))
            if earlier:
                _keep_what_is_new(fence, earlier, its_states)
            if fence.protected or not (earlier or _is_enforced(policy, installed)):
                yield fence


def _is_enforced(policy: Policy, installed: Iterable[Policy]) -> bool:
    """Such a policy already stops the offender wherever a fence has no field to list."""
    return policy.action >= Action.STRIP and any(
        each.name == policy.name and each.action >= Action.STRIP for each in installed
    )


def _fences_of(offender: Conduct, policies: Iterable[Policy]) -> set[Policy]:
    return {each for each in policies if is_a_fence(each) and each.restrict[0].glob == offender.writer.user}


def _keep_what_is_new(fence: Fence, earlier: set[Policy], states: Sequence[FieldState]) -> None:
    for state in states:
        rules = [rule for policy, rule in state.owned.rules.items() if policy in earlier]
        if any(rule.read_only or rule.shared or rule.owners for rule in rules):
            fence.protected.discard(state.path)
    fence.own.clear()
    fence.undecided.clear()
    fence.guards_the_rest = False


def _sort_fields(fence: Fence, undeclared_states: Sequence[FieldState], states: FieldStates) -> None:
    offender = fence.offender
    holdings: dict[FieldKey, _Holding] = {}
    for state in undeclared_states:
        # A rule that names a bookkeeping key exactly would make it an ordinary field.
        if (state.is_listed or state.attempts) and not anyone_may_set(state.owned.path):
            _add(holdings.setdefault(state.key, _Holding()), state, offender)
    for key, holding in holdings.items():
        pooled = states.judgement.evidence.fields.get(key) or FieldEvidence()
        overwrote = pooled.parts[offender.writer].overwrote if offender.writer in pooled.parts else 0
        others = [party for party in pooled.parts if party != offender.writer and not party.is_person]
        is_anothers = holding.by_a_program or any(map(pooled.own_writes, others))
        is_its_own = outweighs(holding.confirmed, overwrote) and key not in offender.copied
        if key in offender.own or is_its_own:
            fence.own.add(key.path)
        elif key in offender.foreign:
            fence.protected.add(key.path)
        elif not fence.guards_the_rest:
            continue
        elif is_anothers:
            if overwrote or holding.passes or (holding.by_a_name and offender.habit is Habit.WIPES):
                fence.protected.add(key.path)
        elif overwrote or holding.passes:
            fence.undecided.add(key.path)


def _add(holding: _Holding, state: FieldState, offender: Conduct) -> None:
    ownership = state.owned.ownership
    for owner in ownership.owners:
        party = Party(owner.user, owner.manager)
        is_sure = bool(owner.user) and not owner.presumed and owner.role is not Role.DISPLACED
        if owner.user == offender.writer.user:
            holding.passes = True
            if is_sure:
                holding.confirmed += len(state.objects)
        elif owner.manager in offender.managers and not is_sure:
            holding.passes = True
        if owner.user != offender.writer.user and not party.is_person and _means_it(owner, state, offender):
            holding.by_a_program = True
        if not owner.user:
            holding.by_a_name = True


def _means_it(owner: Owner, state: FieldState, offender: Conduct) -> bool:
    """Says whether this owner set the field of its own accord. A deploy tool writes only what a manifest says."""
    if owner.role is not Role.OWNER:
        return False
    if not owner.user:
        return bool(tool_of(owner.manager)) and owner.manager not in offender.managers
    return not owner.presumed or (owner.grade is Grade.PRESUMED and len(state.owned.ownership.owners) == 1)
