"""What commands print. Users' text passes through here, so that no control character reaches a terminal raw.

Everything goes out by `click.echo`, which drops colour unless the stream is a terminal, and which flushes, so that a
closed pipe is met inside the command, where click ends it quietly.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import click
import yaml
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from webhook.text import printable

_GAP = 3
_WIDEST_PADDING = 80
"""A longer cell pushes its own row to the right, and not the whole column."""
_SECONDS_BETWEEN_LINES = 5


class Coloured(NamedTuple):
    text: str
    colour: str
    """One of click's: red, green, yellow, cyan, bright_black."""


Cell = str | int | Coloured


def say(*cells: Cell, err: bool = False) -> None:
    """One line, of these pieces end to end."""
    click.echo("".join(map(_painted, cells)), err=err)


def plain(*cells: Cell) -> str:
    """The line that `say` would print, with no colour."""
    return "".join(map(_plain, cells))


def warn(text: str) -> None:
    say(Coloured("Warning: ", "yellow"), text, err=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, indent: int = 0) -> None:
    """As kubectl lays one out. Nothing is wrapped or cut, so that a path can be copied and a row found by grep."""
    lines: list[Sequence[Cell]] = [headers, *rows]
    sizes = [[cell_len(_plain(cell)) for cell in line] for line in lines]
    widths = [max(size for size in column if size <= _WIDEST_PADDING) for column in zip(*sizes, strict=True)]
    for line, size in zip(lines, sizes, strict=True):
        padded = (_painted(c) + " " * (max(w - s, 0) + _GAP) for c, s, w in zip(line, size, widths, strict=True))
        text = " " * indent + "".join(padded).rstrip(" ")
        click.echo(click.style(text, bold=True) if line is headers and _colour_is_wanted() else text)


def trimmed_table(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """A table without the columns that are empty in every row."""
    kept = [n for n in range(len(headers)) if any(_plain(row[n]) for row in rows)]
    table([headers[n] for n in kept], [[row[n] for n in kept] for row in rows])


def emit(data: Any, form: str) -> None:
    """`form` is json or yaml. Both come out as ASCII, with escapes that their readers turn back."""
    if form == "json":
        click.echo(json.dumps(data, indent=2))
    else:
        click.echo(as_yaml(data), nl=False)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_multi_representer(list, _Dumper.represent_list)


def as_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)


@contextmanager
def progress(text: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces the text. On standard error: a spinner on a terminal, else a line now and then.

    Print nothing else until it has ended.
    """
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return
    with Console(stderr=True).status(Text(printable(text))) as status:
        yield lambda text: status.update(Text(printable(text)))


def _occasional_lines() -> Callable[[str], None]:
    last = time.monotonic()

    def update(text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(text, err=True)

    return update


def _plain(cell: Cell) -> str:
    return printable(cell.text if isinstance(cell, Coloured) else str(cell))


def _painted(cell: Cell) -> str:
    text = _plain(cell)
    return click.style(text, fg=cell.colour) if isinstance(cell, Coloured) and text and _colour_is_wanted() else text


def _colour_is_wanted() -> bool:
    return not os.environ.get("NO_COLOR")
