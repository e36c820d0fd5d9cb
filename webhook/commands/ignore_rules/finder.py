"""Collects the fields that belong to another writer, and all that has to be left out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from webhook.commands.common.field_rows import named
from webhook.commands.common.kinds import resource_of
from webhook.commands.common.named_fields import overlaps
from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.values import shown_path
from webhook.commands.ignore_rules import declared
from webhook.commands.ignore_rules.aims import Aim
from webhook.commands.ignore_rules.identity import ToolIdentity
from webhook.commands.ignore_rules.paths import InexpressibleError, pattern_of, position
from webhook.commands.ignore_rules.refusals import Refusals
from webhook.commands.ignore_rules.tools import Tool
from webhook.fields import globs
from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import spell
from webhook.kube.resources import ApiResource
from webhook.policy.catalog import KUBE_SYSTEM, names_kube_system
from webhook.policy.model import NAMESPACES, Action, Policy, Rule
from webhook.policy.steps import PolicyDecision
from webhook.survey.fields import Owned, survey
from webhook.text import counted


@dataclass
class _Ignored:
    rules: dict[Aim, dict[Pattern, str]] = field(default_factory=dict)
    """For each set of objects, the fields to ignore, each with its owner."""
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=dict)
    """The objects on which a field is left out, by that field and the cause."""
    refusals: Refusals = field(default_factory=Refusals)


@dataclass
class _Declared:
    """A policy's declared fields on one resource."""

    patterns: dict[Pattern, str]
    aims: list[Aim] | None
    """None if the tool cannot say which objects the policy matches."""
    doubts: list[str]
    """What only the objects can show."""


