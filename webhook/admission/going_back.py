"""What goes back with a field that is stripped. There are three ties, and each may pull another:

1. A field cannot come back without what held it: a list item that was removed, or a value that changed its type.
2. The fields of a `together` rule go back as one.
3. What the API server would refuse without the stripped field goes back too. `remainder.py` finds it.
"""

from collections.abc import Collection

from msgspec.structs import replace

from webhook.admission.field_decision import FieldChange, FieldDecision, FieldDecisions, Outcome, Silence
from webhook.admission.remainder import Remainder
from webhook.admission.write import Write
from webhook.fields.changes import FieldKind, Undo
from webhook.fields.restore import Restored, restore
from webhook.fields.values import MISSING
from webhook.policy.model import Action, Policy, Rule


def taken_back(
    write: Write, judged: FieldDecisions, restricting: Collection[Policy]
) -> tuple[FieldDecisions, Restored]:
    """Returns the decisions with all that goes back marked, and the object that is left."""
    root = write.changes
    fields = dict(judged)
    has_holders = any(change.children for change in fields)
    has_together = any(change.scope.has_together for change in fields)
    remainder = Remainder(write)
    while True:
        if has_holders:
            _undo_holders(root, fields)
        if has_together and _undo_together(root, fields, restricting):
            continue
        undos = {change: field.undo for change, field in fields.items() if field.undo}
        restored = remainder.taken_from(restore(root, undos))
        if not remainder.undo_more(restored, fields):
            break
    if has_holders:
        _report_once(root, fields, None)
    return remainder.reported(fields), restored


def _undo_holders(change: FieldChange, fields: FieldDecisions) -> Undo:
    """Follows the first tie. Returns the most that is taken back at or below the change."""
    below = max([_undo_holders(child, fields) for child in change.children], default=Undo.NOTHING)
    field = fields.get(change)
    if field is None:
        return below
    is_removed_item = change.kind is FieldKind.ITEM and change.new is MISSING
    has_one_claim = change.kind is FieldKind.SPLIT and below is Undo.CLAIMS
    if (change.kind is FieldKind.LEAF or is_removed_item or has_one_claim) and below > field.undo:
        fields[change] = replace(field, undo=below)
    return max(field.undo, below)


def _undo_together(root: FieldChange, fields: FieldDecisions, restricting: Collection[Policy]) -> bool:
    """Follows the second tie. Returns whether that took anything more back."""
    pulled: set[Rule] = set()
    standing: list[FieldDecision] = []
    pending: list[tuple[FieldChange, FieldDecision | None]] = [(root, None)]
    while pending:
        change, undone = pending.pop()  # `undone` is the outermost field around the change that goes back
        field = fields.get(change)
        if undone is None and field and field.undo is Undo.ALL:
            undone = field
        pending.extend((child, undone) for child in change.children)
        if not change.differs or field is None or field.discarded:
            continue
        if undone is None and field.stands_for_itself:
            standing.append(field)
        elif undone and not (undone.decisive and undone.decisive.put_back):
            pulled.update(rule for _, rule in _together_rules(change, restricting))
    found = False
    for field in standing:
        if cause := next((each for each in _together_rules(field.change, restricting) if each[1] in pulled), None):
            fields[field.change] = replace(field.stripped_with_another(*cause), undo=Undo.ALL)
            found = True
    return found


def _together_rules(change: FieldChange, restricting: Collection[Policy]) -> list[tuple[Policy, Rule]]:
    return [
        (policy, rule)
        for policy, rule in change.scope.rules.items()
        if rule.together and policy.action >= Action.STRIP and policy in restricting
    ]


def _report_once(change: FieldChange, fields: FieldDecisions, holders: Outcome | None) -> None:
    """The fields of an item that is added or removed whole go under the item's name, unless they fare worse."""
    if (field := fields.get(change)) and field.is_reported:
        if holders is not None and field.outcome <= holders:
            fields[change] = replace(field, silence=Silence.WITH_ITS_HOLDER)
        elif change.differs:
            holders = field.outcome
    for child in change.children:
        _report_once(child, fields, holders)
