"""`fieldkeeper owners`."""

import click

from webhook.cli.kube import kube_options, refs_and_paths, refuse_cluster_options
from webhook.cli.options import files_option, output_option, policy_option
from webhook.commands.common.kube import Kube
from webhook.commands.owners.run import show_owners


@click.command("owners")
@click.argument("words", metavar="[TYPE/NAME | TYPE [NAME]] [PATH...]", nargs=-1)
@files_option
@click.option("--against", metavar="FILE", multiple=True, help="List only what differs from this manifest.")
@policy_option
@click.option("--full", is_flag=True, help="Do not cut long values in the table.")
@output_option
@kube_options()
def command(
    words: tuple[str, ...],
    files: tuple[str, ...],
    against: tuple[str, ...],
    policy_files: tuple[str, ...],
    full: bool,
    output: str,
    kube: Kube,
) -> None:
    """Show each field of an object with its value, manager, recorded user and time.

    A PATH keeps to the fields at and below it. With --against and no TYPE, each manifest's own object is looked up.

    \b
    Examples:
      fieldkeeper owners namespace/team-a
      fieldkeeper owners deploy web -n shop '.spec.template.spec.containers[name=app]'
      fieldkeeper owners csv/pipelines.v1.2.0 -n operators --against bundle/csv.yaml
      kubectl get cm/app -o yaml --show-managed-fields | fieldkeeper owners -f -
    """
    refs, patterns = refs_and_paths(words)
    if not (refs or files or against):
        raise click.UsageError("name an object, such as namespace/team-a, or give -f FILE")
    if "-" in files and "-" in against:
        raise click.UsageError("only one of -f and --against can read standard input")
    if files:
        refuse_cluster_options(kube, refs)
    show_owners(kube, refs, patterns, files, against, policy_files, full, output)
