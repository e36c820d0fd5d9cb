"""Whether a policy matches the object of a request, and whether it restricts the writer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from webhook.policy.catalog import KUBE_SYSTEM, PolicySet, names_kube_system
from webhook.policy.model import NAMESPACES, Policy, Requirement, Resource, Selector, Subject
from webhook.routing.cel import FALSE, TRUE, all_of, any_of, glob_cost, matches, may_overlap, negated, text, texts
from webhook.routing.requests import SUBRESOURCE

USER = "request.userInfo.?username.orValue('')"
_GROUPS = "request.userInfo.?groups.orValue([])"
_NAME = "request.?name.orValue('')"
_NAMESPACE = "request.?namespace.orValue('')"
_MAX_LENGTH = 20_000
"""An audience may take this many of an expression's 100,000 characters. That bounds its cost too."""

_GROUPS_BUDGET = 15_000
"""One look at each list of subjects may take this many steps in all. An expression takes about ten such looks."""
_GROUP_STEPS = 8
_MIN_GROUPS = 8
_MAX_GROUP_LENGTH = 256


@dataclass(frozen=True)
class Audience:
    """The objects and writers of one resource's webhooks.

    A user may have more groups than a condition can afford to look at. So each question about the writer says which
    way it errs.
    """

    resource: Resource
    policies: Sequence[Policy]
    """Every policy that the webhooks may ask about."""
    catalog: PolicySet
    now: float | None

    @cached_property
    def sees_kube_system(self) -> bool:
        """Whether the webhooks' namespaceSelector takes in kube-system, so that a condition has to leave it out."""
        return any(names_kube_system(policy, self.resource) for policy in self.policies)

    def concerns(self, policies: Sequence[Policy], *, restricted: bool = False, room: int = _MAX_LENGTH) -> str:
        """Whether one of the policies may match the object and, with `restricted`, may restrict the writer.

        With too many policies to spell out in `room` characters, the object is left out of it, and then the writer too.
        """
        names: dict[tuple[str, str], set[str]] = {}
        for policy in policies:
            key = self._place(policy), self.may_restrict(policy) if restricted else TRUE
            names.setdefault(key, set()).update(policy.match.names or ("*",))
        exact = any_of(all_of([_named(globs), *key]) for key, globs in names.items())
        by_writer = any_of(writer for _, writer in names)
        widest = self._may_be_restricted(policies) if restricted else TRUE
        return next((each for each in (exact, by_writer) if len(each) <= room), widest)

    def surely_restricts(self, policies: Sequence[Policy]) -> str:
        """Whether one of the policies surely matches the object and restricts the writer.

        Unless the objects are Namespaces, the caller has to know that the policies' namespaceSelectors hold.
        """
        by_writer: dict[str, dict[str, set[str]]] = {}
        for policy in policies:
            by_place = by_writer.setdefault(self.restricts(policy), {})
            by_place.setdefault(self._place(policy), set()).update(policy.match.names or ("*",))
        return any_of(
            all_of([writer, any_of(all_of([matches(_NAME, globs), place]) for place, globs in by_place.items())])
            for writer, by_place in by_writer.items()
        )

    def restricts(self, policy: Policy) -> str:
        """Whether the policy surely restricts the writer, if it matches the object."""
        return all_of([self._lists(policy, FALSE), negated(self._is_exempt(policy, TRUE))])

    def may_restrict(self, policy: Policy) -> str:
        return all_of([self.may_list(policy), negated(self._is_exempt(policy, FALSE))])

    def may_list(self, policy: Policy) -> str:
        """Whether the policy may restrict the writer, if its exemptions are left aside."""
        return self._lists(policy, TRUE)

    def is_one_of(self, subjects: Iterable[Subject]) -> str:
        return self._among(subjects, FALSE)

    def may_be_one_of(self, subjects: Iterable[Subject]) -> str:
        return self._among(subjects, TRUE)

    def _among(self, subjects: Iterable[Subject], in_doubt: str) -> str:
        listed = list(subjects)
        as_a_user = matches(USER, [subject.glob for subject in listed if not subject.is_group])
        globs = [subject.glob for subject in listed if subject.is_group]
        if not globs:
            return as_a_user
        too_many = f"size({_GROUPS}) > {self._max_groups}"
        too_long = f"size(g) > {_MAX_GROUP_LENGTH}" if "*" in "".join(globs) else FALSE

        def unless(doubt: str, answer: str) -> str:
            return any_of([doubt, answer]) if in_doubt == TRUE else all_of([negated(doubt), answer])

        return any_of([as_a_user, unless(too_many, f"{_GROUPS}.exists(g, {unless(too_long, matches('g', globs))})")])

    @cached_property
    def _max_groups(self) -> int:
        lists = {
            frozenset(subject.glob for subject in subjects if subject.is_group)
            for policy in self.policies
            for subjects in _lists_of_subjects(policy)
        }
        steps = sum(_GROUP_STEPS + glob_cost(globs, _MAX_GROUP_LENGTH) for globs in lists if globs)
        return max(_MIN_GROUPS, _GROUPS_BUDGET // max(steps, 1))

    def _lists(self, policy: Policy, in_doubt: str) -> str:
        """Only a subject that names them on purpose restricts the control plane's users."""
        ordinary = [subject for subject in policy.restrict if not subject.is_deliberate]
        control_plane = [
            glob
            for glob in self.catalog.control_plane
            if any(subject.is_group or may_overlap(glob, subject.glob) for subject in ordinary)
        ]
        is_listed = all_of([self._among(ordinary, in_doubt), negated(matches(USER, control_plane))])
        return any_of([self._among(policy.restrict_deliberately, in_doubt), is_listed])

    def _may_be_restricted(self, policies: Sequence[Policy]) -> str:
        """Whether the writer is outside the control plane, or one of its users that some policy names."""
        is_control_plane = self.catalog.is_control_plane
        named = {
            subject
            for policy in policies
            for subject in policy.restrict_deliberately
            if subject.is_group or "*" in subject.glob or is_control_plane(subject.glob)
        }
        is_named = self.may_be_one_of(named)
        is_ordinary = negated(matches(USER, self.catalog.control_plane))
        return any_of([is_ordinary, is_named if len(is_named) <= _MAX_LENGTH // 10 else TRUE])

    def _is_exempt(self, policy: Policy, in_doubt: str) -> str:
        """CEL has no clock, so an exemption holds here until the conditions are made again."""
        by_namespaces: dict[tuple[str, ...], list[Subject]] = {}
        for subject in policy.exempt:
            if subject.until is None or self.now is None or self.now < subject.until:
                by_namespaces.setdefault(subject.namespaces, []).append(subject)
        return any_of(
            all_of([self._is_in(namespaces) if namespaces else TRUE, self._among(subjects, in_doubt)])
            for namespaces, subjects in by_namespaces.items()
        )

    def _is_in(self, namespaces: Sequence[str]) -> str:
        return all_of([f"{self._namespace} != ''", matches(self._namespace, namespaces)])

    @property
    def _namespace(self) -> str:
        return _NAME if self.resource == NAMESPACES else _NAMESPACE

    def _place(self, policy: Policy) -> str:
        """Whether the object fits the policy's `match`, but for its names.

        Only a Namespace shows the labels that a namespaceSelector needs. For other objects the webhook has it.
        """
        match = policy.match
        namespace = self._namespace
        excluded = list(match.exclude_namespaces)
        if self.sees_kube_system and not names_kube_system(policy, self.resource):
            excluded.append(KUBE_SYSTEM)
        inside = all_of([matches(namespace, match.namespaces or ["*"]), negated(matches(namespace, excluded))])
        terms = [any_of([f"{namespace} == ''", inside])]
        if match.object_selector:
            terms += [f"{SUBRESOURCE} != 'scale'", _selects(match.object_selector)]
        if match.namespace_selector and self.resource == NAMESPACES:
            terms.append(_selects(match.namespace_selector))
        return all_of(terms)


def _lists_of_subjects(policy: Policy) -> Iterator[Sequence[Subject]]:
    yield policy.restrict
    yield policy.restorers
    yield from ([subject] for subject in policy.exempt)  # each may hold in other namespaces
    yield from (rule.owners for rule in policy.rules)
    yield from (entry.writers for entry in policy.managers)


def _named(globs: set[str]) -> str:
    return any_of([f"{_NAME} == ''", matches(_NAME, globs)])  # a generated name is not known yet


def _selects(selector: Selector) -> str:
    holds = all_of(map(_holds, selector))
    return f"[object, oldObject].exists(x, x != null && [x.metadata.?labels.orValue({{}})].exists(l, {holds}))"


def _holds(requirement: Requirement) -> str:
    key = text(requirement.key)
    found = all_of([f"({key} in l)", f"l[{key}] in {texts(requirement.values)}" if requirement.values else TRUE])
    return found if requirement.operator in ("In", "Exists") else negated(found)
