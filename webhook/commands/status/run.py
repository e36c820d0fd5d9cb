"""Runs every check, and prints the results."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

import msgspec

from webhook.commands.common.kube import Kube
from webhook.commands.common.output import Coloured, emit, say, table
from webhook.commands.status import install as checks
from webhook.commands.status.events import check_events
from webhook.commands.status.journal import check_conditions, check_outages
from webhook.commands.status.meaning import check_accounts, check_rules
from webhook.commands.status.model import Answer, Check, Health, LiveInstall, find_installs
from webhook.commands.status.policies import check_policies
from webhook.commands.status.unseen import CANNOT_SHOW, Unknowable, Unseen
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.policy.catalog import PolicySet
from webhook.text import counted

_COLOURS = {Health.OK: "green", Health.WARNING: "yellow", Health.UNKNOWN: "yellow", Health.FAILED: "red"}

EVENTS_WINDOW = 15 * 60
OUTAGES_WINDOW = 7 * 24 * 3600


def show_status(kube: Kube, since: float | None, objects: bool, given: PolicySet, output: str) -> bool:
    """Prints the checks, and returns whether every one holds."""
    installs = find_installs(kube.client, datetime.now(UTC))
    found: list[Check] = []
    unseen = Unseen()
    for install in installs:
        prefix = f"{install.name}: " if installs[1:] else ""
        found += [check._replace(name=prefix + check.name) for check in _checks(install, since)]
    if not installs:
        said = "the cluster has no webhook configuration of Fieldkeeper's; install the chart, or check --context"
        found.append(Check("registration", Health.FAILED, said))
    if objects:
        found.append(_one("objects", lambda: unseen.check(kube, given)))
    holds = all(check.holds for check in found)
    if output == "table":
        _print(found, unseen if objects else None)
        return holds
    rows = [{"check": each.name, "result": str(each.result), "detail": each.detail} for each in found]
    data: dict[str, object] = {"working": holds, "checks": rows}
    if objects:
        data["changedUnseen"] = msgspec.to_builtins(unseen.rows)
        data["cannotBeKnown"] = f"{CANNOT_SHOW} {'; '.join(Unknowable)}."
    emit(data, output)
    return holds


def _checks(install: LiveInstall, since: float | None) -> Iterator[Check]:
    now = install.now.timestamp()
    events_since = now - EVENTS_WINDOW if since is None else since
    outages_since = now - OUTAGES_WINDOW if since is None else since
    dry_run = _one("dry run", lambda: checks.check_dry_run(install))
    yield _one("pods", lambda: checks.check_pods(install, dry_run.holds))
    yield _one("registration", lambda: checks.check_registration(install))
    yield _one("conditions", lambda: check_conditions(install))
    yield _one("off switch", lambda: checks.check_off_switch(install))
    yield _one("certificate", lambda: checks.check_certificate(install))
    yield dry_run
    yield from _guarded(
        "policies",
        lambda: [*check_policies(install, dry_run.result), *check_rules(install), *check_accounts(install)],
    )
    yield _one("outages", lambda: check_outages(install, outages_since))
    yield _one("late answers", lambda: check_events(install, "WriteLate", events_since))
    yield _one("loops", lambda: check_events(install, "WriteLoop", events_since))


def _one(name: str, check: Callable[[], Answer]) -> Check:
    return _guarded(name, lambda: [Check(name, *check())])[0]


def _guarded(name: str, check: Callable[[], Iterable[Check]]) -> list[Check]:
    """A missing right leaves one check unknown, and does not stop the others."""
    try:
        return list(check())
    except ApiError as error:
        if ends_a_sweep(error):
            raise
        return [Check(name, Health.FAILED if error.status == 404 else Health.UNKNOWN, str(error))]


def _print(found: list[Check], unseen: Unseen | None) -> None:
    rows = [(check.name, Coloured(check.result, _COLOURS[check.result]), check.detail) for check in found]
    table(["CHECK", "RESULT", "DETAIL"], rows)
    if unseen:
        unseen.print()
    say()
    say(_verdict(Counter(check.result for check in found)))


def _verdict(results: Counter[Health]) -> str:
    wordings = {Health.FAILED: "failed", Health.UNKNOWN: "gave no sure answer"}
    if faults := [f"{counted(results[each], 'check')} {what}" for each, what in wordings.items() if results[each]]:
        return f"{', and '.join(faults)}."
    if warnings := results[Health.WARNING]:
        return f"Fieldkeeper is working now, but see the {'warning' if warnings == 1 else 'warnings'} above."
    return "Fieldkeeper is working."
