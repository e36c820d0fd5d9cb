"""Goes through the history one object at a time, and puts back what was taken from each."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.latest import on_latest
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import progress, warn
from webhook.commands.common.past import PastSources, open_past
from webhook.commands.common.policies import covered_types, given_policies, policy_lookup
from webhook.commands.common.sweep import METADATA, Sweep
from webhook.commands.repair.blame import Blame
from webhook.commands.repair.mends import Mending, mending_of
from webhook.commands.repair.view import RepairReport
from webhook.commands.repair.write import write_mending
from webhook.errors import UserError
from webhook.history.events import Event
from webhook.history.gaps import gaps, why_empty
from webhook.history.store import History
from webhook.history.verdicts import judge
from webhook.kube.errors import ClusterError, ends_a_sweep
from webhook.policy.catalog import PolicySet
from webhook.text import counted


def repair(kube: Kube, files: Sequence[str], sources: PastSources, report: RepairReport) -> None:
    """Adds to the report as it goes. One object's refusal does not stop the rest."""
    given = given_policies(files)
    refs = covered_types(kube, given)
    lookup = policy_lookup(kube, given, ())
    with open_past(kube, refs, sources, lambda gap: warn(f"left out: {gap}")) as history:
        for gap in gaps(history):
            warn(gap)
        if not history.coverage and not any(source.audit_lines for source in history.sources):
            cause = why_empty(history) if sources.logs else "The cluster has no history to read. Give --log FILE."
            raise UserError(f"nothing shows what to put back. {cause}")
        blame = Blame(judge(history), history.groups, lookup.policies, time.time())
        work = _Repair(kube, given, lookup, blame, report)
        chosen = _selected(kube, refs)
        with progress("Repairing") as update:
            for events in _by_object(history, kube, refs, sources.since):
                if chosen is None or (events[0].resource, events[0].object) in chosen:
                    work.mend_object(events, sources.since)
                    update(f"Looked at {counted(report.objects, 'object')}; {report.progress}")


def _by_object(history: History, kube: Kube, refs: Sequence[ResourceRef], since: float) -> Iterator[list[Event]]:
    """Yields all the events of each chosen object that was overwritten since that time."""
    resources = {ref.type for ref in refs}
    for (resource, name), group in groupby(history.events(everything=True), lambda each: (each.resource, each.object)):
        events = [event for event in group if event.path]
        if resource not in resources or not name.rpartition("/")[2] or not events:
            continue
        namespace = name if resource == "namespaces" else events[0].namespace
        is_overwritten = any(event.is_stored and event.is_overwrite and event.time >= since for event in events)
        if is_overwritten and kube.scope in (None, namespace):
            yield events


def _selected(kube: Kube, refs: Sequence[ResourceRef]) -> set[tuple[str, str]] | None:
    """Returns the objects that -l chooses, or None if it is not given."""
    if not kube.selector:
        return None
    chosen: set[tuple[str, str]] = set()
    Sweep(kube, refs, [METADATA]).run(lambda stored: chosen.add((str(stored.served), stored.key)))
    return chosen


@dataclass
class _Repair:
    kube: Kube
    given: PolicySet
    lookup: PolicyLookup
    blame: Blame
    report: RepairReport

    def mend_object(self, events: Sequence[Event], since: float) -> None:
        changes: dict[str, list[Event]] = {}
        for event in events:
            changes.setdefault(event.path, []).append(event)
        # An earlier change may still show which value was the rightful one.
        changes = {
            path: its for path, its in changes.items() if any(each.is_stored and each.time >= since for each in its)
        }
        served = self.kube.discovery.resolve(events[0].resource)
        namespace, _, name = events[0].object.rpartition("/")
        self.report.objects += 1
        try:
            data = self.kube.client.find(served, name, namespace)
            mending = data and on_latest(self.kube.client, Stored(served, data), lambda each: self._mend(each, changes))
        except UserError as error:
            if isinstance(error, ClusterError) and ends_a_sweep(error):
                raise
            self.report.fail(Stored(served, {"metadata": {"name": name, "namespace": namespace}}), error)
            return
        if mending:
            self.report.add(mending)

    def _mend(self, stored: Stored, changes: dict[str, list[Event]]) -> Mending | None:
        if stored.metadata.get("deletionTimestamp"):
            return None
        matching = self.lookup.matching(stored)
        mending = mending_of(stored, changes, matching, list(self.given), self.blame)
        if mending.mends:
            write_mending(self.kube.client, mending, matching, dry_run=self.report.dry_run)
        return mending
