"""The maps whose keys a proof looks at. In each expression here, `m` is the name of one of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from webhook.policy.model import SECRETS, Policy, Resource
from webhook.routing.entries import claims
from webhook.routing.keys import ANNOTATIONS, LABELS, METADATA, Keys, by_map, key_rules
from webhook.routing.rows import key_word

_DATA: dict[Resource, tuple[Keys, ...]] = {
    Resource("", "configmaps"): (("data",), ("binaryData",)),
    SECRETS: (("data",),),
}


def maps_covered_by(policies: Sequence[Policy], resource: Resource) -> tuple[Keys, ...]:
    """Returns those maps of strings in which each key is judged by itself, whatever else the write does."""
    paths = LABELS, ANNOTATIONS, *_DATA.get(resource, ())
    return tuple(path for path in paths if any(key_rules(policy, path) for policy in policies))


@dataclass(frozen=True)
class Maps:
    paths: tuple[Keys, ...]

    def of(self, side: str) -> str:
        """Returns the map `m` of `object` or of `oldObject`."""
        above = by_map({path: f"{side}.metadata" if _is_in_metadata(path) else f"dyn({side})" for path in self.paths})
        return f"dyn({above}[?m].orValue({{}}))"

    def is_claimed_by(self, entry: str) -> str:
        """Whether that managedFields entry claims the key `k`."""
        above = by_map({path: claims(entry, path[:-1]) for path in self.paths})
        return f"{above}[?('f:' + m)][?('f:' + k)].hasValue()"

    @property
    def word(self) -> str:
        """The word for the key `k` in a row of the index."""
        return by_map({path: key_word(_is_in_metadata(path)) for path in self.paths})

    @property
    def node(self) -> str:
        """The name of the map in the tree that 0.2.0 wrote for an index."""
        return by_map({path: "('f:metadata/' + m)" if _is_in_metadata(path) else "('f:' + m)" for path in self.paths})


def _is_in_metadata(path: Keys) -> bool:
    return path[:-1] == METADATA
