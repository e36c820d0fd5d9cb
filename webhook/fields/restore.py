"""Builds the object and the claims that result when some changes are taken back."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from webhook.fields.changes import Change, FieldKind, Undo
from webhook.fields.documents.limits import UnreadableError
from webhook.fields.fieldsv1 import Graft
from webhook.fields.items import Items, Slot, as_group
from webhook.fields.split import Split
from webhook.fields.values import MISSING, same

_WHOLE = Graft(whole=True)
_Order = Callable[[list[Slot], list[Slot]], list[Slot]]


class Restored(Struct, gc=False):
    undos: dict[Change[Any], Undo]
    """These are the undos that were asked for, and one for each split value that went back whole."""
    value: Any = None
    """The value to store, which is the root's `new` itself if that stands."""
    graft: Graft | None = None
    """The claims to put back."""
    remaining: set[Change[Any]] = set()
    """The split values that the write removes, but of which parts are restored."""
    notes: dict[Change[Any], str] = {}
    """Why a split value is restored whole."""
    items: dict[Change[Any], Any] = {}
    """What is left of each item of a split value that is partly restored."""
    documents: dict[Change[Any], Any] = {}
    """What each document holds that is partly restored."""


def restore(root: Change[Any], undos: Mapping[Change[Any], Undo]) -> Restored:
    result = Restored(dict(undos), root.new)
    if undos:
        result.value, result.graft = _restore(root, result, None)
    return result


def restore_further(restored: Restored, left: Change[Any], changes: Collection[Change[Any]]) -> Restored:
    """Also takes back these changes of `left`, which compares the old object with `restored.value`."""
    further = restore(left, dict.fromkeys(changes, Undo.ALL))
    return replace(restored, value=further.value, graft=_joined(restored.graft, further.graft))


def _joined(a: Graft | None, b: Graft | None) -> Graft | None:
    if a is None or b is None:
        return a or b
    if a.whole or b.whole:
        return _WHOLE
    children = {key: _joined(a.children.get(key), b.children.get(key)) for key in a.children | b.children}
    return Graft(own=a.own or b.own, children={key: child for key, child in children.items() if child})


def _restore(change: Change[Any], result: Restored, whole: Change[Any] | None) -> tuple[Any, Graft | None]:
    """Returns the value to store and the claims to put back. `whole` is the split value around the change."""
    undo = result.undos.get(change)
    if undo is Undo.ALL:
        return change.old, _WHOLE
    if change.kind is FieldKind.SPLIT:
        value = _split_value(change, result, change)
        if change.new is MISSING and value is not MISSING:
            result.remaining.add(change)
        return value, _WHOLE if change in result.undos or change in result.remaining else None
    if whole and change.documents and change.kind is FieldKind.MAP:
        return _split_value(change, result, whole), None
    if undo is Undo.CLAIMS and (change.kind is not FieldKind.ITEM or change.differs):
        return change.new, _WHOLE

    graft = Graft()
    values = {}
    for child in change.children:
        value, below = _restore(child, result, whole)
        if below:
            graft.children[child.path[-1]] = below
        if value is not child.new:
            values[child.path[-1]] = value
    if undo:
        graft.own = True
        graft.children.update({f"f:{key}": _WHOLE for key in change.keys})
    if not values:
        return change.new, graft if graft.children or graft.own else None

    order = _in_old_order if whole and not change.paired else _in_writers_order
    value = _list(change.items, values, order) if change.items else _map(change.new, values)
    if not value and type(change.old) is not type(value):
        return change.old, _WHOLE
    if whole and change.kind is FieldKind.ITEM:
        result.items[change] = value
    graft.own |= type(change.new) is not type(value)  # the map or list itself comes back
    return value, graft


def _map(new: Any, values: dict[str, Any]) -> dict[str, Any]:
    result = dict(new) if type(new) is dict else {}
    for element, value in values.items():
        if value is MISSING:
            del result[element[2:]]
        else:
            result[element[2:]] = value
    return result


def _list(items: tuple[Items, Items], values: dict[str, Any], order: _Order) -> list[Any]:
    old, new = items
    final = {slot: item for slot, item in new.slots.items() if slot[0] not in values}
    final |= {(element, n): item for element, value in values.items() for n, item in enumerate(as_group(value))}
    return [final[slot] for slot in order(*([slot for slot in side.slots if slot in final] for side in (old, new)))]


def _in_writers_order(old: list[Slot], new: list[Slot]) -> list[Slot]:
    """Keeps the writer's order, and puts each restored item after its nearest surviving predecessor."""
    written = set(new)
    previous = None
    after: dict[Slot | None, list[Slot]] = {}
    for slot in old:
        if slot in written:
            previous = slot
        else:
            after.setdefault(previous, []).append(slot)
    return [*after.get(None, ()), *(each for slot in new for each in (slot, *after.get(slot, ())))]


def _in_old_order(old: list[Slot], new: list[Slot]) -> list[Slot]:
    """Keeps the old order, and puts each new item before the old one that follows it in the writer's list."""
    return _in_writers_order(new[::-1], old[::-1])[::-1]


def _split_value(change: Change[Any], result: Restored, whole: Change[Any]) -> Any:
    if not change.children:
        return change.new
    parts = change.children[0]
    value, _ = _restore(parts, result, whole)
    if value is parts.new:
        return change.new
    try:
        if change.documents and type(value) is list:
            value = change.documents[0].arranged(value) or (MISSING if parts.old is MISSING else [])
        if not same(value, parts.old):
            if change.documents is None:
                Split().check_size(value)
                return value
            documents, old, new = change.documents
            text = documents.write(old, new, value)
            result.documents[change] = value
            return text
    except UnreadableError as error:
        what = "whole value" if change is whole else "document that holds it"
        result.notes[whole] = f"the {what} is restored, since {error}"
    result.undos[change] = Undo.ALL
    return change.old
