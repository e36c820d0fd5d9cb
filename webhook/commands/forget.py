"""Takes the record off an object, and changes nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.latest import on_latest
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import say, warn
from webhook.commands.common.sweep import METADATA, Sweep
from webhook.errors import UserError
from webhook.kube.client import KubeClient, Object
from webhook.kube.errors import ClusterError, ends_a_sweep
from webhook.kube.resources import ApiResource
from webhook.ownership.entries import RECORD_ID, RECORD_KEY


def forget_all(kube: Kube, refs: Sequence[ResourceRef], dry_run: bool) -> None:
    work = _Forgetting(kube, dry_run)
    for ref in refs or list(_every_type(kube)):
        work.search(ref)
    say(f"{'Would remove' if dry_run else 'Removed'} the record from {work.forgotten} of {work.searched} objects.")
    if work.failures:
        raise UserError(f"{work.failures} could not be done; the causes are above")


def _every_type(kube: Kube) -> Iterator[ResourceRef]:
    kube.search_everywhere()
    for group in sorted(kube.discovery.stale_groups):
        warn(f"{group} is not answering, so its objects may be missed")
    for resource in kube.discovery.resources:
        # No policy may cover Events, and they can outnumber everything else.
        may_have_record = resource.verbs >= {"list", "patch"} and resource.kind != "Event"
        if may_have_record and (kube.all_namespaces or resource.namespaced):
            yield ResourceRef(str(resource))


@dataclass
class _Forgetting:
    kube: Kube
    dry_run: bool
    searched: int = 0
    forgotten: int = 0
    failures: int = 0

    def search(self, ref: ResourceRef) -> None:
        # The list comes first, and whole: the API server lets a paged one expire within minutes.
        found = []

        def note(stored: Stored) -> None:
            if has_record(stored.data):
                found.append((str(stored), stored.served, stored.name, stored.namespace))

        sweep = Sweep(self.kube, [ref], [METADATA], skips_refused=True)
        sweep.run(note, lambda: f" of {ref.type}")
        self.searched += sweep.objects
        for type_, refusal in sweep.refused.items():
            self._fail(type_, refusal)
        for label, served, name, namespace in found:
            try:
                if forget(self.kube.client, served, name, namespace, dry_run=self.dry_run):
                    self.forgotten += 1
                    say(label, " forgotten (dry run)" if self.dry_run else " forgotten")
            except ClusterError as error:
                self._fail(label, error)

    def _fail(self, label: str, error: ClusterError) -> None:
        if ends_a_sweep(error):
            raise error
        self.failures += 1
        say(f"{label}: {error}", err=True)


def has_record(item: Object) -> bool:
    return any(map(_is_record, item["metadata"].get("managedFields", ())))


def forget(client: KubeClient, resource: ApiResource, name: str, namespace: str | None, *, dry_run: bool) -> bool:
    """Returns False if the object, or its record, is gone already."""

    def remove_record(stored: Stored) -> bool:
        if not has_record(stored.data):
            return False
        others = [entry for entry in stored.metadata["managedFields"] if not _is_record(entry)]
        # To the API server an empty list means "leave them as they are", and one empty entry means "none".
        metadata = {"resourceVersion": stored.metadata["resourceVersion"], "managedFields": others or [{}]}
        if has_record(client.patch(resource, name, namespace, {"metadata": metadata}, dry_run=dry_run)):
            raise ClusterError("Fieldkeeper is still running, and keeps the record; uninstall or pause it first")
        return True

    item = client.find(resource, name, namespace)
    return item is not None and bool(on_latest(client, Stored(resource, item), remove_record))


def _is_record(entry: Object) -> bool:
    return entry.get("manager") == RECORD_ID.manager and RECORD_KEY in (entry.get("fieldsV1") or {})
