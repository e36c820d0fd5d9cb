"""Samples that stand for all that a policy names: objects, fields and writers, and those that two policies share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product, zip_longest

from webhook.fields import globs
from webhook.fields.paths import Path
from webhook.fields.patterns import Anything, ItemEqual, ItemWith, Key, KeyGlob, Pattern, Step, key_step
from webhook.fields.values import canonical
from webhook.ownership.writer import Writer
from webhook.policy.catalog import KUBE_SYSTEM, names_kube_system
from webhook.policy.model import (
    KUBELET,
    KUBELETS_GROUP,
    NAMESPACES,
    SERVICE_ACCOUNT,
    Policy,
    Requirement,
    Resource,
    Subject,
    implied_groups,
)
from webhook.policy.resources import is_cluster_scoped

_ACCOUNTS_GROUP = "system:serviceaccounts"


def shared_namespace(a: Policy, b: Policy, resource: Resource) -> str | None:
    """Returns the namespace, as a glob, of some object that both policies can match, or None if there is none.

    It is empty for an object that has no namespace.
    """
    matches = a.match, b.match
    own_labels = [each for match in matches for each in match.object_selector or ()]
    around = [each for match in matches for each in match.namespace_selector or ()]
    names = _common(a.match.names, b.match.names)
    if resource != NAMESPACES and is_cluster_scoped(resource):
        return "" if can_hold(own_labels) and any(names) else None
    namespaces = _common(a.match.namespaces, b.match.namespaces)
    if resource == NAMESPACES:
        namespaces = _common(list(namespaces), list(names), default=())
        around += own_labels
    elif not any(names):
        return None
    if not (can_hold(own_labels) and can_hold(around)):
        return None
    excluded = [*a.match.exclude_namespaces, *b.match.exclude_namespaces]
    if not (names_kube_system(a, resource) and names_kube_system(b, resource)):
        excluded.append(KUBE_SYSTEM)
    return next((glob for glob in namespaces if not globs.any_matches(excluded, glob)), None)


def _common(a: Sequence[str], b: Sequence[str], default: Sequence[str] = ("*",)) -> Iterator[str]:
    return filter(None, (globs.common(x, y) for x, y in product(a or default, b or default)))


def can_hold(requirements: Iterable[Requirement]) -> bool:
    """Says whether some set of labels meets all the requirements."""
    by_key: dict[str, list[Requirement]] = {}
    for each in requirements:
        by_key.setdefault(each.key, []).append(each)
    for key, about_key in by_key.items():
        values = next((each.values for each in about_key if each.operator == "In"), ("any other value",))
        choices = [{}, *({key: value} for value in values)]
        if not any(all(each.holds(labels) for each in about_key) for labels in choices):
            return False
    return True


def shared_pattern(a: Pattern, b: Pattern) -> Pattern | None:
    """Returns a pattern for fields that both patterns cover, or None if there are none."""
    steps = []
    for x, y in zip_longest(a, b, fillvalue=Anything()):
        step = _shared_step(x, y) or _shared_step(y, x)
        if step is None:
            return None
        steps.append(step)
    return tuple(steps)


def _shared_step(a: Step, b: Step) -> Step | None:
    match a, b:
        case Anything(), _:
            return b
        case Key(x) | KeyGlob(x), Key(y) | KeyGlob(y):
            found = globs.common(x, y)
            return None if found is None else key_step(found)
        case ItemWith(x_wanted), ItemWith(y_wanted):
            both = sorted({*x_wanted, *y_wanted})
            return ItemWith(tuple(both)) if len(dict(both)) == len(both) else None
        case _, ItemEqual(value) if a.matches(f"v:{value}"):
            return b
    return None


def sample_path(pattern: Pattern) -> Path:
    """Returns a path that stands for the pattern. A star stays in it, so only a rule as wide as that glob covers it."""
    return tuple(map(_sample_element, pattern))


def _sample_element(step: Step) -> str:
    match step:
        case Key(name) | KeyGlob(name):
            return f"f:{name}"
        case ItemWith(wanted):
            return f"k:{canonical(dict(wanted))}"
        case ItemEqual(value):
            return f"v:{value}"
    return "f:*"


def writer_for(subject: Subject) -> Writer:
    """Returns a writer that stands for all whom the subject matches, with stars for what is left open."""
    user = subject.glob
    if subject.is_group and subject.glob.startswith(_ACCOUNTS_GROUP):
        namespace = subject.glob.removeprefix(_ACCOUNTS_GROUP).removeprefix(":") or "*"
        user = f"{SERVICE_ACCOUNT}{namespace}:*"
    elif subject.is_group:
        user = f"{KUBELET}*" if subject.glob == KUBELETS_GROUP else "*"
    groups = (subject.glob,) if subject.is_group else ()
    return Writer(user, (*groups, *implied_groups(user)), "any")
