"""Shows each report's rows as a Report or ClusterReport of openreports.io, which policy dashboards read.

These are only a view: no command reads them, and they hold no values.
"""

import hashlib
import logging
from collections import Counter
from functools import lru_cache

from webhook.cluster.metrics import ERRORS
from webhook.cluster.reports.format import ReportRow
from webhook.cluster.reports.places import Place
from webhook.cluster.viewers import Viewers
from webhook.errors import UserError
from webhook.kube.client import KubeClient, Object
from webhook.kube.discovery import Discovery
from webhook.kube.errors import ApiError, ClusterError
from webhook.kube.resources import ApiResource
from webhook.policy.model import NAMESPACES
from webhook.reporting.logs import Throttle
from webhook.text import counted, printable

log = logging.getLogger(__name__)

OPEN_REPORTS = ApiResource("openreports.io", "v1alpha1", "reports", "Report", True)
OPEN_CLUSTER_REPORTS = ApiResource("openreports.io", "v1alpha1", "clusterreports", "ClusterReport", False)

_SOURCE = "fieldkeeper"
_VIOLATIONS = ("audited", "warned", "stripped", "denied")
"""These decisions are the result `fail`. Any other leaves open who is right, or was allowed, and is `warn`."""


class OpenReports:
    def __init__(self, client: KubeClient, viewers: Viewers) -> None:
        self._client = client
        self._viewers = viewers
        self._throttle = Throttle()
        self._type_of = lru_cache(maxsize=1024)(self._look_up_type)
        self.served: frozenset[str] = frozenset()
        """The resources of openreports.io that the cluster had at the last `refresh`."""

    def refresh(self) -> None:
        try:
            listed = self._client.request("GET", f"/apis/{OPEN_REPORTS.api_version}")["resources"]
        except ApiError as error:
            if error.status != 404:
                raise
            listed = []
        self.served = frozenset(each["name"] for each in listed)

    def show(self, report: Object, rows: list[ReportRow]) -> None:
        """`report` is the stored one that has these rows. A failure is only logged, and the next sweep mends it."""
        place = Place.of(report)
        resource = OPEN_REPORTS if place.namespace else OPEN_CLUSTER_REPORTS
        if resource.name not in self.served:
            return
        # Other policy engines let viewers read these kinds, ClusterReports included.
        if place.namespace or self._viewers.may_read(str(resource)):
            rows = [row for row in rows if self._viewers.may_read_in(row.namespace, row.resource)]
        shown = place if place.namespace else Place("", f"{_SOURCE}.{place.name}")
        try:
            if rows:
                self._client.apply(resource, self._body(shown, report, rows))
            else:
                self._client.request("DELETE", resource.path(shown.namespace, shown.name))
        except ClusterError as error:
            if not (isinstance(error, ApiError) and error.status == 404):
                ERRORS.labels("open-reports").inc()
                if self._throttle.allows(resource.kind):
                    log.error("cannot show %s as a %s: %s", place, resource.kind, printable(str(error)))

    def _body(self, shown: Place, report: Object, rows: list[ReportRow]) -> Object:
        owner = {key: report[key] for key in ("apiVersion", "kind")}
        owner |= {key: report["metadata"][key] for key in ("name", "uid")}
        metadata = {"labels": {"app.kubernetes.io/managed-by": _SOURCE}, "ownerReferences": [owner]}
        results = [self._result(row) for row in rows]
        counts = Counter(result["result"] for result in results)
        summary = {name: counts[name] for name in ("pass", "fail", "warn", "error", "skip")}
        return {"metadata": shown.metadata | metadata, "source": _SOURCE, "summary": summary, "results": results}

    def _result(self, row: ReportRow) -> Object:
        about = self._type_of(row.resource) | {"name": row.name}
        if row.namespace and row.resource != str(NAMESPACES):
            about["namespace"] = row.namespace
        field = row.path or "the object"
        return {
            "source": _SOURCE,
            "category": "Field ownership",
            "policy": row.policy or _SOURCE,
            "rule": field,
            "result": "fail" if row.decision in _VIOLATIONS else "warn",
            "message": printable(f"{counted(row.count, 'write')} to {field} by {row.user}: {row.decision}"),
            "timestamp": {"seconds": int(row.last.timestamp()), "nanos": row.last.microsecond * 1000},
            "resources": [about],
            "properties": {
                "resultID": hashlib.sha256(repr(row.key).encode()).hexdigest()[:20],
                "user": row.user,
                "decision": row.decision,
                "count": str(row.count),
            },
        }

    def _look_up_type(self, resource: str) -> dict[str, str]:
        """A kind that the cluster has dropped goes by the name of its resource."""
        try:
            served = Discovery(self._client).resolve(resource)
        except ClusterError:
            raise
        except UserError:
            return {"kind": resource}
        return {"apiVersion": served.api_version, "kind": served.kind}
