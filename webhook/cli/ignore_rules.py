"""`fieldkeeper ignore-rules`."""

import click

from webhook.cli.kube import kube_options, parse_refs, refuse_cluster_options
from webhook.cli.options import files_option, output_as, policy_option
from webhook.commands.common.kube import Kube
from webhook.commands.ignore_rules.run import print_rules
from webhook.commands.ignore_rules.tools import tool_named


@click.command("ignore-rules")
@click.argument("words", metavar="[TYPE[,TYPE] [NAME...] | TYPE/NAME...]", nargs=-1)
@click.option(
    "--for",
    "name",
    required=True,
    type=click.Choice(["argocd", "flux", "fleet"], case_sensitive=False),
    help="The GitOps tool that the settings are for.",
)
@click.option("--helm-release", is_flag=True, help="With --for flux: for a HelmRelease, not a Kustomization.")
@click.option("--as", "users", metavar="USER", multiple=True, help="The tool's user, or its NAMESPACE/ACCOUNT.")
@click.option("--manager", "managers", metavar="NAME", multiple=True, help="The tool's name in managedFields.")
@policy_option
@files_option
@output_as("yaml", "json", "table", help="The default is yaml. A table shows whose each field is.")
@kube_options(impersonate=False)
def command(
    words: tuple[str, ...],
    name: str,
    helm_release: bool,
    users: tuple[str, ...],
    managers: tuple[str, ...],
    policy_files: tuple[str, ...],
    files: tuple[str, ...],
    output: str,
    kube: Kube,
) -> None:
    """Print the settings that keep a GitOps tool off the fields of other writers.

    The tool then neither reports them as drift nor retries them. What it cannot express is left out, with a
    warning. With --policy alone no cluster is read, so only declared owners are known: add -A to read the objects.

    \b
    Examples:
      fieldkeeper ignore-rules --for argocd
      fieldkeeper ignore-rules --for flux deploy -n shop --as apps/reconciler
      fieldkeeper ignore-rules --for fleet --policy policies/
    """
    if helm_release and name != "flux":
        raise click.UsageError("--helm-release goes with --for flux")
    if files and not policy_files:
        raise click.UsageError("-f reads no cluster, so it needs --policy too")
    refs, tool = parse_refs(words), tool_named(name, helm_release)
    if files:
        refuse_cluster_options(kube, refs)
    uses_cluster = not files and (not policy_files or bool(refs) or kube != Kube())
    print_rules(tool, users, managers, policy_files, kube if uses_cluster else None, refs, files, output)
