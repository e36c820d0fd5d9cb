"""Settings by which a policy reaches fewer objects or writers than it seems to."""

from collections.abc import Iterator, Sequence

from webhook.fields import globs
from webhook.policy.catalog import KUBE_SYSTEM, PolicySet
from webhook.policy.model import KUBELET, KUBELETS_GROUP, NAMESPACES, Policy, Subject, account_of, user_name
from webhook.policy.overlap import can_hold, writer_for
from webhook.policy.parse.reader import Problem, Where
from webhook.policy.resources import is_cluster_scoped

_MATCH = ("spec", "match")
_MAX_PAIRS = 100_000
"""Two lists with more pairs than this are not compared."""


def dead_ends(policy: Policy, policies: PolicySet) -> Iterator[Problem]:
    """Yields the settings that can hold for no object or no writer."""
    yield from _no_objects(policy, policies.own_namespace)
    for number, subject in enumerate(policy.restrict):
        if not subject.is_deliberate and policies.is_control_plane(writer_for(subject).user):
            yield Problem(
                ("spec", "restrict", number),
                f"{subject} restricts nobody, since it matches only the control plane; name each of its users "
                "exactly, or name kubelets as {group: system:nodes}",
            )
    lasting = [each for each in policy.exempt if each.until is None and not each.namespaces]
    if _all_among(policy.restrict, lasting):
        yield Problem(
            ("spec", "exempt"), "it exempts everyone whom the policy restricts, for good; narrow it, or add until"
        )


def _no_objects(policy: Policy, own_namespace: str) -> Iterator[Problem]:
    match = policy.match
    for key, selector in ("objectSelector", match.object_selector), ("namespaceSelector", match.namespace_selector):
        if selector and not can_hold(selector):
            yield Problem((*_MATCH, key), "no object can meet all its requirements; write a policy for each choice")
    if _has_no_namespaces(policy) or len(match.namespaces) * len(match.exclude_namespaces) > _MAX_PAIRS:
        return
    if match.namespaces and all(globs.any_matches(match.exclude_namespaces, glob) for glob in match.namespaces):
        yield Problem((*_MATCH, "excludeNamespaces"), "it excludes all of match.namespaces, so nothing is matched")
    elif "*" in match.exclude_namespaces:
        yield Problem((*_MATCH, "excludeNamespaces"), "it excludes every namespace, so nothing in one is matched")
    elif own_namespace and set(match.namespaces) == {own_namespace}:
        yield Problem(
            (*_MATCH, "namespaces"), f"{own_namespace} is Fieldkeeper's own namespace, which is never matched"
        )


def idle_settings(policy: Policy) -> Iterator[Problem]:
    """Yields the settings that have no effect, though the rest of the policy may be as it was meant."""
    match = policy.match
    if _has_no_namespaces(policy):
        cause = f"it has no effect, since {match.resources[0]} are in no namespace"
        filters = {
            "namespaces": match.namespaces,
            "excludeNamespaces": match.exclude_namespaces,
            "namespaceSelector": match.namespace_selector,
        }
        for key in filter(filters.__getitem__, filters):
            yield Problem((*_MATCH, key), f"{cause}; select them by names or objectSelector")
        for number, subject in enumerate(policy.exempt):
            if subject.namespaces:
                yield Problem(("spec", "exempt", number), f"{cause}; leave its namespaces out")
    elif KUBE_SYSTEM not in match.namespaces:
        for number, glob in enumerate(match.namespaces):
            is_meant = glob.strip("*") and globs.matches(glob, KUBE_SYSTEM)
            if is_meant and not globs.any_matches(match.exclude_namespaces, KUBE_SYSTEM):
                said = (
                    f"{glob} does not reach {KUBE_SYSTEM}, which is matched only by its exact name; add or exclude it"
                )
                yield Problem((*_MATCH, "namespaces", number), said)
    for place, subject in _subjects(policy):
        if meant := _likely_meant(subject):
            yield Problem(("spec", *place), f'"{subject.glob}" is likely to match nobody; did you mean {meant}?')
    if all(rule.shared or _all_among(policy.restrict, rule.owners) for rule in policy.rules):
        yield Problem(
            ("spec", "rules"),
            "they stop nobody, since every restricted writer may write every field; restrict the writers to keep out",
        )


def _subjects(policy: Policy) -> Iterator[tuple[Where, Subject]]:
    lists: dict[Where, Sequence[Subject]] = {("restrict",): policy.restrict, ("exempt",): policy.exempt}
    lists |= {("rules", rule.number, "owners"): rule.owners for rule in policy.rules}
    for place, subjects in lists.items():
        yield from (((*place, number), subject) for number, subject in enumerate(subjects))


def _likely_meant(subject: Subject) -> str:
    """Returns the right spelling of a subject that is given as the wrong kind, or has a stray space."""
    glob = subject.glob
    if glob != glob.strip():
        return f'"{glob.strip()}", with no space around it'
    if subject.is_group:
        if glob == "system:node" or glob.startswith(KUBELET):
            return f"{{group: {KUBELETS_GROUP}}}"
        return f"{{serviceAccount: {account_of(glob)}}}" if account_of(glob) else ""
    if glob in (KUBELETS_GROUP, "system:authenticated") or glob.startswith("system:serviceaccounts"):
        return f"{{group: {glob}}}"
    return f"{{serviceAccount: {glob}}}" if user_name(glob) != glob else ""


def _has_no_namespaces(policy: Policy) -> bool:
    return all(resource != NAMESPACES and is_cluster_scoped(resource) for resource in policy.match.resources)


def _all_among(subjects: Sequence[Subject], others: Sequence[Subject]) -> bool:
    """Says whether the others match everyone whom the subjects match."""
    if not others or len(subjects) * len(others) > _MAX_PAIRS:
        return False
    return all(any(each.matches(w.user, w.groups) for each in others) for w in map(writer_for, subjects))
