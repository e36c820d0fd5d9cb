"""The one way in which a command goes over the objects of a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from webhook.commands.common.kinds import resource_of
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import progress
from webhook.fields.patterns import Key, Pattern
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.policy.model import Policy
from webhook.text import counted

METADATA: Pattern = (Key("metadata"),)


@dataclass
class Sweep:
    """Reads the objects a page at a time, and shows its progress.

    `patterns` and the rules of `policies` name the fields that the command looks at. Where all of those lie in a
    resource's metadata, only metadata is fetched. With neither, the objects are read whole.
    """

    kube: Kube
    refs: Sequence[ResourceRef]
    patterns: Sequence[Pattern] = ()
    policies: Iterable[Policy] = ()
    skips_refused: bool = False
    """Whether a resource that cannot be read goes into `refused`, where it would otherwise end the sweep."""
    objects: int = field(default=0, init=False)
    """How many objects have been read so far."""
    refused: dict[str, ApiError] = field(default_factory=dict, init=False)
    """Why each skipped resource could not be read, by its type as `refs` spells it."""

    def run(self, visit: Callable[[Stored], None], detail: Callable[[], str] = str) -> None:
        """Calls `visit` with each object. `detail` gives words to follow the count in the progress line."""
        with progress("Reading objects") as update:
            for ref in self.refs:
                try:
                    for stored in self.kube.objects([ref], metadata_only=self._needs_only_metadata(ref)):
                        self.objects += 1
                        visit(stored)
                        update(f"Read {counted(self.objects, 'object')}{detail()}")
                except ApiError as error:
                    if not self.skips_refused or ends_a_sweep(error):
                        raise
                    self.refused[ref.type] = error

    @property
    def summary(self) -> str:
        """Says what was read, such as "12 objects in namespace shop"."""
        return counted(self.objects, "object") + self.kube.where(self.refs)

    def _needs_only_metadata(self, ref: ResourceRef) -> bool:
        resource = resource_of(self.kube.discovery.resolve(ref.type))
        rules = [rule for policy in self.policies if resource in policy.match.resources for rule in policy.rules]
        covered = [pattern for rule in rules for pattern in rule.patterns]
        return are_in_metadata([*self.patterns, *covered])


def are_in_metadata(patterns: Sequence[Pattern]) -> bool:
    """Whether the API server can be asked for metadata alone. No pattern at all stands for the whole object."""
    return bool(patterns) and all(pattern[:1] == METADATA for pattern in patterns)
