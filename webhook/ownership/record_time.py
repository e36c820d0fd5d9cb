"""The time of the record's entry.

Kubernetes lets an entry have no time, but programs that look for an object's last change have crashed on that. The
record is therefore dated just before every other entry. It then never passes for the last change, and sorts first.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from webhook.ownership.entries import Entry


def dated(record: Entry, stored: Entry | None, others: Sequence[Entry], now: float) -> Entry:
    """A record that says what the stored one does keeps that one's time, or a stripped write would be no no-op."""
    time = stored.time if stored else None
    if not stored or (record is not stored and record.fields != stored.fields):
        oldest = min([entry.time for entry in others if entry.time], default=None)
        if time is None or (oldest and oldest <= time):
            time = _just_before(oldest, now)
    return record if record.time == time else Entry(record.manager_id, record.api_version, time, record.fields)


def _just_before(time: str | None, now: float) -> str:
    with suppress(ValueError):
        now = max(datetime.fromisoformat(time or "").timestamp(), 1)
    return datetime.fromtimestamp(int(now) - 1, UTC).isoformat().replace("+00:00", "Z")
