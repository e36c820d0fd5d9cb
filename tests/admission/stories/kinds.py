"""The kinds of object that stories are about, with the custom ones' definitions."""

from typing import NamedTuple

from webhook.sandbox import wait_for

NAMESPACE = "default"


class StoryKind(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool = True

    @property
    def resource(self):
        group = self.api_version.rpartition("/")[0]
        return f"{self.plural}.{group}" if group else self.plural

    def collection(self, version=None, namespace=NAMESPACE):
        group, _, own = self.api_version.rpartition("/")
        root = f"/apis/{group}" if group else "/api"
        return f"{root}/{version or own}{f'/namespaces/{namespace}' * self.namespaced}/{self.plural}"


KINDS = {
    "Namespace": StoryKind("v1", "namespaces", namespaced=False),
    "Node": StoryKind("v1", "nodes", namespaced=False),
    "ConfigMap": StoryKind("v1", "configmaps"),
    "Pod": StoryKind("v1", "pods"),
    "ReplicationController": StoryKind("v1", "replicationcontrollers"),
    "Secret": StoryKind("v1", "secrets"),
    "Service": StoryKind("v1", "services"),
    "ServiceAccount": StoryKind("v1", "serviceaccounts"),
    "Deployment": StoryKind("apps/v1", "deployments"),
    "HorizontalPodAutoscaler": StoryKind("autoscaling/v2", "horizontalpodautoscalers"),
    "ClusterRole": StoryKind("rbac.authorization.k8s.io/v1", "clusterroles", namespaced=False),
    "DaemonSet": StoryKind("apps/v1", "daemonsets"),
    "StatefulSet": StoryKind("apps/v1", "statefulsets"),
    "CronJob": StoryKind("batch/v1", "cronjobs"),
    "NetworkPolicy": StoryKind("networking.k8s.io/v1", "networkpolicies"),
    "PodDisruptionBudget": StoryKind("policy/v1", "poddisruptionbudgets"),
    "Ingress": StoryKind("networking.k8s.io/v1", "ingresses"),
    "RoleBinding": StoryKind("rbac.authorization.k8s.io/v1", "rolebindings"),
    "CustomResourceDefinition": StoryKind("apiextensions.k8s.io/v1", "customresourcedefinitions", namespaced=False),
    "Gateway": StoryKind("stories.example.com/v1", "gateways"),
    "Widget": StoryKind("stories.example.com/v1", "widgets"),
    "Gadget": StoryKind("stories.example.com/v1", "gadgets"),
}

_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}


def _keyed(keys, **properties):
    required = [key for key in keys if "default" not in properties[key]]
    item = {"type": "object", "required": required, "properties": properties}
    return {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys, "items": item}


_GADGET = {
    "type": "object",
    "properties": {
        "size": _NUMBER,
        "ratio": {"type": "number"},
        "mode": _TEXT | {"default": "auto"},
        "note": _TEXT | {"nullable": True},
        "tags": {"type": "array", "x-kubernetes-list-type": "set", "items": _TEXT},
        "codes": {"type": "array", "x-kubernetes-list-type": "set", "items": _NUMBER},
        "args": {"type": "array", "items": _TEXT},
        "options": {"type": "object", "additionalProperties": _TEXT},
        "selector": {"type": "object", "x-kubernetes-map-type": "atomic", "additionalProperties": _TEXT},
        "ports": _keyed(["port", "protocol"], port=_NUMBER, protocol=_TEXT | {"default": "TCP"}, name=_TEXT),
        "steps": _keyed(["name"], name=_TEXT, image=_TEXT, env=_keyed(["name"], name=_TEXT, value=_TEXT)),
    },
}
_LISTENERS = _keyed(["name"], name=_TEXT, port=_NUMBER, **{"from": _TEXT | {"default": "Same"}})
_LISTENERS["items"] |= _ANYTHING | {"required": ["name", "port"]}


def _definition(kind, spec, **subresources):
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": _ANYTHING}}}
    version = {"served": True, "schema": schema, "subresources": {"status": {}, **subresources}}
    return {
        "metadata": {"name": KINDS[kind].resource},
        "spec": {
            "group": "stories.example.com",
            "scope": "Namespaced",
            "names": {"plural": KINDS[kind].plural, "kind": kind},
            "versions": [version | {"name": name, "storage": name == "v1"} for name in ("v1", "v2")],
        },
    }


# A Widget takes anything. A Gadget has every sort of list and map. A Gateway's listeners have a default.
DEFINITIONS = {
    "Widget": _definition("Widget", _ANYTHING),
    "Gadget": _definition(
        "Gadget", _GADGET, scale={"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    ),
    "Gateway": _definition("Gateway", {"type": "object", "properties": {"listeners": _LISTENERS}}),
}


def define(cluster):
    """Serves the custom kinds, each in two versions."""
    for definition in DEFINITIONS.values():
        reply = cluster.admin.create(KINDS["CustomResourceDefinition"].collection(), definition)
        assert reply.code in (201, 409), reply.message
    for kind in DEFINITIONS:
        wait_for(kind, lambda kind=kind: cluster.admin.get(KINDS[kind].collection()).ok)
    cluster.admin.create(KINDS["ServiceAccount"].collection(), {"metadata": {"name": "default"}})
