"""`fieldkeeper repair`."""

import click

from webhook.cli.history import past_options
from webhook.cli.kube import kube_options
from webhook.cli.options import dry_run_option, output_option
from webhook.commands.common.kube import Kube
from webhook.commands.common.past import PastSources
from webhook.commands.repair.run import repair
from webhook.commands.repair.view import RepairReport


@click.command("repair")
@click.argument("files", metavar="POLICY...", nargs=-1, required=True)
@past_options
@dry_run_option
@click.option("--full", is_flag=True, help="List every field, however many there are.")
@output_option
@kube_options()
def command(files: tuple[str, ...], sources: PastSources, dry_run: bool, full: bool, output: str, kube: Kube) -> None:
    """Put back the values that offenders took while a policy only watched.

    Apply the policy first, and give the same file here. Each field gets the last rightful value that the history
    shows, and goes back to its owner, but only if it still holds what the offender left. What is in doubt is listed
    and left. It is safe to run again. Exits 1 if an object could not be repaired.

    \b
    Examples:
      fieldkeeper repair planned.yaml --dry-run
      fieldkeeper repair planned.yaml --log audit.jsonl --since 7d -n shop
    """
    report = RepairReport(dry_run)
    try:
        repair(kube, files, sources, report)
    except BaseException:
        if report.objects:  # what was done before a failure or a Ctrl-C is still told
            report.show(output, full)
        raise
    report.show(output, full)
    if report.failed:
        raise SystemExit(1)
