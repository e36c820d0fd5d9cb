"""`fieldkeeper assign`."""

import click

from webhook.cli.transfer import transfer_options
from webhook.commands.assign import assign
from webhook.commands.common.accounts import one_user
from webhook.commands.common.transfer.model import TransferRequest


@click.command("assign")
@click.option("--to", metavar="USER", required=True, help="The new owner: a user, or NAMESPACE/ACCOUNT.")
@transfer_options
def command(request: TransferRequest, to: str, output: str) -> None:
    """Make one user the sole owner of fields, and keep their values.

    This ends a contest, in one write. A PATH covers everything below it. Exits 1 if a field was not assigned, or
    if an assignment can have no effect, as under a rule with `owners`.

    \b
    Examples:
      fieldkeeper assign namespace/team-a '.metadata.labels["example/tier"]' --to self-service/portal-api
      fieldkeeper assign deploy -A /spec --owned-by delivery/old-agent --to delivery/agent --dry-run
    """
    assign(request, one_user(to, "--to"), output)
