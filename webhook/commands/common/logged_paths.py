"""Finds the field that a path in the history names, on an object that no longer has that field."""

from collections.abc import Sequence
from functools import lru_cache

from webhook.commands.common.exact_paths import exact_paths
from webhook.fields.paths import Path
from webhook.fields.spelling import PathError, parse_path
from webhook.policy.model import Policy
from webhook.survey.fields import Object, Owned, absent


def absent_field(stored: Object, text: str, policies: Sequence[Policy], now: float) -> Owned | None:
    """Gives the field with those who may put it back, or None if the text names no one field.

    `[port=80]` does not show whether the key is a number or a string, so the reading that the record knows is taken.
    """
    fields = [absent(stored, path, policies, now) for path in logged_paths(text)]
    return max(fields, key=lambda field: bool(field.ownership.owners), default=None)


@lru_cache(maxsize=1024)
def logged_paths(text: str) -> list[Path]:
    """Returns each path that the history's spelling can mean."""
    try:
        return list(exact_paths(parse_path(text)))
    except PathError:
        return []
