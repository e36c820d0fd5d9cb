"""Whether a stored object bears out a logged change.

The API server may have tried a PATCH on an older cached copy, so a line can tell of a change that nobody made. Such a
try is never stored, and leaves neither a claim nor a mark in the record.
"""

from webhook.fields.values import MISSING
from webhook.history.events import Party
from webhook.ownership.entries import names
from webhook.survey.fields import Owned


def shows_a_write_by(field: Owned, writer: Party) -> bool:
    """Says whether the field's record or its claims show that this writer left it as it is."""
    ownership = field.ownership
    if field.value is MISSING:
        return ownership.foreign
    if writer.user and ownership.owners and ownership.owners[0].user == writer.user:
        return True
    # The claim on a split value says nothing of one part, and one under an owner's name may be that owner's.
    is_anothers_name = any(each.manager == writer.manager and each.user != writer.user for each in ownership.owners)
    return field.whole is None and writer.manager in names(field.claimants) and not is_anothers_name
