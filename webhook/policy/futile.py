"""Rules that can never do what they say.

`lint` fails on them, and a policy's status names them. They do not keep a policy from loading, as other faults do:
earlier releases took them, and an upgrade must not drop the rules that stand beside them.
"""

import re
from collections.abc import Iterator

from webhook.fields.builtin import CONSTRAINTS, POD_SPECS, SECTIONS
from webhook.fields.patterns import Anything, Key, Pattern, Step, leading_keys
from webhook.fields.places import steps_of
from webhook.fields.spelling import holds_label_keys, spell
from webhook.policy.model import Policy, Resource, Rule
from webhook.policy.parse.reader import Problem
from webhook.policy.resources import is_built_in

_POD_FIELDS = (
    "containers",
    "initContainers",
    "volumes",
    "nodeSelector",
    "tolerations",
    "affinity",
    "serviceAccountName",
)
_TEXT_RESOURCES = Resource("", "configmaps"), Resource("", "secrets")
_LABEL_KEY = re.compile(r"([^/]+/)?[^/]+")


def futile(policy: Policy) -> Iterator[Problem]:
    resources = policy.match.resources
    for rule in policy.rules:
        where = ("spec", "rules", rule.number)
        for pattern in rule.patterns:
            causes = [_why_absent(pattern, resource) for resource in resources]
            if cause := _why_no_key(pattern) or (all(causes) and causes[0]):
                yield Problem(where, f"{spell(pattern)} can never match: {cause}")
        if cause := _why_never_split(rule, policy):
            yield Problem((*where, "split"), cause)


def _why_no_key(pattern: Pattern) -> str:
    match pattern:
        case (*above, Key(name)) if holds_label_keys(above) and not _LABEL_KEY.fullmatch(name):
            return f'"{name}" is read as one key, and a key has at most one slash; for fields, write a dotted path'
    return ""


def _why_absent(pattern: Pattern, resource: Resource) -> str:
    name = str(resource)
    keys = leading_keys(pattern)
    if not keys or keys[0] == "metadata" or not is_built_in(resource):
        return ""
    if name in SECTIONS and keys[0] not in SECTIONS[name]:
        return f'{name} have no field "{keys[0]}", only {", ".join(("metadata", *SECTIONS[name]))}'
    pod = tuple(POD_SPECS.get(name, "").split("."))
    for depth, key in enumerate(keys[: len(pod)] if name in POD_SPECS else ()):
        if key in _POD_FIELDS:
            return f"in {name}, write {spell((*map(Key, pod), *pattern[depth:]))}"
    if length := _list_entered_by_key(pattern, name):
        above = spell(pattern[:length])
        return f"{above} is a list; write {above}[name=NAME] for one item, or {above}[*] for any"
    return ""


def _list_entered_by_key(pattern: Pattern, resource: str) -> int:
    """Returns the length of the path to a built-in list that the pattern treats as a map, or 0."""
    for place in CONSTRAINTS.get(resource, ()):
        rest: Iterator[tuple[int, Step]] = enumerate(pattern)
        for names, item_keys in steps_of(place):
            if next(rest, (0, None))[1] not in [Key(name) for name in names]:
                break
            if item_keys is not None:
                depth, step = next(rest, (0, Anything()))
                if isinstance(step, Key):
                    return depth
    return 0


def _why_never_split(rule: Rule, policy: Policy) -> str:
    if rule.split is None:
        return ""
    has_text_data = set(policy.match.resources) <= set(_TEXT_RESOURCES)
    text_maps: list[tuple[str, ...]] = [("metadata", "annotations")]
    text_maps += [("data",), ("binaryData",)] if has_text_data else []
    for pattern in rule.patterns:
        keys = leading_keys(pattern)
        if keys[:2] == ("metadata", "labels"):
            return f"{spell(pattern)} is a label, whose value has no parts; leave the split out"
        # A longer path leads into a document that another rule splits, where there may be lists.
        if not rule.split.document and any(keys[: len(m)] == m and len(pattern) <= len(m) + 1 for m in text_maps):
            return f"{spell(pattern)} holds text and no list, so it is never split; add document: yaml, json or lines"
    return ""
