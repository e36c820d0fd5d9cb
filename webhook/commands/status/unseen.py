"""`status --objects`: the covered fields that changed while Fieldkeeper was not looking."""

import time
from collections.abc import Sequence

from msgspec.structs import asdict

from webhook.commands.common.field_rows import FieldRow, field_row, is_changed_unseen
from webhook.commands.common.kube import Kube
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import trimmed_table
from webhook.commands.common.policies import covered_types, policy_lookup
from webhook.commands.common.sweep import Sweep
from webhook.commands.common.values import brief
from webhook.commands.status.install import Answer
from webhook.commands.status.model import Health
from webhook.fields.changes import FieldKind
from webhook.policy.catalog import PolicySet
from webhook.survey.fields import Owned, survey
from webhook.text import counted


class UnseenRow(FieldRow, kw_only=True):
    resource: str
    namespace: str
    name: str


def check_objects(kube: Kube, given: PolicySet, rows: list[UnseenRow]) -> Answer:
    """Adds a row to `rows` for each such field."""
    lookup = policy_lookup(kube, given, (), required=True)
    if not lookup.policies:
        return Health.UNKNOWN, "no policy is known, so nothing says which objects to read; give --policy"
    refs = covered_types(kube, lookup.policies)
    count = 0

    def visit(stored: Stored) -> None:
        nonlocal count
        if policies := lookup.matching(stored):
            count += 1
            for field in filter(_is_reported, survey(stored.resource, stored.data, policies, time.time())):
                rows.append(UnseenRow(**asdict(field_row(stored, field)) | stored.identity()))

    Sweep(kube, refs, policies=lookup.policies).run(visit)
    covered = counted(count, "covered object") + kube.where(refs)
    if not rows:
        return Health.OK, f"no field of {covered} shows an unseen change"
    fix = "have each owner write its value again, or accept the new one with `fieldkeeper release` or `assign`"
    return Health.FAILED, f"{counted(len(rows), 'field')} changed unseen, among {covered}; {fix}"


def _is_reported(field: Owned) -> bool:
    """A write to /scale is judged, though it cannot reach the record."""
    is_guarded = any(not rule.shared for rule in field.rules.values()) or field.kind is FieldKind.SPLIT
    is_scaled = any(entry.manager_id.subresource == "scale" for entry in field.claims)
    return is_guarded and not is_scaled and is_changed_unseen(field)


def print_unseen(rows: Sequence[UnseenRow]) -> None:
    lines = [
        [
            row.namespace,
            f"{row.resource}/{row.name}",
            row.path,
            "" if row.kind else brief(row.value),
            ", ".join(each.manager for each in row.managers),
            ", ".join(each.time for each in row.managers),
            ", ".join(dict.fromkeys(each.user for each in row.owners if each.user)),
        ]
        for row in rows
    ]
    trimmed_table(["NAMESPACE", "OBJECT", "FIELD", "VALUE", "CHANGED BY", "TIME", "RECORDED OWNER"], lines)
