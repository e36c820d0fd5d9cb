"""An item without keys is named by its whole value, and a line by its place among equal ones.

The record's entries must follow such a part when its name changes.
"""

from collections.abc import Iterator

from webhook.admission.field_decision import FieldChange, FieldDecisions
from webhook.fields.changes import FieldKind, Undo
from webhook.fields.paths import Path
from webhook.fields.restore import Restored
from webhook.fields.values import MISSING, canonical
from webhook.ownership.owners import Ownership
from webhook.ownership.record import field_id


def with_parts_moved(owned: dict[str, Ownership], fields: FieldDecisions, restored: Restored) -> dict[str, Ownership]:
    moves = {
        field_id(judged): field_id(stored) if stored else None
        for change, field in fields.items()
        if field.by_parts
        for judged, stored in _paths(change, change.path, restored, undone=False)
        if judged != stored
    }
    if not moves:
        return owned
    taken = set(moves.values())
    moved = ((moves.get(key, key), each) for key, each in owned.items() if key in moves or key not in taken)
    return {key: each for key, each in moved if key}


def _paths(
    change: FieldChange, stored: Path, restored: Restored, *, undone: bool
) -> Iterator[tuple[Path, Path | None]]:
    """Yields each part's path in the write, and its path in what is stored, or None if it went with its block."""
    undone = undone or restored.undos.get(change) is Undo.ALL
    if change.kind is FieldKind.ITEM and stored[-1][0] == "v" and change.new is not MISSING and not undone:
        value = restored.items.get(change, change.new)
        stored = (*stored[:-1], f"v:{canonical(value)}")
    if change.is_field:
        yield change.path, stored
    for child in change.children:
        yield from _paths(child, stored + child.path[len(change.path) :], restored, undone=undone)
    if change.documents and not undone:
        for judged, renamed in change.documents[0].renamed(restored.documents.get(change)):
            yield (*change.path, judged), (*stored, renamed) if renamed else None
