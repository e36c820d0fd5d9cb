"""What a condition can tell from the managedFields of an UPDATE's two objects."""

from webhook.ownership.entries import RECORD_ID
from webhook.routing.cel import text

MAX_ENTRIES = 50
"""With more, a condition does not loop over them, and the write is sent."""

NEW, OLD = (f"{name}.metadata.?managedFields.orValue([])" for name in ("object", "oldObject"))


def is_record(entry: str) -> str:
    return f"{entry}.?manager.orValue('') == {text(RECORD_ID.manager)}"


def claims(entry: str, path: tuple[str, ...]) -> str:
    """The entry's FieldsV1 below those keys, as an optional."""
    return f"{entry}.?fieldsV1" + "".join(f"[?{text('f:' + key)}]" for key in path)


def has_the_same_claims_in(entries: str) -> str:
    """Whether one of those entries differs from the entry `e` in nothing but its time."""
    names = "manager", "operation", "subresource", "apiVersion", "fieldsV1"
    return f"{entries}.exists(x, {' && '.join(f'x.?{name} == e.?{name}' for name in names)})"


def records(entries: str) -> str:
    return f"{entries}.map(e, {is_record('e')}, [e.?operation, e.?subresource, e.?fieldsV1])"


RECORD_CHANGED = f"(size({NEW}) > {MAX_ENTRIES} || size({OLD}) > {MAX_ENTRIES} || {records(NEW)} != {records(OLD)})"
"""A new apiVersion on the record is no change, since tools migrate it, and so does the webhook that fails open."""

RECORD_ALONE_IN_VERSION = (
    f"[{NEW}].exists(m, size(m) > 1 && !({is_record('m[0]')} && m[0].?apiVersion == m[1].?apiVersion)"
    f" && (size(m) > {MAX_ENTRIES}"
    f" || m.exists(e, {is_record('e')} && m.exists_one(o, o.?apiVersion == e.?apiVersion))))"
)
"""Whether no other entry has the record's apiVersion. Every apply would fail once the CRD dropped that version.

The record sorts first, so a look at the first two entries mostly saves the loop.
"""
