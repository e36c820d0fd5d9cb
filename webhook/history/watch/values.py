"""The values that one write changed, read off two versions of an object that hold nothing secret and nothing long."""

import secrets
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from webhook.admission.field_decision import FieldChange
from webhook.fields.changes import FieldKind
from webhook.fields.paths import Path
from webhook.fields.values import MISSING, canonical
from webhook.policy.model import SECRETS, Resource
from webhook.survey.fields import Object, compared

_KEY = secrets.token_bytes(32)
"""It ends with the process, so that no guess at a Secret's value can be checked against a digest."""
_LONGEST = 64


class ChangedValue(NamedTuple):
    path: Path
    old: Any
    new: Any
    """This and `old` are None if the field is not there."""


def digested(resource: Resource, stored: Object) -> Object:
    """Gives what is kept of an object between two writes. A digest stands for each value that is secret or long."""
    is_secret = resource == SECRETS

    def in_short(texts: Any) -> Any:
        if not isinstance(texts, dict):
            return texts
        return {key: _digest(value, is_secret) for key, value in texts.items()}

    maps = {key: in_short(stored[key]) for key in ("data", "binaryData") if key in stored}
    metadata = stored["metadata"] | {"annotations": in_short(stored["metadata"].get("annotations"))}
    return stored | maps | {"metadata": metadata}


def changed_values(resource: Resource, old: Object, new: Object) -> Iterator[ChangedValue]:
    """An item that comes or goes is one change, and not one for each of its fields."""

    def visit(change: FieldChange) -> Iterator[ChangedValue]:
        comes_or_goes = change.old is MISSING or change.new is MISSING
        if change.kind is FieldKind.LEAF or (change.kind is FieldKind.ITEM and comes_or_goes):
            if change.differs:
                yield ChangedValue(
                    change.path, *(None if each is MISSING else each for each in (change.old, change.new))
                )
        else:
            for child in change.children:
                yield from visit(child)

    return visit(compared(resource, old, new))


def _digest(value: Any, is_secret: bool) -> Any:
    if not is_secret and not (isinstance(value, str) and len(value) > _LONGEST):
        return value
    digest = blake2b(canonical(value).encode(), key=_KEY, digest_size=12).hexdigest()
    return digest if is_secret else value[:_LONGEST] + digest
