"""`release`: frees fields from their owners, and keeps their values."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from webhook.admission.write import RELEASE_MANAGER
from webhook.commands.common.exact_paths import exact_paths
from webhook.commands.common.field_rows import named
from webhook.commands.common.objects import Stored
from webhook.commands.common.transfer.model import MARKER, WHO_MAY, TakenField, Transfer, TransferRequest
from webhook.commands.common.transfer.report import TransferReport
from webhook.commands.common.transfer.run import transfer_all
from webhook.commands.common.values import shown_path
from webhook.fields.paths import Path, dotted, is_item
from webhook.kube.errors import ClusterError
from webhook.ownership.entries import name_of
from webhook.ownership.owners import FREE, Owner, Ownership
from webhook.ownership.record import field_id
from webhook.survey.fields import Owned, recorded
from webhook.survey.record_requests import released


def release(request: TransferRequest, output: str) -> None:
    why_nothing = "that owner holds none of it" if request.owned_by else "it has no owner"
    transfer_all(request, partial(_Release, request), TransferReport("release", "released", why_nothing), output)


class _Release(Transfer):
    manager = RELEASE_MANAGER

    def __init__(self, request: TransferRequest, stored: Stored) -> None:
        super().__init__(request, stored)
        self.fields = list(filter(_holders, self.wanted(_holders)))
        self._removed: dict[Path, Ownership] = {}
        """Fields that are gone, and that only some writers may put back yet."""
        self._ids: set[str] = set()
        """The ids, in the record, of those fields and of what was removed inside them."""
        ownerships = recorded(stored.data)
        for path in (path for pattern in request.patterns for path in exact_paths(pattern)):
            removal = ownerships.get(field_id(path))
            # A field that was removed unseen is still in the record, as if it were there.
            is_gone = removal and (removal.removed_at or (removal.owners and not self._is_present(path)))
            if removal and is_gone and request.wants(removal.owners):
                self._removed[path] = removal
                self._ids.add(field_id(path))
                # An item's fields are known only by their hashes, and by going at the same moment.
                if is_item(path[-1]) and removal.removed_at:
                    self._ids.update(key for key, other in ownerships.items() if _by_one_write(other, removal))

    def _is_present(self, path: Path) -> bool:
        return any(each.path[: len(path)] == path for each in self.found.fields)

    @property
    def exists(self) -> bool:
        return bool(self.found.fields or self._removed)

    def taken(self) -> list[TakenField]:
        taken = [TakenField(self.shown(each), _holders(each)) for each in self.fields]
        for path, ownership in self._removed.items():
            whole = next((each.path for each in self.found.around if path[: len(each.path)] == each.path), None)
            taken.append(TakenField(shown_path(self.stored.resource, path, whole), ownership.owners, removed=True))
        return taken

    def managed_fields(self, marked: bool) -> Any:
        ids = sorted(self._ids | {field_id(MARKER)} if marked else self._ids)
        return released(self.stored.resource, self.stored.data, self.fields, ids)

    def warnings(self) -> Iterator[str]:
        for each in self.found.fields:
            for policy, rule in each.rules.items():
                if rule.owners or rule.read_only:
                    terms = "is read-only" if rule.read_only else f"is only for {', '.join(map(str, rule.owners))}"
                    yield f"by policy {policy.name}, {self.shown(each)} {terms}; to change that, edit the policy"

    def verify(self, after: Stored) -> None:
        whole = dotted(self.guessed[0].whole or ()) if self.guessed else ""
        ownerships = recorded(after.data)
        if field_id(MARKER) in ownerships:
            raise ClusterError(f"not released: no policy in force splits {whole}; release that whole value")
        holders = {each.path: _holders(each) for each in self.named_in(after).fields}
        for each in self.fields:
            # A list that has lost its last claim shows no items, and then only the record can tell.
            if owners := holders.get(each.path) or ownerships.get(field_id(each.path), FREE).owners:
                fix = WHO_MAY + (
                    f". If no policy splits {whole} in that way, release that whole value" if whole else ""
                )
                raise ClusterError(f"not released: {self.shown(each)} still belongs to {named(owners)}; {fix}")
        for removal in (ownerships.get(key, FREE) for key in self._ids):
            if removal.removed_at or removal.owners:
                raise ClusterError(f"not released: still only {named(removal.owners)} may put it back; {WHO_MAY}")


def _holders(owned: Owned) -> tuple[Owner, ...]:
    """Returns the owners and every other manager with a claim, since a claim makes a server-side apply conflict."""
    known = {owner.manager for owner in owned.ownership.owners}
    claims = [] if owned.whole is not None else [name_of(entry.manager_id) for entry in owned.claims]
    return (*owned.ownership.owners, *(Owner("", name) for name in dict.fromkeys(claims) if name not in known))


def _by_one_write(a: Ownership, b: Ownership) -> bool:
    return a.removed_at == b.removed_at and a.owners[:1] == b.owners[:1]
