"""Reads or watches the objects, and prints what was found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import click
import msgspec

from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import PolicyLookup, Stored, say_if_untracked
from webhook.commands.common.output import emit, say, warn
from webhook.commands.common.suggest import Proposal, proposals_for, suggest
from webhook.commands.common.sweep import Sweep
from webhook.commands.common.watch import Watch, Watched
from webhook.commands.scan.census import MAX_ROWS, Census, print_census
from webhook.commands.scan.preview import Preview, preview_summary, print_preview
from webhook.commands.scan.traffic import Traffic, print_traffic
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import parse_path
from webhook.history.verdicts import Judgement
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
    saved: Sequence[Stored] = ()
    """Objects from files, which are read in place of the cluster's."""

    def census(self) -> None:
        patterns = self.patterns or [parse_path("/metadata/labels")]
        census = Census(self.lookup, patterns)
        count = self._read(census.add, patterns)
        if self.suggest:
            _print_suggestion(census.proposals((self.kube.scope or "") if self._where else ""))
        else:
            rows = census.rows()
            found = "" if rows or not count else f" None has {'such a field' if self.patterns else 'a label'}."
            self._show({"objects": count, "fields": rows}, rows, print_census, f"Scanned {self._some(count)}.{found}")
        _say_if_cut(census.counts.left_out)

    def preview(self, seconds: float | None) -> None:
        traffic = Traffic()
        if seconds:
            self._watch(traffic, seconds)
        preview = Preview(self.lookup, self.previewed, self.patterns, traffic.fields)
        count = self._read(preview.add, self.patterns)
        rows = preview.rows()
        data = {"objects": count, "matched": dict(preview.matched), "fields": rows}
        if seconds:
            data["fights"] = traffic.rows()
        self._show(data, rows, print_preview, f"Scanned {self._some(count)}. {preview_summary(rows)}")
        for name, matched in preview.matched.items():
            if not matched:
                warn(f"policy {name} matches none of these objects")
        _say_if_cut(preview.counts.left_out)

    def watch(self, seconds: float) -> None:
        traffic = Traffic()
        watched = self._watch(traffic, seconds)
        if self.suggest:
            judgement = Judgement(traffic.evidence)
            _print_suggestion(proposals_for(judgement.fights, judgement))
            return
        rows = traffic.rows()
        data = {"objects": watched.objects, "seconds": watched.seconds, "writes": watched.writes, "fights": rows}
        seen = f"{counted(watched.writes, 'write')} to {self._some(watched.objects)} in {watched.seconds:g}s"
        self._show(data, rows, print_traffic, f"{traffic.summary}, in {seen}.")

    def _watch(self, traffic: Traffic, seconds: float) -> Watched:
        watch = Watch(self.kube, self.refs, self.lookup, self.patterns, self.previewed)
        watched = watch.run(seconds, traffic.add, lambda: f"; {traffic.summary}")
        for gap in watched.gaps:
            warn(gap)
        _say_if_cut(traffic.left_out)
        return watched

    def _read(self, add: Callable[[Stored], None], patterns: Sequence[Pattern]) -> int:
        for stored in self.saved:
            say_if_untracked(stored)
            add(stored)
        sweep = Sweep(self.kube, self.refs, patterns, self.previewed)
        sweep.run(add)
        return sweep.objects + len(self.saved)

    @property
    def _where(self) -> str:
        return "" if self.saved else self.kube.where(self.refs)

    def _some(self, count: int) -> str:
        return counted(count, "object") + self._where

    def _show(self, data: Any, rows: Sequence[Any], print_rows: Callable[[Any], None], summary: str) -> None:
        if self.output != "table":
            emit(msgspec.to_builtins(data), self.output)
            return
        if rows:
            print_rows(rows)
        say(summary)


def _print_suggestion(proposals: Iterable[Proposal]) -> None:
    click.echo(suggest(proposals), nl=False)


def _say_if_cut(left_out: int) -> None:
    if left_out:
        warn(f"only the first {MAX_ROWS:,} rows are kept, which leaves {left_out:,} findings out; give a narrower PATH")
