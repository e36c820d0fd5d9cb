"""The deploy tools that would get on badly with a policy's action. docs/guides/tools.md gives the reasons."""

from collections.abc import Iterator

from webhook.commands.plan.findings import AffectedField, Finding, Fix, Level, PolicyEdit, listed
from webhook.commands.plan.states import FieldStates
from webhook.history.events import Party
from webhook.ownership.managers import tool_of
from webhook.policy.model import Action, Policy

_SHOWS_NO_WARNING = ("Terraform",)
_NOT_TRIED = ("Pulumi",)
_WHY = {
    Action.DENY: "It shows no warning, so only a refusal tells its user what happened.",
    Action.STRIP: "One refused object fails the whole release or sync. Under Strip the rest goes through.",
}


def tool_findings(states: FieldStates) -> Iterator[Finding]:
    found: dict[tuple[Policy, Action], list[tuple[str, AffectedField]]] = {}
    for (policy, manager, resource), objects in states.tools.items():
        tool = tool_of(manager) or ""
        better = Action.DENY if tool in _SHOWS_NO_WARNING else Action.STRIP
        if policy.action is not better and tool not in _NOT_TRIED and states.may_restrict(policy, Party("", manager)):
            found.setdefault((policy, better), []).append((manager, AffectedField(resource, "", set(objects), 0, tool)))
    for (policy, better), rows in found.items():
        verb = "strip" if policy.action is Action.STRIP else "refuse"
        tools = listed(row.detail for _, row in rows)
        yield Finding(
            "deploy-tool",
            Level.WARNING,
            f"Policy {policy.name} would {verb} writes to objects that are deployed by {tools}.",
            [Party("", manager) for manager in dict(rows)],
            [row for _, row in rows],
            [_WHY[better]],
            [Fix(f"To use {better} for it", [PolicyEdit(policy.name, "set", "action", str(better))])],
        )
