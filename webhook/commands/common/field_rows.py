"""`owners`: each field with its value, manager, recorded user and time."""

from collections.abc import Iterable, Sequence
from typing import Any

from webhook.admission.secrecy import shown
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import Cell, Coloured, trimmed_table
from webhook.commands.common.values import ABSENT, brief, shown_path, shown_value
from webhook.fields.changes import FieldKind
from webhook.fields.values import MISSING
from webhook.ownership.entries import NOBODY, Entry
from webhook.ownership.owners import Grade, Owner, Ownership, Role
from webhook.survey.fields import Owned

UNKNOWN = "<unknown>"

Row = dict[str, Any]
"""As JSON and YAML output has it. It holds nothing that may not be shown."""


def field_row(stored: Stored, field: Owned) -> Row:
    row: Row = {
        "path": shown_path(stored.resource, field.path, field.whole),
        "value": shown_value(stored.resource, field.path, field.value),
    }
    if field.kind is not FieldKind.LEAF:
        row["kind"] = field.kind.value
    if field.whole is not None:
        row["partOf"] = shown_path(stored.resource, field.whole)
    return row | attribution(stored, field)


def attribution(stored: Stored, field: Owned) -> Row:
    """`managers` is what managedFields says; `owners` is who may write, by the record and managedFields together."""
    keeping = next((policy for policy in field.rules if policy.keeps_hot_fixes and policy.record), None)
    ownership = field.seen_by(keeping) if keeping else field.ownership
    is_kept = bool(keeping) and ownership.is_hot_fixed
    return {
        "managers": _managers(field),
        "owners": [owner_row(owner) | {"grade": owner.evidence} for owner in ownership.owners],
        "contested": ownership.contested,
        "changedUnseen": is_changed_unseen(field),
        "policies": [policy.name for policy in field.rules],
        "notes": [*["a hot fix, kept until it is released"] * is_kept, *_notes(stored, field, ownership)],
    }


def is_changed_unseen(field: Owned) -> bool:
    """A change of value takes the claim from everyone else, so none of the managers that the record knows is left."""
    # The API server itself renames old entries, with no change of value.
    managers, known = {entry.manager_id.manager for entry in field.claims}.difference(NOBODY), field.ownership.claim
    return field.whole is None and bool(managers and known) and managers.isdisjoint(known)


def owner_row(owner: Owner) -> dict[str, str]:
    return {key: text for key, text in (("user", owner.user), ("manager", owner.manager)) if text}


def named(owners: Iterable[Owner]) -> str:
    """By user where that is known."""
    return ", ".join(dict.fromkeys(owner.user or owner.manager for owner in owners))


def print_fields(rows: Sequence[Row], value_width: int) -> None:
    lines = [
        [row["path"], "" if row.get("kind") == "item" else brief(row.get("value", MISSING), value_width), *who(row)]
        for row in rows
    ]
    trimmed_table(["FIELD", "VALUE", *WHO], lines)


WHO = ("MANAGER", "USER", "GRADE", "TIME", "POLICY", "NOTE")


def who(row: Row) -> list[Cell]:
    managers = [
        each["manager"] + (f" (/{each['subresource']})" if each.get("subresource") else "") for each in row["managers"]
    ]
    users = {owner["user"]: owner["grade"] for owner in row["owners"] if "user" in owner}
    grades = [*users.values(), *{owner["grade"] for owner in row["owners"] if "user" not in owner}]
    return [
        Coloured(", ".join(managers), "cyan") if managers else ABSENT,
        UNKNOWN if row["changedUnseen"] else ", ".join(users) or ABSENT,
        "" if row["changedUnseen"] else ", ".join(grades),
        ", ".join(each.get("time", ABSENT) for each in row["managers"]) or ABSENT,
        ", ".join(row["policies"]),
        Coloured("; ".join(row["notes"]), "yellow"),
    ]


def _managers(field: Owned) -> list[dict[str, str]]:
    if field.whole is None:
        return [_claim(entry) for entry in field.claims]
    # The claim on a split value is its last writer's, and says nothing of the other writers' parts.
    claims = {entry.manager_id.manager: _claim(entry) for entry in field.claims}
    names = dict.fromkeys(owner.manager for owner in field.ownership.owners if owner.manager)
    return [claims.get(name, {"manager": name}) for name in names]


def _claim(entry: Entry) -> dict[str, str]:
    manager_id = entry.manager_id
    known = {"operation": manager_id.operation, "subresource": manager_id.subresource, "time": entry.time}
    return {"manager": manager_id.manager} | {key: text for key, text in known.items() if text}


def _notes(stored: Stored, field: Owned, ownership: Ownership) -> Iterable[str]:
    if field.whole is not None and not shown(stored.resource, field.path).with_value:
        yield "a part"
    if field.note:
        yield field.note
    if is_changed_unseen(field):
        recorded = named(owner for owner in ownership.owners if owner.user)
        yield "changed unseen" + (f"; the recorded owner is {recorded}" if recorded else "")
    elif ownership.contested:
        yield f"contested between {named(ownership.owners)}"
    elif any(owner.grade is Grade.ASSIGNED for owner in ownership.owners):
        yield "assigned"
    elif field.whole is None and ownership.has_user:
        owning = {owner.manager for owner in field.ownership.owners if owner.role is not Role.GUEST}
        if others := [entry.manager_id.manager for entry in field.claims if entry.manager_id.manager not in owning]:
            yield f"written by {', '.join(others)}, which is not the recorded owner's manager"
    for policy, rule in field.rules.items():
        if rule.owners:
            yield f"{policy.name} declares {', '.join(map(str, rule.owners))}"
        elif rule.read_only or rule.shared:
            yield f"{'read-only' if rule.read_only else 'shared'} by {policy.name}"
