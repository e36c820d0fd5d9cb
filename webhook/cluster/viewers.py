"""What the role `view` may read. Reports and Events show its holders nothing else."""

from webhook.cluster.tasks import Task
from webhook.kube.client import KubeClient, Object
from webhook.kube.resources import CLUSTER_ROLES

ROLES = ("view", "system:aggregate-to-view")
"""The second holds the rules for built-in kinds, which a controller copies into the first."""
_REFRESH_SECONDS = 30


class Viewers:
    """Until the roles have been read, viewers are taken to read nothing."""

    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self.readable: frozenset[tuple[str, str]] | None = None
        """Pairs of an API group and a resource. Either may be `*`."""

    def start(self) -> None:
        Task("viewers", self.refresh, every=_REFRESH_SECONDS).start()

    def refresh(self) -> None:
        roles = [self._client.find(CLUSTER_ROLES, name) or {} for name in ROLES]
        rules = [rule for role in roles for rule in role.get("rules") or () if _reads_every_object(rule)]
        self.readable = frozenset(
            (group, resource)
            for rule in rules
            for group in rule.get("apiGroups") or ()
            for resource in rule.get("resources") or ()
        )

    def may_read(self, resource: str) -> bool:
        """`resource` is spelt as in an audit line, such as `deployments.apps`."""
        name, _, group = resource.partition(".")
        return not {(group, name), (group, "*"), ("*", name), ("*", "*")}.isdisjoint(self.readable or ())

    def may_read_in(self, namespace: str, resource: str) -> bool:
        """Whether a viewer of that namespace may read the object. It may read none that has no namespace."""
        return bool(namespace) and self.may_read(resource)


def _reads_every_object(rule: Object) -> bool:
    return not rule.get("resourceNames") and not {"get", "list", "*"}.isdisjoint(rule["verbs"])
