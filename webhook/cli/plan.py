"""`fieldkeeper plan`."""

import click

from webhook.cli.history import past_options
from webhook.cli.kube import kube_options
from webhook.cli.options import output_option
from webhook.commands.common.kube import Kube
from webhook.commands.common.past import PastSources
from webhook.commands.plan.run import make_plan, write_plan
from webhook.commands.plan.view import show_plan
from webhook.errors import UserError
from webhook.policy.parse.policy import parse_duration


@click.command("plan")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--write", "target", metavar="OUT", help="Save the policies here, with one added for each offender.")
@past_options
@click.option("--watch", metavar="DURATION", help="First watch for fights this long. It needs nothing installed.")
@click.option("--full", is_flag=True, help="Show every offender, finding, field and fix, however many.")
@output_option
@kube_options()
def command(
    files: tuple[str, ...],
    target: str | None,
    sources: PastSources,
    watch: str | None,
    full: bool,
    output: str,
    kube: Kube,
) -> None:
    """Say whether it is safe to enforce policies.

    It judges them against the live objects and the history, names the offenders, and changes nothing in the cluster.
    A FILE holds policies, the chart's values, or the output of `helm template`. With --write it saves them with a
    policy that stops each offender, while everyone else stays watched in Audit.

    Exits 1 if there is no history, if the objects cannot be read, or while the policies would stop a rightful writer,
    let an offender through or leave a fight open.

    \b
    Examples:
      fieldkeeper plan values.yaml --write values.yaml
      fieldkeeper plan policy.yaml --watch 10m
      fieldkeeper plan policies/ --log audit.jsonl --since 7d -o json
    """
    seconds = 0 if watch is None else parse_duration(watch)
    if watch is not None and not seconds:
        raise UserError("--watch needs some time, such as 30s or 5m")
    if target is None:
        plan = make_plan(kube, files, sources, seconds)
    else:
        plan = write_plan(kube, files, sources, seconds, target)
    show_plan(plan, output, full)
    if not plan.is_ready:
        raise SystemExit(1)
