"""The sources and filters that `audit` and `report` share."""

import functools
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import click

from webhook.cli.kube import kube_options
from webhook.cli.options import Command
from webhook.commands.common.kube import Kube
from webhook.commands.common.output import progress
from webhook.commands.common.past import PastSources
from webhook.history.filters import parse_filters
from webhook.history.store import History, open_history
from webhook.inputs.times import parse_moment
from webhook.policy.parse.policy import parse_duration

HistoryReader = Callable[[], AbstractContextManager[History]]

_OPTIONS = [
    click.argument("files", metavar="[FILE]...", nargs=-1),
    click.option("--cluster", is_flag=True, help="Read the cluster's reports, and the log of every replica."),
    click.option(
        "--since", metavar="WHEN", help="Only writes after a time, or a duration ago: 2030-01-31T18:00:00Z, 7d."
    ),
    click.option("--until", metavar="WHEN", help="Only writes before a time, or a duration ago."),
    click.option(
        "--user",
        "users",
        metavar="GLOB",
        multiple=True,
        help="Only writes by this user, or by this service account as NAMESPACE/NAME.",
    ),
    click.option(
        "--object",
        "objects",
        metavar="GLOB",
        multiple=True,
        help="Only writes to this object: NAME, NAMESPACE/NAME or TYPE/NAME.",
    ),
    click.option(
        "-n", "--namespace", "namespaces", metavar="GLOB", multiple=True, help="Only writes in this namespace."
    ),
    click.option("-A", "--all-namespaces", is_flag=True, help="Writes in every namespace, which is the default."),
    click.option(
        "--decision",
        "decisions",
        metavar="NAME",
        multiple=True,
        help="Only writes with this decision, such as stripped, or warned,late.",
    ),
    click.option("--dry-runs", "--include-dry-runs", is_flag=True, help="Count dry runs too."),
    click.option(
        "--retry-window",
        metavar="DURATION",
        default="100ms",
        help="Count like lines this close in time as one write that the API server retried.",
    ),
    click.option("--fieldkeeper-namespace", "home", metavar="NAME", help="Where the pods are. Default: anywhere."),
]
_FILTERS = "since", "until", "users", "objects", "namespaces", "all_namespaces", "decisions", "dry_runs"


def history_options(command: Command) -> Command:
    """The command gets `read_history`, a function that opens the history."""

    @kube_options(namespace=False, many=False)
    @functools.wraps(command)
    def with_history(
        files: tuple[str, ...], cluster: bool, retry_window: str, home: str | None, kube: Kube, **options: Any
    ) -> Any:
        if cluster and files:
            raise click.UsageError("give files or --cluster, not both")
        if not cluster and (home or kube.kubeconfig or kube.context) and not files:
            raise click.UsageError("add --cluster to read the cluster's logs")
        if not cluster and not files and sys.stdin.isatty():
            raise click.UsageError("give log files, pipe a log in, or use --cluster")
        filters = parse_filters(time.time(), **{name: options.pop(name) for name in _FILTERS})
        paths, client = ((), kube.client) if cluster else (files or ("-",), None)
        read_history = functools.partial(
            open_history, paths, client, home, filters, parse_duration(retry_window), progress
        )
        return command(read_history=read_history, **options)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_OPTIONS), with_history)


_PAST_OPTIONS = [
    click.option("--log", "logs", metavar="FILE", multiple=True, help="Take the history from this audit log."),
    click.option("--cluster", is_flag=True, help="Take it from the cluster's reports and logs. Default with no --log."),
    click.option("--since", metavar="WHEN", help="Look only at writes after a time, or a duration ago, such as 7d."),
    click.option("--fieldkeeper-namespace", "home", metavar="NAME", help="Where the pods are. Default: anywhere."),
]


def past_options(command: Command) -> Command:
    """For a command whose argument `files` holds policies. It gets `sources`, which says where the history is."""

    @functools.wraps(command)
    def with_past(logs: tuple[str, ...], cluster: bool, since: str | None, home: str | None, **options: Any) -> Any:
        if "-" in options["files"] and "-" in logs:
            raise click.UsageError("standard input can hold the policies or a log, not both")
        start = parse_moment(since, time.time()) if since else 0
        return command(sources=PastSources(logs, cluster or not logs, home, start), **options)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(_PAST_OPTIONS), with_past)
