"""Puts secrets into the paths only once every pod behind the Service takes them.

A pod of a release without path secrets answers 404 there. So where such a release has registered the webhooks, their
paths stay as they are until many dry runs in a row have been answered at a path which that release does not serve.
"""

from webhook.cluster.path_secrets import PathSecrets, registered_secrets
from webhook.cluster.probe import PATH_TRIAL, probe_once
from webhook.kube.client import KubeClient, Object

DRY_RUNS = 100
"""Each comes over a new connection. One older pod among ten escapes them all less than once in 30,000 times."""


def needs_trial(mutating: Object) -> bool:
    if not mutating.get("webhooks"):
        return False
    return is_on_trial(mutating) or PathSecrets.of(mutating) is None or "" in registered_secrets([mutating])


def is_on_trial(mutating: Object) -> bool:
    return any(webhook["name"] == PATH_TRIAL.webhook for webhook in mutating.get("webhooks", ()))


def every_pod_answers(client: KubeClient, namespace: str, name: str) -> bool:
    return not any(probe_once(client, namespace, name, PATH_TRIAL) for _ in range(DRY_RUNS))
