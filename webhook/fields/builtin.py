"""What the API server demands of the built-in kinds, and fills in for them. docs/reference/paths.md sums it up.

The table follows the types of k8s.io/api, and their defaulting and validation. `places.py` explains the paths.
"""

import operator
from typing import Any

from webhook.fields.constraints import (
    Alias,
    Compared,
    Constraint,
    Defaults,
    Differs,
    Disjoint,
    Follows,
    Has,
    Lacks,
    Like,
    Never,
    OneOf,
    Refers,
    Selects,
    SomeLack,
    Tagged,
    Unique,
    required,
)
from webhook.fields.values import MISSING

Table = list[tuple[str, list[Constraint]]]
"""Structs by their place in the object, each with its constraints."""


def _at(place: str, table: Table) -> Table:
    return [(f"{place}.{below}".strip("."), constraints) for below, constraints in table]


def _pull_policy(image: Any) -> str:
    name, _, digest = str(image).partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if image is not MISSING and (tag == "latest" or not (tag or digest)) else "IfNotPresent"


def _policy_types(egress: Any) -> list[str]:
    return ["Ingress"] if egress in (MISSING, []) else ["Ingress", "Egress"]


_ZERO = 0, "0%"
_CONTAINERS = "containers|initContainers|ephemeralContainers[name]"
_PROBES = "livenessProbe|readinessProbe|startupProbe"
_HANDLER_DEFAULTS = Defaults({"httpGet.path": "/", "httpGet.scheme": "HTTP"})
_UNPRIVILEGED = Lacks("securityContext.privileged", True)
_PROFILES: Table = [
    ("seccompProfile|appArmorProfile", [Tagged("type", {"localhostProfile": ["Localhost"]}), *required("type")]),
    ("seccompProfile|appArmorProfile", [Never(Has("type", "Localhost"), Lacks("localhostProfile"))]),
]
_RESOURCES: list[Constraint] = [
    Compared("requests.*", "limits.*"),
    Compared("requests.*/*|hugepages-*", "limits.*", operator.eq),  # these cannot be overcommitted
]

_CONTAINER: Table = [
    ("", [*required("image"), Follows("imagePullPolicy", "image", _pull_policy)]),
    ("", [Defaults({"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"})]),
    ("", [Unique("ports[containerPort,protocol=TCP]", "name")]),
    ("", [Never(Has("volumeMounts[mountPath].mountPropagation", "Bidirectional"), _UNPRIVILEGED)]),
    ("env[name]", [OneOf("value valueFrom")]),
    ("env[name].valueFrom", [OneOf("fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef")]),
    ("envFrom[]", [OneOf("configMapRef secretRef"), *required("configMapRef|secretRef.name")]),
    (_PROBES, [OneOf("exec.command httpGet.port tcpSocket.port grpc.port"), _HANDLER_DEFAULTS]),
    (_PROBES, [Defaults({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3})]),
    (_PROBES, [Defaults({"grpc.service": ""})]),
    ("lifecycle.postStart|preStop", [OneOf("exec.command httpGet.port tcpSocket.port sleep"), _HANDLER_DEFAULTS]),
    ("resources", _RESOURCES),
    ("volumeMounts[mountPath]", [*required("name"), OneOf("subPath subPathExpr")]),
    ("volumeMounts[mountPath]", [Never(Has("recursiveReadOnly", "Enabled", "IfPossible"), Lacks("readOnly", True))]),
    ("volumeDevices[devicePath]", required("name")),
    ("securityContext", [Never(Has("allowPrivilegeEscalation", False), Has("privileged", True))]),
    ("securityContext", [Never(Has("allowPrivilegeEscalation", False), Has("capabilities.add[]", "CAP_SYS_ADMIN"))]),
    *_at("securityContext", _PROFILES),
]

