"""What there is to know of a kind with no cluster to ask."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webhook.errors import UserError
from webhook.policy.model import Resource
from webhook.policy.resources import BUILT_IN_KINDS, is_built_in
from webhook.simulator.managed import read_entries
from webhook.simulator.shapes import Shape, from_schema, with_claims
from webhook.text import did_you_mean

Object = dict[str, Any]

METADATA = Shape(
    {"finalizers": Shape(keys=(), merge_key=""), "ownerReferences": Shape(keys=("uid",), merge_key="uid",
                                                                          each=Shape(atomic=True))}
)  # fmt: skip


class Kind(Struct, frozen=True, omit_defaults=True):
    group: str
    plural: str
    namespaced: bool
    subresources: tuple[str, ...] = ()
    shape: Shape = Shape()
    scale_path: tuple[str, ...] = ()
    """By its CRD, if that is known."""
    short_names: tuple[str, ...] = ()

    @property
    def resource(self) -> Resource:
        return Resource(self.group, self.plural)


@cache
def built_in_kinds() -> dict[str, Kind]:
    """By "apiVersion Kind", without the shape of their metadata. `distil` writes the file."""
    return msgspec.json.decode(BUILT_IN_KINDS.read_bytes(), type=dict[str, Kind])


def kind_of(
    stored: Object, known: Iterable[Resource], crd: Object | None = None, named: Resource | None = None
) -> Kind:
    """Without a CRD, a custom resource is the one `named`, or the `known` one that is spelt like its kind."""
    kind = built_in_kinds().get(f"{stored['apiVersion']} {stored['kind']}")
    if kind is None and crd:
        kind = _from_crd(crd, stored)
    if kind is None:
        resource = named or _guessed(stored, known)
        claims = [entry.fields for entry in read_entries(stored).entries.values()]
        shape = with_claims(Shape({"metadata": METADATA}), [stored], claims)
        kind = Kind(*resource, bool(stored["metadata"].get("namespace")), ("scale", "status"), shape)
    return replace(kind, shape=replace(kind.shape, fields=kind.shape.fields | {"metadata": METADATA}))


def plurals(stored: Object) -> list[Resource]:
    """What the author of a kind may have called its resource, the likeliest first."""
    group, word = stored["apiVersion"].rpartition("/")[0], stored["kind"].lower()
    likeliest = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"([sxz]|[cs]h)$", r"\1e", word)) + "s"
    same = [] if is_built_in(Resource(group, "")) else [word]
    return [Resource(group, name) for name in (likeliest, f"{word}s", f"{word}es", f"{word[:-1]}ies", *same)]


def spelt_like(stored: Object, known: Iterable[Resource]) -> Resource | None:
    named = set(known)
    return next((resource for resource in plurals(stored) if resource in named), None)


def _guessed(stored: Object, known: Iterable[Resource]) -> Resource:
    if found := spelt_like(stored, known):
        return found
    spelling = f"{stored['apiVersion']} {stored['kind']}"
    if is_built_in(plurals(stored)[0]):
        raise UserError(f'Kubernetes has no "{spelling}"{did_you_mean(spelling, built_in_kinds())}')
    raise UserError(f"no policy names a resource spelt like {spelling}; give its resource, or its CRD")


def _from_crd(crd: Object, stored: Object) -> Kind:
    group, _, version = stored["apiVersion"].rpartition("/")
    try:
        spec = crd["spec"]
        served = [each for each in spec["versions"] if each["name"] == version]
        if (spec["group"], spec["names"]["kind"]) != (group, stored["kind"]) or not served:
            raise UserError(f"the CRD does not define {stored['kind']} in {stored['apiVersion']}")
        shape = from_schema(served[0].get("schema", {}).get("openAPIV3Schema", {}))
        subresources = served[0].get("subresources") or {}
        scale_path = tuple((subresources.get("scale") or {}).get("specReplicasPath", "").split(".")[1:])
        namespaced = spec["scope"] == "Namespaced"
        return Kind(group, str(spec["names"]["plural"]), namespaced, tuple(subresources), shape, scale_path)
    except (KeyError, TypeError, AttributeError):
        raise UserError("the CRD is not a whole CustomResourceDefinition; save it with kubectl get crd") from None
