"""The policies of a Helm release: in its values file, or in the ConfigMap that the chart renders from that."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from webhook.inputs.documents import POLICY_FILES, Document, parse_documents
from webhook.policy.model import API_VERSION, KIND
from webhook.policy.parse.reader import Field
from webhook.text import did_you_mean

CHART_NAME = "fieldkeeper"
POLICIES_KEY = "policies.yaml"
DEFAULT_POLICY: dict[str, Any] = {
    "enabled": True,
    "name": "namespace-labels",
    "action": "Audit",
    "match": {"resources": ["namespaces"]},
    "rules": [{"labels": ["*"]}],
}
"""This repeats the chart's values.yaml, which is no part of the Python package."""

_VALUES = ("defaultPolicy", "policies", "controlPlane")
OTHER_VALUES = """
    audit events reports certificates clientCertificate probeInterval image imagePullSecrets replicas port opsPort
    bindAddress hostNetwork service resources preStopSeconds priorityClassName tolerations nodeSelector affinity
    topologySpreadConstraints podAnnotations podLabels extraArgs extraEnv podSecurityContext securityContext
    podDisruptionBudget crd networkPolicy serviceMonitor prometheusRule grafanaDashboard fullnameOverride
"""
"""The chart's other keys. Any of them marks a values file, whatever its name."""


def values_in(document: Document) -> Field | None:
    """Returns the chart's values if the document is its values file, or that of a chart which depends on it."""
    data = document.data
    if not isinstance(data, dict) or data.keys() & {"apiVersion", "kind", "metadata", "spec"}:
        return None
    if isinstance(data.get(CHART_NAME), dict):
        return Field(data)[CHART_NAME]
    return (
        Field(data)
        if data.keys() & {*_VALUES, *OTHER_VALUES.split()} or "values" in Path(document.source).name.lower()
        else None
    )


def policies_in_values(document: Document, values: Field) -> Iterator[Document]:
    """Yields the policies that the chart would render, and notes the values' own faults in `values.problems`."""
    for key in values.value.keys() - _VALUES:
        if hint := did_you_mean(str(key), _VALUES, cutoff=0.85):
            values[str(key)].fail(f'unknown value "{key}"{hint}')
    default = values["defaultPolicy"]
    if not isinstance(default.value, dict | None):
        default.fail("expected a map; to switch it off, write {enabled: false}")
    elif spec := _merged({"defaultPolicy": DEFAULT_POLICY}, values.value).get("defaultPolicy"):
        name = spec.pop("name", None)
        is_enabled = spec.pop("enabled", False)
        if is_enabled and default["enabled"].flag(default=True):
            yield _policy(document, name, default, spec, default)
    for item in values["policies"].items():
        if item.only("name", "spec", required=("name", "spec")) and item["name"].given and item["spec"].given:
            yield _policy(document, item["name"].value, item, item["spec"].value, item["spec"])


def is_policies_config_map(document: Document) -> bool:
    root = Field(document.data)
    return root["kind"].value == "ConfigMap" and root["metadata"]["labels"]["fieldkeeper.dev/policies"].given


def policies_in_config_map(document: Document) -> list[Document]:
    text = Field(document.data)["data"][POLICIES_KEY].value or ""
    node = document.node_at(("data", POLICIES_KEY))
    if isinstance(node, yaml.ScalarNode) and node.style != "|":  # its lines are not the file's
        return [replace(each, node=node) for each in parse_documents(str(text), document.source, POLICY_FILES)]
    return parse_documents("\n" * (node.start_mark.line + 1 if node else 0) + str(text), document.source, POLICY_FILES)


def control_plane_in(document: Document) -> list[str]:
    """Returns the values of --control-plane, if the document is the chart's Deployment."""
    root = Field(document.data)
    if root["metadata"]["labels"]["app.kubernetes.io/name"].value != CHART_NAME:
        return []
    containers = root["spec"]["template"]["spec"]["containers"].items()
    flags = [str(word.value).partition("=") for container in containers for word in container["args"].items()]
    return [value for flag, _, value in flags if flag == "--control-plane"]


def _merged(default: Any, given: Any) -> Any:
    """Merges as Helm does: maps are merged, a null removes its key, and anything else replaces the default."""
    if not isinstance(default, dict) or not isinstance(given, dict):
        return given
    merged = default | {key: _merged(default.get(key), value) for key, value in given.items()}
    return {
        key: dict(value) if isinstance(value, dict) else value for key, value in merged.items() if value is not None
    }


def _policy(values: Document, name: Any, name_at: Field, spec: Any, spec_at: Field) -> Document:
    """Builds a policy's document, whose parts keep the line numbers that they have in the values file."""
    data = {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec}
    nodes = {"metadata": values.node_at(name_at.path), "spec": values.node_at(spec_at.path)}
    pairs = [(yaml.ScalarNode("", key, node.start_mark), node) for key, node in nodes.items() if node]
    return Document(data, values.source, yaml.MappingNode("", pairs, pairs[0][0].start_mark) if pairs else None)
