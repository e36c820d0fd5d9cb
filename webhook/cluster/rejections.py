"""Finds the rules that a cluster refuses to register, as GKE Autopilot does, so that the rest can be registered."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from webhook.policy.catalog import PolicySet
from webhook.policy.model import Resource

RETRY_SECONDS = 60


class Coverage(NamedTuple):
    """One resource of one policy, which is the least that can be left out."""

    resource: Resource
    policy: str


Refusal = Callable[[PolicySet], str]
"""Asks by a dry run why the cluster would refuse the webhooks of these policies. It is empty if it would take them."""


@dataclass(frozen=True)
class Rejections:
    policies: PolicySet
    accepted: PolicySet
    """The policies without what was rejected."""
    reasons: dict[Coverage, str]
    found_at: float = field(default_factory=time.monotonic)

    def hold_for(self, policies: PolicySet) -> bool:
        return policies is self.policies and time.monotonic() - self.found_at < RETRY_SECONDS

    def by_policy(self) -> dict[str, str]:
        """Returns a sentence for each policy that has lost a resource."""
        sentences: dict[str, list[str]] = {}
        for (resource, policy), reason in self.reasons.items():
            sentence = f"the cluster rejects its webhook for {resource}, which is not protected: {reason}"
            sentences.setdefault(policy, []).append(sentence)
        return {policy: "; ".join(each) for policy, each in sentences.items()}


def find_rejections(policies: PolicySet, refusal: Refusal) -> Rejections | None:
    """Returns None if no single rule is at fault, as when the pod may not write the configurations at all."""

    def search(part: list[Coverage]) -> dict[Coverage, str]:
        if not part or not (reason := refusal(_only(policies, part))):
            return {}
        if len(part) == 1:
            return {part[0]: reason}
        middle = len(part) // 2
        return search(part[:middle]) | search(part[middle:])

    if refusal(_only(policies, ())):
        return None
    everything = sorted(Coverage(resource, policy.name) for policy in policies for resource in policy.match.resources)
    reasons = search(everything)
    return Rejections(policies, _only(policies, set(everything) - reasons.keys()), reasons) if reasons else None


def _only(policies: PolicySet, part: Collection[Coverage]) -> PolicySet:
    wanted = set(part)
    narrowed = []
    for policy in policies:
        if resources := tuple(each for each in policy.match.resources if (each, policy.name) in wanted):
            narrowed.append(replace(policy, match=replace(policy.match, resources=resources)))
    return PolicySet(narrowed, policies.control_plane, policies.own_namespace, policies.scale_paths)
