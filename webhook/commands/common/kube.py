"""The cluster, and the objects in it, that a command line chooses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import click

from webhook.commands.common.objects import Stored
from webhook.errors import UserError
from webhook.kube.client import KubeClient
from webhook.kube.discovery import Discovery
from webhook.kube.errors import ApiError
from webhook.kube.impersonation import NOBODY, Impersonation

_LARGE = ("configmaps", "secrets", "clusterserviceversions", "customresourcedefinitions")
_LARGE_PAGE = 50
_PAGE = 250


@dataclass(frozen=True)
class ResourceRef:
    """A resource type as the user spelt it, and one object's name or none."""

    type: str
    name: str | None = None


@dataclass
class Kube:
    """The cluster that the options choose. The connection is made on first use."""

    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    all_namespaces: bool = False
    selector: str | None = None
    acting_as: Impersonation = NOBODY

    @cached_property
    def client(self) -> KubeClient:
        from webhook.kube.connection import connect  # here, to keep the `kubernetes` package out of offline work

        return connect(self.kubeconfig, self.context, acting_as=self.acting_as)

    @cached_property
    def discovery(self) -> Discovery:
        return Discovery(self.client)

    @property
    def scope(self) -> str | None:
        """The namespace to look in, or None for all."""
        return None if self.all_namespaces else self.namespace or self.client.namespace

    def search_everywhere(self) -> None:
        """Widens the search to every namespace, unless -n is given. A command that is given no type calls this."""
        self.all_namespaces = self.all_namespaces or not self.namespace

    def where(self, refs: Sequence[ResourceRef]) -> str:
        """Returns " in namespace NAME" if the search was kept to one namespace. It is meant to follow a count."""
        is_narrowed = self.scope and any(self.discovery.resolve(ref.type).namespaced for ref in refs)
        return f" in namespace {self.scope}" if is_narrowed else ""

    def objects(self, refs: Sequence[ResourceRef], *, metadata_only: bool = False) -> Iterator[Stored]:
        """The named objects, or all of a type that -n, -A and -l select. One page is in memory at a time."""
        for ref in refs:
            yield from self._listed(ref.type, metadata_only) if ref.name is None else [self._named(ref.type, ref.name)]

    def _named(self, type_: str, name: str) -> Stored:
        served = self.discovery.resolve(type_)
        if self.selector:
            raise click.UsageError("give a name or -l, not both")
        if self.all_namespaces and served.namespaced:
            raise click.UsageError("a name belongs to one namespace: give -n in place of -A")
        return Stored(served, self.client.get(served, name, self.scope))

    def _listed(self, type_: str, metadata_only: bool) -> Iterator[Stored]:
        served = self.discovery.resolve(type_)
        limit = _LARGE_PAGE if served.name in _LARGE and not metadata_only else _PAGE
        items = self.client.objects(served, self.scope, labels=self.selector, metadata_only=metadata_only, limit=limit)
        try:
            yield from (Stored(served, item) for item in items)
        except ApiError as error:
            if error.status != 400 or not self.selector:
                raise
            raise UserError(f"-l {self.selector}: {error}; write it like a=b,c!=d") from None
