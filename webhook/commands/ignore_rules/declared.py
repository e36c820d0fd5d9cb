"""What a policy alone shows to be another writer's: the fields of `owners` and `readOnly` rules, present or not."""

from collections.abc import Iterator
from itertools import product

from webhook.commands.common.kinds import resource_of
from webhook.commands.ignore_rules.aims import Aim
from webhook.commands.ignore_rules.identity import ToolIdentity
from webhook.commands.ignore_rules.paths import InexpressibleError
from webhook.commands.ignore_rules.tools import Tool
from webhook.fields import globs
from webhook.fields.patterns import Anything, ItemEqual, ItemWith, Key, KeyGlob, Pattern, Step, specificity
from webhook.kube.resources import ApiResource
from webhook.policy.model import NAMESPACES, Match, Policy, Rule


def barred(policy: Policy, identity: ToolIdentity) -> Iterator[tuple[Rule, Pattern]]:
    for rule in policy.rules:
        if identity.is_barred_by(policy, rule):
            yield from ((rule, pattern) for pattern in rule.patterns)


def as_a_whole(policy: Policy, rule: Rule, pattern: Pattern, identity: ToolIdentity, tool: Tool) -> Pattern:
    """The pattern to give the tool, if all that it covers is another's. Raises InexpressibleError."""
    for other in policy.rules:
        for theirs in other.patterns:
            if not all(map(_may_meet, pattern, theirs)):
                continue
            if other.split and other.split.document and len(theirs) < len(pattern):
                raise InexpressibleError("it lies inside a string, which can only be ignored whole")
            wins = (specificity(theirs), -other.number) > (specificity(pattern), -rule.number)
            if wins and not identity.is_barred_by(policy, other):
                raise InexpressibleError(f"rule {other.number + 1} makes an exception within it")
    # Every key of a map is the map, but for metadata and the object, which hold what no policy covers.
    if len(pattern) > 1 and pattern[-1] in (Anything(), KeyGlob("*")):
        pattern = pattern[:-1]
    if not pattern or not isinstance(pattern[0], Key) or pattern == (Key("metadata"),):
        raise InexpressibleError("that would take in fields that no policy covers")
    tool.spell(pattern)
    return pattern


def aims(match: Match, served: ApiResource, tool: Tool) -> list[Aim]:
    """The objects that the policy matches. Raises InexpressibleError."""
    names, namespaces = _unless_all(match.names), _unless_all(match.namespaces)
    is_namespace = resource_of(served) == NAMESPACES
    if (served.namespaced or is_namespace) and (match.exclude_namespaces or match.namespace_selector):
        raise InexpressibleError("it cannot exclude namespaces, nor select them by label")
    if is_namespace and names and namespaces:
        raise InexpressibleError("it cannot match one name in two ways")
    if not served.namespaced:
        names, namespaces = names or (namespaces if is_namespace else ()), ()
    found = [Aim(served, *where, match.object_selector) for where in product(names or [""], namespaces or [""])]
    for aim in found:
        tool.check(aim)
    return found


def _unless_all(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return () if "*" in patterns else patterns


def _may_meet(a: Step, b: Step) -> bool:
    """Whether some field could match both steps. In doubt the answer is yes."""
    match a, b:
        case (Key(name), KeyGlob(glob)) | (KeyGlob(glob), Key(name)):
            return globs.matches(glob, name)
        case KeyGlob(one), KeyGlob(two):
            return globs.common(one, two) is not None
        case ItemWith(mine), ItemWith(theirs):
            return all(dict(theirs).get(key, text) == text for key, text in mine)
        case (Key(), Key()) | (ItemEqual(), ItemEqual()):
            return a == b
    return True