_VOLUME_SOURCES = OneOf(
    "configMap.name secret.secretName persistentVolumeClaim.claimName projected.sources downwardAPI.items hostPath.path"
    " csi.driver image.reference emptyDir ephemeral nfs iscsi fc awsElasticBlockStore azureDisk azureFile cephfs cinder"
    " flexVolume flocker gcePersistentDisk gitRepo glusterfs photonPersistentDisk portworxVolume quobyte rbd scaleIO"
    " storageos vsphereVolume"
)
_LINUX_ONLY = "appArmorProfile|seLinuxOptions|seccompProfile|runAsUser|runAsGroup"
_LINUX_POD = "fsGroup|fsGroupChangePolicy|sysctls|supplementalGroups|supplementalGroupsPolicy|seLinuxChangePolicy"
_LINUX_CONTAINER = "capabilities|readOnlyRootFilesystem|privileged|allowPrivilegeEscalation|procMount"
_WINDOWS = Has("os.name", "windows")
_HOST_PROCESS = "securityContext.windowsOptions.hostProcess"
_HOST_CONTAINER = f"{_CONTAINERS}.{_HOST_PROCESS}"
_SYSCTL = "securityContext.sysctls[].name"
_HOST_PORT = f"{_CONTAINERS}.ports[containerPort,protocol=TCP].hostPort"
_HOST: list[Constraint] = [
    Never(_WINDOWS, Has("hostPID|hostIPC", True)),
    Never(_WINDOWS, Has("hostUsers|shareProcessNamespace")),
    Never(_WINDOWS, Has(f"securityContext.{_LINUX_ONLY}|{_LINUX_POD}")),
    Never(_WINDOWS, Has(f"{_CONTAINERS}.securityContext.{_LINUX_ONLY}|{_LINUX_CONTAINER}")),
    Never(Has("os.name", "linux"), Has("securityContext.windowsOptions")),
    Never(Has("os.name", "linux"), Has(f"{_CONTAINERS}.securityContext.windowsOptions")),
    Never(Has(_HOST_PROCESS, True), Lacks("hostNetwork", True)),
    Never(Has(_HOST_CONTAINER, True), Lacks("hostNetwork", True)),
    Never(Has(_HOST_PROCESS, True), Has(_HOST_CONTAINER, False)),
    Never(Has(_HOST_PROCESS, False), Has(_HOST_CONTAINER, True)),
    Never(Has(_HOST_CONTAINER, True), Lacks(_HOST_PROCESS, True), SomeLack(_CONTAINERS, _HOST_PROCESS)),
    Never(Has("hostNetwork", True), Like(_SYSCTL, "net.*", "net/*")),
    Never(Has("hostIPC", True), Like(_SYSCTL, "kernel*shm*", "kernel*msg*", "kernel*sem", "fs*mqueue*")),
    Never(Has("hostNetwork", True), Differs(_HOST_PORT, "containerPort")),
]

_REQUIREMENT: list[Constraint] = [
    *required("key operator"),
    Never(Has("operator", "In", "NotIn", "Gt", "Lt"), Lacks("values")),
    Never(Has("operator", "Exists", "DoesNotExist"), Has("values")),
]
_REQUIRED_TERMS = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED_TERMS = "preferredDuringSchedulingIgnoredDuringExecution[]"
_NODE_TERM: Table = [("matchExpressions|matchFields[]", _REQUIREMENT)]
_POD_TERM: Table = [("", required("topologyKey")), ("labelSelector|namespaceSelector.matchExpressions[]", _REQUIREMENT)]
_AFFINITY: Table = [
    (f"nodeAffinity.{_REQUIRED_TERMS}", required("nodeSelectorTerms")),
    *_at(f"nodeAffinity.{_REQUIRED_TERMS}.nodeSelectorTerms[]", _NODE_TERM),
    *_at(f"nodeAffinity.{_PREFERRED_TERMS}.preference", _NODE_TERM),
    (f"nodeAffinity|podAffinity|podAntiAffinity.{_PREFERRED_TERMS}", required("weight")),
    *_at(f"podAffinity|podAntiAffinity.{_REQUIRED_TERMS}[]", _POD_TERM),
    *_at(f"podAffinity|podAntiAffinity.{_PREFERRED_TERMS}.podAffinityTerm", _POD_TERM),
]
_APP_ARMOR = Refers("metadata.annotations.container*apparmor*kubernetes*io/*", f"spec.{_CONTAINERS}", by_key=True)

