"""Whether a policy matches the object of a request, and whether it restricts the writer."""

from collections.abc import Sequence
from dataclasses import dataclass

from webhook.policy.catalog import KUBE_SYSTEM, PolicySet, names_kube_system
from webhook.policy.model import NAMESPACES, Policy, Requirement, Resource, Selector, Subject
from webhook.routing.cel import FALSE, TRUE, all_of, any_of, matches, may_overlap, negated, text, texts

SUBRESOURCE = "request.?subResource.orValue('')"
_NAME = "request.?name.orValue('')"
_NAMESPACE = "request.?namespace.orValue('')"
USER = "request.userInfo.?username.orValue('')"
_GROUPS = "request.userInfo.?groups.orValue([])"
_MAX_LENGTH = 20_000
"""An audience may take this many of an expression's 100,000 characters. That bounds its cost too."""


@dataclass(frozen=True)
class Audience:
    """The objects and writers of one webhook."""

    resource: Resource
    catalog: PolicySet
    now: float | None
    sees_kube_system: bool
    """Whether the webhook's namespaceSelector takes in kube-system, so that a condition has to leave it out."""

    def concerns(self, policies: Sequence[Policy], *, restricted: bool = False, room: int = _MAX_LENGTH) -> str:
        """Whether one of the policies matches the object and, with `restricted`, restricts the writer.

        With too many policies to spell out in `room` characters, the object is left out of it, and then the writer too.
        """
        names: dict[tuple[str, str], set[str]] = {}
        for policy in policies:
            key = _place(policy, self.resource, self.sees_kube_system), self.restricts(policy) if restricted else TRUE
            names.setdefault(key, set()).update(policy.match.names or ("*",))
        exact = any_of(all_of([_named(globs), *key]) for key, globs in names.items())
        by_writer = any_of(writer for _, writer in names)
        names_control_plane = any(
            subject.is_group or self.catalog.is_control_plane(subject.glob)
            for policy in policies
            for subject in policy.restrict_deliberately
        )
        widest = negated(matches(USER, self.catalog.control_plane)) if restricted and not names_control_plane else TRUE
        return next((each for each in (exact, by_writer) if len(each) <= room), widest)

    def surely_restricts(self, policy: Policy) -> str:
        """Whether the policy matches the object and restricts the writer. It is false where a condition cannot tell."""
        if policy.match.namespace_selector and self.resource != NAMESPACES:
            return FALSE
        place = _place(policy, self.resource, self.sees_kube_system)
        return all_of([matches(_NAME, policy.match.names or ["*"]), place, self.restricts(policy)])

    def restricts(self, policy: Policy) -> str:
        """Whether the policy restricts the writer. CEL has no clock, so an exemption ends at a registration."""
        exempt = [s for s in policy.exempt if s.until is None or self.now is None or self.now < s.until]
        return all_of([self.lists(policy), negated(self._is_exempt(exempt))])

    def _is_exempt(self, exempt: Sequence[Subject]) -> str:
        namespace = _NAME if self.resource == NAMESPACES else _NAMESPACE
        by_namespaces: dict[tuple[str, ...], list[Subject]] = {}
        for subject in exempt:
            by_namespaces.setdefault(subject.namespaces, []).append(subject)
        return any_of(
            all_of([*([f"{namespace} != ''", matches(namespace, globs)] if globs else []), is_one_of(subjects)])
            for globs, subjects in by_namespaces.items()
        )

    def lists(self, policy: Policy) -> str:
        """Whether the policy would restrict the writer but for its exemptions."""
        control_plane = [
            glob
            for glob in self.catalog.control_plane
            if any(subject.is_group or may_overlap(glob, subject.glob) for subject in policy.restrict)
        ]
        ordinary = all_of([is_one_of(policy.restrict), negated(matches(USER, control_plane))])
        return any_of([is_one_of(policy.restrict_deliberately), ordinary])


def _named(globs: set[str]) -> str:
    return any_of([f"{_NAME} == ''", matches(_NAME, globs)])  # a generated name is not known yet


def _place(policy: Policy, resource: Resource, sees_kube_system: bool) -> str:
    """Whether the object fits the policy's `match`, but for its names.

    Only a Namespace shows the labels that a namespaceSelector needs. For other objects the webhook has the selector.
    """
    match = policy.match
    namespace = _NAME if resource == NAMESPACES else _NAMESPACE
    excluded = list(match.exclude_namespaces)
    if sees_kube_system and not names_kube_system(policy, resource):
        excluded.append(KUBE_SYSTEM)
    inside = all_of([matches(namespace, match.namespaces or ["*"]), negated(matches(namespace, excluded))])
    terms = [any_of([f"{namespace} == ''", inside])]
    if match.object_selector:
        terms += [f"{SUBRESOURCE} != 'scale'", _selects(match.object_selector)]
    if match.namespace_selector and resource == NAMESPACES:
        terms.append(_selects(match.namespace_selector))
    return all_of(terms)


def _selects(selector: Selector) -> str:
    holds = all_of(map(_holds, selector))
    return f"[object, oldObject].exists(x, x != null && [x.metadata.?labels.orValue({{}})].exists(l, {holds}))"


def _holds(requirement: Requirement) -> str:
    key = text(requirement.key)
    found = all_of([f"({key} in l)", f"l[{key}] in {texts(requirement.values)}" if requirement.values else TRUE])
    return found if requirement.operator in ("In", "Exists") else negated(found)


def is_one_of(subjects: Sequence[Subject]) -> str:
    groups = matches("g", [subject.glob for subject in subjects if subject.is_group])
    users = matches(USER, [subject.glob for subject in subjects if not subject.is_group])
    return any_of([users, FALSE if groups == FALSE else f"{_GROUPS}.exists(g, {groups})"])
