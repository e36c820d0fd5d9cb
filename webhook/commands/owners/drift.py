"""`owners --against`: where an object differs from the manifest that was meant, and who wrote what is there."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from webhook.admission.field_decision import FieldChange
from webhook.admission.secrecy import shown
from webhook.commands.common.field_rows import WHO, Attribution, attribution, named, who
from webhook.commands.common.named_fields import overlaps
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import Coloured, trimmed_table
from webhook.commands.common.values import brief, shown_path, shown_value
from webhook.errors import UserError
from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path
from webhook.fields.patterns import Key, Pattern
from webhook.fields.values import MISSING, canonical, same
from webhook.ownership.owners import Ownership
from webhook.ownership.record import field_id
from webhook.policy.model import SECRETS, Policy
from webhook.survey.fields import Owned, compared, recorded, survey

_COLOURS = {"changed": "red", "missing": "red", "added": "green"}
_QUANTITY_MAPS = ("f:limits", "f:requests", "f:hard", "f:capacity", "f:overhead")


class DriftRow(Attribution):
    path: str
    change: str
    meant: Any = UNSET
    live: Any = UNSET
    within: str | UnsetType = UNSET
    """The value that holds this one, where managedFields knows only of that."""


class _Difference(NamedTuple):
    path: Path
    meant: Any
    live: Any

    @property
    def change(self) -> str:
        return "added" if self.meant is MISSING else "missing" if self.live is MISSING else "changed"


def manifest_for(live: Stored, manifests: Sequence[Stored]) -> Stored:
    """Finds the manifest of that name, or else the only one of that kind, since a name may hold a version."""
    alike = [m for m in manifests if (m.served.group, m.served.kind) == (live.served.group, live.served.kind)]
    by_name = [manifest for manifest in alike if manifest.name == live.name]
    found = [manifest for manifest in by_name if manifest.namespace == live.namespace] or by_name or alike
    if len(found) != 1:
        cause = f"no {live.served.kind}" if not found else f"{len(found)} of the kind {live.served.kind}"
        raise UserError(f"--against has {cause}; give it one manifest named {live.name}")
    return found[0]


def drift_rows(live: Stored, meant: Stored, policies: Sequence[Policy], patterns: Sequence[Pattern]) -> list[DriftRow]:
    """Lists changed fields, then missing ones, then added ones. The status is left out unless a path names it."""
    fields = {field.path: field for field in survey(live.resource, live.data, policies)}
    items = {path: field.value for path, field in fields.items()}
    ownerships = recorded(live.data)
    differences = [
        difference
        for difference in _differences(compared(live.resource, _as_stored(meant), live.data, policies))
        if any(_is_named(pattern, difference.path, items) for pattern in patterns or [()])
    ]
    differences.sort(key=lambda difference: list(_COLOURS).index(difference.change))
    return [_row(live, difference, fields, ownerships) for difference in differences]


def print_drift(rows: Sequence[DriftRow], value_width: int) -> None:
    lines = []
    for row in rows:
        meant, live = (MISSING if value is UNSET else value for value in (row.meant, row.live))
        change = Coloured(row.change, _COLOURS[row.change])
        lines.append([row.path, change, *_where_they_part(meant, live, value_width), *who(row)])
    trimmed_table(["FIELD", "CHANGE", "MEANT", "LIVE", *WHO], lines)


def _where_they_part(meant: Any, live: Any, width: int) -> list[str]:
    """Two long values that start alike would look the same when cut."""
    if isinstance(meant, str) and isinstance(live, str):
        alike = next(
            (n for n, (a, b) in enumerate(zip(meant, live, strict=False)) if a != b), min(len(meant), len(live))
        )
        if alike > width - 10 and max(len(meant), len(live)) > width:
            meant, live = "..." + meant[alike - 15 :], "..." + live[alike - 15 :]
    return [brief(meant, width), brief(live, width)]


def _is_named(pattern: Pattern, path: Path, items: dict[Path, Any]) -> bool:
    return (path[0] != "f:status" or pattern[:1] == (Key("status"),)) and overlaps(pattern, path, items)


def _as_stored(meant: Stored) -> dict[str, Any]:
    data = dict(meant.data)
    if meant.resource == SECRETS and isinstance(texts := data.pop("stringData", None), dict):
        encoded = {key: base64.b64encode(str(text).encode()).decode() for key, text in texts.items()}
        data["data"] = (data["data"] if isinstance(data.get("data"), dict) else {}) | encoded
    return data


def _differences(change: FieldChange) -> Iterator[_Difference]:
    by_parts = change.kind is FieldKind.SPLIT and change.scope.split and not change.note
    if change.kind is FieldKind.ITEM and change.differs and (change.new is MISSING or not change.children):
        yield _Difference(change.path, change.old, change.new)
    elif change.kind in (FieldKind.MAP, FieldKind.LIST, FieldKind.ITEM):
        for child in change.children:
            yield from _differences(child)
    elif by_parts and (parts := [each for child in change.children for each in _differences(child)]):
        yield from parts
    else:
        yield from _inside(change.path, change.old, change.new)


def _inside(path: Path, meant: Any, live: Any) -> Iterator[_Difference]:
    """Finds the differences inside what managedFields takes for one value, such as an atomic list."""
    meant, live = (MISSING if value is None else value for value in (meant, live))
    if same(meant, live) if MISSING not in (meant, live) else all(v in (MISSING, [], {}) for v in (meant, live)):
        return
    wanted, found = _parts(meant), _parts(live)
    if wanted is not None and found is not None and type(meant) is type(live):
        below = [
            difference
            for element in wanted | found
            for difference in _inside((*path, element), wanted.get(element, MISSING), found.get(element, MISSING))
        ]
        yield from below
        if below or isinstance(meant, dict) or list(wanted) == list(found):  # otherwise the order differs
            return
    if not _are_equal_quantities(path, meant, live):
        yield _Difference(path, meant, live)


def _parts(value: Any) -> dict[str, Any] | None:
    """A map's keys, or a list's items if each has a name of its own."""
    if isinstance(value, dict):
        return {f"f:{key}": part for key, part in value.items()}
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        items = {"k:" + canonical({"name": item["name"]}): item for item in value}
        return items if len(items) == len(value) else None
    return None


def _are_equal_quantities(path: Path, meant: Any, live: Any) -> bool:
    """The API server stores `cpu: 0.5` as "500m"."""
    if not any(element in _QUANTITY_MAPS for element in path[-3:-1]) or MISSING in (meant, live):
        return False
    from kubernetes.utils.quantity import parse_quantity  # here, since the package takes long to import

    try:
        return len(set(map(parse_quantity, (str(meant), str(live))))) == 1
    except (ValueError, ArithmeticError):
        return False


def _row(
    live: Stored, difference: _Difference, fields: dict[Path, Owned], ownerships: dict[str, Ownership]
) -> DriftRow:
    path = difference.path
    around = (fields[path[:depth]] for depth in range(len(path), 0, -1) if path[:depth] in fields)
    field = next((each for each in around if each.kind is not FieldKind.ITEM or each.path == path), None)
    whole = (field.whole or field.path) if field else None
    meant, found = (
        UNSET if value is MISSING else shown_value(live.resource, path, value)
        for value in (difference.meant, difference.live)
    )
    row = DriftRow(shown_path(live.resource, path, whole), difference.change, meant, found)
    removal = ownerships.get(field_id(path)) if difference.live is MISSING else None
    if removal and removal.removed_at and removal.owners:
        row.notes.append(f"removed lately; {named(removal.owners)} may put it back")
        return row
    # The claim on a split value is not that of whoever removed one of its parts.
    if field and not (field.kind is FieldKind.SPLIT and field.path != path):
        row = replace(row, **asdict(attribution(live, field)))
        if field.path != path and row.managers:
            row.within = shown_path(live.resource, field.path, field.whole)
    row.notes += _notes(live, difference, row)
    return row


def _notes(live: Stored, difference: _Difference, row: DriftRow) -> Iterator[str]:
    if row.within is not UNSET:
        yield f"the last to write any of {row.within}"
    elif difference.live is not MISSING and not row.managers and live.metadata.get("managedFields"):
        yield "unclaimed: a default, a mutating webhook's, or released"
    elif difference.live is MISSING and not difference.meant and shown(live.resource, difference.path).with_value:
        yield "the API server leaves out some values that are false, 0 or empty"
