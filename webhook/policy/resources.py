"""Resources as policies name them, checked against those that Kubernetes itself serves."""

import difflib
import re
from importlib.resources import files

import msgspec

from webhook.errors import UserError
from webhook.policy.model import Resource

BUILT_IN_KINDS = files(__package__).joinpath("builtin.json")
"""The kinds that the API server serves, by "apiVersion Kind". `python -m tools.distil` writes the file."""


class _Names(msgspec.Struct):
    """The part of a built-in kind that names its resource. The simulator reads the rest too."""

    group: str
    plural: str
    namespaced: bool
    short_names: tuple[str, ...] = ()


_BUILT_IN = {
    Resource(kind.group, kind.plural): kind
    for kind in msgspec.json.decode(BUILT_IN_KINDS.read_bytes(), type=dict[str, _Names]).values()
}
_GROUPS = {resource.group for resource in _BUILT_IN}
SPELLINGS = {
    spelling: resource
    for resource in sorted(_BUILT_IN, reverse=True)
    for spelling in (resource.name, *_BUILT_IN[resource].short_names)
}
"""Each built-in resource by its plural and its short names. The core group wins a name that two groups have."""

_NAME = re.compile(r"[a-z]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_VERSIONED_GROUPS = ("edp.epam.com",)
"""The real names of these groups start with a version, as `v1.edp.epam.com` does."""

_REFUSED = {
    Resource("", "events"): "events are written too often, and Fieldkeeper writes some",
    Resource("events.k8s.io", "events"): "events are written too often, and Fieldkeeper writes some",
    Resource("coordination.k8s.io", "leases"): "a delayed lease costs a node or a leader its place",
    Resource("fieldkeeper.dev", "ownershipreports"): "Fieldkeeper writes these, so it would judge its own reports",
    Resource("fieldkeeper.dev", "clusterownershipreports"): "Fieldkeeper would judge its own reports",
    Resource("fieldkeeper.dev", "ownershippolicies"): "a policy could keep itself from being corrected",
}
_NEVER_ADMITTED = "admissionregistration.k8s.io"


def is_built_in(resource: Resource) -> bool:
    return resource.group in _GROUPS


def is_cluster_scoped(resource: Resource) -> bool:
    """This is known only of built-in resources, so it is false for all others."""
    return resource in _BUILT_IN and not _BUILT_IN[resource].namespaced


def parse_resource(text: str) -> Resource:
    if "*" in text:
        raise UserError(f'"{text}": wildcards are not taken; name each resource')
    name, _, group = text.partition(".")
    resource = Resource(group, name)
    if cause := _why_refused(resource):
        raise UserError(f"a policy on {resource} is refused: {cause}")
    if resource in _BUILT_IN and str(resource) == text:
        return resource
    if "/" in text:
        raise UserError(f'"{text}": subresources are implied, and no version is named{_hint(text)}')
    right = _without_version(resource)
    if right and (right.group in _GROUPS or "." not in right.group or right in _REFUSED):
        raise UserError(f'"{text}" names a version; did you mean "{right}"?')
    # A custom resource's group has a dot. A later Kubernetes may add to its own groups, under a name unlike the rest.
    if _NAME.fullmatch(text) and "." in group and not (group in _GROUPS and _closest(name, group, 0.8)):
        return resource
    hint = _hint(text) or "; write the lower-case plural and the group, as in widgets.example.com"
    raise UserError(f'unknown resource "{text}"{hint}')


def _why_refused(resource: Resource) -> str:
    if resource.group == _NEVER_ADMITTED:
        return "the API server calls no webhook for it"
    return _REFUSED.get(resource, "")


def look_alike(resource: Resource) -> Resource | None:
    """Returns what a custom resource may be a slip for: a built-in one spelt alike, or itself with no version."""
    if (right := _without_version(resource)) and right.group not in _VERSIONED_GROUPS:
        return right
    if is_built_in(resource):
        return None
    allowed = {str(each): each for each in _BUILT_IN if not _why_refused(each)}
    near = difflib.get_close_matches(str(resource), allowed, 1, 0.92)
    return allowed[near[0]] if near else None


def _without_version(resource: Resource) -> Resource | None:
    """kubectl takes `deployments.v1.apps`. A group may itself start with what looks like a version."""
    found = re.fullmatch(r"v[0-9]+(?:(?:alpha|beta)[0-9]+)?(?:\.(.*))?", resource.group)
    return Resource(found.group(1) or "", resource.name) if found else None


def _closest(name: str, group: str | None, cutoff: float) -> Resource | None:
    if group is None and name in SPELLINGS:
        return SPELLINGS[name]
    candidates = {r.name: r for r in sorted(_BUILT_IN, reverse=True) if group in (None, r.group)}
    close = difflib.get_close_matches(name, candidates, 1, cutoff)
    return candidates[close[0]] if close else None


def _hint(text: str) -> str:
    lower = text.lower()
    name, _, group = lower.partition(".")
    if "." in group and group not in _GROUPS and "/" not in text:
        return f'; did you mean "{lower}"?' if _NAME.fullmatch(lower) else ""
    found = (_closest(word.partition(".")[0], None, 0.75) for word in (name, *lower.split("/")))
    return next((f'; did you mean "{resource}"?' for resource in found if resource), "")
