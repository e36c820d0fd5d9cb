"""Values and paths as commands show them. A Secret's values are hidden, except for its labels."""

from typing import Any

from webhook.admission.secrecy import shown
from webhook.fields.paths import Path, dotted
from webhook.fields.values import MISSING, canonical
from webhook.policy.model import Resource

HIDDEN = "<hidden>"
ABSENT = "<none>"


def shown_value(resource: Resource, path: Path, value: Any) -> Any:
    """The value, or HIDDEN in its place. MISSING stays MISSING."""
    return value if value is MISSING or shown(resource, path).with_value else HIDDEN


def shown_path(resource: Resource, path: Path, whole: Path | None = None) -> str:
    return dotted(shown(resource, path, whole).path)


def brief(value: Any, width: int = 48) -> str:
    """For a table: a string as it is, anything else as JSON, cut to the width."""
    if value is MISSING:
        return ABSENT
    text = value if isinstance(value, str) and value and value == value.strip(" ") else canonical(value)
    return text if len(text) <= width else text[: width - 3] + "..."
