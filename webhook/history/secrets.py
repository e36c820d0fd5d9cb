"""Takes a Secret's values out of an audit line as it is read, so that no command can print them.

The server logs none. A log may still hold some, if it was edited, or written by another program in the same format.
"""

import re

from msgspec import UNSET

from webhook.policy.model import SECRETS
from webhook.reporting.audit_format import AuditLine

_RESOURCE = str(SECRETS)
_KEY = r'(?:\.[^.\[]+|\["(?:[^"\\]|\\.)*"\])'
_LABEL = re.compile(rf"\.metadata\.labels{_KEY}")
_UP_TO_A_VALUE = re.compile(rf"(?:\.metadata)?{_KEY}{{0,2}}")
"""What follows `.data.KEY` or `.metadata.annotations.KEY` in a path is spelt from the value."""


def hide_secrets(line: AuditLine) -> None:
    """Keeps what `admission.secrecy` allows: the values of labels, and each other path as far as its key."""
    if line.resource != _RESOURCE:
        return
    for violation in line.violations:
        if not _LABEL.fullmatch(violation.path):
            violation.old = UNSET
            violation.new = UNSET
            start = _UP_TO_A_VALUE.match(violation.path)
            violation.path = start[0] if start else ""
