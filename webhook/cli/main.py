"""The command group. Each command is the function `command` in the module of its name.

A module is imported only when its command is asked for, so that it can import what it likes at the top of its file.
"""

import importlib
import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from webhook import __version__
from webhook.errors import UserError
from webhook.text import printable

RECURSION_LIMIT = 12_000
"""Python's JSON parsers cap nesting by it, and the API server takes objects 10,000 levels deep."""


COMMANDS = {
    "assign": "Make one user the sole owner of fields, and keep their values.",
    "audit": "Sum up audit logs by offender, field and owner.",
    "demo": "Show the race and its cure on a throw-away control plane.",
    "forget": "Remove Fieldkeeper's record from objects, after an uninstall.",
    "ignore-rules": "Print the settings that keep a GitOps tool off the fields of other writers.",
    "lint": "Check policies in files or folders, in the chart's values, or in rendered manifests.",
    "owners": "Show each field of an object with its value, manager, recorded user and time.",
    "plan": "Say whether it is safe to enforce policies.",
    "release": "Free fields from their owners, and keep their values.",
    "repair": "Put back the values that offenders took while a policy only watched.",
    "report": "Write the audit history as one web page.",
    "review": "Explain, field by field, how one write is judged.",
    "scan": "List who owns which labels, or which paths, across a resource.",
    "schema": "Print the JSON Schema of policies and tests, for an editor.",
    "serve": "Run the webhook.",
    "status": "Check that Fieldkeeper is working now.",
    "test": "Run the OwnershipTests in files or folders, with no cluster.",
    "webhook-config": "Print the webhook configurations that some policies need.",
}
"""The first line of each command's help, by its name. A test holds the two equal."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        sys.setrecursionlimit(RECURSION_LIMIT)
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException("\n".join(map(printable, str(error).split("\n")))) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="fieldkeeper")
def main() -> None:
    """Field ownership for Kubernetes: stop controllers from overwriting what is not theirs.

    \b
    Example:
      fieldkeeper demo
    """
