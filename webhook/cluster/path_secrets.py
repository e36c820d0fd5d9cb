"""The secret at the end of each registered path, which tells the API server's reviews from anybody else's.

An annotation of the mutating configuration holds the current secret and the one that follows it. Every replica thus
knows a secret before the API server first uses it, even if its watch lags.
"""

import secrets
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.cluster.review_paths import CLOSED, SECRET_BYTES, ReviewPath, is_secret, path_at_end_of
from webhook.kube.client import Object

ANNOTATION = "fieldkeeper.dev/path-secrets"


class PathSecrets(NamedTuple):
    current: str
    following: str

    @classmethod
    def new(cls) -> "PathSecrets":
        return cls(_new_secret(), _new_secret())

    @classmethod
    def of(cls, mutating: Object | None) -> "PathSecrets | None":
        """Returns None if the configuration has no such annotation, or a damaged one."""
        words = (mutating or {}).get("metadata", {}).get("annotations", {}).get(ANNOTATION, "").split()
        return cls(*words) if len(words) == 2 and all(map(is_secret, words)) else None

    def advanced(self) -> "PathSecrets":
        return PathSecrets(self.following, _new_secret())

    def annotations(self) -> dict[str, str]:
        return {ANNOTATION: " ".join(self)}


def registered_secrets(configurations: Iterable[Object]) -> set[str]:
    """Returns the secrets with which the API server sends reviews. A path that has none adds the empty string."""
    return {path.secret for _, path in _review_webhooks(configurations)}


def can_be_quoted(configurations: Iterable[Object]) -> bool:
    """When a webhook that fails closed is not answered, the API server quotes its URL to the writer."""
    return any(webhook.get("failurePolicy") == "Fail" for webhook, _ in _review_webhooks(configurations))


def with_secret(webhook: Object, secret: str) -> Object:
    """Adds the secret to the webhook's path. With no secret, the path becomes one that every release serves."""
    config = webhook["clientConfig"]
    address = f"{_address(config)}/{secret}" if secret else _address(config).removesuffix(CLOSED)
    if "url" in config:
        return webhook | {"clientConfig": config | {"url": address}}
    return webhook | {"clientConfig": config | {"service": config["service"] | {"path": address}}}


def _review_webhooks(configurations: Iterable[Object]) -> Iterator[tuple[Object, ReviewPath]]:
    for configuration in configurations:
        for webhook in configuration.get("webhooks", ()):
            if path := path_at_end_of(_address(webhook["clientConfig"])):
                yield webhook, path


def _address(client_config: Object) -> str:
    return str(client_config.get("url") or client_config["service"].get("path", ""))


def _new_secret() -> str:
    return secrets.token_hex(SECRET_BYTES)
