"""`owners --may`: whether a user may change a field, by the same rule as the webhook."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from webhook.commands.common.output import Coloured, trimmed_table
from webhook.ownership.writer import Writer
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Action, implied_groups
from webhook.policy.steps import Access
from webhook.survey.fields import Answer, Owned

_VIOLATIONS = {Action.AUDIT: "audited", Action.WARN: "warned", Action.STRIP: "stripped", Action.DENY: "denied"}


class Permission(Struct):
    allowed: bool
    """Whether the change would be stored. Under Audit and Warn a violation is."""
    decision: str
    """What the audit log would call it."""
    policy: str
    reason: str


@dataclass(frozen=True)
class Asker:
    """The writer that the question is about."""

    user: str
    groups: tuple[str, ...] = ()
    manager: str = ""

    def permission(self, field: Owned, policies: PolicySet, now: float) -> Permission:
        """Unless a manager is given, the user is taken to write under the name that the record has for it."""
        owners = field.ownership.owners
        manager = self.manager or next((owner.manager for owner in owners if owner.user == self.user), "")
        answer = self._ask(field, manager, policies, now)
        reason = answer.reason
        if answer.is_violation and not self.manager:
            names = dict.fromkeys(owner.manager for owner in owners if owner.manager)
            if opening := [name for name in names if not self._ask(field, name, policies, now).is_violation]:
                reason += f"; it would pass under the manager name {' or '.join(opening)}"
        policy = answer.decisive.policy.name if answer.decisive else ""
        return Permission(not answer.is_stopped, _decision(answer), policy, reason)

    def _ask(self, field: Owned, manager: str, policies: PolicySet, now: float) -> Answer:
        writer = Writer(self.user, (*self.groups, *implied_groups(self.user)), manager, sure=True)
        return field.ask(writer, policies, now)


def print_permissions(answers: Sequence[tuple[str, Permission]]) -> None:
    """Each answer comes with its field's path."""
    rows = [(path, _in_a_word(each), each.policy, each.reason) for path, each in answers]
    trimmed_table(["FIELD", "ANSWER", "POLICY", "WHY"], rows)


def _decision(answer: Answer) -> str:
    if answer.decisive is None:
        return "allowed"
    if answer.decisive.access is Access.VIOLATION:
        return _VIOLATIONS[answer.decisive.action]
    return answer.decisive.access.name.lower()


def _in_a_word(permission: Permission) -> Coloured:
    if not permission.allowed:
        return Coloured(f"no: {permission.decision}", "red")
    if permission.decision == "allowed":
        return Coloured("yes", "green")
    return Coloured(f"yes, but logged as {permission.decision}", "yellow")
