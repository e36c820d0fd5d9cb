"""JSON Patches (RFC 6902)."""

from typing import Any

from webhook.fields.values import same

Operation = dict[str, Any]


def patch_between(source: Any, target: Any, pointer: str = "") -> list[Operation]:
    """Returns the operations that turn `source` into `target`. It skips the objects that both share."""
    operations: list[Operation] = []
    if type(source) is dict and type(target) is dict:
        for key, value in target.items():
            if key not in source:
                operations.append({"op": "add", "path": f"{pointer}/{escaped(key)}", "value": value})
            elif source[key] is not value:
                operations += patch_between(source[key], value, f"{pointer}/{escaped(key)}")
        operations += [{"op": "remove", "path": f"{pointer}/{escaped(key)}"} for key in source if key not in target]
    elif not same(source, target):
        # A list goes whole: the API server copies it for each operation on one of its items.
        operations.append({"op": "add", "path": pointer, "value": target})
    return operations


def escaped(key: str) -> str:
    """Escapes a key for use as one step of a JSON Pointer."""
    return key.replace("~", "~0").replace("/", "~1")
