"""Says of a logged change whether it was an offence, and who held the field by right.

What the team has decided comes first: the policy's declarations, then an assignment. The history's verdict decides the
rest, as it does for `plan`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from webhook.commands.repair.losses import Standing
from webhook.history.events import Event, Party, party_of
from webhook.history.habits import Habit
from webhook.history.verdicts import Ground, Judgement
from webhook.ownership.owners import Grade, Owner, Role
from webhook.ownership.writer import Writer
from webhook.policy.catalog import PolicySet
from webhook.policy.known import anyone_may_set
from webhook.policy.model import Action, implied_groups
from webhook.policy.steps import Access, Basis, PolicyDecision
from webhook.survey.fields import Owned


@dataclass(frozen=True)
class Blame:
    judgement: Judgement
    groups: Mapping[str, tuple[str, ...]]
    """The groups that the history shows for each user."""
    policies: PolicySet
    now: float

    def standing(self, event: Event, field: Owned) -> Standing:
        # To put back the mark of a restart would start another.
        if not event.is_overwrite or event.creates or anyone_may_set(field.path):
            return Standing.RIGHTFUL
        decisions = self._strictest(event.writer, field)
        if all(map(_is_open_to_the_writer, decisions)):
            return Standing.RIGHTFUL
        if any(each.access is Access.VIOLATION and each.basis is Basis.DECLARED for each in decisions):
            return self._offence(event)
        if assignee := _assignee(field):
            is_named = any(each.policy.are_one_writer(assignee.user, event.writer.user) for each in decisions)
            return Standing.RIGHTFUL if is_named else self._offence(event)
        return self._by_verdict(event, is_enforced=decisions[0].policy.action >= Action.STRIP)

    def is_one_of_several(self, event: Event) -> bool:
        """Whether other lines show the same writer overwriting this field, or show it to be an offender."""
        fight = self.judgement.fight_of(event)
        is_repeated = fight is not None and fight.overwrites[self.judgement.evidence.side_of(event.writer)] > 1
        return is_repeated or self.judgement.is_offence(event)

    def rightful_owners(self, event: Event, field: Owned) -> tuple[Owner, ...] | None:
        """Returns those from whom `event` took the field. None means that they had no right to it themselves."""
        recorded = {(owner.user, owner.manager): owner for owner in field.ownership.owners}
        named = [party_of(owner) for owner in event.owners]
        if event.is_declared:  # the line names the policy's subjects, of which a glob or a group is no one user
            users = [party for party in named if "*" not in party.user and not party.user.startswith("group:")]
            held = [owner for owner in recorded.values() if not self.is_wrong(_party(owner), event, field)]
            return tuple([owner for owner in held if not _is_weak(owner)] or map(_as_owner, users))
        owners = [recorded.get(party) or _as_owner(party) for party in named if not self.is_wrong(party, event, field)]
        if not owners:
            return None
        if assignee := _assignee(field):
            return (assignee,)
        fight = self.judgement.fight_of(event)
        right = self.judgement.verdict(fight).right if fight else ()
        # A repair confirms the owners that it names, so one with a weak title needs the verdict on its side.
        return tuple([owner for owner in owners if not _is_weak(owner) or Party(owner.user) in right] or owners)

    def is_wrong(self, writer: Party, event: Event, field: Owned) -> bool:
        """Whether the field is known not to be this writer's. A manager name is judged by the users seen behind it."""
        users = [writer.user] if writer.user else self.judgement.evidence.users_behind.get(writer.manager, ())
        return bool(users) and all(self._is_barred(Party(user, writer.manager), event, field) for user in users)

    def _is_barred(self, writer: Party, event: Event, field: Owned) -> bool:
        decisions = self._strictest(writer, field)
        if all(map(_is_open_to_the_writer, decisions)):
            return False
        if any(each.access is Access.VIOLATION and each.basis is Basis.DECLARED for each in decisions):
            return True
        if assignee := _assignee(field):
            return not any(each.policy.are_one_writer(assignee.user, writer.user) for each in decisions)
        return writer.user == event.writer.user or self.judgement.is_offence(replace(event, writer=writer))

    def _by_verdict(self, event: Event, *, is_enforced: bool) -> Standing:
        if self.judgement.is_offence(event):
            return self._offence(event)
        fight = self.judgement.fight_of(event)
        verdict = self.judgement.verdict(fight) if fight else None
        if verdict is None or verdict.ground is Ground.UNDECIDED:
            return Standing.UNDECIDED
        if event.writer.identity not in verdict.wrong:
            return Standing.RIGHTFUL
        # That the other side came first counts only where the team has chosen to enforce it.
        return Standing.UNDECIDED if verdict.ground is Ground.RECORDED and not is_enforced else self._offence(event)

    def _offence(self, event: Event) -> Standing:
        conduct = self.judgement.writers.get(event.writer.identity)
        return Standing.REPLAY if conduct and conduct.habit is Habit.REPLAYS else Standing.OFFENCE

    def _strictest(self, party: Party, field: Owned) -> list[PolicyDecision]:
        """Returns the answers of the strictest policies that have a say over this writer."""
        groups = self.groups.get(party.user) or implied_groups(party.user)
        decisions = field.decisions(Writer(party.user, groups, party.manager, sure=True), self.policies, self.now)
        strictest = max((each.policy.action for each in decisions), default=None)
        return [each for each in decisions if each.policy.action is strictest]


def _is_open_to_the_writer(decision: PolicyDecision) -> bool:
    """Whether the policy lets the writer at the field, whoever holds it."""
    is_declared = decision.access is Access.ALLOWED and decision.basis in (Basis.DECLARED, Basis.SHARED)
    return is_declared or decision.access is Access.EXEMPTED


def _is_weak(owner: Owner) -> bool:
    return owner.role is Role.GUEST or (
        bool(owner.user) and (owner.role is Role.DISPLACED or owner.grade is Grade.TOLERATED)
    )


def _party(owner: Owner) -> Party:
    return Party(owner.user, owner.manager)


def _assignee(field: Owned) -> Owner | None:
    return next((owner for owner in field.ownership.owners if owner.grade is Grade.ASSIGNED), None)


def _as_owner(party: Party) -> Owner:
    return Owner(party.user, party.manager, Role.UNRESTRICTED if party.is_person else Role.OWNER)
