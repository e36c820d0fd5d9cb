"""Runs every check, and prints the results."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

import msgspec

from webhook.commands.common.kube import Kube
from webhook.commands.common.output import Coloured, emit, say, table
from webhook.commands.status import install as checks
from webhook.commands.status.events import check_events
from webhook.commands.status.model import Check, Health, LiveInstall, find_installs
from webhook.commands.status.policies import check_policies
from webhook.commands.status.unseen import UnseenRow, check_objects, print_unseen
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.policy.catalog import PolicySet
from webhook.text import counted

_COLOURS = {Health.OK: "green", Health.WARNING: "yellow", Health.UNKNOWN: "yellow", Health.FAILED: "red"}


def show_status(kube: Kube, since: float, objects: bool, given: PolicySet, output: str) -> bool:
    """Prints the checks, and returns whether every one holds."""
    installs = find_installs(kube.client, datetime.now(UTC))
    found: list[Check] = []
    unseen: list[UnseenRow] = []
    for install in installs:
        prefix = f"{install.name}: " if installs[1:] else ""
        found += [check._replace(name=prefix + check.name) for check in _checks(install, since)]
    if not installs:
        said = "the cluster has no webhook configuration of Fieldkeeper's; install the chart, or check --context"
        found.append(Check("registration", Health.FAILED, said))
    if objects:
        found.append(_one("objects", lambda: check_objects(kube, given, unseen)))
    holds = all(check.holds for check in found)
    if output == "table":
        _print(found, unseen)
    else:
        rows = [{"check": each.name, "result": str(each.result), "detail": each.detail} for each in found]
        emit(
            {"working": holds, "checks": rows} | ({"changedUnseen": msgspec.to_builtins(unseen)} if objects else {}),
            output,
        )
    return holds


def _checks(install: LiveInstall, since: float) -> Iterator[Check]:
    dry_run = _one("dry run", lambda: checks.check_dry_run(install))
    yield _one("pods", lambda: checks.check_pods(install, dry_run.holds))
    yield _one("registration", lambda: checks.check_registration(install))
    yield _one("off switch", lambda: checks.check_off_switch(install))
    yield _one("certificate", lambda: checks.check_certificate(install))
    yield dry_run
    yield from _guarded("policies", lambda: check_policies(install, dry_run.result))
    yield _one("late answers", lambda: check_events(install, "WriteLate", since))
    yield _one("loops", lambda: check_events(install, "WriteLoop", since))


def _one(name: str, check: Callable[[], checks.Answer]) -> Check:
    return _guarded(name, lambda: [Check(name, *check())])[0]


def _guarded(name: str, check: Callable[[], Iterable[Check]]) -> list[Check]:
    """A missing right leaves one check unknown, and does not stop the others."""
    try:
        return list(check())
    except ApiError as error:
        if ends_a_sweep(error):
            raise
        return [Check(name, Health.FAILED if error.status == 404 else Health.UNKNOWN, str(error))]


def _print(found: list[Check], unseen: list[UnseenRow]) -> None:
    rows = [(check.name, Coloured(check.result, _COLOURS[check.result]), check.detail) for check in found]
    table(["CHECK", "RESULT", "DETAIL"], rows)
    if unseen:
        say()
        print_unseen(unseen)
    failed, unknown = (sum(check.result is each for check in found) for each in (Health.FAILED, Health.UNKNOWN))
    faults = [f"{counted(n, 'check')} {what}" for n, what in ((failed, "failed"), (unknown, "could not be made")) if n]
    say()
    say(f"{', and '.join(faults)}." if faults else "Fieldkeeper is working.")
