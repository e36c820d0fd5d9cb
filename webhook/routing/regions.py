"""Divides a resource's objects into regions, by the labels of their namespaces.

A condition cannot see a namespace's labels. Only a webhook's namespaceSelector can, so each region gets webhooks of
its own. The regions do not overlap, so that one write makes one call.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from webhook.policy.model import NAMESPACES, Policy, Requirement, Resource, Selector

MAX_REGIONS = 16
"""A policy whose selector would make more regions than this fails open."""

_OPPOSITES = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}


@dataclass(frozen=True)
class Region:
    """The objects that share a pair of webhooks."""

    policies: tuple[Policy, ...]
    """The policies whose namespaceSelector may match these objects."""
    certain: tuple[Policy, ...]
    """The policies whose namespaceSelector is known to match them. Only these can refuse a write in an outage."""
    selector: Selector = ()
    scope: str = "*"


@dataclass(frozen=True)
class _Cell:
    """The namespaces that `selector` selects, with the policies' selectors that are known to hold or to fail there."""

    selector: Selector = ()
    holding: frozenset[Selector] = frozenset()
    failing: frozenset[Selector] = frozenset()

    def divided_by(self, selector: Selector) -> list["_Cell"]:
        cells = [_Cell(self.selector + selector, self.holding | {selector}, self.failing)]
        # The opposite of "a and b" is "not a", or else "a and not b".
        for number, requirement in enumerate(selector):
            opposite = (*selector[:number], _opposite(requirement))
            cells.append(_Cell(self.selector + opposite, self.holding, self.failing | {selector}))
        return cells

    def may_match(self, policy: Policy) -> bool:
        return policy.match.namespace_selector not in self.failing

    def surely_matches(self, policy: Policy) -> bool:
        selector = policy.match.namespace_selector
        return not selector or selector in self.holding


def regions(resource: Resource, policies: Sequence[Policy]) -> list[Region]:
    """Returns the regions in which at least one of the policies may match."""
    everyone = tuple(policies)
    if not everyone:
        return []
    if resource == NAMESPACES:  # a condition reads a Namespace's labels off the object itself
        return [Region(everyone, everyone)]
    cells = _cells(_dividing_selectors(policies))
    if len(cells) == 1:
        return [Region(everyone, tuple(filter(cells[0].surely_matches, policies)))]
    found = []
    for cell in cells:
        if possible := tuple(filter(cell.may_match, policies)):
            found.append(Region(possible, tuple(filter(cell.surely_matches, policies)), cell.selector, "Namespaced"))
    # An object with no namespace matches every namespaceSelector, and would otherwise be in every region.
    return [*found, Region(everyone, everyone, (), "Cluster")]


def never_certain(resource: Resource, policies: Sequence[Policy]) -> list[Policy]:
    """Returns the policies whose namespaceSelector no region of namespaces is known to match."""
    namespaced = [region for region in regions(resource, policies) if region.scope != "Cluster"]
    certain = {policy for region in namespaced for policy in region.certain}
    return [policy for policy in policies if policy not in certain]


def _dividing_selectors(policies: Sequence[Policy]) -> list[Selector]:
    """A selector is worth its webhooks if its policy can refuse a write in an outage, or if all policies share it."""
    is_shared = len({policy.match.namespace_selector for policy in policies}) == 1
    selectors = [policy.match.namespace_selector for policy in policies if is_shared or policy.fail_closed]
    return [selector for selector in dict.fromkeys(selectors) if selector]


def _cells(selectors: Iterable[Selector]) -> list[_Cell]:
    cells = [_Cell()]
    for selector in selectors:
        divided = [part for cell in cells for part in cell.divided_by(selector)]
        if len(divided) <= MAX_REGIONS:
            cells = divided
    return cells


def _opposite(requirement: Requirement) -> Requirement:
    return Requirement(requirement.key, _OPPOSITES[requirement.operator], requirement.values)
