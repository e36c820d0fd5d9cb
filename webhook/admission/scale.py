"""The door for /scale, which shows one field of an object as `.spec.replicas`, with its claims and nothing else.

On the way in, the request becomes an ordinary write to the field where it really is, which is how rules name it. On the
way out, what is restored becomes a patch to the Scale. The record is neither read nor written, as a Scale lacks it.
"""

from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from webhook.admission.envelope import Envelope
from webhook.admission.patch import replacing_entries
from webhook.admission.review import RawObject
from webhook.admission.write import Write
from webhook.fields.fieldsv1 import Tree, subtrees
from webhook.fields.jsonpatch import Operation
from webhook.fields.restore import Restored
from webhook.ownership.entries import Entry, read_managed_fields, written
from webhook.ownership.repair import repaired

Keys = tuple[str, ...]
"""The keys that lead to the field that is scaled. There are none if nothing says which field that is."""

_REPLICAS = "spec", "replicas"


def as_ordinary_write(envelope: Envelope, keys: Keys) -> Envelope:
    request = envelope.request
    old = _parent(envelope.old_object, envelope.old_metadata.managed_fields, keys, envelope.api_version)
    new = _parent(request.object or {}, envelope.new_metadata.managed_fields, keys, envelope.api_version)
    ordinary = Envelope(replace(request, old_object=old, object=new))
    ordinary.is_deleting = envelope.is_deleting
    return ordinary


def patch_for_scale(write: Write, restored: Restored, keys: Keys) -> list[Operation]:
    operations: list[Operation] = []
    if restored.value is not write.changes.new:
        replicas = restored.value
        for key in keys:
            replicas = replicas[key]
        # The spec goes whole, since at zero it has no field to edit.
        operations.append({"op": "add", "path": "/spec", "value": {"replicas": replicas}})
    if restored.graft:
        entries = repaired(write.old.entries, write.entries, restored.graft, None).values()
        operations += replacing_entries(write.new, [entry.with_fields(_claim_on(_REPLICAS)) for entry in entries])
    return operations


def _parent(scale: RawObject, managed_fields: Raw, keys: Keys, api_version: str) -> RawObject:
    """Returns as much of the scaled object as the Scale shows."""
    parent: dict[str, Any] = {"metadata": {}}
    if keys:
        spec = msgspec.json.decode(scale["spec"]) if "spec" in scale else None
        # A Scale leaves out replicas when there are none, which is a change and not a removal.
        parent |= _nested(keys, spec.get("replicas", 0) if isinstance(spec, dict) else 0)
        # Under the Scale's own apiVersion, the API server would not know an entry for the one that it came from.
        parent["metadata"]["managedFields"] = written(
            Entry(entry.manager_id, api_version, entry.time, _claim_on(keys))
            for entry in read_managed_fields(managed_fields, {}).entries.values()
            if "f:replicas" in subtrees(subtrees(entry.fields).get("f:spec"))
        )
    return {key: Raw(msgspec.json.encode(value)) for key, value in parent.items()}


def _claim_on(keys: Keys) -> Tree:
    return _nested(tuple(f"f:{key}" for key in keys), {})


def _nested(keys: Keys, value: Any) -> dict[str, Any]:
    first, *rest = keys
    return {first: _nested(tuple(rest), value) if rest else value}
