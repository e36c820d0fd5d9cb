"""A fence: a policy that restricts one offender alone, keeps others' fields from it, and leaves it its own."""

import re
import textwrap
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from webhook.commands.common.suggest import item_lines, mapping_lines, rule_pattern, selection, subject_of
from webhook.history.habits import Conduct
from webhook.policy.model import API_VERSION, KIND, Action, Policy
from webhook.policy.resources import parse_resource
from webhook.text import printable

_PREFIX = "fence-"
_MAX_NAME = 63
_WIDTH = 100


@dataclass
class Fence:
    offender: Conduct
    resource: str
    base: Mapping[str, Any]
    """The spec of the policy that watches these fields. The fence has its `match`, its rules and its other terms."""
    protected: set[str] = field(default_factory=set)
    """The paths of others' fields that the record alone would not keep from the offender."""
    own: set[str] = field(default_factory=set)
    undecided: set[str] = field(default_factory=set)
    guards_the_rest: bool = True
    """Whether the offender is also kept from every other field that the record gives to someone else."""
    name: str = ""

    def take_a_name(self, taken: Container[str]) -> None:
        start = (_PREFIX + re.sub("[^a-z0-9]+", "-", self.offender.writer.name.lower()))[: _MAX_NAME - 4].rstrip("-")
        self.name = start
        number = 1
        while self.name in taken:
            number += 1
            self.name = f"{start}-{number}"


def fence_for(offender: Conduct, resource: str, base: Mapping[str, Any]) -> Fence | None:
    """Gives a fence that lists no field yet, or None for a writer that no policy can name."""
    if subject_of(offender.writer.user) is None:
        return None
    return Fence(offender, resource, base, guards_the_rest=offender.is_indiscriminate)


def is_a_fence(policy: Policy) -> bool:
    return policy.name.startswith(_PREFIX) and len(policy.restrict) == 1 and "*" not in policy.restrict[0].glob


def manifest_lines(fence: Fence, action: Action) -> Iterator[str]:
    """Spells the fence as an OwnershipPolicy."""
    yield from _heading(fence)
    yield from (f"apiVersion: {API_VERSION}", f"kind: {KIND}", "metadata:", f"  name: {fence.name}", "spec:")
    yield from (f"  {line}" for line in _spec_lines(fence, action))


def value_lines(fence: Fence, action: Action) -> Iterator[str]:
    """Spells the fence as an item of `policies` in the chart's values."""
    yield from _heading(fence)
    yield from (f"- name: {fence.name}", "  spec:")
    yield from (f"    {line}" for line in _spec_lines(fence, action))


def _heading(fence: Fence) -> Iterator[str]:
    return _comment(f"Only {fence.offender.writer.name} is restricted here. {fence.offender.reason}")


def _spec_lines(fence: Fence, action: Action) -> Iterator[str]:
    terms = {
        "action": str(action),
        "match": fence.base["match"] | {"resources": [fence.resource]},
        "restrict": [subject_of(fence.offender.writer.user)],
    }
    terms |= {key: value for key, value in fence.base.items() if key not in (*terms, "rules", "enabled", "name")}
    yield from mapping_lines(terms)
    yield "rules:"
    for reason, rule in _rules(fence):
        yield from (f"  {line}" for line in (*_comment(reason), *item_lines(rule)))


def _rules(fence: Fence) -> Iterator[tuple[str, dict[str, Any]]]:
    resource = parse_resource(fence.resource)
    listed = [
        ("It sets these of its own accord, so it may go on writing them.", fence.own, "shared"),
        ("These may be its own, so it is not stopped here.", fence.undecided, "shared"),
        ("These are others'. It has overwritten them, or would pass for their owner.", fence.protected, "readOnly"),
    ]
    for reason, paths, term in listed:
        patterns = {path: pattern for path in sorted(paths) if (pattern := rule_pattern(path, resource))}
        if patterns:
            yield reason, selection(patterns) | {term: True}
    for rule in fence.base["rules"]:
        if rule.get("owners") or rule.get("readOnly") or rule.get("shared"):
            yield "This rule is as the policy that watches these fields declares it.", rule
        elif fence.guards_the_rest:
            yield "It may add new fields, and keeps those. Any other field stays with whoever set it.", rule
        else:
            yield "It is not stopped on any other field.", rule | {"shared": True}


def _comment(text: str) -> Iterator[str]:
    return (f"# {line}" for line in textwrap.wrap(printable(text), _WIDTH, break_on_hyphens=False))
