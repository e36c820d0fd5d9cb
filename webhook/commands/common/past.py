"""Opens the history for a command that takes it from --log files, from the cluster, or from both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from webhook.cluster.served import ServedResources
from webhook.commands.common.kinds import resource_of
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.output import progress
from webhook.history.filters import Filters
from webhook.history.logs.pods import NoLogsError
from webhook.history.store import History, open_history
from webhook.kube.errors import ApiError
from webhook.kube.resources import POLICIES


@dataclass(frozen=True)
class PastSources:
    logs: Sequence[str] = ()
    cluster: bool = False
    home: str | None = None
    """The namespace of Fieldkeeper's pods, if it was given."""
    since: float = 0


@contextmanager
def open_past(
    kube: Kube, refs: Sequence[ResourceRef], sources: PastSources, note_gap: Callable[[str], None]
) -> Iterator[History]:
    """The history shows the period and the namespace that were asked for. It is empty if nothing could be read."""
    # -n does not narrow the objects that are in no namespace, so it must not narrow their history.
    is_narrowed = all(kube.discovery.resolve(ref.type).namespaced for ref in refs)
    filters = Filters(since=sources.since, namespaces=(kube.scope,) if kube.scope and is_narrowed else ())
    with ExitStack() as stack:
        history = None
        if sources.cluster:
            try:
                opened = open_history(sources.logs, kube.client, sources.home, filters, progress=progress)
                history = stack.enter_context(opened)
            except (NoLogsError, ApiError) as error:
                if not ServedResources(kube.client).lacks(resource_of(POLICIES)):  # else nothing is installed
                    note_gap(f"the cluster's history: {error}")
        yield history or stack.enter_context(open_history(sources.logs, filters=filters, progress=progress))
