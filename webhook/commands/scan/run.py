"""Reads or watches the objects, and prints what was found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import click

from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.named_fields import are_in_metadata
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import emit, progress, say, warn
from webhook.commands.common.suggest import suggest
from webhook.commands.scan.census import MAX_ROWS, Census, print_census
from webhook.commands.scan.fights import Fights, print_fights, wanted_fields
from webhook.commands.scan.preview import Preview, print_preview, verdict
from webhook.commands.scan.watching import Watcher
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import parse_path
from webhook.kube.watch import Selection
from webhook.policy.model import Policy
from webhook.text import counted


@dataclass
class Scan:
    kube: Kube
    refs: Sequence[ResourceRef]
    patterns: Sequence[Pattern]
    lookup: PolicyLookup
    previewed: Sequence[Policy]
    output: str
    suggest: bool

    def census(self) -> None:
        patterns = self.patterns or [parse_path("/metadata/labels")]
        census = Census(self.lookup, patterns)
        count = self._read(census.add, patterns)
        if self.suggest:
            self._suggest(census.evidence)
        else:
            rows = census.rows()
            found = "" if rows or not count else f" None has {'such a field' if self.patterns else 'a label'}."
            self._show({"objects": count, "fields": rows}, rows, print_census, f"Scanned {self._some(count)}.{found}")
        _say_if_cut(census.counts.left_out)

    def preview(self, fights: Fights | None) -> None:
        preview = Preview(self.lookup, self.previewed, self.patterns, fights.fights if fights else {})
        covered = [pattern for policy in self.previewed for rule in policy.rules for pattern in rule.patterns]
        count, rows = self._read(preview.add, covered), preview.rows()
        data = {"objects": count, "matched": dict(preview.matched), "fields": rows}
        data |= {"fights": fights.rows()} if fights else {}
        self._show(data, rows, print_preview, f"Scanned {self._some(count)}. {verdict(rows)}")
        for name in [name for name, matched in preview.matched.items() if not matched]:
            warn(f"policy {name} matches none of these objects")
        _say_if_cut(preview.counts.left_out)

    def watch(self, seconds: float) -> tuple[Fights, float]:
        fights = Fights(wanted_fields(self.patterns, self.lookup, self.previewed))
        covered = [pattern for policy in self.previewed for rule in policy.rules for pattern in rule.patterns]
        seconds, gaps = watch_fights(self.kube, self.refs, fights, seconds, self.patterns or covered)
        for gap in gaps:
            warn(gap)
        _say_if_cut(fights.left_out)
        return fights, seconds

    def report_fights(self, fights: Fights, seconds: float) -> None:
        if self.suggest:
            self._suggest(fights.evidence)
            return
        rows = fights.rows()
        data = {"objects": fights.objects, "seconds": seconds, "writes": fights.writes, "fights": rows}
        seen = f"{counted(fights.writes, 'write')} to {self._some(fights.objects)} in {seconds:g}s"
        self._show(data, rows, print_fights, f"{_found(fights)}, in {seen}.")

    def _read(self, add: Callable[[Stored], None], patterns: Sequence[Pattern]) -> int:
        count = 0
        with progress("Scanning") as update:
            for stored in self.kube.objects(self.refs, metadata_only=are_in_metadata(patterns)):
                add(stored)
                count += 1
                update(f"Scanned {counted(count, 'object')}")
        return count

    def _some(self, count: int) -> str:
        return counted(count, "object") + self.kube.where(self.refs)

    def _suggest(self, evidence: Callable[[str], Any]) -> None:
        namespace = self.kube.scope if self.kube.where(self.refs) else None
        click.echo(suggest(evidence(namespace or "")), nl=False)

    def _show(self, data: Any, rows: Sequence[Any], print_rows: Callable[[Any], None], summary: str) -> None:
        if self.output != "table":
            emit(data, self.output)
            return
        if rows:
            print_rows(rows)
        say(summary)


def watch_fights(
    kube: Kube, refs: Sequence[ResourceRef], fights: Fights, seconds: float, patterns: Sequence[Pattern]
) -> tuple[float, list[str]]:
    """Returns how long it watched, and why writes may have been missed."""
    selections = {Selection(kube.discovery.resolve(t.type), kube.scope, kube.selector, t.name) for t in refs}
    watcher = Watcher(kube.client, list(selections), fights.see, are_in_metadata(patterns))
    with progress("Listing") as update:
        watcher.list_all(lambda: update(f"Listed {counted(fights.objects, 'object')}"))
    watched = counted(fights.objects, "object") + kube.where(refs)
    say(f"Watching {watched} for {seconds:g}s. Ctrl-C ends it early.", err=True)
    with progress("Watching") as update:
        seconds = watcher.watch(
            seconds, lambda left: update(f"{left:.0f}s left: {counted(fights.writes, 'write')}; {_found(fights)}")
        )
    return round(seconds, 1), list(watcher.gaps)


def _found(fights: Fights) -> str:
    moved = sum(bool(fight.moves) for fight in fights.fights.values())
    returned = sum(bool(fight.returns) for fight in fights.fights.values())
    found = [f"{counted(moved, 'field')} changed hands"] * bool(moved or not returned)
    found += [f"{counted(returned, 'field')} went back and forth under one manager name"] * bool(returned)
    return " and ".join(found)


def _say_if_cut(left_out: int) -> None:
    if left_out:
        warn(f"only the first {MAX_ROWS:,} rows are kept, which leaves {left_out:,} findings out; give a narrower PATH")
