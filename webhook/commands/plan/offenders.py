"""The offenders that the policies would let through, or would take for the owners of what they overwrote."""

from collections.abc import Iterator, Sequence

from webhook.commands.plan.fights import undeclared
from webhook.commands.plan.findings import Finding, Level, affected
from webhook.commands.plan.past import Attempt
from webhook.commands.plan.states import FieldState, FieldStates
from webhook.commands.plan.writers import stopping
from webhook.history.events import Party
from webhook.history.habits import Conduct
from webhook.text import counted


def offender_findings(offenders: Sequence[Conduct], states: FieldStates) -> Iterator[Finding]:
    for offender in offenders:
        faults = [(state, 0, fault) for state in states if (fault := _fault(states, state, offender))]
        if faults:
            fields = counted(sum(len(state.objects) for state, _, _ in faults), "field")
            yield Finding(
                "offender",
                Level.BLOCKER,
                f"{offender.writer.name} would count as an owner of {fields} that belong to others.",
                [offender.writer],
                affected(faults),
                ["`plan --write` adds a policy that keeps those fields from it, and stops nobody else."],
            )


def _fault(states: FieldStates, state: FieldState, offender: Conduct) -> str:
    if state.key not in offender.foreign or not state.is_listed or not state.owned.ownership.owners:
        return ""
    if not (policies := undeclared(states, state)) or not any(
        states.may_restrict(p, offender.writer) for p in policies
    ):
        return ""
    names = offender.managers or {""}
    is_stopped = all(stopping(states, state, Attempt(Party(offender.writer.user, name))) for name in names)
    holds_it_alone = all(
        owner.user == offender.writer.user if owner.user else owner.manager in names
        for owner in state.owned.ownership.owners
    )
    if holds_it_alone and any(stopping(states, state, Attempt(each)) for each in _authors(states, state, offender)):
        return "its rightful writer would be stopped"
    return "" if is_stopped else "it would not be stopped"


def _authors(states: FieldStates, state: FieldState, offender: Conduct) -> Iterator[Party]:
    """Gives the programs that set the field of their own accord, each with a manager name that it has used."""
    for party in states.judgement.evidence.fields[state.key].parts:
        conduct = states.judgement.writers[party]
        if party != offender.writer and not party.is_person and state.key in conduct.own:
            names = (name for name, users in states.users.items() if party.user in users)
            yield Party(party.user, min(names, default=party.user))
