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
from webhook.commands.report.facts import gather
from webhook.commands.report.markup import breakable, text
from webhook.commands.report.names import Names
from webhook.errors import UserError
from webhook.history import gaps
from webhook.history.events import DRY_RUN, STOPPED
from webhook.history.store import History, open_history
from webhook.history.summary import summarize
from webhook.history.verdicts import judge
from webhook.reporting.audit_format import MAX_VALUE
from webhook.text import counted

MEANINGS = {
    "denied": "The whole write was refused, with every change in it.",
    "stripped": "The change was undone, and the rest of the write went through.",
    "repaired": "The owner's claim on the field was put back.",
    "warned": "The change went through, with a warning to the writer.",
    "audited": "The change went through, and was only logged.",
    "contested": "The change went through, because the field has no sole owner yet.",
    "unattributed": "The change went through, because it could not be told from the owner's.",
    "exempted": "The change went through under an exemption.",
    DRY_RUN: "The writer was only trying the change out, so nothing was stored.",
}


def check_page_file(path: str) -> None:
    """Checks the name before any work is done. A slip after -o must not overwrite a log."""
    file = Path(path)
    if path in ("table", "json", "yaml", "csv", "html"):
        raise UserError(f'the report is always HTML; name a file, such as report.html, in place of "{path}"')
    if file.is_dir() or not file.parent.is_dir():
        raise UserError(f"cannot write {path}: " + ("it is a folder" if file.is_dir() else "its folder does not exist"))
    if file.is_file() and file.stat().st_size and file.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} exists and is no .html file, so it is not overwritten; name another")


def write_report(history: History, path: str) -> None:
    """Writes to standard output if the path is "-"."""
    for gap in gaps.gaps(history):
        warn(gap)
    judgement = judge(history)
    summary = summarize(history, judgement)
    if not summary.writes:
        warn(gaps.why_empty(history))
    now = datetime.now(UTC).timestamp()
    facts = gather(history, summary, judgement, now) if summary.writes else None
    names = Names(history, {*judgement.writers, *(side for fight in summary.fights for side in fight.sides)})
    page = _template(names).render(
        summary=summary,
        facts=facts,
        history=history,
        left_out=gaps.left_out(history),
        why_empty=gaps.why_empty(history),
        coverage=gaps.coverage_text(history.coverage) if history.coverage else "",
        now=now,
    )
    try:
        with click.open_file(path, "wb") as file:
            file.write(re.sub(r"\n\s+", "\n", page).lstrip().encode())
    except BrokenPipeError:
        raise  # the reader of our output has gone, which click handles
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    if path != "-":
        fields = len(facts.total.fields) if facts else 0
        say(f"Wrote {path}: {counted(summary.writes, 'write')} to {counted(fields, 'field')}.")


def report_log(log: Path, path: str) -> None:
    with open_history([str(log)]) as history:
        history.sources[0].name = "The demo's audit log"
        write_report(history, path)


def _template(names: Names) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
    )
    environment.filters |= {
        "counted": counted,
        "number": "{:,}".format,
        "when": _when,
        "breakable": breakable,
        "writer": names.writer,
    }
    environment.globals |= {
        "version": __version__,
        "names": names,
        "DRY_RUN": DRY_RUN,
        "MAX_VALUE": MAX_VALUE,
        "MEANINGS": MEANINGS,
        "STOPPED": STOPPED,
    }
    return environment.get_template("page.html")


def _as_text(value: Any) -> Any:
    """Everything that a template prints passes through here."""
    return text(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(seconds: float, form: str = "%d %b %Y, %H:%M:%S") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(form).removeprefix("0")
