"""Results as a table for the terminal, and as the table and plot of docs/how-it-works/performance.md."""

import re
import statistics
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from benchmarks.results import FIELDKEEPER, OPA, Ratio, Result, Run, Series

HEADINGS = "Measure", "Measured", "Beside", "Ratio", "Target", "Met"
_COLOURS = "#1f6feb", "#9aa2ad", "#d5d9df"
_GENERATED = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- /results -->)", re.DOTALL)


def cells(result: Result) -> tuple[str, ...]:
    met = "yes" if result.met else "no"
    if not isinstance(result, Ratio):
        return result.measure, result.found, "", "", result.target, met if result.target else ""
    ratio = "unclear" if result.value is None else f"{result.value:.2f}"
    subject, baseline = (_figure(series, result.unit) for series in (result.subject, result.baseline))
    if result.limit is None:
        return result.measure, subject, baseline, ratio, "", ""
    return result.measure, subject, baseline, ratio, f"at most {result.limit:g}", met


def terminal_table(run: Run) -> Table:
    table = Table(*HEADINGS, box=box.SIMPLE_HEAD, caption=f"Medians, with quartiles. {run.machine}")
    for result in run.results:
        *plain, met = cells(result)
        table.add_row(*map(Text, plain), Text(met, "green" if result.met else "bold red"))
    return table


def publish(run: Run, page: Path) -> None:
    """Rewrites the part of the page between its `results` comments, and the plot beside it."""
    rows = [HEADINGS, ("---",) * len(HEADINGS), *map(cells, run.results)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    took = f" All rows took {sum(run.seconds.values()) / 60:.0f} minutes." if run.seconds else ""
    text, count = _GENERATED.subn(lambda _: f"{table}\nMeasured on {run.machine}.{took}\n", page.read_text())
    if count != 1:
        raise ValueError(f"{page} has no <!-- results --> and <!-- /results --> to write between")
    page.write_text(text)
    _plot(run, page.with_suffix(".svg"))


def _quartiles(series: Series) -> tuple[float, float]:
    low, _, high = statistics.quantiles(series.samples, method="inclusive")
    return low, high


def _figure(series: Series, unit: str) -> str:
    low, high = _quartiles(series)
    return f"{series.name}: {series.median:,.0f} {unit} ({low:,.0f} to {high:,.0f})"


def _plot(run: Run, file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    every = {each.key: each for each in run.results if isinstance(each, Ratio)}
    ratios = [each for each in every.values() if each.baseline.name == OPA and each.value]
    ratios = [each for each in ratios if each.subject.name == FIELDKEEPER]
    if not ratios:
        return
    figure = Figure(figsize=(10, 0.62 * len(ratios) + 1.2), layout="constrained")
    axes = figure.subplots()
    for row, ratio in enumerate(ratios):
        scale, tuned = ratio.baseline.median, every.get(f"{ratio.key}/tuned")
        for place, series in enumerate([ratio.subject, ratio.baseline, *([tuned.baseline] if tuned else [])]):
            low, high = _quartiles(series)
            spread = [[(series.median - low) / scale], [(high - series.median) / scale]]
            at, label = row + 0.26 * (place - 1), None if row else series.name
            axes.barh(at, series.median / scale, 0.24, xerr=spread, color=_COLOURS[place], label=label, ecolor="#555")
        limit = ratio.limit or (tuned and tuned.limit and tuned.limit * tuned.baseline.median / scale)
        axes.vlines(limit or [], row - 0.44, row - 0.08, color="#cf222e", label="" if row else "Target")
    axes.set_yticks(range(len(ratios)), [ratio.measure.partition(" (")[0] for ratio in ratios])
    axes.invert_yaxis()
    axes.set_xlabel("Times OPA's median, with quartiles. Less is better.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "fieldkeeper", "svg.fonttype": "none"}):  # same results, same file
        figure.savefig(file, metadata={"Date": None, "Creator": None})
