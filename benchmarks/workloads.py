"""The objects that are written, and the write that is stripped."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tools.harness.traffic import NAMESPACES, OPERATOR_LABEL, PORTAL_LABEL
from webhook.sandbox import Cluster, policy, wait_for

Json = dict[str, Any]

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
LISTINGS = "/apis/example.com/v1/namespaces/default/listings"
# The job that ownership.rego does.
ALL_METADATA = [{"labels": ["*"], "annotations": ["*"]}]


@dataclass(frozen=True)
class Workload:
    """The portal creates each object. The operator then changes some of the portal's values, and its own."""

    name: str
    resource: str
    collection: str
    rules: list[Json]
    objects: int
    create: Callable[[Cluster, str], object]
    write: Callable[[int], Json]  # the operator's nth merge patch
    protected: Callable[[Json], object]  # what must be as it was before the write
    delivered: Callable[[Json], object]  # what must be as the operator sent it
    is_recorded: bool = True  # if not, each object is older than the install, and is written only once

    def policy(self) -> Json:
        return policy("measured", self.resource, action="Strip", rules=self.rules)


def labelled(name: str, **more: str) -> Json:
    """Metadata as a self-service portal leaves it."""
    labels = {
        PORTAL_LABEL: "current",
        "example/team": f"team-of-{name}",
        "example/cost-centre": "cc-4711",
        "app.kubernetes.io/managed-by": "portal",
        "app.kubernetes.io/part-of": "storefront",
        **more,
    }
    annotations = {"example/contact": f"{name}@example.com", "example/description": f"Made on request, for {name}"}
    return {"name": name, "labels": labels, "annotations": annotations}


def stale_labels(number: int, keys: tuple[str, ...] = ()) -> Json:
    stale = dict.fromkeys((PORTAL_LABEL, *keys), f"stale-{number}")
    return {"metadata": {"labels": {**stale, OPERATOR_LABEL: f"pass-{number}"}}}


def _foreign_labels(item: Json) -> object:
    """The labels that are not the operator's, who claims the portal's, and all that the other writers claim."""
    metadata = item["metadata"]
    claimants = [
        entry["manager"]
        for entry in metadata["managedFields"]
        if f"f:{PORTAL_LABEL}" in entry["fieldsV1"].get("f:metadata", {}).get("f:labels", {})
    ]
    labels = {key: value for key, value in metadata["labels"].items() if key != OPERATOR_LABEL}
    return labels, claimants, _foreign_claims(item)


def _foreign_claims(item: Json) -> object:
    entries = item["metadata"]["managedFields"]
    return {each["manager"]: each["fieldsV1"] for each in entries if each["manager"] not in ("operator", "fieldkeeper")}


def _own_label(item: Json) -> object:
    return item["metadata"]["labels"].get(OPERATOR_LABEL)


def _label_workload(
    name: str,
    resource: str,
    collection: str,
    objects: int,
    create: Callable[[Cluster, str], object],
    write: Callable[[int], Json] = stale_labels,
) -> Workload:
    return Workload(name, resource, collection, ALL_METADATA, objects, create, write, _foreign_labels, _own_label)


def create_namespace(cluster: Cluster, name: str) -> None:
    cluster.client("portal").create(NAMESPACES, {"metadata": labelled(name)}).check()


def create_deployment(cluster: Cluster, name: str) -> None:
    def container(role: str) -> Json:
        probe = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}
        return {
            "name": role,
            "image": f"registry.example.com/{name}/{role}:1.4.2",
            "env": [{"name": f"{role.upper()}_SETTING_{n}", "value": f"value-{n}-of-{name}"} for n in range(14)],
            "ports": [{"name": role, "containerPort": 8080}],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
            "readinessProbe": probe,
            "livenessProbe": probe,
        }

    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container("app"), container("proxy")]}}
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": name}}, "template": template}
    cluster.client("portal").create(DEPLOYMENTS, {"metadata": labelled(name), "spec": spec}).check()


def _create_large_config_map(cluster: Cluster, name: str) -> None:
    noise = random.Random(name)
    data = {f"part-{n}.conf": "".join(f"{noise.randbytes(24).hex()}=\n" for _ in range(1000)) for n in range(20)}
    cluster.client("portal").create(CONFIG_MAPS, {"metadata": labelled(name), "data": data}).check()


