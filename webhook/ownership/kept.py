"""Keeps kubectl's claims out of Flux's reach, once Flux has tried to take them.

Flux moves those claims to itself whenever it finds them, so that its next apply prunes their fields. If they went back
as they were, it would try again and report a change on every reconcile. If they stayed with Flux, Deny would refuse
its next dry run. So they go back under a name that Flux leaves alone, and that `names` reads as the old one.
"""

from msgspec.structs import replace

from webhook.fields.fieldsv1 import union
from webhook.ownership.entries import KEPT, Entry
from webhook.ownership.managers import MANIFEST_TOOLS
from webhook.ownership.writer import Entries

_FLUX = MANIFEST_TOOLS["Flux's kustomize-controller"]
_TAKEN_BY_FLUX = ("kubectl", "before-first-apply")
_LONGEST_NAME = 128


def kept_from_flux(submitted: Entries, repaired: Entries, manager: str | None) -> Entries:
    """Returns the repaired entries, with a new name for each that Flux took out and the repair put back."""
    if manager not in _FLUX:
        return repaired
    result = dict(repaired)
    for manager_id, entry in repaired.items():
        kept = replace(manager_id, manager=KEPT + manager_id.manager)
        was_taken = manager_id not in submitted and manager_id.manager.startswith(_TAKEN_BY_FLUX)
        if was_taken and len(kept.manager.encode()) <= _LONGEST_NAME:
            fields = union(entry.fields, result[kept].fields) if kept in result else entry.fields
            result[kept] = Entry(kept, entry.api_version, entry.time, fields)
            del result[manager_id]
    return result
