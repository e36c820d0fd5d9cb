"""Writes that are checked against the version of the object that was read."""

from collections.abc import Callable
from typing import TypeVar

from webhook.commands.common.objects import Stored
from webhook.kube.client import KubeClient
from webhook.kube.errors import ApiError, ClusterError

_ATTEMPTS = 20

Result = TypeVar("Result")


def on_latest(client: KubeClient, stored: Stored, write: Callable[[Stored], Result]) -> Result | None:
    """Calls `write` with the object, and again with a fresh copy after each conflict.

    `write` must send the copy's resourceVersion. The result is None if the object has been deleted in the meantime.
    """
    for _ in range(_ATTEMPTS):
        try:
            return write(stored)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
        data = client.find(stored.served, stored.name, stored.namespace)
        if data is None:
            return None
        stored = Stored(stored.served, data)
    raise ClusterError("it keeps changing; run the command again")
