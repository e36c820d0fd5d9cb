"""`fieldkeeper demo`."""

import click

from webhook.commands.report.page import check_page_file, report_log
from webhook.demo.run import run
from webhook.errors import UserError


@click.command()
@click.option("--keep", is_flag=True, help="Leave the protected cluster up until Ctrl-C, and print a kubeconfig.")
@click.option("--report", metavar="FILE", help='Write the protected run as a web page, as "fieldkeeper report" does.')
def command(keep: bool, report: str | None) -> None:
    """Show the race and its cure on a throw-away control plane.

    An operator writes stale labels back over a portal's updates, first unprotected, then under a policy, and then with
    the webhook killed. The exit status is 1 if the first run loses nothing, or if another run loses anything.

    The first use fetches etcd and kube-apiserver into ~/.cache/fieldkeeper, which needs the "demo" extra. If
    $KUBEBUILDER_ASSETS is set, the programs there are used. No cluster of yours is touched.

    \b
    Examples:
      fieldkeeper demo
      fieldkeeper demo --keep
      fieldkeeper demo --report report.html
    """
    if report:
        check_page_file(report)
    try:
        faults = run(keep, (lambda log: report_log(log, report)) if report else None)
    except KeyboardInterrupt:
        click.echo("\nInterrupted. Nothing is left running.", err=True)
        raise SystemExit(130) from None
    except BrokenPipeError:
        raise  # the reader of our output has gone, which click handles
    except ConnectionError as error:
        raise UserError(f"lost the demo's control plane: {error}") from error
    if faults:
        raise UserError("\n".join(faults))
