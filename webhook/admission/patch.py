"""The JSON Patch that turns the submitted object into the one to store."""

from webhook.admission.envelope import Envelope
from webhook.admission.field_decision import FieldDecisions
from webhook.admission.record_requests import claim_heirs
from webhook.admission.recording import NextRecord
from webhook.admission.write import REPAIR_MANAGER, Write
from webhook.fields.jsonpatch import Operation, patch_between
from webhook.fields.restore import Restored
from webhook.ownership.entries import Entry, ManagedFields, beside_the_record, read_managed_fields, written
from webhook.ownership.index import with_index
from webhook.ownership.kept import kept_from_flux
from webhook.ownership.record import MAX_BYTES, read_record
from webhook.ownership.record_time import dated
from webhook.ownership.repair import repaired, with_claims_given
from webhook.ownership.versions import in_a_shared_version
from webhook.policy.model import SECRETS
from webhook.policy.resources import is_built_in

_MANAGED_FIELDS = "/metadata/managedFields"


def patch_for(
    write: Write, fields: FieldDecisions, restored: Restored, record: NextRecord, now: float
) -> list[Operation]:
    operations = patch_between(write.changes.new, restored.value)
    entries = write.new.entries
    graft = restored.graft
    if graft and write.room is None:
        if write.envelope.resource == SECRETS and "f:data" in graft.children:
            graft.children["f:stringData"] = graft.children["f:data"]
        entries = repaired(write.old.entries, write.entries, graft, write.writer.manager if record.stands else None)
        if restored.value is write.changes.new:  # an apply that is stripped must stay a no-op
            entries = kept_from_flux(write.entries, entries, write.writer.manager)
    if write.envelope.option_manager == REPAIR_MANAGER:
        entries = with_claims_given(entries, REPAIR_MANAGER, claim_heirs(write, fields))
    others = beside_the_record(entries)
    entry = _placed(_indexed(record, others, write), others, write)
    entry = entry and dated(entry, write.old.record, others, now)
    if entries is write.new.entries and entry is write.new.record:
        return operations
    return operations + replacing_entries(write.new, [*others, entry] if entry else others)


def patch_for_unmatched(envelope: Envelope) -> list[Operation]:
    """An object that no policy matches any more keeps its record, which must still follow the other entries."""
    if envelope.is_create or envelope.is_deleting or not envelope.is_judged:
        return []
    new = read_managed_fields(envelope.new_metadata.managed_fields, {})
    others = beside_the_record(new.entries)
    record = new.record and others and in_a_shared_version(new.record, others, None, envelope.api_version)
    return replacing_entries(new, [*others, record]) if record and record is not new.record else []


def _indexed(record: NextRecord, others: list[Entry], write: Write) -> Entry | None:
    # An owner's change of a field that no policy records gets no call, so it cannot be what adds a missing index.
    is_recorded = record.stands and all(policy.record for policy in write.changes.scope.policies)
    return record.entry and with_index(record.entry, write.old.record, others, changes_a_value=is_recorded)


def _placed(record: Entry | None, others: list[Entry], write: Write) -> Entry | None:
    """The record's entry as it can be stored without doing harm, if it can."""
    if record is None or (write.room is not None and write.room < MAX_BYTES):
        return None
    if not others and not is_built_in(write.envelope.resource):
        stored = read_record(record)
        if not stored.ownerships and not stored.newer:
            return None  # it would only start the tracking of claims, and be stranded if its version were dropped
    return in_a_shared_version(record, others, write.new.record, write.envelope.api_version)


def replacing_entries(submitted: ManagedFields, final: list[Entry]) -> list[Operation]:
    """The list goes whole: the API server reorders the keys of anything that a patch reaches into."""
    if final or submitted.damaged:
        return [{"op": "add", "path": _MANAGED_FIELDS, "value": written(final) + submitted.damaged}]
    return [{"op": "remove", "path": _MANAGED_FIELDS}] if submitted.entries or submitted.record else []
