"""The policies that a command goes by: the cluster's, and those of --policy."""

from collections.abc import Iterable, Mapping, Sequence

from webhook.commands.common.installed import installed_policies, namespace_labels
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import PolicyLookup, resources_of
from webhook.commands.common.output import warn
from webhook.inputs.policies import check_policies
from webhook.policy.catalog import NamespaceLabels, PolicySet
from webhook.policy.model import NAME_LABEL, Policy


def given_policies(paths: Sequence[str]) -> PolicySet:
    return check_policies(paths, watching=True, required=bool(paths)).policy_set()


def given_labels(labels: Mapping[str, str]) -> NamespaceLabels:
    """With no cluster to ask, every namespace has these labels, and the one that holds its name."""
    return lambda namespace: {**labels, NAME_LABEL: namespace}


def policy_lookup(
    kube: Kube | None, given: PolicySet, refs: Sequence[ResourceRef], *, required: bool = False
) -> PolicyLookup:
    """The cluster's policies, if there is a cluster, with the given ones added or in place of their namesakes."""
    if kube is None:
        return PolicyLookup(given)
    # A wrong name or a missing right is then the one line, with no warning about policies before it.
    next(kube.objects(refs[:1], metadata_only=True), None)
    installed = installed_policies(kube.client, required=required)
    policies = {policy.name: policy for policy in (*installed, *given)}
    own = installed.own_namespace
    return PolicyLookup(
        PolicySet(policies.values(), (*installed.control_plane, *given.control_plane), own),
        namespace_labels(kube.client),
    )


def covered_types(kube: Kube, policies: Iterable[Policy]) -> list[ResourceRef]:
    """The resources that these policies name. A policy holds in the whole cluster, so only -n narrows the search."""
    kube.search_everywhere()
    served, wanted = set(map(str, kube.discovery.resources)), list(map(str, resources_of(policies)))
    for name in wanted:
        if name not in served:
            warn(f"the cluster does not serve {name}, so it is left out")
    return [ResourceRef(name) for name in wanted if name in served]
