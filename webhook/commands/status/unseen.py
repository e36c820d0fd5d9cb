"""`status --objects`: the covered fields that changed while Fieldkeeper was not looking."""

import time
from collections.abc import Sequence

from webhook.commands.common.field_rows import Row, field_row, is_changed_unseen
from webhook.commands.common.kinds import resource_of
from webhook.commands.common.kube import Kube
from webhook.commands.common.named_fields import are_in_metadata
from webhook.commands.common.output import progress, trimmed_table
from webhook.commands.common.policies import covered_types, policy_lookup
from webhook.commands.common.values import brief
from webhook.commands.status.install import Answer
from webhook.commands.status.model import Health
from webhook.fields.changes import FieldKind
from webhook.policy.catalog import PolicySet
from webhook.survey.fields import Owned, survey
from webhook.text import counted


def check_objects(kube: Kube, given: PolicySet, rows: list[Row]) -> Answer:
    """Adds a row for each such field."""
    lookup, count = policy_lookup(kube, given, (), required=True), 0
    if not lookup.policies:
        return Health.UNKNOWN, "no policy is known, so nothing says which objects to read; give --policy"
    refs = covered_types(kube, lookup.policies)
    with progress("Reading objects") as update:
        for ref in refs:
            resource = resource_of(kube.discovery.resolve(ref.type))
            rules = [rule for policy in lookup.policies if resource in policy.match.resources for rule in policy.rules]
            in_metadata = are_in_metadata([pattern for rule in rules for pattern in rule.patterns])
            for stored in kube.objects([ref], metadata_only=in_metadata):
                if policies := lookup.matching(stored):
                    count += 1
                    fields = filter(_is_reported, survey(resource, stored.data, policies, time.time()))
                    rows += [stored.identity() | field_row(stored, field) for field in fields]
                update(f"Read {counted(count, 'object')}")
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


def print_unseen(rows: Sequence[Row]) -> None:
    lines = [
        [
            row["namespace"],
            f"{row['resource']}/{row['name']}",
            row["path"],
            "" if "kind" in row else brief(row["value"]),
            ", ".join(each["manager"] for each in row["managers"]),
            ", ".join(each.get("time", "") for each in row["managers"]),
            ", ".join(dict.fromkeys(each["user"] for each in row["owners"] if "user" in each)),
        ]
        for row in rows
    ]
    trimmed_table(["NAMESPACE", "OBJECT", "FIELD", "VALUE", "CHANGED BY", "TIME", "RECORDED OWNER"], lines)
