"""`fieldkeeper scan`."""

import click

from webhook.cli.kube import kube_options, refs_and_paths, refuse_cluster_options
from webhook.cli.options import files_option, output_option
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import read_objects, resources_of
from webhook.commands.common.policies import covered_types, given_policies, policy_lookup
from webhook.commands.scan.run import Scan
from webhook.errors import UserError
from webhook.fields.spelling import parse_path
from webhook.policy.parse.policy import parse_duration


@click.command("scan")
@click.argument("words", metavar="[TYPE[,TYPE] [NAME...]] [PATH...]", nargs=-1)
@click.option("--path", "paths", metavar="PATH", multiple=True, help="The same as a PATH after the type.")
@click.option("--watch", metavar="DURATION", help="Report the fields that change hands in this time, such as 5m.")
@click.option("--policy", "policy_files", metavar="PATH", multiple=True, help="Preview these policies.")
@click.option("--suggest", is_flag=True, help="Print a policy for what was found.")
@files_option
@output_option
@kube_options()
def command(
    words: tuple[str, ...],
    paths: tuple[str, ...],
    watch: str | None,
    policy_files: tuple[str, ...],
    suggest: bool,
    files: tuple[str, ...],
    output: str,
    kube: Kube,
) -> None:
    """List who owns which labels, or which paths, across a resource.

    It only reads, and needs nothing installed in the cluster. With no TYPE it scans namespaces, or with --policy
    the policy's resources. With no PATH it lists labels, and --watch follows every field but status.

    \b
    Examples:
      fieldkeeper scan namespaces
      fieldkeeper scan deploy -A /spec/replicas
      fieldkeeper scan namespaces --watch 5m --suggest
      fieldkeeper scan --policy policy.yaml
      fieldkeeper scan -f namespaces.yaml
    """
    refs, patterns = refs_and_paths(words)
    patterns += map(parse_path, paths)
    seconds = None if watch is None else parse_duration(watch)
    if seconds == 0:
        raise UserError("--watch needs some time, such as 30s or 5m")
    if suggest and (policy_files or output == "json"):
        raise click.UsageError("--suggest prints a new policy, as YAML: give neither --policy nor -o json with it")
    given = given_policies(policy_files)
    saved = []
    if files:
        refuse_cluster_options(kube, refs)
        if seconds:
            raise click.UsageError("saved objects do not change: give -f or --watch, not both")
        saved = read_objects(files, resources_of(given))
    elif not refs:
        refs = covered_types(kube, given) if given else [ResourceRef("namespaces")]
    lookup = policy_lookup(None if files else kube, given, refs)
    scan = Scan(kube, refs, patterns, lookup, given.policies, output, suggest, saved)
    if given:
        scan.preview(seconds)
    elif seconds:
        scan.watch(seconds)
    else:
        scan.census()
