"""What a review says of a write before its objects are parsed: enough to find the policies that match."""

from msgspec.structs import replace

from webhook.admission.review import Metadata, Request, read_metadata
from webhook.policy.catalog import Target
from webhook.policy.field_rule import Via
from webhook.policy.model import NAMESPACES


class Envelope:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.resource = request.group_resource
        self.subresource = request.sub_resource
        self.is_create = request.operation == "CREATE"
        self.via = Via.CREATE if self.is_create else Via.SCALE if self.subresource == "scale" else Via.UPDATE
        self.old_object = {} if self.is_create else request.old_object or {}
        self.old_metadata: Metadata = read_metadata(self.old_object)
        self.new_metadata: Metadata = read_metadata(request.object)
        self.is_deleting = bool(self.old_metadata.deletion_timestamp)
        self.option_manager = request.options.field_manager if request.options else ""
        self.target = self._target()

    @property
    def api_version(self) -> str:
        group, version = self.request.resource.group, self.request.resource.version
        return f"{group}/{version}" if group else version

    def _target(self) -> Target:
        new = self.new_metadata
        name = self.request.name or new.name or new.generate_name
        labels = [new.labels or {}] if self.is_create else [new.labels or {}, self.old_metadata.labels or {}]
        namespace = name if self.resource == NAMESPACES else self.request.namespace
        return Target(self.resource, name, namespace, () if self.via is Via.SCALE else labels)

    @property
    def is_judged(self) -> bool:
        """Creates and updates are judged, but not an update with a stale resourceVersion, which will get a 409."""
        if self.request.operation != "UPDATE":
            return self.is_create and not self.subresource
        # The API server reads these as numbers, and takes 0, like none, as "whatever is stored".
        sent, stored = self.new_metadata.resource_version, self.old_metadata.resource_version
        return not sent or sent == stored or sent.lstrip("0") in ("", (stored or "").lstrip("0"))

    @property
    def changes_only_managed_fields(self) -> bool:
        old = self.old_metadata
        new = replace(self.new_metadata, managed_fields=old.managed_fields, resource_version=old.resource_version)
        return new == old and self.old_object | {"metadata": None} == (self.request.object or {}) | {"metadata": None}