NAMESPACE = _label_workload("namespace", "namespaces", NAMESPACES, 150, create_namespace)
OLDER_NAMESPACE = replace(NAMESPACE, name="older-namespace", is_recorded=False)
DEPLOYMENT = _label_workload("deployment", "deployments.apps", DEPLOYMENTS, 50, create_deployment)
CONFIG_MAP = _label_workload("configmap", "configmaps", CONFIG_MAPS, 4, _create_large_config_map)


def many_labels(count: int) -> Workload:
    """The operator overwrites every tenth label."""
    keys = tuple(f"example/key-{n:05}" for n in range(count))

    def create(cluster: Cluster, name: str) -> None:
        metadata = labelled(name, **dict.fromkeys(keys, "current"))
        cluster.client("portal").create(CONFIG_MAPS, {"metadata": metadata}).check()

    return _label_workload(
        f"labels-{count}", "configmaps", CONFIG_MAPS, 1, create, lambda number: stale_labels(number, keys[::10])
    )


def many_managers(count: int) -> Workload:
    """Each manager has applied one label, and the operator overwrites every tenth."""
    keys = tuple(f"example/key-{n:05}" for n in range(count))

    def create(cluster: Cluster, name: str) -> None:
        cluster.client("portal").create(CONFIG_MAPS, {"metadata": labelled(name)}).check()
        for number, key in enumerate(keys):
            body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {key: "current"}}}
            cluster.client("gitops").patch(f"{CONFIG_MAPS}/{name}", body, "apply", fieldManager=f"app-{number}").check()

    return _label_workload(
        f"managers-{count}", "configmaps", CONFIG_MAPS, 1, create, lambda number: stale_labels(number, keys[::10])
    )


def long_list(field: str, count: int) -> Workload:
    """The operator sends the list without every tenth item, and with one of its own. `field` is keyed or split."""
    items = [{"name": f"item-{n:05}", "value": "current"} for n in range(count)]
    rest = [item for n, item in enumerate(items) if n % 10]
    rule = {"paths": [f"/spec/{field}"], **({"split": {"keys": ["name"]}} if field == "split" else {})}

    def create(cluster: Cluster, name: str) -> None:
        _define_listings(cluster)
        body = {"apiVersion": "example.com/v1", "kind": "Listing", "metadata": {"name": name}, "spec": {field: items}}
        cluster.client("portal").create(LISTINGS, body).check()

    return Workload(
        f"{field}-{count}",
        "listings.example.com",
        LISTINGS,
        [rule],
        1,
        create,
        lambda number: {"spec": {field: [*rest, {"name": "own", "value": f"pass-{number}"}]}},
        lambda listing: (
            [item for item in listing["spec"][field] if item["name"] != "own"],
            _foreign_claims(listing) if field == "keyed" else None,  # an atomic list's claim moves as a whole
        ),
        lambda listing: [item for item in listing["spec"][field] if item["name"] == "own"],
    )


def _define_listings(cluster: Cluster) -> None:
    text = {"type": "string"}
    item = {"type": "object", "required": ["name"], "properties": {"name": text, "value": text}}
    atomic = {"type": "array", "items": item}
    keyed = {**atomic, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    spec = {"type": "object", "properties": {"keyed": keyed, "split": atomic}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "listings.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": "listings", "kind": "Listing"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/listings.example.com"
    cluster.admin.patch(path, definition, "apply", fieldManager="benchmark").check()
    wait_for("the Listing resource", lambda: cluster.admin.get(LISTINGS).ok)


def other_policies(count: int) -> list[Json]:
    """Policies that miss the measured namespaces: by resource, by name, by glob and by label, a quarter each."""

    def missing(number: int) -> Json:
        matches: list[Json] = [
            {"resources": [f"kind{number}s.example.com"]},
            {"names": [f"team-{number}"]},
            {"names": [f"team-{number}-*"]},
            {"objectSelector": {"matchLabels": {"example/team": f"team-{number}"}}},
        ]
        rules = [{"labels": [f"team-{number}.example.com/*", PORTAL_LABEL]}]
        return policy(f"other-{number}", "namespaces", action="Deny", match=matches[number % 4], rules=rules)

    return [missing(number) for number in range(count)]
