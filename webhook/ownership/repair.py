"""Putting claims back."""

from collections.abc import Iterable, Mapping

from webhook.fields.changes import ManagerId
from webhook.fields.fieldsv1 import Graft, difference, grafted, intersection
from webhook.fields.paths import Path
from webhook.ownership.entries import ANCIENT, Entry
from webhook.ownership.managers import always_names_itself
from webhook.ownership.owners import Owner
from webhook.ownership.writer import Entries

_MAX_UPDATE_ENTRIES = 10


def graft_of(paths: Iterable[Path]) -> Graft:
    """Returns the graft that takes all the claims at and below these paths."""
    graft = Graft()
    for path in paths:
        node = graft
        for element in path:
            node = node.children.setdefault(element, Graft())
        node.whole = True
    return graft


def repaired(old: Entries, new: Entries, graft: Graft, writing: str | None) -> Entries:
    """The new entries, with the grafted claims as the old ones have them.

    An entry that ends as it began gets its old time too, or a fully stripped write would be no no-op. `writing`
    names the manager, if any, whose write still changes something and so keeps its new time.
    """
    result = {}
    for manager_id in old | new:
        was, now = old.get(manager_id), new.get(manager_id)
        fields = now.fields if now else None
        if now is not was:
            fields = grafted(fields, was.fields if was else None, graft)
        if not fields:
            continue
        if was and fields == was.fields and (now is None or manager_id.manager != writing):
            result[manager_id] = was
        elif entry := now or was:
            result[manager_id] = entry if fields is entry.fields else entry.with_fields(fields)
    return result


def with_claims_given(entries: Entries, giver: str, heirs: Mapping[Path, Owner]) -> Entries:
    """Moves the giver's claims on these paths to their owners' managers, and drops the rest of the giver's claims."""
    source = next((entry for entry in entries.values() if entry.manager_id.manager == giver), None)
    if source is None or not heirs:
        return entries
    result = {manager_id: entry for manager_id, entry in entries.items() if entry is not source}
    for owner in dict.fromkeys(owner for owner in heirs.values() if owner.manager):
        heir = _entry_of(owner, result, source)
        graft = graft_of(path for path in heirs if heirs[path] == owner)
        if fields := grafted(heir.fields or None, source.fields, graft):
            result[heir.manager_id] = heir.with_fields(fields)
    return result


def _entry_of(owner: Owner, entries: Entries, like: Entry) -> Entry:
    """A claim under an Update entry would make the next apply of the same manager conflict with itself.

    A manager that has lost all its claims may be one that applies. If it is not, an Apply entry does it no harm.
    """
    applier = ManagerId(owner.manager, "Apply")
    updater = ManagerId(owner.manager, "Update", "", like.api_version)
    applies = owner.applies or not (updater in entries or always_names_itself(owner.manager))
    manager_id = applier if applies else updater
    return entries.get(manager_id) or Entry(manager_id, like.api_version, like.time, {})


def unmerged(old: Entries, new: Entries) -> Entries:
    """The new entries as they would be had this write not made the API server merge the oldest ones.

    The same object if there was no merge. A merge moves no claim, and a stripped write must not cause one.
    """
    if (
        len(new) < _MAX_UPDATE_ENTRIES
        or sum(manager_id.operation == "Update" for manager_id in new) < _MAX_UPDATE_ENTRIES
    ):
        return new
    result = dict(new)
    for bucket in [manager_id for manager_id in new if manager_id.manager == ANCIENT]:
        ancient = new[bucket]
        rest = ancient.fields or None
        kept = old[bucket].fields if bucket in old else None
        for manager_id in [
            manager_id for manager_id in old if manager_id not in new and _merges_into(manager_id, bucket)
        ]:
            if fields := intersection(old[manager_id].fields, ancient.fields):
                result[manager_id] = old[manager_id].with_fields(fields)
                rest = difference(rest, difference(fields, kept))
        if not rest:
            del result[bucket]
        elif rest != ancient.fields:
            result[bucket] = ancient.with_fields(rest)
    return new if result == new else result


def _merges_into(manager_id: ManagerId, bucket: ManagerId) -> bool:
    return manager_id.operation == "Update" and manager_id.api_version == bucket.api_version
