"""Keeps out of the history the writes that nobody made.

The API server first tries a PATCH on its cached copy of the object, which can be older than the stored one. A value
that the writer merely repeats then looks like a change. That try fails, and its retry is clean and makes no call.

Only the stored object tells such a try from a real write, and the pods may read no objects but Namespaces. They read
one after they have answered, so no write waits for it.
"""

from collections.abc import Callable
from contextlib import suppress

import gevent
from gevent.pool import Pool

from webhook.admission.decision import Decision, Violation
from webhook.admission.field_decision import Outcome
from webhook.admission.review import Request
from webhook.cluster import metrics
from webhook.fields.values import MISSING
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ClusterError
from webhook.kube.resources import NAMESPACES
from webhook.policy import model

_MAX_READS = 8
"""While so many reads are under way, further writes are reported unchecked."""
_READ_SECONDS = 0.5


class StaleTries:
    def __init__(self, client: KubeClient) -> None:
        self._client = client
        self._reads = Pool(_MAX_READS)

    def screen(self, request: Request, decision: Decision, report: Callable[[], None]) -> None:
        """Calls `report`, now or soon, unless the decision proves to be about a stale try."""
        if _can_be_checked(request, decision) and not self._reads.full():
            self._reads.spawn(self._check, request.name, decision, report)
        else:
            report()

    def finish(self) -> None:
        self._reads.join()

    def _check(self, name: str, decision: Decision, report: Callable[[], None]) -> None:
        stored = None
        with suppress(ClusterError), gevent.Timeout(_READ_SECONDS, False):
            stored = self._client.find(NAMESPACES, name)
        if stored and was_stale(decision, stored["metadata"]):
            metrics.STALE_TRIES.inc()
        else:
            report()


def _can_be_checked(request: Request, decision: Decision) -> bool:
    if request.group_resource != model.NAMESPACES or request.operation != "UPDATE" or not decision.violations:
        return False
    return all(each.is_label_or_annotation and len(each.field) == 3 for each in decision.violations)


def was_stale(decision: Decision, stored: Object) -> bool:
    """Says whether the stored metadata hold every value that the writer sent, though this write put none there."""
    if stored["uid"] != decision.object_uid or stored["resourceVersion"] == decision.resource_version:
        return False
    return all(_was_set_by_another(violation, decision, stored) for violation in decision.violations)


def _was_set_by_another(violation: Violation, decision: Decision, stored: Object) -> bool:
    metadata, section, key = violation.field
    value = stored.get(section.removeprefix("f:"), {}).get(key.removeprefix("f:"), MISSING)
    if violation.new == violation.old or value != violation.new:
        return False
    if decision.refusal or violation.outcome is Outcome.STRIPPED:
        return True
    # A write that was let through would have taken the claim. A removal leaves none, so it cannot be told apart.
    claimants = {
        entry.get("manager")
        for entry in stored.get("managedFields", ())
        if key in entry.get("fieldsV1", {}).get(metadata, {}).get(section, {})
    }
    return bool(claimants and decision.manager and decision.manager not in claimants)
