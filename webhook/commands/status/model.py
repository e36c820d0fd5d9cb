"""What `status` checks, and what it finds."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from webhook.cluster import probe
from webhook.cluster.chart_policies import GOOD_SUFFIX, chart_of, mistakes_in
from webhook.cluster.journal import Journal, read_journal
from webhook.cluster.policy_state import PolicyState, PolicyVersions
from webhook.cluster.repair import PAUSED
from webhook.cluster.served import ServedResources
from webhook.commands.common.installed import CHART_LABEL, last_good, namespace_of
from webhook.commands.common.kinds import resource_of
from webhook.inputs.policies import Report
from webhook.kube.client import KubeClient, Object
from webhook.kube.resources import CONFIG_MAPS, MUTATING, POLICIES, VALIDATING, ApiResource
from webhook.policy.model import NAME_LABEL, Policy

DEPLOYMENTS = ApiResource("apps", "v1", "deployments", "Deployment", True)


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    UNKNOWN = "unknown"
    FAILED = "failed"


Answer = tuple[Health, str]


class Check(NamedTuple):
    name: str
    result: Health
    detail: str

    @property
    def holds(self) -> bool:
        return self.result in (Health.OK, Health.WARNING)


class InstalledPolicies(NamedTuple):
    chart: Report
    """The chart's policies, or its last good ones."""
    mistakes: str
    """What is wrong with the chart's policies as they are written."""
    states: list[PolicyState]
    """What has become of each OwnershipPolicy resource."""
    versions: PolicyVersions

    @property
    def in_force(self) -> list[Policy]:
        return [*self.chart.policies, *(state.in_force.policy for state in self.states if state.in_force)]


@dataclass
class LiveInstall:
    """One install, as the cluster has it. Each part is read when a check first asks for it."""

    client: KubeClient
    mutating: Object
    now: datetime

    @property
    def name(self) -> str:
        return str(self.mutating["metadata"]["name"])

    @property
    def is_chart(self) -> bool:
        return _is_chart_s(self.mutating)

    @property
    def probe_webhook(self) -> Object | None:
        return next((each for each in self.mutating.get("webhooks", ()) if each["name"] == probe.WEBHOOK), None)

    @property
    def namespace(self) -> str:
        """The namespace of the pods. Where the webhook is registered by URL, only the probe's webhook shows it."""
        selector = (self.probe_webhook or {}).get("namespaceSelector", {})
        return namespace_of(self.mutating) or str(selector.get("matchLabels", {}).get(NAME_LABEL, ""))

    @cached_property
    def validating(self) -> Object | None:
        return self.client.find(VALIDATING, self.name)

    @cached_property
    def deployment(self) -> Object | None:
        return self.client.find(DEPLOYMENTS, self.name, self.namespace) if self.namespace else None

    @cached_property
    def journal(self) -> Journal | None:
        return read_journal(self.client, self.namespace, self.name) if self.namespace else None

    @cached_property
    def policies(self) -> InstalledPolicies:
        chart = Report()
        mistakes = ""
        if self.is_chart:
            chart = chart_of(self.client.get(CONFIG_MAPS, f"{self.name}-policies", self.namespace))
            mistakes = mistakes_in(chart)
        copy = f"{self.name}-policies{GOOD_SUFFIX}"
        if mistakes and (good := last_good(self.client.find(CONFIG_MAPS, copy, self.namespace))):
            chart = chart_of(good)
        served = ServedResources(self.client)
        versions = PolicyVersions(served, {policy.name for policy in chart.policies})
        resources = () if served.lacks(resource_of(POLICIES)) else self.client.objects(POLICIES)
        return InstalledPolicies(chart, mistakes, versions.states(resources), versions)

    def flag(self, name: str) -> str | None:
        """The value of one of the pods' arguments: empty for a switch, and None if it is not given."""
        containers = self.deployment["spec"]["template"]["spec"]["containers"] if self.deployment else ()
        words = [word.partition("=") for container in containers for word in container.get("args", ())]
        return next((value for flag, _, value in words if flag == name), None)


def find_installs(client: KubeClient, now: datetime) -> list[LiveInstall]:
    return [
        LiveInstall(client, each, now)
        for each in client.objects(MUTATING)
        if _is_chart_s(each)
        or PAUSED in each["metadata"].get("annotations", {})
        or any(webhook["name"].endswith(".fieldkeeper.dev") for webhook in each.get("webhooks", ()))
    ]


def _is_chart_s(configuration: Object) -> bool:
    key, _, value = CHART_LABEL.partition("=")
    return bool(configuration["metadata"].get("labels", {}).get(key) == value)