_POD: Table = [
    ("", _HOST),
    *_at("affinity", _AFFINITY),
    ("", [*required("containers"), Unique(_CONTAINERS, "name"), Alias("serviceAccountName", "serviceAccount")]),
    ("", [Unique("containers[name].ports[containerPort,protocol=TCP]", "hostPort")]),
    ("", [Refers(f"{_CONTAINERS}.volumeMounts[mountPath].name", "volumes[name]")]),
    ("", [Refers(f"{_CONTAINERS}.volumeDevices[devicePath].name", "volumes[name]")]),
    ("", [Refers(f"{_CONTAINERS}.resources.claims[name].name", "resourceClaims[name]")]),
    ("", [Compared(f"{_CONTAINERS}.lifecycle.postStart|preStop.sleep.seconds", "terminationGracePeriodSeconds")]),
    ("", [Never(Has("dnsPolicy", "None"), Lacks("dnsConfig.nameservers"))]),
    ("", [Never(Has("hostPID", True), Has("shareProcessNamespace", True))]),
    ("", [Never(Has("hostUsers", False), Has("hostNetwork|hostPID|hostIPC", True))]),
    ("", [Defaults({"dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler", "securityContext": {}})]),
    ("", [Defaults({"terminationGracePeriodSeconds": 30})]),
    ("initContainers[name]", [Tagged("restartPolicy", {f"{_PROBES}|lifecycle": ["Always"]})]),
    ("volumes[name]", [_VOLUME_SOURCES, Defaults({"*.defaultMode": 0o644, "hostPath.type": ""})]),
    ("volumes[name].image", [Follows("pullPolicy", "reference", _pull_policy)]),
    (
        "tolerations[]",
        [Never(Lacks("key"), Lacks("operator", "Exists")), Never(Has("operator", "Exists"), Has("value"))],
    ),
    ("tolerations[]", [Never(Has("tolerationSeconds"), Lacks("effect", "NoExecute"))]),
    ("resourceClaims[name]", [OneOf("resourceClaimName resourceClaimTemplateName")]),
    ("resources", _RESOURCES),
    ("topologySpreadConstraints[topologyKey,whenUnsatisfiable]", required("maxSkew")),
    ("topologySpreadConstraints[topologyKey,whenUnsatisfiable]", [Tagged("labelSelector", {"matchLabelKeys": None})]),
    *_at("securityContext", _PROFILES),
    *_at(_CONTAINERS, _CONTAINER),
]

