"""Sends each of many random writes with a pod and without one, and compares what comes of it.

Fieldkeeper's webhooks are registered twice: for a real pod, and for a port on which nothing listens. The request's
`fieldValidation` chooses between the two, or neither, since a condition can read it and no write here depends on it.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any

from tools.harness.local_webhook import local_webhook
from tools.harness.random_writes import History, Json, Write, meddled, values_of
from webhook.admission.decision import Decision, response
from webhook.admission.review import read_review
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.routing.configuration import webhook_configurations
from webhook.sandbox import Cluster, Fieldkeeper, SandboxError, free_port, policy, registered, serving
from webhook.sandbox.registration import client_config, webhook_configuration

_WITH_A_POD = "Warn"
_WITH_NO_POD = "Ignore"
_WITH_NO_WEBHOOK = "Strict"
_WRITES_TO_AN_OBJECT = 25
_OLDER_OBJECTS = 0.25
_WRITES_IN_AN_OUTAGE = 0.1

_PORTAL = {"serviceAccount": "self-service/portal-api"}
_OPERATOR = {"serviceAccount": "operators/pipelines"}
_ALL = {"labels": ["*"], "annotations": ["*"], "paths": ["/data"]}
_THE_PORTALS = {"labels": ["portal-*"], "paths": ["/data/portal-1"]}

USUAL: dict[str, list[Json]] = {
    "strip": [{"rules": [_ALL]}],
    "deny": [{"action": "Deny", "rules": [_ALL]}],
    "declared": [{"rules": [_ALL, _THE_PORTALS | {"owners": [_PORTAL]}]}],
}
"""Each value holds the specs of the policies that are in force together."""
UNUSUAL: dict[str, list[Json]] = {
    "read-only": [{"rules": [_ALL | {"readOnly": True}, _THE_PORTALS | {"owners": [{"group": "writ*"}]}]}],
    "on-create": [{"rules": [_ALL, {"labels": ["portal-2"], "owners": [_OPERATOR], "onCreate": True}]}],
    "shared": [{"rules": [_ALL, _THE_PORTALS | {"shared": True}]}],
    "unrecorded": [{"record": False, "rules": [_ALL]}],
    "keep": [{"hotFixes": "Keep", "separateManagers": True, "rules": [_ALL]}],
    "team": [
        {
            "teams": [{"name": "both", "members": [_PORTAL, _OPERATOR]}],
            "rules": [_ALL, {"labels": ["portal-2"], "owners": [_PORTAL]}],
        }
    ],
    "managers": [{"managers": [{"names": ["portal", "hel*"], "writers": [_OPERATOR]}], "rules": [_ALL]}],
    "exempt": [
        {"exempt": [_PORTAL | {"namespaces": ["def*"]}, _OPERATOR | {"namespaces": ["other"]}], "rules": [_ALL]}
    ],
    "split": [{"rules": [_ALL, {"paths": ["/data/portal-1"], "split": {"document": "lines"}}]}],
    "granted": [{"rules": [_ALL]}, {"rules": [_THE_PORTALS | {"owners": [_OPERATOR]}]}],
    "beside-audit": [{"restrict": [_OPERATOR], "rules": [{"labels": ["*-1"]}]}, {"action": "Audit", "rules": [_ALL]}],
    "selected": [
        {
            "match": {"objectSelector": {"matchExpressions": [{"key": "portal-2", "operator": "Exists"}]}},
            "rules": [_ALL],
        }
    ],
}


@dataclass
class Tally:
    allowed: int = 0
    """A pod would have stored this many writes as they were sent."""
    stopped: int = 0
    """A pod would have stripped or refused this many."""
    proven: int = 0
    """Of those that a pod would have stopped, this many were refused with no pod."""
    held_up: list[Write] = field(default_factory=list)
    """These were refused with no pod, though a pod would have allowed them."""
    missed: list[Write] = field(default_factory=list)
    called_twice: list[Write] = field(default_factory=list)
    """These reached a webhook that fails closed, though a pod had answered."""
    latest: Write | None = None

    def note_second_call(self, path: str, review: bytes) -> bytes:
        if self.latest:
            self.called_twice.append(self.latest)
        return _allowed(review, [])


def manifests(prefix: str, specs: Sequence[Json]) -> list[Json]:
    """Returns policies on the ConfigMaps whose names start with the prefix. Their action is Strip by default."""
    return [
        policy(
            f"{prefix}-{number}",
            "configmaps",
            **{"action": "Strip", **spec, "match": {"names": [f"{prefix}-*"], **spec.get("match", {})}},
        )
        for number, spec in enumerate(specs)
    ]


def play(
    cluster: Cluster, prefix: str, cases: dict[str, list[Json]], writes: int, seed: int, *, hostile: bool
) -> Tally:
    """Plays that many writes under each case's policies."""
    tally = Tally()
    random = Random(seed)
    by_case = {f"{prefix}-{name}": manifests(f"{prefix}-{name}", specs) for name, specs in cases.items()}
    every_policy = [each for policies in by_case.values() for each in policies]
    with (
        serving(cluster, *every_policy, register=False) as keeper,
        local_webhook(cluster, tally.note_second_call) as recorder,
        meddling(cluster),
    ):
        for name, policies in by_case.items():
            keeper.register(_both_ways(keeper, policies, recorder))
            for start in range(0, writes, _WRITES_TO_AN_OBJECT):
                history = History(cluster, f"{name}-{start}", random, is_hostile=hostile)
                _play_one(cluster, history, min(_WRITES_TO_AN_OBJECT, writes - start), random, tally)
    return tally


