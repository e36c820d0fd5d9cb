import json
import os
import pty
import subprocess
import sys

import pytest
import yaml

from webhook.commands.common import output
from webhook.commands.common.output import Coloured, emit, progress, table

HOSTILE = "\x1b[2J\x9b\x7f\r\n\u202e\u2028é"
SHOW = """
import click
from webhook.commands.common.output import *

@click.command()
@click.argument("rows", type=int)
def show(rows):
    with progress("[bold]working\\x07"):
        pass
    table(["A"], [[Coloured("x", "red")]] * rows)
show()
"""


def on_a_terminal(**env):
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", **env}
    subprocess.run([sys.executable, "-c", SHOW, "1"], stdout=theirs, stderr=theirs, env=env, check=True, timeout=60)
    try:
        return os.read(ours, 65536).decode()
    finally:
        os.close(ours)
        os.close(theirs)


def test_columns_line_up_by_what_a_terminal_shows(capsys):
    table(["A", "B"], [["日本", 1], ["\x1b", Coloured("2", "red")]])

    assert capsys.readouterr().out == "A      B\n日本   1\n\\x1b   2\n"


def test_one_long_cell_is_kept_whole_and_widens_no_other_row(capsys):
    table(["A", "B"], [["x" * 500, 1], ["y", 2]])

    assert capsys.readouterr().out.splitlines()[1:] == ["x" * 500 + "   1", "y   2"]


@pytest.mark.parametrize(("form", "read"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_data_comes_back_as_it_was_with_no_raw_control_character(capsys, form, read):
    emit({HOSTILE: [HOSTILE]}, form)

    printed = capsys.readouterr().out
    assert read(printed) == {HOSTILE: [HOSTILE]}
    assert printed.replace("\n", "").isprintable()


def test_a_terminal_gets_colour_and_progress_with_no_markup_read():
    shown = on_a_terminal()

    assert "\x1b[31mx" in shown
    assert "[bold]working\\x07" in shown


def test_no_color_is_followed():
    assert "\x1b[31m" not in on_a_terminal(NO_COLOR="1")


def test_without_a_terminal_progress_is_a_line_now_and_then_on_standard_error(capsys, monkeypatch):
    monkeypatch.setattr(output.time, "monotonic", iter([0, 1, 6, 6, 7]).__next__)

    with progress("start") as update:
        for text in ("early", "due", "too soon"):
            update(text)

    assert tuple(capsys.readouterr()) == ("", "due\n")


def test_a_closed_pipe_ends_a_command_quietly():
    command = [sys.executable, "-c", SHOW, "100000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"A\n"
        process.stdout.close()

        assert process.stderr.read() == b""
