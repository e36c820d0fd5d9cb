"""An object that a command looks at, from a cluster or a file, and the policies that match it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from webhook.commands.common.kinds import resource_of, served_as
from webhook.commands.common.output import warn
from webhook.errors import UserError
from webhook.history.events import Event
from webhook.inputs.documents import Document, find_files, read_documents
from webhook.inputs.manifests import Object, manifest_in
from webhook.inputs.times import parse_time
from webhook.kube.resources import ApiResource
from webhook.ownership.owners import Ownership
from webhook.policy.catalog import NamespaceLabels, PolicySet
from webhook.policy.model import Policy, Resource
from webhook.survey.fields import recorded, target_of


@dataclass(frozen=True)
class Stored:
    served: ApiResource
    data: dict[str, Any]
    source: str = ""
    """The file and line, if it comes from a file."""

    @property
    def resource(self) -> Resource:
        return resource_of(self.served)

    @property
    def metadata(self) -> dict[str, Any]:
        return self.data.get("metadata") or {}

    @property
    def name(self) -> str:
        return self.metadata.get("name") or ""

    @property
    def namespace(self) -> str:
        return self.metadata.get("namespace") or ""

    @property
    def key(self) -> str:
        """The name that sets it apart among the objects of its resource."""
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @cached_property
    def ownerships(self) -> dict[str, Ownership]:
        """What its record holds, by field id."""
        return recorded(self.data)

    def __str__(self) -> str:
        return f"{self.served}/{self.name}" + (f" in {self.namespace}" if self.namespace else "")

    def is_subject_of(self, event: Event) -> bool:
        """Whether an event that names this object is about it, and not about another that had its name."""
        if event.object_uid and self.metadata.get("uid"):
            return bool(event.object_uid == self.metadata["uid"])
        created = self.metadata.get("creationTimestamp")
        return not created or parse_time(created) <= event.time

    def identity(self) -> dict[str, str]:
        """Returns the keys that name the object in JSON and YAML output."""
        return {"resource": str(self.served), "namespace": self.namespace, "name": self.name}


@dataclass(frozen=True)
class PolicyLookup:
    policies: PolicySet
    namespace_labels: NamespaceLabels | None = None

    def matching(self, stored: Stored) -> tuple[Policy, ...]:
        if not self.policies:
            return ()
        return self.policies.matching(target_of(stored.resource, stored.data), self.namespace_labels)

    @property
    def resources(self) -> list[Resource]:
        return resources_of(self.policies)


def resources_of(policies: Iterable[Policy]) -> list[Resource]:
    return list(dict.fromkeys(resource for policy in policies for resource in policy.match.resources))


def read_objects(paths: Sequence[str], known: Sequence[Resource] = ()) -> list[Stored]:
    """The objects in files and folders. `known` helps to tell a kind's resource."""
    objects = [_stored(document, known) for file in find_files(paths) for document in documents_of(file)]
    if not objects:
        raise UserError(f"no object in {', '.join(paths)}; save one with kubectl get --show-managed-fields -o yaml")
    return objects


def read_one(path: str, what: str) -> Document:
    documents = documents_of(path)
    if len(documents) != 1:
        raise UserError(f"{path}: holds {len(documents)} documents; give a file with one {what}")
    return documents[0]


def read_object(path: str) -> Object:
    return manifest_in(read_one(path, "object"))


def documents_of(path: str | Path) -> list[Document]:
    """`read_documents`, with its warnings printed."""
    documents = read_documents(path)
    for warning in dict.fromkeys(each for document in documents for each in document.warnings):
        warn(str(warning))
    return documents


def say_if_untracked(stored: Stored) -> None:
    if stored.metadata.get("managedFields"):
        return
    if stored.source:
        fix = "save it again with kubectl get --show-managed-fields -o yaml"
        warn(f"{stored.source}: {stored} was saved without managedFields, so its owners cannot be told; {fix}")
    else:
        warn(f"{stored} has no managedFields: it was created empty, or a client cleared them")


def _stored(document: Document, known: Sequence[Resource]) -> Stored:
    data = manifest_in(document)
    return Stored(served_as(data, known), data, document.where())
