"""What the demo shows."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import yaml
from rich import box
from rich.console import Console
from rich.highlighter import JSONHighlighter
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from webhook.demo.race import CONTESTED, LABEL, OPERATOR, PORTAL, ROUNDS, TENANTS, RaceResult, Round


class Screen:
    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False)
        has_unicode = self.console.encoding.startswith("utf")
        self.kept = "·" if has_unicode else "."
        self.lost = "✗" if has_unicode else "x"

    def waiting(self, what: str) -> Any:
        return self.console.status(what, spinner="line")

    def introduce(self, version: str) -> None:
        self.console.print(Text.assemble(("Fieldkeeper demo", "bold"), f", on a real API server ({version})\n"))
        actors = Table.grid(padding=(0, 2))
        actors.add_column(style="cyan")
        actors.add_row(
            "Operator",
            f"patches each of {TENANTS} namespaces with its cached labels\nplus one of its own, over and over",
        )
        actors.add_row("Portal", f"sets {LABEL} on {CONTESTED} and reads it back, {ROUNDS} times")
        self.console.print(Padding.indent(actors, 2))

    @contextmanager
    def rounds(self, title: str, policy: Mapping[str, Any] | None = None) -> Iterator[Callable[[Round], None]]:
        """A row that grows by one mark for each round."""
        self.console.print(f"\n{title}", style="bold")
        if policy:
            spec = yaml.safe_dump(policy["spec"], default_flow_style=None, sort_keys=False).rstrip()
            self.console.print(Padding.indent(Text(spec, style="dim"), 2))
        row = Text("  ")
        losses: list[Round] = []

        def mark(played: Round) -> None:
            row.append(*((self.lost, "bold red") if played.lost else (self.kept, "green")))
            if played.lost:
                losses.append(played)

        with Live(row, console=self.console, transient=True) if self.console.is_terminal else nullcontext():
            yield mark
        self.console.print(row + (Text(f"  {len(losses)} lost", "red") if losses else Text("  none lost", "green")))
        for first in losses[:1]:
            self.console.print(f"  First loss: the portal wrote {first.wrote} and read back {first.read}.")
            self.console.print(f"  managedFields then credited the label to: {', '.join(first.credited) or 'nobody'}")

    def explain_outage(self, outage: RaceResult) -> None:
        self.console.print(f"  The portal went on writing: all {len(outage.rounds)} of its updates were accepted.")
        self.console.print(f"  The API server itself refused {outage.refused} stale patches, by the object's record.")

    def compare(
        self, unprotected: RaceResult, protected: RaceResult, outage: RaceResult, audit: list[dict[str, Any]]
    ) -> None:
        runs = unprotected, protected, outage
        table = Table(box=box.ROUNDED)
        table.add_column()
        table.add_column("Unprotected", justify="right")
        table.add_column("Protected", justify="right")
        table.add_column("Webhook killed", justify="right")
        table.add_row(
            "Portal updates lost",
            *(Text(f"{run.lost} of {len(run.rounds)}", "bold red" if run.lost else "bold green") for run in runs),
        )
        table.add_row("Operator's labels stored", *(f"{run.delivered:,} of {run.patches:,}" for run in runs))
        table.add_row("Writes stripped", *(str(run.stripped) for run in runs))
        table.add_row("Writes refused", *(str(run.refused) for run in runs))
        self.console.print("", table, sep="\n")
        for line in audit[:1]:
            self.console.print("\nOne audit line", style="bold")
            self.console.print(JSONHighlighter()(json.dumps(line)), soft_wrap=True)

    def invite(self, kubeconfig: Path, kubectl: Path, audit_log: Path) -> None:
        self.console.print("\nThe cluster is still up, and protected. In another terminal:\n", style="bold")
        for line in (
            f"export KUBECONFIG={shlex.quote(str(kubeconfig))}",
            f'export PATH={shlex.quote(str(kubectl.parent))}:"$PATH"',
            f"kubectl --context {OPERATOR} label --overwrite namespace {CONTESTED} {LABEL}=stale",
            f"kubectl --context {PORTAL} label --overwrite namespace {CONTESTED} {LABEL}=fresh",
            f"kubectl get namespace {CONTESTED} --label-columns {LABEL}",
            f"tail -n 1 {shlex.quote(str(audit_log))}",
        ):
            self.console.print(f"  {line}", style="cyan", soft_wrap=True)
        self.console.print("\nPress Ctrl-C to stop it and delete its data.")
