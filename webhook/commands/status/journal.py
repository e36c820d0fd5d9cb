"""The checks that rest on what the pods have noted: past outages, and whether the registration is up to date."""

from datetime import datetime

from webhook.cluster import journal
from webhook.cluster.journal import Outage
from webhook.commands.status.model import Answer, Health, LiveInstall
from webhook.text import counted, timestamp

_CAUSES = {
    journal.DOWN: "no pod was running",
    journal.UNREACHABLE: "the API server could not reach the pods",
    journal.LATE: "answers came too late",
    journal.PAUSED: "the off switch was on",
}
_NO_JOURNAL = "not checked, since no pod has left its notes on the Lease; only `serve --watch` does"


def check_conditions(install: LiveInstall) -> Answer:
    """The API server calls the webhook only where the registered conditions say so. Old ones let writes pass unseen."""
    notes = install.journal
    if notes is None:
        return Health.UNKNOWN if install.is_chart else Health.WARNING, _NO_JOURNAL
    if notes.problems:
        return Health.FAILED, "; ".join(notes.problems)
    if not notes.is_current(install.policies.in_force):
        return Health.FAILED, (
            "they were derived from older policies, so the webhook may not be called for what the new ones cover; "
            "if a rollout is not under way, see the pods' log"
        )
    if since := notes.silent_since(install.now):
        return Health.FAILED, f"no pod has kept them up to date since {_time(since)}; see the pods' log"
    return Health.OK, "they were derived from the policies in force"


def check_outages(install: LiveInstall, since: float) -> Answer:
    """An outage that is over is only a warning, since Fieldkeeper works now."""
    notes = install.journal
    if notes is None:
        return Health.UNKNOWN if install.is_chart else Health.WARNING, _NO_JOURNAL
    if silent := notes.silent_since(install.now):
        return Health.FAILED, f"no pod has shown a sign of life since {_time(silent)}"
    recent = [outage for outage in notes.outages if outage.end.timestamp() >= since]
    if not recent:
        last = max(notes.outages, key=lambda outage: outage.end, default=None)
        return Health.OK, f"none since {timestamp(since)}" + (f"; the last one was {_told(last)}" if last else "")
    last = max(recent, key=lambda outage: outage.end)
    longest = max(recent, key=lambda outage: outage.end - outage.start)
    said = [f"{counted(len(recent), 'outage')} since {timestamp(since)}", f"the last was {_told(last)}"]
    if longest is not last:
        said.append(f"the longest was {_told(longest)}")
    return Health.WARNING, "; ".join([*said, "`fieldkeeper status --objects` lists what changed unseen"])


def _told(outage: Outage) -> str:
    return f"from {_time(outage.start)} to {_time(outage.end)}, when {_CAUSES.get(outage.cause, outage.cause)}"


def _time(moment: datetime) -> str:
    return timestamp(moment.timestamp())
