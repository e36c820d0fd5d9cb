"""Reads Fieldkeeper's annotations from an event of the API server's own audit log.

They say who wrote which fields, and what was decided. They hold no owner and no value, so they show no fight.
"""

import re
from typing import Any
from urllib.parse import parse_qs, urlsplit

from webhook.reporting.audit_format import SCHEMA

_DECISION = ".fieldkeeper.dev/decision"
_PATH = re.compile(r'(?:[^ "]|"(?:[^"\\]|\\.)*"?)+')
"""Paths are joined by spaces, and have one of their own only in quotes."""


def is_api_server_event(fields: dict[str, Any]) -> bool:
    return "auditID" in fields and "requestURI" in fields


def audit_line_of(event: dict[str, Any]) -> dict[str, Any] | None:
    """Gives the fields of an audit line, or None if Fieldkeeper had nothing to say. They are yet to be checked."""
    annotations = _map(event, "annotations")
    hooks = [key.removesuffix("decision") for key in annotations if key.endswith(_DECISION)]
    if not hooks:
        return None
    # A write that passed one webhook may have been refused by the next.
    hook = max(hooks, key=lambda each: annotations[f"{each}decision"] == "denied")
    target = _map(event, "objectRef")
    user = _map(event, "impersonatedUser") or _map(event, "user")
    query = parse_qs(urlsplit(str(event["requestURI"])).query)
    policies = str(annotations.get(f"{hook}policies") or "")
    line = {
        "schema": SCHEMA,
        "uid": event["auditID"],
        "decision": annotations[f"{hook}decision"],
        "dryRun": "dryRun" in query,
        "user": user.get("username"),
        "groups": user.get("groups"),
        "manager": query.get("fieldManager", [str(event.get("userAgent") or "").partition("/")[0]])[0],
        "resource": ".".join(str(target[key]) for key in ("resource", "apiGroup") if target.get(key)),
        "subresource": target.get("subresource"),
        "namespace": target.get("namespace"),
        "name": target.get("name"),
        "violations": [
            {"path": path, "policy": policies} for path in _PATH.findall(str(annotations.get(f"{hook}fields") or ""))
        ],
    }
    if event.get("verb") == "create":
        line["operation"] = "CREATE"
    return line


def _map(event: dict[str, Any], key: str) -> dict[str, Any]:
    value = event.get(key)
    return value if isinstance(value, dict) else {}
