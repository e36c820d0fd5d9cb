"""The policies in force, indexed so that those that match an object are found without trying the rest."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from webhook.fields import globs
from webhook.policy.model import NAMESPACES, SERVICE_ACCOUNT, Policy, Resource, Selector, user_name
from webhook.policy.resources import is_built_in
from webhook.policy.scope import RuleScope

CONTROL_PLANE = ("system:apiserver", "system:kube-*", "system:node:*", f"{SERVICE_ACCOUNT}kube-system:*")
KUBE_SYSTEM = "kube-system"

Labels = Mapping[str, str]
NamespaceLabels = Callable[[str], Labels | None]


class UnknownNamespaceError(Exception):
    """Raised by a `NamespaceLabels` that cannot find out."""


class Target(Struct, gc=False):
    """An object, as far as `match` looks at it."""

    resource: Resource
    name: str
    namespace: str = ""
    """A Namespace has its own name here."""
    labels: Sequence[Labels] = ()
    """These are the labels before and after the write. On /scale they cannot be seen, and this is empty."""


class PolicySet:
    def __init__(
        self,
        policies: Iterable[Policy],
        control_plane: Iterable[str] = (),
        own_namespace: str = "",
        scale_paths: Mapping[Resource, tuple[str, ...]] | None = None,
    ) -> None:
        """`control_plane` adds user names, or service accounts as `namespace/name`, with globs.

        `scale_paths` has the keys of each CRD's `specReplicasPath`, where that is known.
        """
        self.scale_paths = scale_paths or {}
        self.policies = tuple(sorted(policies, key=lambda policy: policy.name))
        self.control_plane = (*CONTROL_PLANE, *map(user_name, control_plane))
        self.own_namespace = own_namespace
        self._indexes: dict[Resource, _Index] = {}
        for policy in self.policies:
            for resource in policy.match.resources:
                self._indexes.setdefault(resource, _Index()).add(policy)
        self.scope = lru_cache(maxsize=64)(RuleScope.of)
        self.is_control_plane = lru_cache(maxsize=1024)(self._is_control_plane)

    def __len__(self) -> int:
        return len(self.policies)

    def __iter__(self) -> Iterator[Policy]:
        return iter(self.policies)

    def _is_control_plane(self, user: str) -> bool:
        return globs.any_matches(self.control_plane, user)

    def restricting(
        self, policies: Iterable[Policy], user: str, groups: tuple[str, ...], now: float, namespace: str = ""
    ) -> set[Policy]:
        """`namespace` is that of the object's `Target`. Without it, no exemption that names namespaces holds."""
        is_control_plane = self.is_control_plane(user)
        return {policy for policy in policies if policy.restricts(user, groups, now, is_control_plane, namespace)}

    def scale_path(self, resource: Resource, policies: Iterable[Policy]) -> tuple[str, ...]:
        """Returns the keys of the field that /scale writes, by the CRD or else by these policies, if known."""
        if is_built_in(resource):
            return "spec", "replicas"
        stated = {policy.scale_path for policy in policies if policy.scale_path}
        return self.scale_paths.get(resource) or (stated.pop() if len(stated) == 1 else ())

    def matching_by_namespace(self, target: Target) -> tuple[Policy, ...]:
        """Returns the policies with a namespaceSelector that match the target in every other way."""
        selecting = [p for p in self.policies if p.match.namespace_selector and target.resource in p.match.resources]
        return tuple([policy for policy in selecting if _matches(policy, target, None)])

    def matching(self, target: Target, namespace_labels: NamespaceLabels | None = None) -> tuple[Policy, ...]:
        index = self._indexes.get(target.resource)
        if index is None or (target.namespace and target.namespace == self.own_namespace):
            return ()
        around: Sequence[Labels] = ()
        if target.resource == NAMESPACES:
            around = target.labels
        elif target.namespace and namespace_labels and index.selects_namespaces:
            around = [] if (known := namespace_labels(target.namespace)) is None else [known]
        found = [policy for policy in index.candidates(target, around) if _matches(policy, target, around)]
        return tuple(found if len(found) < 2 else sorted(set(found), key=lambda policy: policy.name))


