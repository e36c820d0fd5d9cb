"""Times as people type them."""

import re
from datetime import UTC, datetime

from webhook.errors import UserError
from webhook.policy.parse.policy import parse_duration

_LAST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


def parse_time(text: str) -> float:
    """Reads an RFC 3339 time or a date. With no zone it is UTC, as in the audit log."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        seconds = -1
    if not 0 <= seconds < _LAST:
        raise UserError(f'"{text[:80]}" is not a time; write it like 2030-01-31T18:00:00Z')
    return seconds


def parse_moment(text: str, now: float) -> float:
    """Reads a time, or a duration before now. The duration may start with days, as in 7d."""
    try:
        return max(0, now - parse_duration(re.sub(r"^([0-9]{1,5})d", lambda days: f"{int(days[1]) * 24}h", text)))
    except UserError:
        pass
    try:
        return parse_time(text)
    except UserError as error:
        raise UserError(f"{error}, or as a duration like 90m or 7d") from None
