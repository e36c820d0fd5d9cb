import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import webhook.cli
from webhook.cli.main import COMMANDS, main

HEAVY = {"cryptography", "flask", "gevent", "gunicorn", "kubernetes", "rattler", "rich", "ruamel", "urllib3", "yaml"}
SENTENCE = re.compile(r"[A-Z]\S*( \S+){2,}?[.:]")


def test_help_lists_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "webhook", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & HEAVY
    assert re.search(r"Example:\n +fieldkeeper demo", done.stdout)
    assert re.search(r"\n  ignore-rules +Print the settings", done.stdout)
    assert "\n  options" not in done.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_examples_use_only_options_that_exist(name):
    command = main.get_command(click.Context(main), name)
    examples = command.help.partition("Example")[2].replace("\\\n", " ")
    lines = re.findall(rf"fieldkeeper {name}\b([^|>\n]*)", examples)

    assert command.help.partition("\n")[0] == COMMANDS[name]
    assert lines
    for line in lines:
        command.make_parser(click.Context(command)).parse_args(shlex.split(line, comments=True))


def test_the_table_of_commands_lacks_none():
    files = Path(webhook.cli.__file__).parent.glob("*.py")
    modules = [file.stem for file in files if "\ndef command(" in file.read_text()]

    assert sorted(module.replace("_", "-") for module in modules) == list(COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_explains_every_flag_in_a_sentence(name):
    command = main.get_command(click.Context(main), name)
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]

    unexplained = [each.opts[-1] for each in options if not SENTENCE.match(each.help or "")]

    assert unexplained == []
