"""What the pods note for `fieldkeeper status`: past outages, and whether the registration is up to date.

The note is an annotation of the pods' Lease, so it outlasts every pod and leaves with the release. Its format only
ever gains fields.
"""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from webhook.cluster.lease import LEASE_SECONDS, renewed_at
from webhook.kube.client import KubeClient, Object
from webhook.kube.resources import LEASES
from webhook.policy.model import Policy

ANNOTATION = "fieldkeeper.dev/journal"
MAX_OUTAGES = 25
"""How many outages of each cause are kept."""

DOWN = "down"
UNREACHABLE = "unreachable"
LATE = "late"
PAUSED = "paused"

_JOINING_GAP = timedelta(seconds=10)

Moment = Annotated[datetime, Meta(tz=True)]


class Outage(Struct, frozen=True, order=True):
    """A time in which writes may have gone unchecked. One that still lasts has its end moved on every few seconds."""

    start: Moment
    """The last time at which all was known to be well."""
    end: Moment
    cause: str
    """It is DOWN if no pod ran, UNREACHABLE if a probe failed, LATE if a pod was too slow, or PAUSED."""


class Journal(Struct, rename="camel", omit_defaults=True):
    outages: list[Outage] = []
    """The oldest comes first."""
    problems: list[str] = []
    """Each is a sentence on why a policy is not registered as it is written."""
    policy_digest: str = ""
    """It stands for the chart's policies and the policy resources from which the webhooks were last derived."""
    was_reached: bool = False
    """Until the API server has reached a pod once, the install is still starting, and that is no outage."""
    renewed: Moment | None = None
    """When a pod last renewed the Lease. It comes from the Lease's spec, and is not stored in the note."""

    def is_current(self, policies: Iterable[Policy]) -> bool:
        """Says whether the registered webhooks were derived from these policies."""
        return self.policy_digest == digest_of(policies)

    def silent_since(self, now: datetime) -> datetime | None:
        """Returns the last sign of life, if no pod has renewed the Lease in time."""
        if self.renewed and now - self.renewed > timedelta(seconds=LEASE_SECONDS):
            return self.renewed
        return None


def read_journal(client: KubeClient, namespace: str, name: str) -> Journal | None:
    """Returns None if no pod has written one."""
    lease = client.find(LEASES, name, namespace)
    journal = journal_in(lease)
    return msgspec.structs.replace(journal, renewed=renewed_at(lease)) if lease and journal else None


def journal_in(lease: Object | None) -> Journal | None:
    """Returns None for a damaged note too, which the pods then write anew."""
    text = lease["metadata"].get("annotations", {}).get(ANNOTATION, "") if lease else ""
    try:
        return msgspec.json.decode(text, type=Journal)
    except msgspec.DecodeError:
        return None


def digest_of(policies: Iterable[Policy]) -> str:
    specs = {policy.name: policy.document.get("spec") for policy in policies}
    return hashlib.sha256(json.dumps(specs, sort_keys=True, default=str).encode()).hexdigest()[:16]


def joined(outages: Iterable[Outage]) -> list[Outage]:
    """Joins the outages of one cause that overlap or nearly touch, and keeps the newest of each cause."""
    by_cause: dict[str, list[Outage]] = {}
    for outage in sorted(outages):
        earlier = by_cause.setdefault(outage.cause, [])
        if earlier and outage.start <= earlier[-1].end + _JOINING_GAP:
            earlier[-1] = Outage(earlier[-1].start, max(earlier[-1].end, outage.end), outage.cause)
        else:
            earlier.append(outage)
    return sorted(outage for same_cause in by_cause.values() for outage in same_cause[-MAX_OUTAGES:])
