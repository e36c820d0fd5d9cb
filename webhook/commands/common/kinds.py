"""Which resource a kind is served as, where there is no cluster to ask."""

from collections.abc import Iterable

from webhook.inputs.manifests import Object
from webhook.kube.resources import ApiResource
from webhook.policy.model import Resource
from webhook.simulator.kinds import built_in_kinds, plurals, spelt_like


def resource_of(served: ApiResource) -> Resource:
    return Resource(served.group, served.name)


def served_as(manifest: Object, known: Iterable[Resource] = ()) -> ApiResource:
    """`known` are the resources that policies name, which show a custom resource's plural."""
    api_version, kind = manifest["apiVersion"], manifest["kind"]
    if f"{api_version} {kind}" in built_in_kinds():
        return _built_in(f"{api_version} {kind}")
    resource = spelt_like(manifest, known) or plurals(manifest)[0]
    namespaced = bool(manifest["metadata"].get("namespace"))
    return ApiResource(resource.group, api_version.rpartition("/")[2], resource.name, kind, namespaced)


def built_in(resource: Resource) -> ApiResource | None:
    """Returns the latest version of a built-in resource, or None for any other."""
    spellings = [spelling for spelling, kind in built_in_kinds().items() if kind.resource == resource]
    return _built_in(max(spellings)) if spellings else None


def _built_in(spelling: str) -> ApiResource:
    kind, (api_version, name) = built_in_kinds()[spelling], spelling.split()
    return ApiResource(kind.group, api_version.rpartition("/")[2], kind.plural, name, kind.namespaced)
