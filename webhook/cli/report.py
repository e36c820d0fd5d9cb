"""`fieldkeeper report`."""

import click

from webhook.cli.history import HistoryReader, history_options
from webhook.commands.report.page import check_page_file, write_report


@click.command("report")
@history_options
@click.option("-o", "--output", metavar="FILE", default="report.html", help="Where to write. Default: report.html.")
def command(read_history: HistoryReader, output: str) -> None:
    """Write the audit history as one web page.

    The page shows the offenders and their habits, the undecided fights, how to mend each client, and each field's
    latest values. It needs no network. The sources and filters are those of "fieldkeeper audit".

    With --user the page is for that writer's vendor. Other writers then get numbers in place of their names, and so do
    objects and values unless -n or --object chooses them.

    \b
    Examples:
      fieldkeeper report --cluster --since 7d -o report.html
      fieldkeeper report audit.jsonl --user operators/pipelines -o for-the-vendor.html
    """
    check_page_file(output)
    with read_history() as history:
        write_report(history, output)
