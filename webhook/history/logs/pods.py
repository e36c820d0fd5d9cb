"""The logs of Fieldkeeper's own pods."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from webhook.errors import UserError
from webhook.history.logs.lines import LogSource
from webhook.inputs.times import parse_time
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ApiError, ClusterError
from webhook.kube.resources import PODS
from webhook.reporting.audit_format import AuditLine

LABEL = "app.kubernetes.io/name=fieldkeeper"
CONTAINER = "fieldkeeper"
_START_UP = 60
"""Within how many seconds a container logs its first line."""


class NoLogsError(UserError):
    """No pod's log can be read."""


def read_pods(client: KubeClient, namespace: str | None, sources: list[LogSource]) -> Iterator[AuditLine]:
    """Adds a LogSource for each log. One that cannot be read gets an `error`, and does not stop the others."""
    for pod in _pods(client, namespace):
        name = "{namespace}/{name}".format_map(pod["metadata"])
        for previous in [True, False] if _status(pod).get("restartCount") else [False]:
            source = LogSource(name + (" (before its restart)" if previous else ""), pod=name)
            sources.append(source)
            if pod["spec"].get("nodeName"):
                yield from source.read(_texts(client, pod, previous, source))
            else:
                source.error = "the pod has no node yet, so it has no log"
    logs = [source for source in sources if source.pod]
    if not any(source.lines or not source.error for source in logs):
        raise NoLogsError(f"no pod's log can be read; {logs[0].name}: {logs[0].error}")


def logs_since(sources: Iterable[LogSource]) -> float | None:
    """Gives the time from which every pod's log is there without a gap, or None if one could not be read."""
    starts: dict[str, float | None] = {}
    for source in sources:  # a pod's earlier log comes first
        if source.pod:
            earlier = starts.get(source.pod) if source.is_whole else None
            starts[source.pod] = None if source.error else earlier or source.since
    known = [start for start in starts.values() if start]
    return max(known) if known and len(known) == len(starts) else None


def _status(pod: Object) -> Object:
    return next((each for each in pod.get("status", {}).get("containerStatuses", ()) if each["name"] == CONTAINER), {})


def _pods(client: KubeClient, namespace: str | None) -> list[Object]:
    try:
        pods = list(client.objects(PODS, namespace, labels=LABEL))
    except ApiError as error:
        if error.status == 403 and not namespace:
            raise NoLogsError(f"{error.reason}; name Fieldkeeper's namespace with --fieldkeeper-namespace") from None
        raise
    # The chart's hooks have the label too.
    pods = [pod for pod in pods if any(each["name"] == CONTAINER for each in pod["spec"]["containers"])]
    if not pods:
        where = f"namespace {namespace}" if namespace else "the cluster"
        raise NoLogsError(f"no pod in {where} has the label {LABEL}; check --context, or give log files")
    return pods


def _texts(client: KubeClient, pod: Object, previous: bool, source: LogSource) -> Iterator[str]:
    # The whole log is read even with --since: only its first line shows how far back it goes.
    options = {"container": CONTAINER, "timestamps": "true", "previous": "true" if previous else None}
    started = next((state.get("startedAt") for state in _status(pod).get("state", {}).values()), None)
    try:
        for line in client.logs(pod["metadata"]["name"], pod["metadata"]["namespace"], **options):
            text = line.decode(errors="replace")
            if source.since is None:
                with suppress(UserError):
                    source.since = parse_time(text.partition(" ")[0])
                    # The server says that it is starting before it logs any write.
                    source.is_whole = '{"schema"' not in text and source.since < parse_time(started or "") + _START_UP
            yield text.removesuffix("\n") + "\n"
    except ClusterError as error:
        source.error = str(error)
