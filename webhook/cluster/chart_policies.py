"""The policies in the chart's ConfigMap, and the users that it adds to the control plane.

The pods copy each version that has no mistake to a second ConfigMap. A pod that starts while the first has a mistake
enforces that copy, as the running pods do.
"""

import logging
from collections.abc import Callable

from webhook.cluster.mirror import Mirror, without_managed_fields
from webhook.cluster.tasks import Task
from webhook.inputs.policies import Report
from webhook.kube.client import KubeClient, Object
from webhook.kube.resources import CONFIG_MAPS
from webhook.kube.watch import Selection
from webhook.text import printable

log = logging.getLogger(__name__)

GOOD_SUFFIX = "-good"
"""It turns the name of the chart's ConfigMap into the name of the copy."""
_KEYS = ("policies.yaml", "control-plane.txt")
_MAX_MISTAKES = 10


def read_chart(config_map: Object, report: Report) -> None:
    report.add_config_map(config_map)
    report.control_plane += (config_map.get("data") or {}).get("control-plane.txt", "").splitlines()


def chart_of(config_map: Object) -> Report:
    report = Report()
    read_chart(config_map, report)
    return report


def mistakes_in(chart: Report) -> str:
    return printable("; ".join(map(str, chart.errors[:_MAX_MISTAKES])))


class ChartPolicies:
    """Follows the ConfigMap. During an upgrade the old pods go on answering, and must do so under the new policies."""

    def __init__(self, client: KubeClient, namespace: str, name: str, changed: Callable[[Report], None]) -> None:
        self._client = client
        self._namespace = namespace
        self._name = name
        self._changed = changed
        self.mistakes = ""
        """What is wrong with the ConfigMap as it is now."""
        self._read_data: Object | None = None
        self._has_policies = False
        self._to_copy: Object | None = None
        self._task = Task("chart-policies", self._keep_copy, every=5)
        self._mirror = Mirror(client, Selection(CONFIG_MAPS, namespace, name=name), without_managed_fields, self._read)

    def start(self) -> None:
        self._mirror.start()
        self._task.start()

    def _read(self) -> None:
        """The last good policies stay in force if it is deleted, or if this version cannot read it."""
        config_map = self._mirror.items.get(self._name)
        if not config_map or config_map.get("data") == self._read_data:
            return
        self._read_data = config_map.get("data")
        chart = chart_of(config_map)
        self.mistakes = mistakes_in(chart)
        if self.mistakes:
            log.error("the chart's policies stay as they were: %s", self.mistakes)
        else:
            self._to_copy = {key: (self._read_data or {}).get(key) for key in _KEYS}
            self._take(chart)
        self._task.wake()

    def _take(self, chart: Report) -> None:
        self._has_policies = True
        self._changed(chart)

    def _keep_copy(self) -> None:
        """Writes the copy after a good version, and reads it if this pod has seen none."""
        name = self._name + GOOD_SUFFIX
        if data := self._to_copy:
            self._client.patch(CONFIG_MAPS, name, self._namespace, {"data": data})
            if self._to_copy is data:
                self._to_copy = None
        elif self.mistakes and not self._has_policies:
            copy = self._client.find(CONFIG_MAPS, name, self._namespace)
            chart = chart_of(copy) if copy and copy.get("data") else None
            if chart and not chart.errors and not self._has_policies:
                log.warning("enforcing the last good policies of the chart, from ConfigMap %s", name)
                self._take(chart)
