"""Whether a PUT would undo an assignment, by bringing back a record that is older than it.

A pod would put the record back and let the rest of the write pass. With no pod, nothing on the object would ever show
the loss, and the assignee would stay locked out. So this is the one proof that needs no foreign value.
"""

from webhook.ownership import index
from webhook.routing.cel import all_of, let, text
from webhook.routing.entries import NEW, OLD
from webhook.routing.requests import IS_UNCONDITIONAL
from webhook.routing.rows import below_the_record


def undoes_an_assignment(max_entries: int) -> str:
    is_the_row = f"size(r) <= {index.MAX_ROW_LENGTH} && r.startsWith({text(f'{index.ROW} {index.Kind.ASSIGNED} ')})"
    found = f"[{OLD}, {NEW}].map(l, size(l) <= {max_entries}, {below_the_record('l')}.filter(r, {is_the_row}))"
    return all_of([IS_UNCONDITIONAL, let("both", found, "size(both) == 2 && size(both[0]) > 0 && both[0] != both[1]")])
