"""`fieldkeeper release`."""

import click

from webhook.cli.transfer import transfer_options
from webhook.commands.common.transfer.model import TransferRequest
from webhook.commands.release import release


@click.command("release")
@transfer_options
def command(request: TransferRequest, output: str) -> None:
    """Free fields from their owners, and keep their values.

    The next writer becomes the owner; to choose one, use `assign`. A PATH covers everything below it.
    Exits 1 if a field kept its owner.

    \b
    Examples:
      fieldkeeper release namespace/team-a '.metadata.labels["example/tier"]'
      fieldkeeper release deploy -A -l team=shop /spec/replicas --dry-run
      fieldkeeper release namespaces --all /metadata/labels --owned-by self-service/old-portal
    """
    release(request, output)
