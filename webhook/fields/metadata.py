"""What the API server demands of the metadata of every kind, and Strip could break by mixing two valid versions."""

from typing import Any

from webhook.fields.paths import Path
from webhook.fields.places import find

_WAYS_TO_DELETE = ("orphan", "foregroundDeletion")


def clashing(old: Any, new: Any, kept: Any) -> list[Path]:
    """Returns the items that the write brought, and that cannot stand beside what was put back.

    An object has at most one controller, and at most one finalizer that says how its dependents are deleted.
    """
    found: list[Path] = []
    if "ownerReferences" not in kept["metadata"] and "finalizers" not in kept["metadata"]:
        return found
    for only_one in _controllers, _ways_to_delete:
        items = only_one(kept)
        if len(items) > 1 and len(only_one(new)) < 2:
            before = only_one(old)
            found += [path for path in items if path not in before]
    return found


def _controllers(value: Any) -> list[Path]:
    references = find(value, "metadata.ownerReferences[uid]")
    return [path for path, item in references.items() if type(item) is dict and item.get("controller") is True]


def _ways_to_delete(value: Any) -> list[Path]:
    return [path for path, item in find(value, "metadata.finalizers[]").items() if item in _WAYS_TO_DELETE]
