"""A field with its value, its managers and its owners, as commands print it in a table, in JSON and in YAML."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict

from webhook.admission.secrecy import shown
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import Cell, Coloured, trimmed_table
from webhook.commands.common.values import ABSENT, brief, shown_path, shown_value
from webhook.fields.changes import FieldKind
from webhook.fields.values import MISSING
from webhook.ownership.entries import Entry, name_of
from webhook.ownership.owners import Grade, Owner, Ownership, Role
from webhook.survey.fields import Owned
from webhook.survey.unseen import is_changed_unseen
from webhook.text import timestamp

UNKNOWN = "<unknown>"


class ClaimRow(Struct, omit_defaults=True):
    manager: str
    operation: str = ""
    subresource: str = ""
    time: str = ""


class OwnerRow(Struct, omit_defaults=True):
    user: str = ""
    manager: str = ""
    grade: str = ""


class Attribution(Struct, kw_only=True, rename="camel"):
    """Who is behind a field. Like every row, it holds nothing that may not be shown."""

    managers: list[ClaimRow] = []
    """What managedFields says."""
    owners: list[OwnerRow] = []
    """Who may write, by the record and managedFields together."""
    contested: bool = False
    changed_unseen: bool = False
    policies: list[str] = []
    notes: list[str] = []


class FieldRow(Attribution):
    path: str
    value: Any = UNSET
    """It is unset for a field that the object lacks."""
    kind: str | UnsetType = UNSET
    """It is set only for a list item and for a split value."""
    part_of: str | UnsetType = UNSET


def field_row(stored: Stored, field: Owned) -> FieldRow:
    return FieldRow(
        path=shown_path(stored.resource, field.path, field.whole),
        value=UNSET if field.value is MISSING else shown_value(stored.resource, field.path, field.value),
        kind=UNSET if field.kind is FieldKind.LEAF else field.kind.value,
        part_of=UNSET if field.whole is None else shown_path(stored.resource, field.whole),
        **asdict(attribution(stored, field)),
    )


def attribution(stored: Stored, field: Owned) -> Attribution:
    keeping = next((policy for policy in field.rules if policy.keeps_hot_fixes and policy.record), None)
    ownership = field.seen_by(keeping) if keeping else field.ownership
    notes = ["a hot fix, kept until it is released"] if keeping and ownership.is_hot_fixed else []
    is_unseen = is_changed_unseen(field, stored.ownerships)
    return Attribution(
        managers=_managers(field),
        owners=[OwnerRow(owner.user, owner.manager, owner.evidence) for owner in ownership.owners],
        contested=ownership.contested,
        changed_unseen=is_unseen,
        policies=[policy.name for policy in field.rules],
        notes=[*notes, *_notes(stored, field, ownership, is_unseen)],
    )


def named(owners: Iterable[Owner]) -> str:
    """Lists the owners, each by its user where that is known, and otherwise by its manager."""
    return ", ".join(dict.fromkeys(owner.user or owner.manager for owner in owners))


def print_fields(rows: Sequence[FieldRow], value_width: int) -> None:
    lines = [[row.path, "" if row.kind == "item" else _brief(row.value, value_width), *who(row)] for row in rows]
    trimmed_table(["FIELD", "VALUE", *WHO], lines)


def _brief(value: Any, width: int) -> str:
    return ABSENT if value is UNSET else brief(value, width)


WHO = ("MANAGER", "USER", "GRADE", "TIME", "POLICY", "NOTE")


def who(row: Attribution) -> list[Cell]:
    """Returns the cells under the headings in WHO."""
    managers = [each.manager + (f" (/{each.subresource})" if each.subresource else "") for each in row.managers]
    users = {owner.user: owner.grade for owner in row.owners if owner.user}
    grades = [*users.values(), *{owner.grade for owner in row.owners if not owner.user}]
    return [
        Coloured(", ".join(managers), "cyan") if managers else ABSENT,
        UNKNOWN if row.changed_unseen else ", ".join(users) or ABSENT,
        "" if row.changed_unseen else ", ".join(grades),
        ", ".join(each.time or ABSENT for each in row.managers) or ABSENT,
        ", ".join(row.policies),
        Coloured("; ".join(row.notes), "yellow"),
    ]


def _managers(field: Owned) -> list[ClaimRow]:
    if field.whole is None:
        return [_claim(entry) for entry in field.claims]
    # The claim on a split value is its last writer's, and says nothing of the other writers' parts.
    claims = {name_of(entry.manager_id): _claim(entry) for entry in field.claims}
    names = dict.fromkeys(owner.manager for owner in field.ownership.owners if owner.manager)
    return [claims.get(name, ClaimRow(name)) for name in names]


def _claim(entry: Entry) -> ClaimRow:
    manager_id = entry.manager_id
    return ClaimRow(manager_id.manager, manager_id.operation, manager_id.subresource, entry.time or "")


def _notes(stored: Stored, field: Owned, ownership: Ownership, is_unseen: bool) -> Iterable[str]:
    if field.whole is not None and not shown(stored.resource, field.path).with_value:
        yield "a part"
    if field.note:
        yield field.note
    if ownership.removed_at:
        yield f"removed at {timestamp(ownership.removed_at)}; for now only its owners may put it back"
    elif is_unseen or (field.value is MISSING and ownership.owners):
        recorded = named(owner for owner in ownership.owners if owner.user and owner.role is not Role.GUEST)
        yield ("changed unseen" if is_unseen else "removed unseen") + (
            f"; the recorded owner is {recorded}" if recorded else ""
        )
    elif ownership.contested:
        yield f"contested between {named(ownership.owners)}"
    elif any(owner.grade is Grade.ASSIGNED for owner in ownership.owners):
        yield "assigned"
    elif field.whole is None and ownership.has_user:
        owning = {owner.manager for owner in field.ownership.owners if owner.role is not Role.GUEST}
        if others := [name for entry in field.claims if (name := name_of(entry.manager_id)) not in owning]:
            yield f"written by {', '.join(others)}, which is not the recorded owner's manager"
    for policy, rule in field.rules.items():
        if rule.owners:
            yield f"{policy.name} declares {', '.join(map(str, rule.owners))}"
        elif rule.read_only or rule.shared:
            yield f"{'read-only' if rule.read_only else 'shared'} by {policy.name}"
