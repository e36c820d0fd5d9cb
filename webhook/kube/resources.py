"""A resource of the API, and those that Fieldkeeper itself uses."""

from dataclasses import dataclass, field
from urllib.parse import quote


@dataclass(frozen=True)
class ApiResource:
    group: str
    version: str
    name: str
    kind: str
    namespaced: bool
    verbs: frozenset[str] = field(default=frozenset(), compare=False)
    aliases: frozenset[str] = field(default=frozenset(), compare=False)
    """The singular and the short names."""

    def __str__(self) -> str:
        """As kubectl and policies spell it: `namespaces`, `deployments.apps`."""
        return f"{self.name}.{self.group}" if self.group else self.name

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        """A cluster-scoped resource ignores the namespace. For any other, none means all."""
        scope = ["namespaces", namespace] if self.namespaced and namespace else []
        parts = [quote(part, safe="") for part in (*scope, self.name, name, subresource) if part]
        return "/".join(["/apis" if self.group else "/api", self.api_version, *parts])


_ADMISSION = "admissionregistration.k8s.io"

CLUSTER_REPORTS = ApiResource("fieldkeeper.dev", "v1alpha1", "clusterownershipreports", "ClusterOwnershipReport", False)
CLUSTER_ROLES = ApiResource("rbac.authorization.k8s.io", "v1", "clusterroles", "ClusterRole", False)
CONFIG_MAPS = ApiResource("", "v1", "configmaps", "ConfigMap", True)
CRDS = ApiResource("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition", False)
EVENTS = ApiResource("", "v1", "events", "Event", True)
LEASES = ApiResource("coordination.k8s.io", "v1", "leases", "Lease", True)
MUTATING = ApiResource(_ADMISSION, "v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", False)
NAMESPACES = ApiResource("", "v1", "namespaces", "Namespace", False)
PODS = ApiResource("", "v1", "pods", "Pod", True)
POLICIES = ApiResource("fieldkeeper.dev", "v1alpha1", "ownershippolicies", "OwnershipPolicy", False)
REPORTS = ApiResource("fieldkeeper.dev", "v1alpha1", "ownershipreports", "OwnershipReport", True)
SECRETS = ApiResource("", "v1", "secrets", "Secret", True)
SERVICE_ACCOUNTS = ApiResource("", "v1", "serviceaccounts", "ServiceAccount", True)
VALIDATING = ApiResource(_ADMISSION, "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", False)
