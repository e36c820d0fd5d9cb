"""The arguments and options that `release` and `assign` share."""

import functools
from typing import Any

import click

from webhook.cli.kube import kube_options, refs_and_paths
from webhook.cli.options import Command, dry_run_option, output_option, policy_option
from webhook.commands.common.kube import Kube
from webhook.commands.common.policies import given_policies, policy_lookup
from webhook.commands.common.transfer.model import TransferRequest


def transfer_options(command: Command) -> Command:
    """Adds the shared arguments and options. The command gets -o as `output`, and the rest as `request`."""

    @click.argument("words", metavar="(TYPE/NAME | TYPE [NAME]) PATH...", nargs=-1, required=True)
    @click.option("--all", "every", is_flag=True, help="Act on every object of the type in the namespace.")
    @click.option("--owned-by", metavar="GLOB", multiple=True, help="Only what this user, account or manager holds.")
    @policy_option
    @dry_run_option
    @output_option
    @kube_options()
    @functools.wraps(command)
    def with_request(
        words: tuple[str, ...],
        every: bool,
        owned_by: tuple[str, ...],
        policy_files: tuple[str, ...],
        dry_run: bool,
        kube: Kube,
        **options: Any,
    ) -> Any:
        refs, patterns = refs_and_paths(words)
        if not refs or not patterns:
            raise click.UsageError("give an object and then a PATH, such as deploy/web /spec/replicas")
        if not (every or kube.selector or kube.all_namespaces or all(ref.name for ref in refs)):
            raise click.UsageError("name an object, or choose many with -l, -A or --all")
        lookup = policy_lookup(kube, given_policies(policy_files), refs)
        return command(TransferRequest(kube, refs, patterns, lookup, owned_by, dry_run), **options)

    return with_request
