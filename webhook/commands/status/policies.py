"""Whether each policy is in force: the chart's, and the custom resources."""

from collections.abc import Iterator

from webhook.cluster.policy_state import PolicyState
from webhook.cluster.status import is_overdue
from webhook.commands.status.model import Answer, Check, Health, LiveInstall
from webhook.kube.client import Object
from webhook.policy.model import Action, Policy, Resource


def check_policies(install: LiveInstall, reached: Health) -> Iterator[Check]:
    """`reached` is what the dry run showed. A policy's own status may date from before an outage."""
    chart, mistakes, states, versions = install.policies
    if mistakes:
        yield Check("policies", Health.FAILED, f"the chart's policies have a mistake, and are not taken up: {mistakes}")
    for policy in chart.policies:
        fault = versions.unserved(policy)
        answer = (Health.FAILED, fault.message) if fault else _in_force(install, policy, reached, "from the chart")
        yield Check(f"policy {policy.name}", *answer)
    for state in states:
        yield Check(f"policy {state.resource['metadata']['name']}", *_of_resource(install, state, reached))
    if not (mistakes or chart.policies or states):
        yield Check("policies", Health.WARNING, "the cluster holds none; those of `serve --policy` are not seen")


def _of_resource(install: LiveInstall, state: PolicyState, reached: Health) -> Answer:
    status, generation = state.resource.get("status", {}), state.resource["metadata"]["generation"]
    if state.fault or not state.in_force:
        older = state.in_force and state.in_force.generation != generation and state.in_force.generation
        stays = f" (generation {older} is its last good version)" if older else ""
        return Health.FAILED, (state.fault.message if state.fault else "it has no good version") + stays
    confirmed = f"last confirmed at {status['confirmedAt']}" if "confirmedAt" in status else "never confirmed by a pod"
    health, detail = _in_force(install, state.in_force.policy, reached, confirmed)
    if health is Health.FAILED:
        return health, detail
    if status.get("observedGeneration") != generation:
        return Health.FAILED, f"no pod has taken up generation {generation} yet"
    if unready := [each for each in status.get("conditions", ()) if each["status"] != "True"]:
        return Health.FAILED, unready[0]["message"]
    if is_overdue(status, install.now):
        return Health.FAILED, f"{confirmed}, and a running pod would have done so since; see the pods' log"
    return health, detail


def _in_force(install: LiveInstall, policy: Policy, reached: Health, origin: str) -> Answer:
    terms = f"{policy.action} on {', '.join(map(str, policy.match.resources))}, {origin}"
    if reached is Health.FAILED:
        return Health.FAILED, f"not in force, since the webhook is not reached ({terms})"
    needed = [install.mutating, *([install.validating or {}] if policy.action is Action.DENY else [])]
    if missing := [each for each in policy.match.resources if not all(each in _covered(live) for live in needed)]:
        return Health.FAILED, f"not in force, since no webhook is registered for {missing[0]} ({terms})"
    return reached, terms if reached is Health.OK else f"registered, but the dry run gave no proof ({terms})"


def _covered(configuration: Object) -> set[Resource]:
    rules = [rule for webhook in configuration.get("webhooks", ()) for rule in webhook.get("rules", ())]
    names = [(group, name) for rule in rules for group in rule["apiGroups"] for name in rule["resources"]]
    return {Resource(group, name.removesuffix("/*")) for group, name in names}
