"""Decides which path secrets this replica believes, and when the current one must be replaced.

The API server quotes a webhook's URL to a writer that it refuses because no answer came. So a secret is given up
whenever such a call may have failed. A review with a secret that is not believed is still answered.
"""

import math
import time
from collections.abc import Callable, Sequence

from webhook.cluster.path_secrets import PathSecrets, can_be_quoted, registered_secrets
from webhook.kube.client import Object

GRACE_SECONDS = 2
"""How long a replaced secret is still believed, while the API servers load the new one."""
MAX_AGE_SECONDS = 600
"""A call can fail without any replica noticing, so a secret that can be quoted is never older than this."""
REST_SECONDS = 5
"""Late answers replace the secret at most this often, since the API server then compiles every condition again."""


class Gate:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._believed_until: dict[str, float] = {}
        self._current = ""
        self._current_since = clock()
        self._registered: set[str] = set()
        self._in_use: set[str] = set()
        self._can_be_quoted = False
        self._is_first_sight = True
        self._calls_fail = False
        self._disbelieved: set[str] = set()
        self._answered_late: set[str] = set()

    def believes(self, secret: str) -> bool:
        return self._believed_until.get(secret, 0) > self._clock() and secret not in self._disbelieved

    @property
    def believes_the_api_server(self) -> bool:
        """While this is false, real writes are answered and not reported."""
        return not self._registered & self._disbelieved

    def see(self, configurations: Sequence[Object]) -> None:
        """Takes the live configurations. A path with no secret is believed only for as long as one is registered."""
        now = self._clock()
        announced = next(filter(None, map(PathSecrets.of, configurations)), None)
        current = announced.current if announced else ""
        if current != self._current:
            self._current = current
            self._current_since = now
        registered = self._registered = registered_secrets(configurations)
        self._in_use = (registered | {current}) - {""}
        self._can_be_quoted = can_be_quoted(configurations)
        self._believed_until = {
            secret: min(until, now + GRACE_SECONDS)
            for secret, until in self._believed_until.items()
            if until > now and secret not in self._answered_late
        } | dict.fromkeys([*registered, *(announced or ())], math.inf)
        self._disbelieved &= self._believed_until.keys()
        self._answered_late &= self._believed_until.keys()
        # Nobody knows what went on before this replica started.
        if self._is_first_sight or self._is_being_quoted:
            self._disbelieved |= self._in_use
        self._is_first_sight = False

    def note_probe(self, call_failed: bool) -> None:
        """A secret that is in use at any time from a failed probe to the next good one is never believed again."""
        self._calls_fail = call_failed
        if self._is_being_quoted:
            self._disbelieved |= self._in_use

    def note_late_answer(self, secret: str) -> None:
        """The secret is believed until it is replaced, so that an overloaded pod goes on logging real writes."""
        self._answered_late.add(secret)

    def note_stall(self) -> None:
        """A pod that stood still has not seen the calls that failed meanwhile, so it gives up every secret in use."""
        if self._can_be_quoted:
            self._answered_late |= self._in_use
            self._current_since = min(self._current_since, self._clock() - REST_SECONDS)

    @property
    def spent_secret(self) -> str:
        """The current secret if it is to be replaced now, and otherwise the empty string."""
        if self._is_being_quoted:  # its successor would be quoted too
            return ""
        age = self._clock() - self._current_since
        is_spent = (
            self._current in self._disbelieved
            or (self._current in self._answered_late and age >= REST_SECONDS)
            or (self._can_be_quoted and age >= MAX_AGE_SECONDS)
        )
        return self._current if is_spent else ""

    @property
    def _is_being_quoted(self) -> bool:
        return self._calls_fail and self._can_be_quoted
