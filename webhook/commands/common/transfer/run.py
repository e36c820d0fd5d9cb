"""Carries out a transfer on each chosen object."""

from collections.abc import Callable

from webhook.commands.common.latest import on_latest
from webhook.commands.common.named_fields import suggestion
from webhook.commands.common.objects import Stored
from webhook.commands.common.sweep import Sweep
from webhook.commands.common.transfer.model import Transfer, TransferRequest
from webhook.commands.common.transfer.report import TransferReport
from webhook.errors import UserError
from webhook.fields.spelling import spell
from webhook.kube.errors import ClusterError, ends_a_sweep

Prepare = Callable[[Stored], Transfer]


def transfer_all(request: TransferRequest, prepare: Prepare, report: TransferReport, output: str) -> None:
    """One object's refusal does not stop the rest. Lost credentials or a lost cluster do."""
    sweep = Sweep(request.kube, request.refs, request.patterns)
    last: Transfer | None = None

    def visit(stored: Stored) -> None:
        nonlocal last
        try:
            transfer = _carry_out(request, prepare, stored)
        except UserError as error:
            if isinstance(error, ClusterError) and ends_a_sweep(error):
                raise
            report.failures.append(f"{stored}: {error}")
            return
        if transfer:
            last = transfer
            report.add(transfer)

    try:
        sweep.run(visit, lambda: f", and {report.past_tense} on {len(report.done):,}")
    finally:  # what was done before a failure or a Ctrl-C is still told
        where = request.kube.where(request.refs) if sweep.objects else ""
        report.show(output, sweep.objects, where, dry_run=request.dry_run)
    if report.failures:
        raise UserError("\n".join(report.failures))
    if not report.found:
        raise UserError(_why_nothing_was_found(request, last, sweep.objects))


def _carry_out(request: TransferRequest, prepare: Prepare, stored: Stored) -> Transfer | None:
    """Returns None if the object has been deleted in the meantime."""
    is_rehearsed = False

    def attempt(latest: Stored) -> Transfer:
        nonlocal is_rehearsed
        transfer = prepare(latest)
        if not transfer.taken():
            return transfer
        # A dry run comes first, since a write that is refused in part would still be stored in part.
        if not is_rehearsed:
            transfer.write(dry_run=True)
            is_rehearsed = True
        if not request.dry_run:
            transfer.write(dry_run=False)
        return transfer

    return on_latest(request.kube.client, stored, attempt)


def _why_nothing_was_found(request: TransferRequest, last: Transfer | None, searched: int) -> str:
    where = request.kube.where(request.refs)
    if last is None:
        return f"no object found{where}; check -n and -l"
    text = " or ".join(map(spell, request.patterns))
    fix = suggestion(last.stored, last.policies, text) or "; `fieldkeeper owners` lists the fields"
    if searched == 1:
        return f"{last.stored} has no field {text}{fix}"
    return f"none of {searched:,} objects{where} has a field {text}{fix}"
