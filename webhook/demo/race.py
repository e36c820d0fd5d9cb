"""The race: a portal updates one label and reads it back, while the operator goes round all namespaces."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from webhook.demo.operator import NAMESPACES, SELECTOR, Operator
from webhook.sandbox import Cluster

PORTAL = "self-service/portal-api"
OPERATOR = "operators/pipelines"
LABEL = "example/service"
TENANTS = 150
ROUNDS = 50
CONTESTED = f"tenant-{TENANTS:03}"
# The portal reads back after this many of the operator's patches, not after a time, so any machine shows the same.
PATCHES_PER_ROUND = 35


@dataclass(frozen=True)
class Round:
    wrote: str
    read: str | None
    credited: list[str]  # who holds the label in managedFields, at the reading

    @property
    def lost(self) -> bool:
        return self.read != self.wrote


@dataclass(frozen=True)
class RaceResult:
    rounds: list[Round]
    patches: int
    delivered: int
    stripped: int
    refused: int

    @property
    def lost(self) -> int:
        return sum(each.lost for each in self.rounds)


def prepare(cluster: Cluster) -> None:
    """Two service accounts that may write namespaces, and the portal's tenants."""
    rule = {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "list", "watch", "create", "patch"]}
    role = {"metadata": {"name": "namespace-writer"}, "rules": [rule]}
    cluster.admin.create("/apis/rbac.authorization.k8s.io/v1/clusterroles", role).check()
    for account in OPERATOR, PORTAL:
        cluster.service_account(account, "namespace-writer")
    portal = cluster.client(PORTAL)
    cluster.api_server.wait_until(lambda: portal.get(f"{NAMESPACES}/default").ok)
    for number in range(1, TENANTS + 1):
        metadata = {"name": f"tenant-{number:03}", "labels": {SELECTOR: "true", LABEL: "updated-0"}}
        portal.create(NAMESPACES, {"metadata": metadata}).check()


def set_label(cluster: Cluster, value: str) -> None:
    cluster.client(PORTAL).patch(f"{NAMESPACES}/{CONTESTED}", {"metadata": {"labels": {LABEL: value}}}).check()


def race(cluster: Cluster, on_round: Callable[[Round], None]) -> RaceResult:
    """A write of the portal's that fails ends the race with an error."""
    operator = Operator(cluster.client(OPERATOR))
    rounds = []
    with operator.running():
        for number in range(1, ROUNDS + 1):
            value = f"updated-{number}"
            set_label(cluster, value)
            operator.wait_for_patches(PATCHES_PER_ROUND)
            metadata = cluster.client(PORTAL).get(f"{NAMESPACES}/{CONTESTED}").check()["metadata"]
            rounds.append(Round(value, metadata["labels"].get(LABEL), _credited(metadata)))
            on_round(rounds[-1])
    return RaceResult(rounds, operator.patches, operator.delivered, operator.stripped, operator.refused)


def faults(unprotected: RaceResult, protected: RaceResult, outage: RaceResult) -> list[str]:
    """Returns the reasons why the three runs do not show the race and its cure."""
    found = []
    if not unprotected.lost:
        found.append("The unprotected run lost no update, so it did not show the race.")
    if protected.lost:
        found.append(f"The protected run lost {protected.lost} of the portal's updates.")
    if missing := protected.patches - protected.delivered:
        found.append(f"The protected run lost {missing} of the operator's own labels.")
    if outage.lost:
        found.append(f"The run with the webhook killed lost {outage.lost} of the portal's updates.")
    if not outage.refused:
        found.append("The run with the webhook killed refused no write, so it did not show the race.")
    if missing := outage.patches - outage.delivered - outage.refused:
        found.append(f"The run with the webhook killed lost {missing} of the operator's own labels unnoticed.")
    return found


def _credited(metadata: dict[str, Any]) -> list[str]:
    return [
        entry["manager"]
        for entry in metadata.get("managedFields", [])
        if f"f:{LABEL}" in entry["fieldsV1"].get("f:metadata", {}).get("f:labels", {})
    ]