@contextmanager
def meddling(cluster: Cluster) -> Iterator[None]:
    """Registers another product's webhook ahead of Fieldkeeper's, for the hostile writes that ask for it."""
    rule = {"operations": ["UPDATE"], "apiGroups": [""], "resources": ["configmaps"]}
    asked = [{"name": "asked", "expression": "object.metadata.?annotations.?meddle.hasValue()"}]
    with local_webhook(cluster, lambda _, review: _allowed(review, meddled(review))) as url:
        other = webhook_configuration("a-meddler", client_config(cluster, url), rule, matchConditions=asked)
        with registered(cluster, other):
            yield


def _allowed(review: bytes, patch: list[Json]) -> bytes:
    return response(read_review(review).uid, Decision(patch=patch))


def _play_one(cluster: Cluster, history: History, writes: int, random: Random, tally: Tally) -> None:
    is_older = random.random() < _OLDER_OBJECTS
    for write in history.first_writes():
        if is_older:
            write.send(cluster, fieldValidation=_WITH_NO_WEBHOOK)
        elif not _compare(cluster, write, tally, _WITH_A_POD) and write.verb == "create":
            return
    for _ in range(writes):
        route = _WITH_NO_POD if random.random() < _WRITES_IN_AN_OUTAGE else _WITH_A_POD
        _compare(cluster, history.next_write(), tally, route)


def _compare(cluster: Cluster, write: Write, tally: Tally, stored_route: str) -> bool:
    """Sends the write down every route, and stores it by one of them. Returns whether it was stored."""
    tally.latest = write
    replies = {}
    for route in _WITH_NO_WEBHOOK, _WITH_A_POD, _WITH_NO_POD:
        if route != stored_route:
            replies[route] = write.send(cluster, fieldValidation=route, dryRun="All")
    replies[stored_route] = write.send(cluster, fieldValidation=stored_route)
    meant, with_a_pod, with_no_pod = (replies[route] for route in (_WITH_NO_WEBHOOK, _WITH_A_POD, _WITH_NO_POD))
    if not meant.ok:
        return False
    if not with_a_pod.ok and with_a_pod.code != 403:
        raise SandboxError(f"with a pod, {write} failed: {with_a_pod.message}")
    if not with_no_pod.ok and "failed calling webhook" not in with_no_pod.message:
        raise SandboxError(f"with no pod, {write} failed: {with_no_pod.message}")
    if with_a_pod.ok and values_of(with_a_pod.body) == values_of(meant.body):
        tally.allowed += 1
        if not with_no_pod.ok:
            tally.held_up.append(write)
    else:
        tally.stopped += 1
        tally.proven += not with_no_pod.ok
        if with_no_pod.ok:
            tally.missed.append(write)
    return replies[stored_route].ok


def _both_ways(keeper: Fieldkeeper, policies: Sequence[Json], recorder: str) -> list[Json]:
    """Returns one mutating configuration with the webhooks for the pod, and those for the port with no pod.

    A call that follows the pod's answer goes to the URL `recorder`.
    """
    chosen = PolicySet(map(parse_policy, policies))
    webhooks = []
    for route, url in (_WITH_A_POD, keeper.url), (_WITH_NO_POD, f"https://127.0.0.1:{free_port()}"):
        mutating, _ = webhook_configurations(chosen, client_config(keeper.cluster, url))
        for webhook in mutating["webhooks"]:
            if route == _WITH_A_POD and webhook["failurePolicy"] == "Fail":
                webhook["clientConfig"]["url"] = recorder
            webhooks.append(_only_for(route, webhook))
    return [mutating | {"webhooks": webhooks}]


def _only_for(route: str, webhook: dict[str, Any]) -> Json:
    result = copy.deepcopy(webhook)
    result["name"] = f"{route.lower()}.{webhook['name']}"
    result["timeoutSeconds"] = 30  # a busy machine must not pass for an outage
    is_chosen = f"request.?options.?fieldValidation.orValue('') == '{route}'"
    result["matchConditions"].append({"name": "route", "expression": is_chosen})
    return result
