"""Renders the report: one HTML file with no script, and nothing to fetch."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
import jinja2
from markupsafe import Markup

from webhook import __version__
from webhook.commands.common.output import say, warn
from webhook.commands.report.charts import FlowChart
from webhook.commands.report.facts import MAX_FIGHTS, gather
from webhook.errors import UserError
from webhook.history import gaps
from webhook.history.events import STOPPED
from webhook.history.store import History, open_history
from webhook.history.summary import summarize
from webhook.history.verdicts import judge
from webhook.history.words import short_name, value_text
from webhook.text import counted, printable

MEANINGS = {
    "denied": "The write was refused.",
    "stripped": "The change was undone, and the rest of the write went through.",
    "repaired": "The owner's claim on the field was put back.",
    "warned": "The change went through, with a warning to the writer.",
    "audited": "The change went through, and was only logged.",
    "contested": "The change went through, because the field has no sole owner yet.",
    "unattributed": "The change went through, because it could not be told from the owner's.",
    "exempted": "The change went through under an exemption.",
    "late": "The write could not be judged in time, so a value may have been lost.",
}


def check_page_file(path: str) -> None:
    """Before any work is done. Other commands take a format after -o, and a slip must not overwrite a log."""
    file = Path(path)
    if path in ("table", "json", "yaml", "csv", "html"):
        raise UserError(f'the report is always HTML; name a file, such as report.html, in place of "{path}"')
    if file.is_dir() or not file.parent.is_dir():
        raise UserError(f"cannot write {path}: " + ("it is a folder" if file.is_dir() else "its folder does not exist"))
    if file.is_file() and file.stat().st_size and file.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} exists and is no .html file, so it is not overwritten; name another")


def write_report(history: History, path: str) -> None:
    """To standard output if the path is "-"."""
    for gap in gaps.gaps(history):
        warn(gap)
    judgement = judge(history)
    summary = summarize(history, judgement)
    if not summary.writes:
        warn(gaps.why_empty(history))
    facts = gather(history, summary, judgement)
    found = [name for name in {**MEANINGS, **facts.decisions} if facts.decisions[name]]
    page = _template().render(
        facts=facts,
        flow=FlowChart(facts.flows),
        history=history,
        meanings={name: MEANINGS.get(name, "") for name in found},
        gaps=list(gaps.gaps(history)),
        left_out=gaps.left_out(history),
        why_empty=gaps.why_empty(history),
        coverage=gaps.coverage_text(history.coverage) if history.coverage else "",
        now=datetime.now(UTC).timestamp(),
    )
    try:
        with click.open_file(path, "wb") as file:
            file.write(re.sub(r"\n{2,}", "\n", page).lstrip().encode())
    except BrokenPipeError:
        raise  # the reader of our output has gone, which click handles
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    if path != "-":
        say(f"Wrote {path}: {counted(summary.writes, 'write')} to {counted(len(facts.fights), 'field')}.")


def report_log(log: Path, path: str) -> None:
    with open_history([str(log)]) as history:
        history.sources[0].name = "The demo's audit log"
        write_report(history, path)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "number": "{:,}".format,
        "when": _when,
        "short_name": short_name,
        "value": _value,
        "breakable": _breakable,
    }
    environment.globals |= {"version": __version__, "MAX_FIGHTS": MAX_FIGHTS, "STOPPED": STOPPED, "KNOWN": MEANINGS}
    return environment.get_template("page.html")


def _visible(value: Any) -> Any:
    """Control characters, such as one that turns text right to left, are spelt out."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(seconds: float, form: str = "%d %b %Y, %H:%M:%S") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(form).removeprefix("0")


def _value(value: Any) -> str:
    return value if isinstance(value, str) and value.strip() == value != "" else value_text(value)


def _breakable(name: str) -> Markup:
    """A long name then wraps at its slashes and dots."""
    return Markup("<wbr>").join(re.split(r"(?<=/)|(?<=\w)(?=[.\[])", printable(name)))
