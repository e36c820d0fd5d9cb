"""Reads `spec.match`."""

import re

from webhook.errors import UserError
from webhook.policy.model import NAMESPACES, Match, Requirement, Selector
from webhook.policy.parse.reader import Field
from webhook.policy.resources import parse_resource

_LABEL_VALUE = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_LABEL_VALUE}")

NEEDS_WATCH = (
    "needs the cluster's namespaces, so without --watch it is taken on the resource namespaces only; "
    "use --watch, or match.namespaces"
)


def read_match(field: Field, watching: bool) -> Match:
    keys = "resources", "names", "namespaces", "excludeNamespaces", "objectSelector", "namespaceSelector"
    field.only(*keys, required=["resources"])
    resources = field["resources"].each(lambda item: item.parsed(parse_resource), empty="of resources matches nothing")
    match = Match(
        tuple(dict.fromkeys(resources)),
        field["names"].each(Field.text),
        field["namespaces"].each(read_namespace),
        field["excludeNamespaces"].each(read_namespace),
        _selector(field["objectSelector"]),
        _selector(field["namespaceSelector"]),
    )
    if needs_watch(match) and not watching:
        field["namespaceSelector"].fail(NEEDS_WATCH)
    return match


def needs_watch(match: Match) -> bool:
    return bool(match.namespace_selector and set(match.resources) - {NAMESPACES})


def read_namespace(field: Field) -> str | None:
    return field.parsed(_namespace)


def _namespace(glob: str) -> str:
    if not re.fullmatch(r"[-a-z0-9*]+", glob):
        raise UserError(f'no namespace can be called "{glob}": names are in lower case, and only "*" is special')
    return glob


def _selector(field: Field) -> Selector | None:
    """Reads a label selector. One that selects everything gives None."""
    if not field.only("matchLabels", "matchExpressions"):
        return None
    labels = field["matchLabels"]
    if labels.given and not isinstance(labels.value, dict):
        labels.fail("expected a map of labels, such as {team: payments}")
    requirements = [
        Requirement(_key(Field(key, labels[str(key)].path, field.problems)), "In", (_value(labels[key]),))
        for key in (labels.value if isinstance(labels.value, dict) else ())
    ]
    return (*requirements, *field["matchExpressions"].each(_requirement)) or None


def _requirement(field: Field) -> Requirement | None:
    if not field.only("key", "operator", "values", required=["key", "operator"]):
        return None
    operator = field["operator"].choice("In", "NotIn", "Exists", "DoesNotExist")
    values = field["values"].each(_value)
    if operator == field["operator"].value and bool(values) != operator.endswith("In"):
        field.fail(f"{operator} takes {'no values' if values else 'at least one value'}")
    return Requirement(_key(field["key"]) if field["key"].given else "", operator, values)


def _key(field: Field) -> str:
    key = field.text()
    if key and not _LABEL_KEY.fullmatch(key):
        field.fail(f'"{key}" is not the key of a label; a selector takes no globs')
    return key or ""


def _value(field: Field) -> str:
    value = field.text(may_be_empty=True)
    if value and not re.fullmatch(_LABEL_VALUE, value):
        field.fail(f'"{value}" is not the value of a label; a selector takes no globs')
    return value or ""
