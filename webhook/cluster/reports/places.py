"""Which report holds which rows.

Tenants read the OwnershipReport of their namespace, so it holds only rows about objects that they may read. All other
rows are in ClusterOwnershipReports, which no built-in role but cluster-admin may read.
"""

from typing import NamedTuple

from webhook.cluster.viewers import Viewers
from webhook.kube.client import Object
from webhook.kube.resources import CLUSTER_REPORTS, REPORTS, ApiResource

REPORT_NAME = "fieldkeeper"
"""The name of each namespace's OwnershipReport."""
COVERAGE_NAME = "coverage"
"""The name of the OwnershipReport in Fieldkeeper's own namespace that says when the pods were counting."""


class Place(NamedTuple):
    """One report. With no namespace, it is a ClusterOwnershipReport."""

    namespace: str
    name: str

    @classmethod
    def of(cls, stored: Object) -> "Place":
        return cls(stored["metadata"].get("namespace") or "", stored["metadata"]["name"])

    @property
    def resource(self) -> ApiResource:
        return REPORTS if self.namespace else CLUSTER_REPORTS

    @property
    def metadata(self) -> Object:
        return {"name": self.name, "namespace": self.namespace} if self.namespace else {"name": self.name}

    def __str__(self) -> str:
        where = f" in {self.namespace}" if self.namespace else ""
        return f"the {self.resource.kind} {self.name}{where}"


def place_for(viewers: Viewers, namespace: str, resource: str) -> Place:
    """Where the rows about one object go. A Namespace counts as being in itself."""
    if viewers.may_read_in(namespace, resource):
        return Place(namespace, REPORT_NAME)
    return Place("", f"namespace.{namespace}" if namespace else "cluster")


def place_for_withdrawn(namespace: str) -> Place:
    """Where rows go that were in a namespace's report, and that its viewers may not read."""
    return Place("", f"withdrawn.{namespace}")
