"""Puts an object's values back and returns them to their owners, in one request that is checked against its version."""

from collections.abc import Sequence
from typing import Any

from webhook.admission.write import REPAIR_MANAGER
from webhook.commands.common.objects import Stored
from webhook.commands.repair.editing import value_at
from webhook.commands.repair.mends import Mending, is_same
from webhook.fields.values import MISSING
from webhook.kube.client import KubeClient
from webhook.kube.errors import ClusterError
from webhook.ownership.owners import FREE
from webhook.ownership.record import field_id
from webhook.policy.model import Policy
from webhook.survey.fields import recorded, survey
from webhook.survey.record_requests import repaired

_WHO_MAY = "run this as a user whom the policy does not restrict"


def write_mending(client: KubeClient, mending: Mending, policies: Sequence[Policy], *, dry_run: bool) -> None:
    """A dry run comes first, since a write that is stripped in part would still be stored in part."""
    stored = mending.stored
    entries = repaired(stored.data, {mend.field.path: mend.owners for mend in mending.mends})
    # With a resourceVersion that is not the stored one, the API server answers 409 and changes nothing.
    metadata = {"resourceVersion": stored.metadata["resourceVersion"], "managedFields": entries}
    patch = _merge_patch(stored.data, mending.mended())
    patch["metadata"] = patch.get("metadata", {}) | metadata
    for is_rehearsal in (True,) if dry_run else (True, False):
        written = client.patch(
            stored.served, stored.name, stored.namespace, patch, dry_run=is_rehearsal, manager=REPAIR_MANAGER
        )
        _verify(mending, Stored(stored.served, written), policies)


def _merge_patch(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    patch: dict[str, Any] = {key: None for key in old if key not in new}
    for key, value in new.items():
        before = old.get(key, MISSING)
        if before is not value:
            patch[key] = _merge_patch(before, value) if isinstance(before, dict) and isinstance(value, dict) else value
    return patch


def _verify(mending: Mending, after: Stored, policies: Sequence[Policy]) -> None:
    values = {field.path: field.value for field in survey(after.resource, after.data, policies)}
    for mend in mending.mends:
        # Only the survey looks inside a string, and only it can miss an item whose list has lost its claims.
        value = values.get(mend.field.path, value_at(after.data, mend.field.path))
        if is_same(value, mend.field.value):
            raise ClusterError(f"{mend.path} was not put back; {_WHO_MAY}")
    # The request marks the fields with its own name. The webhook takes that mark off as it gives them to their owners.
    record = recorded(after.data)
    if any(
        REPAIR_MANAGER in record.get(field_id(mend.field.path), FREE).claim for mend in mending.mends if mend.owners
    ):
        raise ClusterError(f"its fields would not go back to their owners; apply the policy first, and {_WHO_MAY}")
