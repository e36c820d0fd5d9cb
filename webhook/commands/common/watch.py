"""Watches the objects that a command line chooses for a while, and shows its progress."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import progress, say
from webhook.commands.common.sweep import are_in_metadata
from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern
from webhook.history.events import Event
from webhook.history.watch.events import Wanted, WatchedWrites
from webhook.history.watch.watcher import Watcher
from webhook.kube.resources import ApiResource
from webhook.kube.watch import Selection
from webhook.policy.model import Match, Policy, Rule
from webhook.policy.scope import RuleScope
from webhook.survey.fields import Object
from webhook.text import counted


@dataclass(frozen=True)
class Watched:
    objects: int
    writes: int
    seconds: float
    gaps: list[str]
    """Why some writes may have been missed."""


@dataclass(frozen=True)
class Watch:
    """It follows the fields that `patterns` name and `policies` cover. With neither, all that a policy could cover."""

    kube: Kube
    refs: Sequence[ResourceRef]
    lookup: PolicyLookup
    patterns: Sequence[Pattern] = ()
    policies: Sequence[Policy] = ()

    def run(self, seconds: float, tell: Callable[[Event], None], detail: Callable[[], str] = str) -> Watched:
        """Calls `tell` with each event. `detail` gives words to follow the count in the progress line."""
        kube = self.kube
        seen = WatchedWrites(wanted_fields(self.patterns, self.lookup, self.policies), tell)
        covered = [pattern for policy in self.policies for rule in policy.rules for pattern in rule.patterns]
        chosen = {Selection(kube.discovery.resolve(ref.type), kube.scope, kube.selector, ref.name) for ref in self.refs}
        watcher = Watcher(kube.client, list(chosen), seen.see, are_in_metadata(self.patterns or covered))
        with progress("Listing") as update:
            watcher.list_all(lambda: update(f"Listed {counted(seen.objects, 'object')}"))
        objects = counted(seen.objects, "object") + kube.where(self.refs)
        say(f"Watching {objects} for {seconds:g}s. Ctrl-C ends it early.", err=True)
        with progress("Watching") as update:
            seconds = watcher.watch(
                seconds, lambda left: update(f"{left:.0f}s left: {counted(seen.writes, 'write')}{detail()}")
            )
        return Watched(seen.objects, seen.writes, round(seconds, 1), list(watcher.gaps))


def wanted_fields(patterns: Sequence[Pattern], lookup: PolicyLookup, policies: Sequence[Policy]) -> Wanted:
    by_paths = RuleScope.of((Policy("", Match(()), (Rule(tuple(patterns) or ((),)),)),))

    def is_wanted(served: ApiResource, data: Object, path: Path) -> bool:
        if not policies:
            return _reaches(by_paths, path)
        matching = tuple(policy for policy in lookup.matching(Stored(served, data)) if policy in policies)
        return _reaches(lookup.policies.scope(matching), path) and (not patterns or _reaches(by_paths, path))

    return is_wanted


def _reaches(scope: RuleScope | None, path: Path) -> bool:
    for element in path:
        scope = scope and scope.child(element)
    return scope is not None
