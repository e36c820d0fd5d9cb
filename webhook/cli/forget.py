"""`fieldkeeper forget`."""

import click

from webhook.cli.kube import kube_options, parse_refs
from webhook.cli.options import dry_run_option
from webhook.commands.common.kube import Kube
from webhook.commands.forget import forget_all


@click.command()
@click.argument("words", metavar="[TYPE[,TYPE] [NAME...] | TYPE/NAME...]", nargs=-1)
@dry_run_option
@kube_options()
def command(words: tuple[str, ...], dry_run: bool, kube: Kube) -> None:
    """Remove Fieldkeeper's record from objects, after an uninstall.

    The record is one entry in managedFields, and nothing else changes. With no TYPE, every type is searched: in the
    whole cluster, or in the namespace that -n names.

    \b
    Examples:
      fieldkeeper forget --dry-run
      fieldkeeper forget namespaces
      fieldkeeper forget deploy,cm -A -l team=a
    """
    forget_all(kube, parse_refs(words), dry_run)
