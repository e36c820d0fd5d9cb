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
@click.option("--since", metavar="WHEN", default="15m", show_default=True, help="For late answers and loops.")
@policy_option
@output_option
@kube_options()
def command(objects: bool, since: str, policy_files: tuple[str, ...], output: str, kube: Kube) -> None:
    """Check that Fieldkeeper is working now.

    It checks the pods, the registration, the off switch, the certificate and each policy, and proves with a dry run
    that the API server reaches the webhook. Nothing is stored. Exits 0 only if all holds.

    \b
    Examples:
      fieldkeeper status
      fieldkeeper status --objects -n shop
    """
    if not objects and (policy_files or kube.selector or kube.all_namespaces):
        raise click.UsageError("--policy, -l and -A go with --objects")
    if not show_status(kube, parse_moment(since, time.time()), objects, given_policies(policy_files), output):
        raise SystemExit(1)
