"""Kubernetes objects from files. Messages name the place of a fault and never its value, which may be a Secret's."""

import json
from typing import Any

from webhook.errors import UserError
from webhook.inputs.documents import Document
from webhook.ownership.entries import read_managed_fields

Object = dict[str, Any]

_TEXTS = ("namespace", "generateName", "uid", "resourceVersion", "deletionTimestamp")


class ManifestError(UserError):
    def __init__(self, message: str, *place: str) -> None:
        super().__init__(message)
        self.place = place


def manifest_in(document: Document) -> Object:
    try:
        return checked(document.data)
    except ManifestError as error:
        raise UserError(f"{document.where(error.place)}: {error}") from None


def as_json(value: Any) -> Any:
    """YAML has more than JSON does. Keys such as 8080 become text, as in kubectl; sets and bytes are refused."""
    try:
        return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError):
        raise ManifestError("holds a value that JSON cannot; put it in quotes") from None
    except RecursionError:
        raise ManifestError("nests too deeply to read; cut it down") from None


def checked(manifest: Any) -> Object:
    """Returns a copy of a manifest with well-formed metadata, or raises ManifestError."""
    data = as_json(manifest)
    if not isinstance(data, dict) or not all(_is_text(data.get(key)) for key in ("apiVersion", "kind")):
        raise ManifestError("not a Kubernetes object; it needs an apiVersion and a kind")
    metadata = data.get("metadata")
    if not isinstance(metadata, dict) or not _is_text(metadata.get("name")):
        raise ManifestError(f"the {data['kind']} needs a metadata.name, as text", "metadata")
    metadata = data["metadata"] = {key: value for key, value in metadata.items() if value is not None}
    check_texts({key: metadata.get(key) for key in _TEXTS}, "metadata")
    for section in ("labels", "annotations"):
        if values := metadata.pop(section, None):
            check_texts(values, "metadata", section)
            metadata[section] = {key: value or "" for key, value in values.items()}
    entries = metadata.get("managedFields") or []
    # An entry that cannot be read would make its fields look free.
    if not isinstance(entries, list) or read_managed_fields(json.dumps(entries).encode(), {}).damaged:
        raise ManifestError("managedFields is damaged; save the object again", "metadata", "managedFields")
    return data


def check_texts(values: Any, *place: str) -> None:
    if not isinstance(values, dict):
        raise ManifestError(f"{place[-1]} takes a map; write KEY: VALUE", *place)
    for key, value in values.items():
        if not isinstance(value, str | None):
            raise ManifestError(f'"{key}" in {".".join(place)} takes text; put its value in quotes', *place, key)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)
