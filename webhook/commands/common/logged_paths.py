"""Finds the field that a path in the history names, on an object that no longer has that field."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product
from typing import Any

from webhook.fields.paths import Path
from webhook.fields.patterns import ItemEqual, ItemWith, Key, Step
from webhook.fields.spelling import PathError, parse_path
from webhook.fields.values import canonical
from webhook.policy.model import Policy
from webhook.survey.fields import Object, Owned, absent

_MAX_READINGS = 64


def absent_field(stored: Object, text: str, policies: Sequence[Policy], now: float) -> Owned | None:
    """Gives the field with those who may put it back, or None if the text names no one field.

    `[port=80]` does not show whether the key is a number or a string, so the reading that the record knows is taken.
    """
    fields = [absent(stored, path, policies, now) for path in _readings(text)]
    return max(fields, key=lambda field: bool(field.ownership.owners), default=None)


@lru_cache(maxsize=1024)
def _readings(text: str) -> list[Path]:
    try:
        return list(islice(product(*map(_elements, parse_path(text))), _MAX_READINGS))
    except PathError:
        return []


def _elements(step: Step) -> list[str]:
    match step:
        case Key(name):
            return [f"f:{name}"]
        case ItemWith(wanted):
            keys = [key for key, _ in wanted]
            choices = islice(product(*(_values(text) for _, text in wanted)), _MAX_READINGS)
            return [f"k:{canonical(dict(zip(keys, values, strict=True)))}" for values in choices]
        case ItemEqual(value):
            return [f"v:{value}"]
    return []


def _values(text: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, int):  # which a boolean is too
            return [value, text]
    return [text]
