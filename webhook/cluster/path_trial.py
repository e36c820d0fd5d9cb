"""Puts secrets into the paths only once every pod behind the Service takes them.

A pod of a release without path secrets answers 404 there. So where such a release has registered the webhooks, their
paths stay as they are until many dry runs in a row have been answered at a path which that release does not serve.
"""

import logging
from collections.abc import Callable
from functools import partial

from webhook.cluster.path_secrets import PathSecrets, registered_secrets
from webhook.cluster.probe import PATH_TRIAL, probe_once
from webhook.cluster.tasks import Task
from webhook.kube.client import KubeClient, Object

log = logging.getLogger(__name__)

DRY_RUNS = 100
"""Each comes over a new connection. One older pod among ten escapes them all less than once in 30,000 times."""


def needs_trial(mutating: Object) -> bool:
    if not mutating.get("webhooks"):
        return False
    return _is_on_trial(mutating) or PathSecrets.of(mutating) is None or "" in registered_secrets([mutating])


def _is_on_trial(mutating: Object) -> bool:
    return any(webhook["name"] == PATH_TRIAL.webhook for webhook in mutating.get("webhooks", ()))


class PathTrial:
    """Makes the dry runs while the mutating configuration is on trial and `may_run` allows it.

    `passed` is called when all of them were answered.
    """

    def __init__(
        self,
        client: KubeClient,
        namespace: str,
        name: str,
        *,
        mutating: Callable[[], Object | None],
        may_run: Callable[[], bool],
        passed: Callable[[], None],
    ) -> None:
        self._dry_run = partial(probe_once, client, namespace, name, PATH_TRIAL)
        self._mutating = mutating
        self._may_run = may_run
        self._passed = passed

    def start(self) -> None:
        Task("path-trial", self._run, every=1).start()

    def _run(self) -> None:
        if not (_is_on_trial(self._mutating() or {}) and self._may_run()):
            return
        if not any(self._dry_run() for _ in range(DRY_RUNS)):
            log.info("every pod now takes reviews at secret paths")
            self._passed()
