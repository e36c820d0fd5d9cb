"""The path of a field that is known only by its spelling, since the object lacks it."""

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from webhook.fields.paths import Path
from webhook.fields.patterns import ItemEqual, ItemWith, Key, Pattern, Step
from webhook.fields.values import canonical

_MAX_SPELLINGS = 64


def exact_paths(pattern: Pattern) -> Iterator[Path]:
    """Yields each path that a pattern with no glob can mean. `[port=80]` does not say whether 80 is a number."""
    paths = itertools.product(*map(_elements, pattern)) if pattern else ()
    return itertools.islice(paths, _MAX_SPELLINGS)


def _elements(step: Step) -> list[str]:
    match step:
        case Key(name):
            return [f"f:{name}"]
        case ItemEqual(value):
            return [f"v:{value}"]
        case ItemWith(wanted):
            keys = [key for key, _ in wanted]
            values = itertools.islice(itertools.product(*(_readings(text) for _, text in wanted)), _MAX_SPELLINGS)
            return ["k:" + canonical(dict(zip(keys, each, strict=True))) for each in values]
    return []


def _readings(text: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, int | float):  # a boolean is one too
            return [value, text]
    return [text]
