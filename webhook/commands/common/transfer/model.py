"""What the command line asks for, and what that comes to on one object."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.named_fields import NamedFields, named_fields
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.values import shown_path
from webhook.fields import globs
from webhook.fields.patterns import Pattern
from webhook.ownership.owners import Owner
from webhook.policy.model import account_of
from webhook.survey.fields import Owned

MARKER = ("no field has this path",)
"""A rehearsal puts this field into the record to learn whether Fieldkeeper is running, since Fieldkeeper drops it.

That matters for a part of a value that no known policy splits: only a running Fieldkeeper can tell that it is a part.
"""
WHO_MAY = "run this as its owner, or as a user whom the policy does not restrict"


@dataclass(frozen=True)
class TransferRequest:
    kube: Kube
    refs: Sequence[ResourceRef]
    patterns: Sequence[Pattern]
    lookup: PolicyLookup
    owned_by: Sequence[str]
    dry_run: bool

    def wants(self, owners: Sequence[Owner]) -> bool:
        """Whether --owned-by, if it is given, names one of these owners."""
        names = [name for owner in owners for name in (owner.user, owner.manager, account_of(owner.user)) if name]
        return not self.owned_by or any(globs.any_matches(self.owned_by, name) for name in names)


class TakenField(NamedTuple):
    path: str
    owners: tuple[Owner, ...]
    removed: bool = False


class Transfer(ABC):
    """A change in who owns the named fields of one version of one object."""

    manager: ClassVar[str]
    """The field manager by which the webhook knows the request."""

    def __init__(self, request: TransferRequest, stored: Stored) -> None:
        self.request = request
        self.stored = stored
        self.policies = request.lookup.matching(stored)
        self.found = self.named_in(stored)
        self.fields: list[Owned] = []
        """The fields that change hands."""

    @abstractmethod
    def taken(self) -> list[TakenField]:
        """Returns each field that changes hands, with its present owners. With none, nothing is written."""

    @abstractmethod
    def managed_fields(self, marked: bool) -> Any:
        """Returns the managedFields to send. If `marked`, their record holds MARKER."""

    @abstractmethod
    def verify(self, after: Stored) -> None:
        """Raises ClusterError if the API server took the write, but it had no effect."""

    @abstractmethod
    def warnings(self) -> Iterator[str]:
        """Yields what the user should know of the fields, though the transfer succeeds."""

    @property
    def exists(self) -> bool:
        """Whether the paths name any field of this object."""
        return bool(self.found.fields)

    @property
    def guessed(self) -> list[Owned]:
        """The fields that are taken for parts of a value only because their paths lead into it."""
        return [each for each in self.fields if each.whole is not None and not each.rules and self.found.guess]

    def named_in(self, stored: Stored) -> NamedFields:
        return named_fields(stored, self.policies, self.request.patterns)

    def shown(self, owned: Owned) -> str:
        return shown_path(self.stored.resource, owned.path, owned.whole)

    def wanted(self, holders: Callable[[Owned], Sequence[Owner]]) -> list[Owned]:
        """Returns the fields that --owned-by chooses. An item or split value that holds another's field is left out."""
        others = [each.path for each in self.found.fields if holders(each) and not self.request.wants(holders(each))]
        spared = {path[:depth] for path in others for depth in range(1, len(path))}
        return [each for each in self.found.fields if self.request.wants(holders(each)) and each.path not in spared]

    def write(self, *, dry_run: bool) -> None:
        stored = self.stored
        entries = self.managed_fields(marked=dry_run and bool(self.guessed))
        patch = {"metadata": {"resourceVersion": stored.metadata["resourceVersion"], "managedFields": entries}}
        written = self.request.kube.client.patch(
            stored.served, stored.name, stored.namespace, patch, dry_run=dry_run, manager=self.manager
        )
        self.verify(Stored(stored.served, written))