_HISTORY = Defaults({"revisionHistoryLimit": 10})
_STRATEGY = Tagged("type", {"rollingUpdate": ["RollingUpdate"]}, "RollingUpdate")
_NO_PROGRESS = Never(Has("maxSurge", *_ZERO), Has("maxUnavailable", *_ZERO))
_DEPLOYMENT: Table = [
    ("spec", [_HISTORY, Defaults({"progressDeadlineSeconds": 600})]),
    ("spec", [Compared("minReadySeconds", "progressDeadlineSeconds", operator.lt)]),
    ("spec.strategy", [_STRATEGY]),
    ("spec.strategy.rollingUpdate", [_NO_PROGRESS, Defaults({"maxSurge": "25%", "maxUnavailable": "25%"})]),
]
_DAEMON_SET: Table = [
    ("spec", [_HISTORY]),
    ("spec.updateStrategy", [_STRATEGY]),
    ("spec.updateStrategy.rollingUpdate", [_NO_PROGRESS, Defaults({"maxSurge": 0, "maxUnavailable": 1})]),
    ("spec.updateStrategy.rollingUpdate", [Never(Lacks("maxSurge", *_ZERO), Lacks("maxUnavailable", *_ZERO))]),
    ("spec.updateStrategy.rollingUpdate", [Never(Lacks("maxSurge"), Has("maxUnavailable", *_ZERO))]),
]
_STATEFUL_SET: Table = [
    ("spec", [_HISTORY, Defaults({"persistentVolumeClaimRetentionPolicy.*": "Retain"})]),
    ("spec.updateStrategy", [_STRATEGY, Defaults({"rollingUpdate.partition": 0})]),
]
_JOB: Table = [
    ("", [Tagged("completionMode", {"backoffLimitPerIndex|maxFailedIndexes|successPolicy": ["Indexed"]})]),
    ("", [Tagged("backoffLimitPerIndex", {"maxFailedIndexes": None}), Compared("maxFailedIndexes", "completions")]),
    ("", [Never(Has("completionMode", "Indexed"), Lacks("completions"))]),
    ("", [Never(Has("podFailurePolicy"), Lacks("template.spec.restartPolicy", "Never"))]),
    ("", [Never(Has("podFailurePolicy"), Has("podReplacementPolicy", "TerminatingOrFailed"))]),
    ("", [Refers("podFailurePolicy.rules[].onExitCodes.containerName", f"template.spec.{_CONTAINERS}")]),
]
_CRON_JOB: Table = [
    ("spec", [Defaults({"concurrencyPolicy": "Allow", "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1})]),
    *_at("spec.jobTemplate.spec", _JOB),
]

_PORTS = "ports[port,protocol=TCP]"
_ADDRESSES = "clusterIP|clusterIPs|ipFamilies|ipFamilyPolicy"
_WITH_ADDRESS = ["ClusterIP", "NodePort", "LoadBalancer"]
_WITH_NODE_PORTS = ["NodePort", "LoadBalancer"]
_BY_SERVICE_TYPE = {
    "externalName": ["ExternalName"],
    f"{_ADDRESSES}|internalTrafficPolicy": _WITH_ADDRESS,
    "externalTrafficPolicy": _WITH_NODE_PORTS,
    f"{_PORTS}.nodePort": _WITH_NODE_PORTS,
    "loadBalancerClass|loadBalancerIP|loadBalancerSourceRanges": ["LoadBalancer"],
    "allocateLoadBalancerNodePorts|healthCheckNodePort": ["LoadBalancer"],
}
_SERVICE: Table = [
    ("", [Tagged("type", _BY_SERVICE_TYPE, "ClusterIP"), Alias("clusterIP", "clusterIPs")]),
    ("", [Tagged("sessionAffinity", {"sessionAffinityConfig": ["ClientIP"]})]),
    ("", [Tagged("externalTrafficPolicy", {"healthCheckNodePort": ["Local"]})]),
    ("", [Tagged("externalIPs", {"externalTrafficPolicy": None})]),
    ("", [Never(Has("externalTrafficPolicy"), Lacks("externalIPs"), Lacks("type", *_WITH_NODE_PORTS))]),
    ("", [Never(Has("type", "ExternalName"), Lacks("externalName"))]),
    ("", [Never(Has("type", *_WITH_NODE_PORTS), Has("clusterIP", "None"))]),
    ("", [Never(Lacks("ports"), Lacks("type", "ExternalName"), Lacks("clusterIP", "None"))]),
    ("", [Unique(_PORTS, "name", needed=True), Unique(_PORTS, "nodePort")]),
    ("", [Defaults({f"{_ADDRESSES}|healthCheckNodePort": MISSING, f"{_PORTS}.nodePort": MISSING})]),
    ("", [Defaults({"externalTrafficPolicy|internalTrafficPolicy": "Cluster", "allocateLoadBalancerNodePorts": True})]),
    ("", [Defaults({"sessionAffinityConfig.clientIP.timeoutSeconds": 10800})]),
    (_PORTS, [Follows("targetPort", "port", lambda port: port)]),
]

_BACKEND: Table = [
    ("", [OneOf("service.name resource")]),
    ("service", required("name port")),
    ("service.port", [OneOf("name number")]),
]
_INGRESS: Table = [
    ("", [Never(Lacks("defaultBackend"), Lacks("rules"))]),
    *_at("defaultBackend", _BACKEND),
    ("rules[]", required("host")),  # without one, the rule would take the requests for every host
    ("rules[].http", required("paths")),
    ("rules[].http.paths[]", required("path pathType backend")),
    *_at("rules[].http.paths[].backend", _BACKEND),
]

_CRD: Table = [
    ("", [Tagged("strategy", {"webhook": ["Webhook"]}, "None")]),
    ("", [Never(Has("strategy", "Webhook"), Lacks("webhook.clientConfig"))]),
    ("webhook", required("conversionReviewVersions")),
    ("webhook.clientConfig", [OneOf("url service.name"), Defaults({"service.port": 443})]),
    ("webhook.clientConfig.service", required("namespace")),
]
_API_SERVICE: Table = [
    ("", [Tagged("service", {"caBundle|insecureSkipTLSVerify": None}), Defaults({"service.port": 443})]),
    ("", [Never(Has("caBundle"), Has("insecureSkipTLSVerify", True))]),
    ("service", required("name namespace")),
]
_PRIORITY_LEVEL: Table = [
    ("", [Tagged("type", {"limited": ["Limited"], "exempt": ["Exempt"]})]),
    ("limited.limitResponse", [Tagged("type", {"queuing": ["Queue"]})]),
    ("limited.limitResponse.queuing", [Compared("handSize", "queues")]),
]

_RBAC = "rbac.authorization.k8s.io"
_CLUSTER_RULE = [Never(Lacks(name), Lacks("nonResourceURLs")) for name in ("apiGroups", "resources")]
_CLUSTER_SUBJECT = [*required("kind name"), Never(Has("kind", "ServiceAccount"), Lacks("namespace"))]
SECTIONS = {
    "configmaps": ("data", "binaryData", "immutable"),
    "secrets": ("data", "type", "immutable"),
    "serviceaccounts": ("secrets", "imagePullSecrets", "automountServiceAccountToken"),
    "endpoints": ("subsets",),
    "podtemplates": ("template",),
    f"roles.{_RBAC}": ("rules",),
    f"clusterroles.{_RBAC}": ("rules", "aggregationRule"),
    **dict.fromkeys([f"rolebindings.{_RBAC}", f"clusterrolebindings.{_RBAC}"], ("subjects", "roleRef")),
    **dict.fromkeys(["namespaces", "nodes", "pods", "services", "ingresses.networking.k8s.io"], ("spec", "status")),
    **dict.fromkeys(
        ["deployments.apps", "statefulsets.apps", "daemonsets.apps", "replicasets.apps"], ("spec", "status")
    ),
    **dict.fromkeys(["jobs.batch", "cronjobs.batch", "persistentvolumeclaims"], ("spec", "status")),
}
"""The top-level fields of the commonest kinds, besides metadata."""

POD_SPECS = {
    "pods": "spec",
    "podtemplates": "template.spec",
    "replicationcontrollers": "spec.template.spec",
    "deployments.apps": "spec.template.spec",
    "replicasets.apps": "spec.template.spec",
    "statefulsets.apps": "spec.template.spec",
    "daemonsets.apps": "spec.template.spec",
    "jobs.batch": "spec.template.spec",
    "cronjobs.batch": "spec.jobTemplate.spec.template.spec",
}
_BESIDES_PODS: dict[str, Table] = {
    "deployments.apps": _DEPLOYMENT,
    "statefulsets.apps": _STATEFUL_SET,
    "daemonsets.apps": _DAEMON_SET,
    "jobs.batch": _at("spec", _JOB),
    "cronjobs.batch": _CRON_JOB,
    "replicationcontrollers": [("spec", [Selects("selector", "template.metadata.labels")])],
    f"roles.{_RBAC}": [("rules[]", required("verbs apiGroups resources"))],
    f"clusterroles.{_RBAC}": [("rules[]", [*required("verbs"), *_CLUSTER_RULE])],
    f"rolebindings.{_RBAC}": [("subjects[]", required("kind name"))],
    f"clusterrolebindings.{_RBAC}": [("subjects[]", _CLUSTER_SUBJECT)],
    "services": _at("spec", _SERVICE),
    "configmaps": [("", [Disjoint("data", "binaryData")])],
    "nodes": [("spec", [Alias("podCIDR", "podCIDRs")]), ("spec.taints[]", required("key effect"))],
    "ingresses.networking.k8s.io": _at("spec", _INGRESS),
    "ingressclasses.networking.k8s.io": [
        ("spec.parameters", [Tagged("scope", {"namespace": ["Namespace"]}, "Cluster"), *required("kind name")]),
        ("spec.parameters", [Never(Has("scope", "Namespace"), Lacks("namespace"))]),
    ],
    "networkpolicies.networking.k8s.io": [("spec", [Follows("policyTypes", "egress", _policy_types)])],
    "poddisruptionbudgets.policy": [("spec", [OneOf("minAvailable maxUnavailable")])],
    "horizontalpodautoscalers.autoscaling": [
        ("spec", [Compared("minReplicas", "maxReplicas")]),
        ("spec.metrics[].resource|containerResource.target", [OneOf("averageValue averageUtilization")]),
        ("spec.metrics[].resource|containerResource|pods|object|external.target", required("value|average*")),
    ],
    "customresourcedefinitions.apiextensions.k8s.io": _at("spec.conversion", _CRD),
    "apiservices.apiregistration.k8s.io": _at("spec", _API_SERVICE),
    "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io": _at("spec", _PRIORITY_LEVEL),
}


def _by_place(resource: str) -> dict[str, list[Constraint]]:
    merged: dict[str, list[Constraint]] = {}
    pod = _at(POD_SPECS[resource], _POD) if resource in POD_SPECS else []
    if template := POD_SPECS.get(resource, "").rpartition(".")[0]:
        pod.append((template, [_APP_ARMOR]))
    for place, constraints in pod + _BESIDES_PODS.get(resource, []):
        merged.setdefault(place, []).extend(constraints)
    return merged


CONSTRAINTS = {resource: _by_place(resource) for resource in POD_SPECS | _BESIDES_PODS}
"""By resource, as a policy names it, and then by place."""

TIED = {"data": "binaryData", "binaryData": "data"}
"""A constraint ties these top-level fields together, so one is read whenever a rule reaches the other."""
