"""`make bench`."""

import sys
import time
import traceback
from pathlib import Path

import click
from rich.console import Console

from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.results import Run, WrongAnswerError, this_machine
from benchmarks.rows import ROWS
from webhook.sandbox import SandboxError, control_plane
from webhook.sandbox.programs import PACKAGES

RESULTS = Path(__file__).with_name("results.json")
PAGE = Path(__file__).parents[1] / "docs" / "how-it-works" / "performance.md"


@click.command(epilog=f"Rows: {', '.join(ROWS)}.")
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)), metavar="[ROW]...")
@click.option("--scale", type=click.FloatRange(0, 1, min_open=True), default=1.0, help="Do this share of the writes.")
@click.option("--reviews", type=click.Path(file_okay=False, path_type=Path), help="Keep and reuse reviews here.")
@click.option(
    "--publish/--no-publish",
    default=None,
    help="Put the results into docs/how-it-works/performance.md, where other rows stay as they are. "
    "The default, but for a run with --scale or --reviews.",
)
def main(rows: tuple[str, ...], scale: float, reviews: Path | None, publish: bool | None) -> None:
    """Measures these rows, or all. The exit status is 1 if an answer is wrong or a target is missed."""
    full = scale == 1 and not reviews
    if publish and not full:
        raise click.UsageError("--publish takes a full run on new reviews: leave out --scale and --reviews")
    try:
        run, broken = _measure([row for row in ROWS if row in rows or not rows], scale, reviews)
    except SandboxError as error:
        raise click.ClickException(str(error)) from error
    Console(width=None if sys.stdout.isatty() else 220).print(report.terminal_table(run))
    if full and publish is not False:
        _publish(run, whole=not rows)
    if broken:
        raise click.ClickException(f"no result for: {' '.join(broken)}")
    raise SystemExit(0 if all(result.met for result in run.results) else 1)


def _measure(rows: list[str], scale: float, reviews: Path | None) -> tuple[Run, list[str]]:
    """Also returns the rows that broke off. They do not cost the others their results."""
    broken = []
    with control_plane() as cluster:
        kubernetes = cluster.admin.get("/version").check()["gitVersion"].removeprefix("v")
        run = Run(f"{this_machine()}, Kubernetes {kubernetes}, OPA {PACKAGES['opa'][1]}", [])
        bench = Bench(cluster, scale, reviews)
        for row in rows:
            click.echo(f"Measuring {row}", nl=False, err=True)
            start = time.monotonic()
            try:
                run.results += ROWS[row](bench, row)
            except Exception as error:
                broken.append(row)
                expected = isinstance(error, SandboxError | WrongAnswerError | OSError)
                click.echo(f": {error if expected else traceback.format_exc()}", nl=False, err=True)
            run.seconds[row] = round(time.monotonic() - start)
            click.echo(f": {run.seconds[row]} s", err=True)
    return run, broken


def _publish(run: Run, whole: bool) -> None:
    if not whole and RESULTS.exists():
        earlier = Run.load(RESULTS)
        if earlier.machine != run.machine:
            raise click.ClickException(f"the other rows were measured on {earlier.machine}: run all, or --no-publish")
        run = earlier.with_rows_of(run, ROWS)
    run.save(RESULTS)
    report.publish(run, PAGE)


main(prog_name="python -m benchmarks")