def names_kube_system(policy: Policy, resource: Resource) -> bool:
    return KUBE_SYSTEM in policy.match.namespaces or (resource == NAMESPACES and KUBE_SYSTEM in policy.match.names)


def _matches(policy: Policy, target: Target, around: Sequence[Labels] | None) -> bool:
    match = policy.match
    namespace = target.namespace
    if match.names and not globs.any_matches(match.names, target.name):
        return False
    if match.object_selector and not _selects(match.object_selector, target.labels):
        return False
    if not namespace:
        return True  # as in a webhook configuration, a namespace filter does not exclude what has no namespace
    return not (
        (namespace == KUBE_SYSTEM and not names_kube_system(policy, target.resource))
        or (match.namespaces and not globs.any_matches(match.namespaces, namespace))
        or (match.exclude_namespaces and globs.any_matches(match.exclude_namespaces, namespace))
        or (match.namespace_selector and around is not None and not _selects(match.namespace_selector, around))
    )


def _selects(selector: Selector, versions: Sequence[Labels]) -> bool:
    return any(all(requirement.holds(labels) for requirement in selector) for labels in versions)


class _Globs:
    """Policies by the fixed text at the start, or else at the end, of one of their globs."""

    def __init__(self) -> None:
        self._tables: dict[tuple[int | None, int | None], dict[str, list[Policy]]] = {}

    def add(self, glob: str, policy: Policy) -> None:
        first, star, _ = glob.partition("*")
        last = glob.rpartition("*")[2]
        cut = (None, None) if not star else (None, len(first)) if len(first) >= len(last) else (-len(last), None)
        self._tables.setdefault(cut, {}).setdefault(glob[cut[0] : cut[1]], []).append(policy)

    def find(self, text: str) -> list[Policy]:
        return [policy for (start, end), table in self._tables.items() for policy in table.get(text[start:end], ())]


class _Labels:
    """Policies by a label that their selector requires."""

    def __init__(self) -> None:
        self._by_label: dict[str, dict[str | None, list[Policy]]] = {}

    def add(self, selector: Selector | None, policy: Policy) -> bool:
        required = next((each for each in selector or () if each.operator in ("In", "Exists")), None)
        for value in (required.values or (None,)) if required else ():
            self._by_label.setdefault(required.key if required else "", {}).setdefault(value, []).append(policy)
        return required is not None

    def find(self, versions: Sequence[Labels]) -> Iterator[Policy]:
        for labels in versions if self._by_label else ():
            for key in self._by_label.keys() & labels.keys():
                yield from self._by_label[key].get(labels[key], ())
                yield from self._by_label[key].get(None, ())


class _Index:
    """One resource's policies, each filed under one thing that an object must have to match it."""

    def __init__(self) -> None:
        self.selects_namespaces = False
        self._names = _Globs()
        self._namespaces = _Globs()
        self._labels = _Labels()
        self._namespace_labels = _Labels()
        self._by_namespace: list[Policy] = []
        self._rest: list[Policy] = []
        self._filed = False

    def add(self, policy: Policy) -> None:
        match = policy.match
        self.selects_namespaces |= match.namespace_selector is not None
        if match.names and "*" not in match.names:
            for glob in match.names:
                self._names.add(glob, policy)
        elif self._labels.add(match.object_selector, policy):
            pass
        elif match.namespaces and "*" not in match.namespaces:
            self._by_namespace.append(policy)
            for glob in match.namespaces:
                self._namespaces.add(glob, policy)
        elif self._namespace_labels.add(match.namespace_selector, policy):
            self._by_namespace.append(policy)
        else:
            self._rest.append(policy)
            return
        self._filed = True

    def candidates(self, target: Target, around: Sequence[Labels]) -> list[Policy]:
        if not self._filed:
            return self._rest
        found = [*self._rest, *self._names.find(target.name), *self._labels.find(target.labels)]
        if not target.namespace:
            return found + self._by_namespace
        return [*found, *self._namespaces.find(target.namespace), *self._namespace_labels.find(around)]
