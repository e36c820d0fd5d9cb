"""What a scalar means in YAML 1.1. Only null, booleans and numbers have types, so a tag builds no object."""

import re
from typing import Any

import yaml

from webhook.fields.documents.limits import Budget
from webhook.fields.documents.tree import number

_STANDARD = "tag:yaml.org,2002:"
TYPED = {_STANDARD + name for name in ("null", "bool", "int", "float")}
NEUTRAL_TAGS = (None, "!", _STANDARD + "map", _STANDARD + "seq", _STANDARD + "str")
IMPLICIT = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag in TYPED]
    for first, resolvers in yaml.resolver.Resolver.yaml_implicit_resolvers.items()
}
"""By a plain scalar's first character, the types that it may have."""
_CONSTRUCTOR = yaml.constructor.SafeConstructor()
_LONGEST_NUMBER = 100
_MAY_BE_TYPED = re.compile(r"[-+.:_0-9a-fA-FxinIN]*+\Z|[a-zA-Z~]{1,5}+\Z").match
"""Matches the characters of a number, or a short word. It spares a value such as `30s` the slower, exact patterns."""


def plain_value(text: str, budget: Budget) -> Any:
    if len(text) <= _LONGEST_NUMBER and _MAY_BE_TYPED(text):
        if text.isdigit() and text.isascii() and text[0] != "0":  # the usual number, at a tenth of the cost
            return int(text)
        for tag, pattern in IMPLICIT.get(text[:1], ()):
            if pattern.match(text):
                return typed_value(tag, text, budget)
    return text


def typed_value(tag: str, text: str, budget: Budget) -> Any:
    if len(text) > _LONGEST_NUMBER:
        return text
    budget.spend(1 + text.count(":") // 4)  # a number may be in base 60
    try:
        value = _CONSTRUCTOR.yaml_constructors[tag](_CONSTRUCTOR, yaml.ScalarNode(tag, text))
    except (ValueError, LookupError, OverflowError):
        return text
    return number(value) if isinstance(value, float) else value
