"""`fieldkeeper owners`."""

import click

from webhook.cli.kube import kube_options, refs_and_paths, refuse_cluster_options
from webhook.cli.options import files_option, output_option, policy_option
from webhook.commands.common.accounts import one_user
from webhook.commands.common.kube import Kube
from webhook.commands.owners.permission import Asker
from webhook.commands.owners.run import OwnersRequest, show_owners


@click.command("owners")
@click.argument("words", metavar="[TYPE/NAME | TYPE [NAME]] [PATH...]", nargs=-1)
@files_option
@click.option("--against", metavar="FILE", multiple=True, help="List only what differs from this manifest.")
@policy_option
@click.option("--may", "user", metavar="USER", help="Say whether this user, or NAMESPACE/ACCOUNT, may change each.")
@click.option("--group", "groups", metavar="GROUP", multiple=True, help="A group that the user of --may is in.")
@click.option("--manager", metavar="NAME", default="", help="The field manager that the user of --may writes under.")
@click.option("--log", "logs", metavar="FILE", multiple=True, help="Take the history from this audit log.")
@click.option("--full", is_flag=True, help="Do not cut long values in the table.")
@output_option
@kube_options()
def command(
    words: tuple[str, ...],
    files: tuple[str, ...],
    against: tuple[str, ...],
    policy_files: tuple[str, ...],
    user: str | None,
    groups: tuple[str, ...],
    manager: str,
    logs: tuple[str, ...],
    full: bool,
    output: str,
    kube: Kube,
) -> None:
    """Show each field of an object with its value, manager, recorded user and time.

    A PATH keeps to the fields at and below it. Name an object and a PATH to see their recent history too. With --may,
    it exits 1 if the user would be stopped. With --against and no TYPE, each manifest's own object is looked up.

    \b
    Examples:
      fieldkeeper owners namespace/team-a
      fieldkeeper owners namespace/team-a /metadata/labels/tier --may operators/pipelines
      fieldkeeper owners deploy web -n shop '.spec.template.spec.containers[name=app]'
      fieldkeeper owners csv/pipelines.v1.2.0 -n operators --against bundle/csv.yaml
      kubectl get cm/app -o yaml --show-managed-fields | fieldkeeper owners -f -
    """
    refs, patterns = refs_and_paths(words)
    if not (refs or files or against):
        raise click.UsageError("name an object, such as namespace/team-a, or give -f FILE")
    if sum("-" in each for each in (files, against, logs)) > 1:
        raise click.UsageError("only one of -f, --against and --log can read standard input")
    if against and (logs or user is not None):
        raise click.UsageError("--log and --may do not go with --against")
    if user is None and (groups or manager):
        raise click.UsageError("--group and --manager describe the user of --may, so give that too")
    if files:
        refuse_cluster_options(kube, refs)
    asker = None if user is None else Asker(one_user(user, "--may"), groups, manager)
    if not show_owners(OwnersRequest(kube, refs, patterns, files, against, policy_files, logs, asker), full, output):
        raise SystemExit(1)
