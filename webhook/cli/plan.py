"""`fieldkeeper plan`."""

import time

import click

from webhook.cli.kube import kube_options
from webhook.cli.options import output_option
from webhook.commands.common.kube import Kube
from webhook.commands.plan.run import PastSources, make_plan
from webhook.commands.plan.view import show_plan
from webhook.errors import UserError
from webhook.inputs.times import parse_moment
from webhook.policy.parse.policy import parse_duration


@click.command("plan")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--log", "logs", metavar="FILE", multiple=True, help="Take the history from this audit log.")
@click.option(
    "--cluster", is_flag=True, help="Take it from the cluster's reports and logs: the default, with no --log."
)
@click.option("--since", metavar="WHEN", help="Leave out the history before a time, or a duration ago, such as 7d.")
@click.option("--watch", metavar="DURATION", help="First watch for fights this long. It needs nothing installed.")
@click.option("--fieldkeeper-namespace", "home", metavar="NAME", help="Where the pods are. Default: anywhere.")
@click.option("--full", is_flag=True, help="Show every finding, field and fix, however many.")
@output_option
@kube_options()
def command(
    files: tuple[str, ...],
    logs: tuple[str, ...],
    cluster: bool,
    since: str | None,
    watch: str | None,
    home: str | None,
    full: bool,
    output: str,
    kube: Kube,
) -> None:
    """Say whether it is safe to enforce policies.

    It judges them against the live objects and the history, and changes nothing. A FILE holds policies, the chart's
    values, or the output of `helm template`. Exits 1 while a known fight has no declared or assigned owner, an owner
    does not exist, or the objects cannot be read.

    \b
    Examples:
      fieldkeeper plan values.yaml
      fieldkeeper plan policy.yaml --watch 10m
      fieldkeeper plan policies/ --log audit.jsonl --since 7d -o json
    """
    seconds = 0 if watch is None else parse_duration(watch)
    if watch is not None and not seconds:
        raise UserError("--watch needs some time, such as 30s or 5m")
    if "-" in files and "-" in logs:
        raise click.UsageError("standard input can hold the policies or a log, not both")
    start = parse_moment(since, time.time()) if since else 0
    plan = make_plan(kube, files, PastSources(logs, cluster or not logs, home, start, seconds))
    show_plan(plan, output, full)
    if not plan.is_ready:
        raise SystemExit(1)
