"""The policies in the chart's ConfigMap, and the users that it adds to the control plane."""

import logging
from collections.abc import Callable

from webhook.cluster.mirror import Mirror, without_managed_fields
from webhook.inputs.policies import Report
from webhook.kube.client import KubeClient, Object
from webhook.kube.resources import CONFIG_MAPS
from webhook.kube.watch import Selection

log = logging.getLogger(__name__)


def read_chart(config_map: Object, report: Report) -> None:
    report.add_config_map(config_map)
    report.control_plane += (config_map.get("data") or {}).get("control-plane.txt", "").splitlines()


class ChartPolicies:
    """Follows the ConfigMap. During an upgrade the old pods go on answering, and must do so under the new policies."""

    def __init__(self, client: KubeClient, namespace: str, name: str, changed: Callable[[Report], None]) -> None:
        self._name = name
        self._changed = changed
        self._data: Object | None = None
        self._mirror = Mirror(client, Selection(CONFIG_MAPS, namespace, name=name), without_managed_fields, self._read)
        self.start = self._mirror.start

    def _read(self) -> None:
        """The last good policies stay in force if it is deleted, or if this version cannot read it."""
        config_map = self._mirror.items.get(self._name)
        if not config_map or config_map.get("data") == self._data:
            return
        self._data = config_map.get("data")
        report = Report()
        read_chart(config_map, report)
        if report.errors:
            log.error("the chart's policies stay as they were: %s", "; ".join(map(str, report.errors)))
        else:
            self._changed(report)
