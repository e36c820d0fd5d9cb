"""Which version of each OwnershipPolicy resource is in force, and what is wrong with it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from webhook.cluster.served import ServedResources
from webhook.kube.client import Object
from webhook.kube.resources import POLICIES
from webhook.policy.futile import futile
from webhook.policy.model import Policy
from webhook.policy.parse.policy import PolicyError, parse_policy
from webhook.text import did_you_mean


@dataclass(frozen=True)
class Fault:
    """The reason and message of a Ready condition that is False."""

    reason: str
    message: str


@dataclass(frozen=True)
class PolicyVersion:
    generation: int
    policy: Policy


@dataclass(frozen=True)
class PolicyState:
    """An OwnershipPolicy resource, and what Fieldkeeper made of it."""

    resource: Object
    in_force: PolicyVersion | None
    fault: Fault | None


class PolicyVersions:
    """Remembers each policy's last good version. `status.inForce` carries it across restarts and between replicas."""

    def __init__(self, served: ServedResources, taken_names: Collection[str]) -> None:
        self._served = served
        self.taken_names = taken_names
        self._last_good: dict[str, PolicyVersion] = {}
        self._parsed: dict[tuple[str, int], PolicyVersion | Fault] = {}

    def states(self, resources: Iterable[Object]) -> list[PolicyState]:
        states = [self._state(each) for each in sorted(resources, key=lambda each: each["metadata"]["name"])]
        self._forget_all_but(states)
        return states

    def _state(self, resource: Object) -> PolicyState:
        metadata = resource["metadata"]
        if metadata["name"] in self.taken_names:
            message = "a policy from the chart or a file has this name; edit that one, or rename this one"
            return PolicyState(resource, None, Fault("NameTaken", message))
        previous = self._previous(resource)
        current = self._parse(metadata, metadata["generation"], resource.get("spec"))
        if isinstance(current, Fault):
            return PolicyState(resource, previous, current)
        fault = self.unserved(current.policy)
        if previous and fault and self._looks_misspelt(previous.policy, current.policy):
            return PolicyState(resource, previous, fault)
        self._last_good[metadata["uid"]] = current
        if not fault and (problems := list(futile(current.policy))):
            fault = Fault("FutileRule", "; ".join(map(str, problems)))
        return PolicyState(resource, current, fault)

    def _previous(self, resource: Object) -> PolicyVersion | None:
        metadata = resource["metadata"]
        stored = resource.get("status", {}).get("inForce")
        candidates = [
            self._last_good.get(metadata["uid"]),
            stored and self._parse(metadata, stored["generation"], stored["spec"]),
        ]
        versions = [each for each in candidates if isinstance(each, PolicyVersion)]
        return max(versions, key=lambda version: version.generation, default=None)

    def _parse(self, metadata: Object, generation: int, spec: object) -> PolicyVersion | Fault:
        key = metadata["uid"], generation
        if key not in self._parsed:
            document = {
                "apiVersion": POLICIES.api_version,
                "kind": POLICIES.kind,
                "metadata": {"name": metadata["name"]},
                "spec": spec,
            }
            try:
                self._parsed[key] = PolicyVersion(generation, parse_policy(document, watching=True))
            except PolicyError as error:
                self._parsed[key] = Fault("Invalid", "; ".join(str(error).splitlines()))
            except Exception as error:  # Not even a bug that one policy sets off may stop the others.
                self._parsed[key] = Fault("Invalid", f"Fieldkeeper failed to read it: {error!r}")
        return self._parsed[key]

    def unserved(self, policy: Policy) -> Fault | None:
        causes = [
            f"the cluster does not serve {resource}"
            + (did_you_mean(str(resource), self._served.neighbours(resource)) or "; install its CRD, or fix the name")
            for resource in policy.match.resources
            if self._served.lacks(resource)
        ]
        return Fault("ResourceNotServed", "; ".join(causes)) if causes else None

    def _looks_misspelt(self, previous: Policy, current: Policy) -> bool:
        """True if the edit gives up a resource that exists for one that does not.

        Any other edit takes effect: a CRD that is still awaited must not keep a policy from being relaxed.
        """
        before = set(previous.match.resources)
        after = set(current.match.resources)
        return any(map(self._served.lacks, after - before)) and not all(map(self._served.lacks, before - after))

    def _forget_all_but(self, states: list[PolicyState]) -> None:
        oldest = {
            each.resource["metadata"]["uid"]: (each.in_force and each.in_force.generation)
            or each.resource["metadata"]["generation"]
            for each in states
        }
        self._last_good = {uid: version for uid, version in self._last_good.items() if uid in oldest}
        self._parsed = {
            (uid, generation): parsed
            for (uid, generation), parsed in self._parsed.items()
            if uid in oldest and generation >= oldest[uid]
        }
