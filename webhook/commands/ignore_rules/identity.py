"""Who a GitOps tool writes as, and whether the policies let it write a field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from webhook.commands.common.objects import Stored
from webhook.commands.ignore_rules.tools import Tool
from webhook.fields.changes import FieldKind
from webhook.fields.values import MISSING
from webhook.ownership.owners import FREE
from webhook.policy.catalog import PolicySet
from webhook.policy.model import Policy, Rule, implied_groups, user_name
from webhook.policy.steps import PolicyDecision
from webhook.survey.fields import Owned, writer_as


@dataclass(frozen=True)
class ToolIdentity:
    users: tuple[str, ...]
    managers: tuple[str, ...]
    is_given: bool
    """Whether --as named the users. If not, a recorded user under one of the tool's manager names is the tool too."""
    policies: PolicySet
    now: float

    def is_restricted_by(self, policy: Policy) -> bool:
        return any(self._restricts(policy, user) for user in self.users)

    def is_barred_by(self, policy: Policy, rule: Rule) -> bool:
        """Whether the rule keeps the tool from its fields even while they have no owner."""
        free = Owned((), MISSING, FieldKind.LEAF, FREE, [], None, {policy: rule})
        writers = [writer_as(user, self.managers[0]) for user in self.users if self._restricts(policy, user)]
        return bool(writers) and all(free.ask(writer, self.policies, self.now).is_violation for writer in writers)

    def refusal(self, field: Owned) -> PolicyDecision | None:
        """Why the tool may not change the field, or None if it may, under any of its names."""
        seen = [o.user for o in field.ownership.owners if o.user and o.manager in self.managers and not self.is_given]
        writers = [writer_as(user, name) for user in (*self.users, *seen) for name in self.managers]
        refusals = [field.violation(writer, self.policies, self.now) for writer in writers]
        return refusals[0] if all(refusals) else None

    def deploys(self, stored: Stored, tool: Tool) -> bool:
        marks = (stored.metadata.get("labels") or {}) | (stored.metadata.get("annotations") or {})
        entries = stored.metadata.get("managedFields") or ()
        return tool.mark in marks or any(entry.get("manager") in self.managers for entry in entries)

    def _restricts(self, policy: Policy, user: str) -> bool:
        return bool(self.policies.restricting([policy], user, implied_groups(user), self.now))


def identity_of(
    tool: Tool, users: Sequence[str], managers: Sequence[str], policies: PolicySet, now: float
) -> ToolIdentity:
    """Without `users`, those that the policies show to be the tool; failing that, a default install's."""
    names = tuple(managers) or tool.managers
    given = list(map(user_name, users))
    found = given or sorted(set(_named_in(policies, tool, names))) or list(map(user_name, tool.accounts))
    return ToolIdentity(tuple(found), names, bool(given), policies, now)


def _named_in(policies: PolicySet, tool: Tool, managers: Sequence[str]) -> Iterable[str]:
    """A chart may put its release's name before the account's, and any namespace may hold it.

    A glob or a group that takes in only some of the tool's default accounts shows which of them this cluster has.
    """
    defaults = list(map(user_name, tool.accounts))
    endings = tuple(account.partition("/")[2] for account in tool.accounts)
    for policy in policies:
        behind = [subject for manager in managers for subject in policy.writers_behind(manager)]
        owners = [subject for rule in policy.rules for subject in rule.owners]
        for subject in (*behind, *owners, *policy.restrict, *policy.exempt):
            is_the_tool = subject in behind or subject.glob.endswith(endings)
            matched = [user for user in defaults if subject.matches(user, implied_groups(user))]
            if is_the_tool and not subject.is_group and "*" not in subject.glob:
                yield subject.glob
            elif len(matched) < len(defaults):
                yield from matched
