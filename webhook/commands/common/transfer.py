"""What `release` and `assign` share: one checked patch of managedFields for each chosen object, and the report."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from webhook.commands.common.field_rows import owner_row
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.named_fields import NamedFields, are_in_metadata, named_fields, suggestion
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.output import emit, progress, say, trimmed_table, warn
from webhook.commands.common.values import shown_path
from webhook.errors import UserError
from webhook.fields import globs
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import spell
from webhook.kube.errors import ApiError, ClusterError, ends_a_sweep
from webhook.ownership.owners import Owner
from webhook.policy.model import Policy, account_of
from webhook.survey.fields import Owned
from webhook.text import counted

MARKER = ("no field has this path",)
"""Only a running Fieldkeeper can vouch for a part that no known policy has. It shows itself by dropping this field."""
WHO_MAY = "run this as its owner, or as a user whom the policy does not restrict"

_ATTEMPTS = 20
_MAX_WARNINGS = 10


@dataclass(frozen=True)
class HandoverRequest:
    """What the command line asks for."""

    kube: Kube
    refs: Sequence[ResourceRef]
    patterns: Sequence[Pattern]
    lookup: PolicyLookup
    owned_by: Sequence[str]
    dry_run: bool

    def wants(self, owners: Sequence[Owner]) -> bool:
        names = [name for owner in owners for name in (owner.user, owner.manager, account_of(owner.user)) if name]
        return not self.owned_by or any(globs.any_matches(self.owned_by, name) for name in names)


class TakenField(NamedTuple):
    path: str
    owners: tuple[Owner, ...]
    removed: bool = False


class Handover(ABC):
    """Of the named fields of one version of one object."""

    manager: ClassVar[str]

    def __init__(self, request: HandoverRequest, stored: Stored) -> None:
        self.request, self.stored, self.policies = request, stored, request.lookup.matching(stored)
        self.found = self.named_in(stored)
        self.fields: list[Owned] = []
        """Those that change hands."""

    @abstractmethod
    def taken(self) -> list[TakenField]:
        """Empty if there is nothing to write."""

    @abstractmethod
    def managed_fields(self, marked: bool) -> Any:
        """What to send, with MARKER in its record if `marked`."""

    @abstractmethod
    def verify(self, after: Stored) -> None:
        """Raises ClusterError if the API server took the write, but it had no effect."""

    @property
    def exists(self) -> bool:
        return bool(self.found.fields)

    @property
    def guessed(self) -> list[Owned]:
        """The parts that only their own paths show to be parts."""
        return [each for each in self.fields if each.whole is not None and not each.rules and self.found.guess]

    def named_in(self, stored: Stored) -> NamedFields:
        return named_fields(stored, self.policies, self.request.patterns)

    def shown(self, owned: Owned) -> str:
        return shown_path(self.stored.resource, owned.path, owned.whole)

    def wanted(self, holders: Callable[[Owned], Sequence[Owner]]) -> list[Owned]:
        """By --owned-by. An item or a split value is left alone if another owner has a field in it."""
        others = [each.path for each in self.found.fields if holders(each) and not self.request.wants(holders(each))]
        spared = {path[:depth] for path in others for depth in range(1, len(path))}
        return [each for each in self.found.fields if self.request.wants(holders(each)) and each.path not in spared]

    def warnings(self) -> Iterator[str]:
        for each in self.found.fields:
            for policy, rule in each.rules.items():
                if rule.owners or rule.read_only:
                    terms = "is read-only" if rule.read_only else f"is only for {', '.join(map(str, rule.owners))}"
                    yield f"by policy {policy.name}, {self.shown(each)} {terms}; to change that, edit the policy"

    def write(self, *, dry_run: bool) -> None:
        stored, entries = self.stored, self.managed_fields(marked=dry_run and bool(self.guessed))
        patch = {"metadata": {"resourceVersion": stored.metadata["resourceVersion"], "managedFields": entries}}
        client, place = self.request.kube.client, (stored.served, stored.name, stored.namespace)
        self.verify(Stored(stored.served, client.patch(*place, patch, dry_run=dry_run, manager=self.manager)))


@dataclass
class HandoverSweep:
    """One refusal does not stop the rest. Lost credentials or a lost cluster do."""

    request: HandoverRequest
    prepare: Callable[[Stored], Handover]
    verb: str
    to: str = ""
    _searched: int = 0
    _found: int = 0
    _last: tuple[Stored, Sequence[Policy]] | None = None
    _done: list[dict[str, Any]] = field(default_factory=list)
    _failures: list[str] = field(default_factory=list)
    _warnings: dict[str, None] = field(default_factory=dict)

    @property
    def _past(self) -> str:
        return self.verb.removesuffix("e") + "ed"

    def run(self, output: str, why_nothing: str) -> None:
        """`why_nothing` is said if the fields exist, but none had to change hands."""
        kube, refs = self.request.kube, self.request.refs
        try:
            with progress("Reading objects") as update:
                for stored in kube.objects(refs, metadata_only=are_in_metadata(self.request.patterns)):
                    self._add(stored)
                    update(f"Looked at {counted(self._searched, 'object')}, and {self._past} on {len(self._done):,}")
        finally:  # what was done before a failure or a Ctrl-C is still told
            self._report(output, kube.where(refs) if self._searched else "", why_nothing)
        if self._failures:
            raise UserError("\n".join(self._failures))
        if not self._found:
            raise UserError(self._nothing_found(kube.where(refs)))

    def _add(self, stored: Stored) -> None:
        self._searched += 1
        try:
            handover = self._carry_out(stored)
        except UserError as error:
            if isinstance(error, ClusterError) and ends_a_sweep(error):
                raise
            self._failures.append(f"{stored}: {error}")
            return
        if handover is None:
            return
        self._last = handover.stored, handover.policies
        self._found += handover.exists
        self._warnings.update(dict.fromkeys(handover.warnings()))
        if fields := [
            {"path": each.path, "from": list(map(owner_row, each.owners)), "removed": each.removed}
            for each in handover.taken()
        ]:
            self._done.append(stored.identity() | {"fields": fields})

    def _carry_out(self, stored: Stored) -> Handover | None:
        """None if the object has gone in the meantime."""
        rehearsed = False
        for _ in range(_ATTEMPTS):
            handover = self.prepare(stored)
            try:
                if handover.taken():
                    # It is tried first, since a write that is refused in part would still be stored in part.
                    if not rehearsed:
                        handover.write(dry_run=True)
                        rehearsed = True
                    if not self.request.dry_run:
                        handover.write(dry_run=False)
                return handover
            except ApiError as error:
                if error.status not in (404, 409):
                    raise
            if (data := self.request.kube.client.find(stored.served, stored.name, stored.namespace)) is None:
                return None
            stored = Stored(stored.served, data)
        raise ClusterError("it keeps changing; run the command again")

    def _report(self, output: str, where: str, why_nothing: str) -> None:
        dry_run = self.request.dry_run
        if output != "table":
            data = {"dryRun": dry_run, "searched": self._searched, self._past: self._done, "failed": self._failures}
            emit(data | ({"to": self.to} if self.to else {}), output)
        elif self._done:
            self._print()
            fields = counted(sum(len(each["fields"]) for each in self._done), "field")
            what = f"{fields} on {len(self._done):,} of {counted(self._searched, 'object')}{where}"
            what += f" to {self.to}" if self.to else ""
            say(f"Would {self.verb} {what} (dry run)." if dry_run else f"{self._past.title()} {what}.")
        elif self._found and not self._failures:
            say(f"Nothing to {self.verb}: {why_nothing}.")
        for warning in list(self._warnings)[:_MAX_WARNINGS]:
            warn(warning)

    def _print(self) -> None:
        rows = [
            [
                each["namespace"],
                f"{each['resource']}/{each['name']}",
                taken["path"],
                ", ".join(dict.fromkeys(owner.get("user") or owner.get("manager", "") for owner in taken["from"])),
                "removed lately; anyone may now put it back" if taken["removed"] else "",
            ]
            for each in self._done
            for taken in each["fields"]
        ]
        trimmed_table(["NAMESPACE", "OBJECT", "FIELD", "TAKEN FROM" if self.to else "RELEASED FROM", "NOTE"], rows)

    def _nothing_found(self, where: str) -> str:
        text = " or ".join(map(spell, self.request.patterns))
        if self._last is None:
            return f"no object found{where}; check -n and -l"
        fix = suggestion(*self._last, text) or "; `fieldkeeper owners` lists the fields"
        if self._searched == 1:
            return f"{self._last[0]} has no field {text}{fix}"
        return f"none of {self._searched:,} objects{where} has a field {text}{fix}"
