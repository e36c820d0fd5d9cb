"""`status --objects`: the covered fields that were changed or removed while Fieldkeeper was not looking."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import UNSET
from msgspec.structs import asdict

from webhook.commands.common.exact_paths import exact_paths
from webhook.commands.common.field_rows import FieldRow, field_row
from webhook.commands.common.kube import Kube
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import say, trimmed_table
from webhook.commands.common.policies import covered_types, policy_lookup
from webhook.commands.common.sweep import Sweep
from webhook.commands.common.values import ABSENT, brief
from webhook.commands.status.model import Answer, Health
from webhook.fields.paths import Path
from webhook.ownership.index import indexed_paths
from webhook.ownership.record import field_id
from webhook.policy.catalog import PolicySet
from webhook.survey.fields import managed_fields, recorded
from webhook.survey.unseen import UnseenChange, unseen_changes
from webhook.text import counted


class Unknowable(StrEnum):
    """What an object cannot show. The manual has the same list."""

    REMOVER = "who removed a field"
    NAME = "who is behind a manager name, which a writer may have changed or borrowed"
    OLD_VALUE = "the old value, so a foreign write is listed even if it put the right value back"
    UNRECORDED = "a change to a field that the record lacks, such as one that no pod has seen written"
    STALE_RECORD = "what a PUT with stale managedFields took out of the record, such as a later `assign`"


CANNOT_SHOW = "An object cannot show"
UNNAMED = "<unknown>"
"""The path of a removed field of which the record holds only a hash."""

_MAX_KNOWN_PATHS = 50_000


class UnseenRow(FieldRow, kw_only=True):
    change: str
    surely_foreign: bool = False
    resource: str
    namespace: str
    name: str


@dataclass
class Unseen:
    rows: list[UnseenRow] = field(default_factory=list)

    def check(self, kube: Kube, given: PolicySet) -> Answer:
        """Reads the covered objects, and fills in `rows`."""
        lookup = policy_lookup(kube, given, (), required=True)
        if not lookup.policies:
            return Health.UNKNOWN, "no policy is known, so nothing says which objects to read; give --policy"
        search = _Search(kube, lookup, self.rows)
        sweep = Sweep(kube, covered_types(kube, lookup.policies), policies=lookup.policies, skips_refused=True)
        sweep.run(search.add)
        search.name_the_removed()

        covered = counted(search.objects, "covered object") + kube.where(sweep.refs)
        unread = [f"{type_} could not be read: {error}" for type_, error in sweep.refused.items()]
        if not self.rows:
            said = f"no field of {covered} shows an unseen change"
            return Health.UNKNOWN if unread else Health.OK, "; ".join([said, *unread])
        sure = sum(row.surely_foreign for row in self.rows)
        counts = {
            "changed unseen by another writer": sure,
            "changed or removed unseen, perhaps rightly": len(self.rows) - sure,
        }
        found = ", and ".join(f"{counted(count, 'field')} {what}" for what, count in counts.items() if count)
        fix = "have each owner write its value again, or settle it with `fieldkeeper release` or `assign`"
        # A hash alone may also be of a field that an earlier policy looked into, and nothing can be done about it.
        needs_a_look = unread or any(row.path != UNNAMED for row in self.rows)
        health = Health.FAILED if sure else Health.UNKNOWN if needs_a_look else Health.WARNING
        return health, "; ".join([f"{found}, among {covered}", fix, *unread])

    def print(self) -> None:
        if self.rows:
            say()
            headers = ["NAMESPACE", "OBJECT", "FIELD", "VALUE", "CHANGED BY", "TIME", "FOREIGN", "RECORDED OWNER"]
            trimmed_table(headers, list(map(_cells, self.rows)))
        say()
        say(f"{CANNOT_SHOW}:")
        for each in Unknowable:
            say(f"  - {each}")


@dataclass
class _Search:
    kube: Kube
    lookup: PolicyLookup
    rows: list[UnseenRow]
    objects: int = 0
    _paths: dict[str, Path] = field(default_factory=dict)
    """The record names a field by a hash. These are the paths that any object or policy has shown for one."""
    _incomplete: list[Stored] = field(default_factory=list)
    """The objects that lack some field of their record, each with its name only."""

    def add(self, stored: Stored) -> None:
        policies = self.lookup.matching(stored)
        if not policies:
            return
        self.objects += 1
        unseen = unseen_changes(stored.resource, stored.data, policies, self.lookup.policies, time.time())
        self.rows += [_row(stored, each, "changed") for each in unseen.changed]
        self._learn(unseen.present)
        if unseen.unnamed:
            self._learn(indexed_paths(managed_fields(stored.data).record))
            name_only = {"metadata": {"name": stored.name, "namespace": stored.namespace}}
            self._incomplete.append(Stored(stored.served, name_only))

    def name_the_removed(self) -> None:
        """Reads each such object again, and whole, since its record may have fields beyond its metadata."""
        patterns = [pattern for policy in self.lookup.policies for rule in policy.rules for pattern in rule.patterns]
        self._learn([path for pattern in patterns for path in exact_paths(pattern)])
        for each in self._incomplete:
            data = self.kube.client.find(each.served, each.name, each.namespace)
            if data is None:
                continue
            stored = Stored(each.served, data)
            known = [self._paths[key] for key in recorded(data) if key in self._paths]
            matching = self.lookup.matching(stored)
            unseen = unseen_changes(stored.resource, data, matching, self.lookup.policies, time.time(), known)
            self.rows += [_row(stored, removed, "removed") for removed in unseen.removed]
            self.rows += [_unnamed_row(stored) for _ in range(unseen.unnamed)]

    def _learn(self, paths: Sequence[Path]) -> None:
        if len(self._paths) < _MAX_KNOWN_PATHS:
            self._paths.update((field_id(path), path) for path in paths)


def _row(stored: Stored, unseen: UnseenChange, change: str) -> UnseenRow:
    return UnseenRow(
        **asdict(field_row(stored, unseen.field)),
        change=change,
        surely_foreign=unseen.is_foreign,
        resource=str(stored.served),
        namespace=stored.namespace,
        name=stored.name,
    )


def _unnamed_row(stored: Stored) -> UnseenRow:
    return UnseenRow(
        UNNAMED, change="removed", resource=str(stored.served), namespace=stored.namespace, name=stored.name
    )


def _cells(row: UnseenRow) -> list[str]:
    return [
        row.namespace,
        f"{row.resource}/{row.name}",
        row.path,
        ABSENT if row.value is UNSET else "" if row.kind else brief(row.value),
        ", ".join(each.manager for each in row.managers),
        ", ".join(each.time for each in row.managers),
        "yes" if row.surely_foreign else "maybe",
        ", ".join(dict.fromkeys(each.user for each in row.owners if each.user and each.grade != "guest")),
    ]
