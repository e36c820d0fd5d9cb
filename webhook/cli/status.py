"""`fieldkeeper status`."""

import time

import click

from webhook.cli.kube import kube_options
from webhook.cli.options import output_option, policy_option
from webhook.commands.common.kube import Kube
from webhook.commands.common.policies import given_policies
from webhook.commands.status.run import show_status
from webhook.inputs.times import parse_moment


@click.command("status")
@click.option("--objects", is_flag=True, help="Also list covered fields that changed unseen. -n and -l narrow it.")
@click.option(
    "--since",
    metavar="WHEN",
    help="Look back to this time, or this far. Default: 7d for outages, and 15m for late answers and loops.",
)
@policy_option
@output_option
@kube_options()
def command(objects: bool, since: str | None, policy_files: tuple[str, ...], output: str, kube: Kube) -> None:
    """Check that Fieldkeeper is working now.

    It checks the pods, the registration and its conditions, the off switch, the certificate, each policy and the
    accounts that it names, and proves with a dry run that the API server reaches the webhook. It warns of recent
    outages. Nothing is stored. Exits 1 if a check fails or cannot be made.

    \b
    Examples:
      fieldkeeper status
      fieldkeeper status --objects -n shop
    """
    if not objects and (policy_files or kube.selector or kube.all_namespaces):
        raise click.UsageError("--policy, -l and -A go with --objects")
    start = parse_moment(since, time.time()) if since else None
    if not show_status(kube, start, objects, given_policies(policy_files), output):
        raise SystemExit(1)
