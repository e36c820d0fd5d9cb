"""What several commands' options have in common. This module is light, for `serve` imports it."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import click

Command = Callable[..., Any]


def output_as(*forms: str, help: str = "") -> Callable[[Command], Command]:
    """-o, whose default is the first of the forms."""
    text = help or f"The form of the output. The default is {'a table' if forms[0] == 'table' else forms[0]}."
    return click.option("-o", "--output", type=click.Choice(forms, case_sensitive=False), default=forms[0], help=text)


output_option = output_as("table", "json", "yaml")
policy_option = click.option(
    "--policy", "policy_files", metavar="PATH", multiple=True, help="Read more policies from this file or folder."
)
files_option = click.option(
    "-f", "--filename", "files", metavar="FILE", multiple=True, help="Read saved objects; needs no cluster."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Have the API server try each write, and store none.")


def webhook_url(_context: click.Context, _option: click.Parameter, text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme == "https" and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if text and (not usable or parts.query or parts.fragment or parts.username):
        raise click.BadParameter("the API server takes only https://HOST[:PORT][/PATH]")
    return text.rstrip("/").removesuffix("/mutate")
