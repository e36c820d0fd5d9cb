"""An ownership policy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from webhook.fields import globs
from webhook.fields.paths import Path
from webhook.fields.patterns import Anything, KeyGlob, Pattern, leading_keys
from webhook.fields.split import Split

API_VERSION = "fieldkeeper.dev/v1alpha1"
KIND = "OwnershipPolicy"
NAME_LABEL = "kubernetes.io/metadata.name"
SERVICE_ACCOUNT = "system:serviceaccount:"
KUBELET = "system:node:"
KUBELETS_GROUP = "system:nodes"
METADATA_FIELDS = ("labels", "annotations", "finalizers", "ownerReferences")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
NEVER_COVERED = {"labels": NAME_LABEL, "annotations": LAST_APPLIED}

_ACCOUNT = re.compile(r"[-a-z0-9*]+/[-a-z0-9.*]+")


class Action(IntEnum):
    """From the mildest to the strictest."""

    AUDIT = 1
    WARN = 2
    STRIP = 3
    DENY = 4

    def __str__(self) -> str:
        return self.name.title()


class Resource(NamedTuple):
    group: str
    name: str

    def __str__(self) -> str:
        return f"{self.name}.{self.group}" if self.group else self.name


class FailurePolicy(StrEnum):
    """What a restricted writer gets under Strip or Deny while no pod answers. The first is the default."""

    PROTECT = "Protect"
    """Only a write that a pod would surely strip or refuse is refused."""
    IGNORE = "Ignore"
    FAIL = "Fail"


NAMESPACES = Resource("", "namespaces")
SECRETS = Resource("", "secrets")


@dataclass(frozen=True)
class Subject:
    """A glob on the user name, or on group names. A service account is a user."""

    glob: str
    is_group: bool = False
    until: float | None = None
    reason: str = ""
    namespaces: tuple[str, ...] = ()
    """If there are any, an exemption holds only for objects in a namespace that matches one of these globs."""

    @property
    def is_deliberate(self) -> bool:
        """Says whether the subject can restrict the control plane: it is one exact user, or it names only kubelets."""
        if self.is_group:
            return self.glob == KUBELETS_GROUP
        return "*" not in self.glob or self.glob.startswith(KUBELET)

    def holds(self, now: float, namespace: str) -> bool:
        """Says whether an exemption is in force at this time, for an object in this namespace."""
        if self.namespaces and not (namespace and globs.any_matches(self.namespaces, namespace)):
            return False
        return self.until is None or now < self.until

    def matches(self, user: str, groups: tuple[str, ...]) -> bool:
        if self.is_group:
            return any(globs.matches(self.glob, group) for group in groups)
        return globs.matches(self.glob, user)

    def __str__(self) -> str:
        return f"group:{self.glob}" if self.is_group else self.glob


def service_account(glob: str) -> Subject:
    """Returns the subject for a service account that is written `namespace/name`."""
    return Subject(SERVICE_ACCOUNT + glob.replace("/", ":"))


def user_name(spelling: str) -> str:
    """Returns the user name for a user's name or a service account's `namespace/name`. Globs stay globs."""
    return service_account(spelling).glob if _ACCOUNT.fullmatch(spelling) else spelling


def account_of(user: str) -> str:
    """Returns a service account's `namespace/name`, or an empty string for any other user."""
    return user.removeprefix(SERVICE_ACCOUNT).replace(":", "/") if user.startswith(SERVICE_ACCOUNT) else ""


def implied_groups(user: str) -> tuple[str, ...]:
    """Returns the groups that authentication adds to this user."""
    if user.startswith(KUBELET):
        return KUBELETS_GROUP, "system:authenticated"
    if not user.startswith(SERVICE_ACCOUNT):
        return ("system:authenticated",)
    return "system:serviceaccounts", f"system:serviceaccounts:{user.split(':')[2]}", "system:authenticated"


ALL_SERVICE_ACCOUNTS = (service_account("*"),)
DEFAULT_RESTORERS = (service_account("velero/velero"), service_account("openshift-adp/velero"))
FINALIZERS = ("metadata", "finalizers")


@dataclass(frozen=True)
class Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))


Selector = tuple[Requirement, ...]


@dataclass(frozen=True)
class Match:
    resources: tuple[Resource, ...]
    names: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    exclude_namespaces: tuple[str, ...] = ()
    object_selector: Selector | None = None
    namespace_selector: Selector | None = None


