"""The status of an OwnershipPolicy resource."""

import json
from datetime import datetime

from webhook.cluster.policy_state import Fault, PolicyState
from webhook.kube.client import Object

_MESSAGE_LENGTH = 4096
_LARGEST_COPY = 400_000
"""The most bytes of spec that are copied to `inForce`. etcd's 1.5 MB must hold the copy and the next spec."""
_CONFIRM_SECONDS = 60
_CONFIRMATION = ("confirmedAt", "confirmEverySeconds")


def confirmation(now: datetime, policies: int) -> Object:
    """The fields that say that a pod is at work. However many policies there are, they take one write a second."""
    return dict(zip(_CONFIRMATION, (f"{now:%FT%TZ}", max(_CONFIRM_SECONDS, policies)), strict=True))


def is_overdue(status: Object, now: datetime, intervals: int = 2) -> bool:
    """Whether no pod has confirmed the policy for so many of its intervals."""
    if not status.keys() >= set(_CONFIRMATION):
        return True
    age = now - datetime.fromisoformat(status["confirmedAt"])
    return bool(age.total_seconds() >= intervals * status["confirmEverySeconds"])


def wanted_status(state: PolicyState, obstacle: Fault | None, now: datetime) -> Object:
    """Returns the status to store, with its confirmation unchanged. `obstacle` keeps the policy from working."""
    metadata = state.resource["metadata"]
    old = state.resource.get("status", {})
    fault = state.fault or obstacle
    version = state.in_force
    message = fault.message[:_MESSAGE_LENGTH] if fault else "the policy is in force"
    if version and version.generation != metadata["generation"]:
        message += f" (generation {version.generation} stays in force)"
    ready = "False" if fault else "True"
    since = [each["lastTransitionTime"] for each in old.get("conditions", ()) if each["status"] == ready]
    new: Object = {
        "observedGeneration": metadata["generation"],
        "conditions": [
            {
                "type": "Ready",
                "status": ready,
                "reason": fault.reason if fault else "InForce",
                "message": message,
                "observedGeneration": metadata["generation"],
                "lastTransitionTime": since[0] if since else f"{now:%FT%TZ}",
            }
        ],
    }
    if version and len(json.dumps(version.policy.document["spec"])) <= _LARGEST_COPY:
        new["inForce"] = {"generation": version.generation, "spec": version.policy.document["spec"]}
    return new | {key: old[key] for key in _CONFIRMATION if key in old}


def status_patch(state: PolicyState, status: Object) -> list[Object]:
    return [
        # Setting the version that was read turns a lost race into a 409.
        {"op": "replace", "path": "/metadata/resourceVersion", "value": state.resource["metadata"]["resourceVersion"]},
        {"op": "add", "path": "/status", "value": status},
    ]