class ForeignFields:
    def __init__(self, tool: Tool, identity: ToolIdentity, lookup: PolicyLookup) -> None:
        self._tool = tool
        self._identity = identity
        self._lookup = lookup
        self._declared: dict[tuple[Policy, ApiResource], _Declared] = {}
        self._found = {True: _Ignored(), False: _Ignored()}
        self._objects = Counter[bool]()
        """This and `_found` are keyed by whether the tool deploys the object."""

    def add_policy(self, policy: Policy, served: ApiResource) -> None:
        self._declared_by(policy, served)

    def add_object(self, stored: Stored, *, chosen: bool) -> None:
        """An object that the user has `chosen` counts as the tool's, marked or not."""
        policies = self._lookup.matching(stored)
        if not policies:
            return
        deployed = chosen or self._identity.deploys(stored, self._tool)
        self._objects[deployed] += 1
        found = self._found[deployed]
        aim = Aim(stored.served, stored.name, stored.namespace)
        known = [self._declared_by(policy, stored.served) for policy in policies]
        for each in known:
            if each.aims is None and each.patterns:
                found.rules.setdefault(aim, {}).update(each.patterns)
        said = [pattern for each in known for pattern in each.patterns]
        fields = survey(stored.resource, stored.data, policies)
        items = {f.path: f.value for f in fields}
        strings = {f.path for f in fields if isinstance(f.value, str)}
        violations = {each.path: self._identity.refusal(each) for each in fields}
        for owned in fields:
            if (violation := violations[owned.path]) and violation.action is Action.DENY:
                found.refusals.add(aim, owned, self._identity.managers)
        for owned, whose in _foreign(fields, violations):
            if any(len(pattern) <= len(owned.path) and overlaps(pattern, owned.path, items) for pattern in said):
                continue
            try:
                if owned.whole in strings:
                    raise InexpressibleError("it lies inside a string, which can only be ignored whole")
                self._tool.spell(pattern := pattern_of(owned.path))
                found.rules.setdefault(aim, {})[pattern] = whose
            except InexpressibleError as error:
                shown = shown_path(stored.resource, owned.path, owned.whole)
                today = None if owned.whole in strings else position(stored.data, owned.path)
                place = f" (today it is {today})" if today else ""
                found.left_out.setdefault((shown, f"{error}{place}"), []).append(str(stored))

    def rules(self) -> dict[Aim, dict[Pattern, str]]:
        rules: dict[Aim, dict[Pattern, str]] = {}
        for each in self._declared.values():
            for aim in each.aims or () if each.patterns else ():
                rules.setdefault(aim, {}).update(each.patterns)
        for aim, patterns in self._ignored.rules.items():
            rules.setdefault(aim, {}).update(patterns)
        return rules

    def refusals(self) -> Refusals:
        """A declared field is refused even on an object that lacks it, where no manager claims it."""
        found = self._ignored.refusals
        for policy, _ in self._declared:
            if policy.action is Action.DENY and any(declared.barred(policy, self._identity)):
                return replace(found, has_others=True)
        return found

    def notes(self, *, read_objects: bool) -> Iterator[str]:
        title = self._tool.title
        for (policy, served), each in self._declared.items():
            if not self._identity.is_restricted_by(policy):
                yield f"policy {policy.name} does not restrict {title}, so it needs no rules"
            for doubt in each.doubts:
                if read_objects:
                    yield f"{doubt}, so only what the {served} hold today is listed; run this again when that changes"
                else:
                    yield f"left out: {doubt}; add -A or -f FILE to list what the {served} hold today"
            if each.patterns and any(_reaches_kube_system(aim, policy) for aim in each.aims or ()):
                yield f"unlike the policy, the rules for {served} hold in {KUBE_SYSTEM} and Fieldkeeper's namespace too"
        for (path, cause), objects in self._ignored.left_out.items():
            more = f" and {len(objects) - 1:,} more" if objects[1:] else ""
            yield f"left out: {title} cannot express {path} of {objects[0]}{more}: {cause}"
        yield from self._tool.under_deny(self.refusals())
        if self._objects[False] and self._objects[True]:
            yield f"passed over {counted(self._objects[False], 'object')} that {title} does not seem to deploy"
        elif self._found[False].rules:
            yield f"no object shows that {title} deploys it, so all are listed; check --manager"

    @property
    def _ignored(self) -> _Ignored:
        return self._found[bool(self._objects[True])]

    def _declared_by(self, policy: Policy, served: ApiResource) -> _Declared:
        if (policy, served) in self._declared:
            return self._declared[policy, served]
        each = self._declared[policy, served] = _Declared({}, None, [])
        cannot = f"{self._tool.title} cannot express"
        for rule, pattern in declared.barred(policy, self._identity):
            try:
                each.patterns[declared.as_a_whole(policy, rule, pattern, self._identity, self._tool)] = _whose(rule)
            except InexpressibleError as error:
                each.doubts.append(f"{cannot} {spell(pattern)} of policy {policy.name} ({error})")
        try:
            each.aims = declared.aims(policy.match, served, self._tool)
        except InexpressibleError as error:
            each.doubts += [f"{cannot} the match of policy {policy.name} ({error})"] if each.patterns else []
        observed = [
            p for rule in policy.rules if not (rule.owners or rule.read_only or rule.shared) for p in rule.patterns
        ]
        if observed and self._identity.is_restricted_by(policy):
            each.doubts.append(f"by policy {policy.name}, whoever set {', '.join(map(spell, observed))} owns it")
        return each


def _foreign(fields: list[Owned], violations: dict[Path, PolicyDecision | None]) -> Iterator[tuple[Owned, str]]:
    """Yields the outermost fields of which the tool may write nothing, each with its owner."""
    # What nobody claims, such as a default, goes with the item that holds it.
    writable = [f.path for f in fields if not violations[f.path] and (f.ownership.owners or f.whole is not None)]
    mixed = {path[:depth] for path in writable for depth in range(1, len(path))}
    # The owner of a split value as a whole has no say over the parts that the tool adds.
    mixed.update(each.whole for each in fields if each.whole is not None)
    last: Path | None = None
    for each in fields:
        violation = violations[each.path]
        is_within = last is not None and each.path[: len(last)] == last
        if violation and not is_within and each.path not in mixed:
            last = each.path
            yield each, named(violation.owners) or "nobody (read-only)"


def _whose(rule: Rule) -> str:
    return ", ".join(map(str, rule.owners)) or "nobody (read-only)"


def _reaches_kube_system(aim: Aim, policy: Policy) -> bool:
    resource = resource_of(aim.served)
    if names_kube_system(policy, resource) or not (aim.served.namespaced or resource == NAMESPACES):
        return False
    return globs.matches((aim.name if resource == NAMESPACES else aim.namespace) or "*", KUBE_SYSTEM)