@dataclass(frozen=True, eq=False)
class Rule:
    patterns: tuple[Pattern, ...]
    owners: tuple[Subject, ...] = ()
    read_only: bool = False
    shared: bool = False
    together: bool = False
    split: Split | None = None
    number: int = 0
    """Its index in `spec.rules`."""
    on_create: bool = False
    message: str = ""

    def names_exactly(self, path: Path) -> bool:
        """Says whether one of the rule's paths ends at this covered field, with a step that is no glob."""
        ends = [pattern[-1] for pattern in self.patterns if pattern and len(pattern) == len(path)]
        return any(not isinstance(step, KeyGlob | Anything) and step.matches(path[-1]) for step in ends)


@dataclass(frozen=True)
class Managers:
    names: tuple[str, ...]
    writers: tuple[Subject, ...]


@dataclass(frozen=True)
class Team:
    name: str
    members: tuple[Subject, ...]

    def has(self, user: str) -> bool:
        return any(member.matches(user, ()) for member in self.members)


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    match: Match
    rules: tuple[Rule, ...]
    action: Action = Action.AUDIT
    restrict: tuple[Subject, ...] = ALL_SERVICE_ACCOUNTS
    exempt: tuple[Subject, ...] = ()
    managers: tuple[Managers, ...] = ()
    protect_unattributed: bool = False
    removal_grace: float = 900
    separate_managers: bool = False
    record: bool = True
    failure_policy: FailurePolicy = FailurePolicy.PROTECT
    document: Mapping[str, Any] = field(default_factory=dict, repr=False)
    restorers: tuple[Subject, ...] = DEFAULT_RESTORERS
    teams: tuple[Team, ...] = ()
    keeps_hot_fixes: bool = False
    scale_path: tuple[str, ...] = ()
    """The keys of the field that /scale writes, for custom resources whose CRD is not known."""

    @property
    def fail_closed(self) -> bool:
        """Says whether `failurePolicy: Fail` has an effect, which it has only under Strip and Deny."""
        return self.failure_policy is FailurePolicy.FAIL and self.action >= Action.STRIP

    @property
    def protects(self) -> bool:
        """Says whether `failurePolicy: Protect` has an effect, which it has only under Strip and Deny."""
        return self.failure_policy is FailurePolicy.PROTECT and self.action >= Action.STRIP

    @cached_property
    def restrict_deliberately(self) -> tuple[Subject, ...]:
        """The subjects of `restrict` that hold for the control plane too."""
        return tuple(subject for subject in self.restrict if subject.is_deliberate)

    @cached_property
    def guards_finalizers(self) -> bool:
        return any(leading_keys(pattern)[:2] == FINALIZERS for rule in self.rules for pattern in rule.patterns)

    @cached_property
    def has_on_create(self) -> bool:
        return any(rule.on_create for rule in self.rules)

    def judges_creation(self, user: str, groups: tuple[str, ...]) -> bool:
        return self.has_on_create and not self.restores(user, groups)

    def restores(self, user: str, groups: tuple[str, ...]) -> bool:
        return any(subject.matches(user, groups) for subject in self.restorers)

    def are_one_writer(self, a: str, b: str) -> bool:
        return a == b or any(team.has(a) and team.has(b) for team in self.teams)

    def writers_behind(self, manager: str) -> list[Subject]:
        """Returns the writers that `managers` lists for this manager name, if there are any."""
        return [
            writer for entry in self.managers if globs.any_matches(entry.names, manager) for writer in entry.writers
        ]

    def restricts(self, user: str, groups: tuple[str, ...], now: float, is_control_plane: bool, namespace: str) -> bool:
        """`namespace` is the object's. A Namespace has its own name there, and other cluster objects have none."""
        return self._lists(user, groups, is_control_plane) and not self.exempts(user, groups, now, namespace)

    def exempts(self, user: str, groups: tuple[str, ...], now: float, namespace: str) -> bool:
        return bool(self.exempt and self._exemptions(user, groups, now, namespace))

    def excuse(
        self, user: str, groups: tuple[str, ...], now: float, is_control_plane: bool, namespace: str
    ) -> Subject | None:
        """Returns the exemption to log, if every exemption that frees the writer has an end or a reason."""
        found = self._exemptions(user, groups, now, namespace)
        if found and all(each.until or each.reason for each in found) and self._lists(user, groups, is_control_plane):
            return next((each for each in found if each.reason), found[0])
        return None

    def _lists(self, user: str, groups: tuple[str, ...], is_control_plane: bool) -> bool:
        subjects = self.restrict_deliberately if is_control_plane else self.restrict
        return any(subject.matches(user, groups) for subject in subjects)

    def _exemptions(self, user: str, groups: tuple[str, ...], now: float, namespace: str) -> list[Subject]:
        return [each for each in self.exempt if each.matches(user, groups) and each.holds(now, namespace)]
