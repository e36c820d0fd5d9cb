"""`fieldkeeper lint`."""

import click

from webhook.cli.options import output_as
from webhook.commands.lint import show_report
from webhook.inputs.policies import check_policies


@click.command("lint")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--watch", is_flag=True, help="They are for the chart or `serve --watch`: do not warn of namespaceSelector."
)
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@output_as("text", "json", "sarif")
def command(paths: tuple[str, ...], watch: bool, strict: bool, output: str) -> None:
    """Check policies in files or folders, in the chart's values, or in rendered manifests.

    Exits 0, or 1 with the file, line, cause and fix of each fault.

    \b
    Examples:
      fieldkeeper lint policies/
      fieldkeeper lint values.yaml -o sarif > lint.sarif
      helm template fieldkeeper charts/fieldkeeper -f values.yaml | fieldkeeper lint -
    """
    report = check_policies(paths, watching=watch or None)
    report.add_findings()
    passed = not report.errors and not (strict and report.warnings)
    show_report(report, passed, output)
    if not passed:
        raise SystemExit(1)
