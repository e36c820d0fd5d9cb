"""The patch that turns a live webhook configuration into the wanted one, and keeps what others may add."""

import base64
import hashlib
import json

from webhook.cluster.probe import OWN_PREFIX
from webhook.kube.client import Object

PAUSED = "fieldkeeper.dev/paused"
# Digests of the namespaceSelector expressions that Fieldkeeper wrote. Without them, one that a policy no longer
# needs would look like another's, and stay for ever.
OWN_EXPRESSIONS = "fieldkeeper.dev/own-expressions"

_DEFAULTS = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}, "reinvocationPolicy": "Never"}


def is_paused(live: Object) -> bool:
    return bool(live["metadata"].get("annotations", {}).get(PAUSED, "").lower() == "true")


def bundles(live: Object) -> list[bytes]:
    """Returns each distinct caBundle, as PEM."""
    encoded = {webhook["clientConfig"].get("caBundle", "") for webhook in live.get("webhooks", ())}
    return [base64.b64decode(text) for text in sorted(encoded)]


def repair(live: Object, wanted: list[Object], annotations: dict[str, str]) -> Object | None:
    """Returns a merge patch, or None if nothing differs. A paused configuration is kept empty."""
    present = live.get("webhooks", [])
    if is_paused(live):
        wanted = []
    written = live["metadata"].get("annotations", {}).get(OWN_EXPRESSIONS, "")
    own = sorted({_digest(expression) for webhook in wanted for expression in _expressions(webhook)})
    known = {*own, *written.split()}
    foreign = {each["name"]: [item for item in _expressions(each) if _digest(item) not in known] for each in present}
    # A change of policy can bring a webhook with a new name, which then leaves out whatever the others did.
    inherited = [item for name, items in foreign.items() if not name.startswith(OWN_PREFIX) for item in items]
    webhooks = [_with_expressions(webhook, foreign.get(webhook["name"], inherited)) for webhook in wanted]
    is_annotated = annotations.items() <= live["metadata"].get("annotations", {}).items()
    if is_annotated and list(map(_comparable, webhooks)) == list(map(_comparable, present)):
        return None
    metadata = {
        "resourceVersion": live["metadata"]["resourceVersion"],
        "annotations": {**annotations, OWN_EXPRESSIONS: " ".join(own) or None},
    }
    return {"metadata": metadata, "webhooks": webhooks}


def _expressions(webhook: Object) -> list[Object]:
    return list(webhook.get("namespaceSelector", {}).get("matchExpressions", ()))


def _with_expressions(webhook: Object, others: list[Object]) -> Object:
    if not others:
        return webhook
    distinct = {_digest(expression): expression for expression in (*_expressions(webhook), *others)}
    selector = webhook.get("namespaceSelector", {}) | {"matchExpressions": list(distinct.values())}
    return webhook | {"namespaceSelector": selector}


def _digest(expression: Object) -> str:
    meaning = [expression["key"], expression["operator"], sorted(expression.get("values") or ())]
    return hashlib.sha256(json.dumps(meaning).encode()).hexdigest()[:10]


def _comparable(webhook: Object) -> Object:
    """Fills in the API server's defaults, and drops the order of expressions, as whoever adds one may put it first."""
    selector = webhook.get("namespaceSelector", {})
    return (
        _DEFAULTS
        | {key: value for key, value in webhook.items() if value}
        | {
            "rules": [{"scope": "*"} | rule for rule in webhook.get("rules", ())],
            "namespaceSelector": (selector.get("matchLabels") or {}, set(map(_digest, _expressions(webhook)))),
        }
    )
