"""The policies that a cluster holds: the chart's, in its ConfigMap, and the custom resources."""

from collections.abc import Iterator
from functools import lru_cache

from webhook.cluster.chart_policies import GOOD_SUFFIX, chart_of, mistakes_in, read_chart
from webhook.cluster.policy_state import PolicyVersions
from webhook.cluster.served import ServedResources
from webhook.commands.common.kinds import resource_of
from webhook.commands.common.output import warn
from webhook.inputs.policies import Report
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError
from webhook.kube.resources import CONFIG_MAPS, MUTATING, NAMESPACES, POLICIES, ApiResource
from webhook.policy.catalog import Labels, NamespaceLabels, PolicySet

CHART_LABEL = "app.kubernetes.io/name=fieldkeeper"
_NAMESPACE_ANNOTATION = "fieldkeeper.dev/namespace"


def installed_policies(client: KubeClient, *, required: bool = False) -> PolicySet:
    """Reads the policies in force. A missing right is only a warning, unless the policies are `required`."""
    served = ServedResources(client)
    chart = Report()
    homes = set()
    refused: list[ApiResource] | None = None if required else []
    # Any tenant can make a ConfigMap that looks like the chart's, but none can make a webhook configuration.
    for configuration in _listed(client, MUTATING, refused, labels=CHART_LABEL):
        if home := namespace_of(configuration):
            homes.add(home)
            name = f"{configuration['metadata']['name']}-policies"
            found = _config_map(client, home, name, refused)
            mistakes = mistakes_in(chart_of(found)) if found else ""
            if mistakes and (good := last_good(_config_map(client, home, name + GOOD_SUFFIX, refused))):
                warn(f"the chart's policies have a mistake, so the last good ones are in force: {mistakes}")
                found = good
            if found:
                read_chart(found, chart)
    for error in chart.errors:
        warn(f"a policy is left out: {error}")

    versions = PolicyVersions(served, {policy.name for policy in chart.policies})
    custom = [state.in_force.policy for state in versions.states(_listed(client, POLICIES, refused)) if state.in_force]
    if refused and not served.lacks(resource_of(POLICIES)):  # without the CRD, there is nothing to miss
        warn(f"policies may be left out, since you may not list {' or '.join(map(str, refused))}")
    return PolicySet(
        [*chart.policies, *custom], chart.control_plane, own_namespace=homes.pop() if len(homes) == 1 else ""
    )


def last_good(copy: Object | None) -> Object | None:
    """Returns the pods' copy of the chart's last good policies, if they have filled it."""
    return copy if copy and copy.get("data") else None


def namespace_of(configuration: Object) -> str:
    """Where the pods behind a webhook configuration run. It has no webhooks while it is paused, or still new."""
    services = (webhook["clientConfig"].get("service", {}) for webhook in configuration.get("webhooks", ()))
    annotations = configuration["metadata"].get("annotations", {})
    named = [*(service.get("namespace") for service in services), annotations.get(_NAMESPACE_ANNOTATION)]
    return next(filter(None, named), "")


def namespace_labels(client: KubeClient) -> NamespaceLabels:
    """Looks up a namespace's labels. `PolicySet.matching` asks only if a policy has a namespaceSelector."""

    @lru_cache(maxsize=256)  # a list comes in order of namespace
    def labels_of(name: str) -> Labels | None:
        namespace = client.find(NAMESPACES, name)
        return None if namespace is None else dict(namespace["metadata"].get("labels") or {})

    return labels_of


def _config_map(client: KubeClient, namespace: str, name: str, refused: list[ApiResource] | None) -> Object | None:
    return next(_listed(client, CONFIG_MAPS, refused, namespace=namespace, fields=f"metadata.name={name}"), None)


def _listed(
    client: KubeClient, resource: ApiResource, refused: list[ApiResource] | None, **where: str
) -> Iterator[Object]:
    try:
        yield from client.objects(resource, **where)
    except ApiError as error:
        if error.status == 403 and refused is not None:
            refused.append(resource)
        elif error.status != 404:  # which means that the CRD is not installed
            raise
