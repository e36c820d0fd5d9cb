"""Label PATCHes through the API server, with several webhooks registered at once.

A label routes each Namespace to one of them, or to none.
"""

import itertools
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from benchmarks import workloads
from benchmarks.results import FIELDKEEPER, WrongAnswerError
from benchmarks.servers import Server, opa
from benchmarks.workloads import Json
from tools.harness.traffic import NAMESPACES, OPERATOR_LABEL, PORTAL_LABEL
from webhook.ownership.entries import RECORD_KEY
from webhook.sandbox import Cluster, registered, serving
from webhook.sandbox.registration import client_config, webhook_configuration

NO_WEBHOOK = "No webhook"
FLOOR = "Floor"
"""Fieldkeeper with the least conditions that tell these two kinds of write apart by the record.

They know no policy, and have no guard against a missing field, a large object or a forged entry.
"""
OWN, STALE = "own", "stale"
"""The operator changes its own label. A stale write changes the portal's too."""
_ROUTE, _OBJECTS = "benchmark/route", 20

_NEW, _OLD = "object.metadata", "oldObject.metadata"
_RECORD = f"{_OLD}.managedFields[0].fieldsV1['{RECORD_KEY}']"
_IS_LISTED = f"{_RECORD}.exists(x, {_RECORD}[x].exists(r, r.contains(request.userInfo.username) && r.contains(k)))"
_ONLY_OWN_VALUES = (
    f"{_NEW}.annotations == {_OLD}.annotations"
    f" && {_OLD}.labels.all(k, {_NEW}.labels[k] == {_OLD}.labels[k] || {_IS_LISTED})"
)
_SAME_CLAIMS = f"{_NEW}.managedFields.all(e, {_OLD}.managedFields.exists(x, x.fieldsV1 == e.fieldsV1))"
_LEAST = {"Ignore": f"oldObject == null || !({_ONLY_OWN_VALUES} && {_SAME_CLAIMS})", "Fail": f"!({_ONLY_OWN_VALUES})"}


@dataclass
class Round:
    seconds: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    """For each write, by its route and kind."""
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    """Of each webhook, in the whole round."""

    def times(self, route: str, *kinds: str) -> list[float]:
        return [each for kind in kinds for each in self.seconds.get((route, kind), [])]


class Routes:
    def __init__(self, cluster: Cluster, prefix: str, servers: Sequence[Server]) -> None:
        self.servers = servers
        self._operator = cluster.client("operator")
        self._values = itertools.count()
        self._random = random.Random(1)
        self._paths = {}
        for route in NO_WEBHOOK, *(server.name for server in servers):
            names = [f"{prefix}-{_slug(route)}-{number}" for number in range(_OBJECTS)]
            for name in names:
                metadata = workloads.labelled(name, **{_ROUTE: _slug(route)})
                cluster.client("portal").create(NAMESPACES, {"metadata": metadata}).check()
            # In turn, so never the object just written: the API server's cache may be behind, and it would ask twice.
            self._paths[route] = itertools.cycle([f"{NAMESPACES}/{name}" for name in names])
        self.play([OWN] * _OBJECTS + [STALE] * _OBJECTS, shuffled=False)  # the operator adds its label, and all warm up

    def play(self, kinds: Sequence[str], shuffled: bool = True) -> Round:
        """These writes down every route. Routes take turns write by write, so that a slow moment hits all alike."""
        result, routes = Round(), list(self._paths)
        before = [server.cpu_seconds() for server in self.servers]
        for kind in self._random.sample(kinds, len(kinds)) if shuffled else kinds:
            for route in self._random.sample(routes, len(routes)):
                result.seconds.setdefault((route, kind), []).append(self._write(route, kind))
        time.sleep(0.05)  # work that trails the answers counts too
        for server, start in zip(self.servers, before, strict=True):
            result.cpu_seconds[server.name] = server.cpu_seconds() - start
        return result

    def _write(self, route: str, kind: str) -> float:
        value, path = f"write-{next(self._values)}", next(self._paths[route])
        labels = {OPERATOR_LABEL: value, **({PORTAL_LABEL: value} if kind == STALE else {})}
        start = time.perf_counter()
        reply = self._operator.patch(path, {"metadata": {"labels": labels}})
        seconds = time.perf_counter() - start
        stored = reply.check()["metadata"]["labels"]
        if stored[OPERATOR_LABEL] != value or (route != NO_WEBHOOK and stored[PORTAL_LABEL] != "current"):
            raise WrongAnswerError(f"the {kind} write through {route} stored {stored}")
        return seconds


@contextmanager
def routes(cluster: Cluster, prefix: str, with_tuned: bool = False) -> Iterator[Routes]:
    """Fieldkeeper with its matchConditions, its floor, and OPA. The Namespaces' names start with `prefix`."""
    with ExitStack() as stack:
        servers = []
        for name in FIELDKEEPER, FLOOR:
            keeper = stack.enter_context(serving(cluster, workloads.NAMESPACE.policy(), register=False))
            servers.append(Server.of(keeper, name))
            keeper.register([_routed(keeper.configurations()[0], name)])
        servers += [stack.enter_context(opa(cluster, tuned)) for tuned in ([False, True] if with_tuned else [False])]
        theirs = [
            webhook_configuration(
                _slug(peer.name),
                client_config(cluster, f"https://127.0.0.1:{peer.port}{peer.path}"),
                {"operations": ["UPDATE"], "apiGroups": [""], "resources": ["namespaces"]},
                objectSelector={"matchLabels": {_ROUTE: _slug(peer.name)}},
            )
            for peer in servers[2:]
        ]
        stack.enter_context(registered(cluster, *theirs))
        yield Routes(cluster, prefix, servers)


def _routed(configuration: Json, route: str) -> Json:
    for webhook in configuration["webhooks"]:
        webhook["objectSelector"] = {"matchLabels": {_ROUTE: _slug(route)}}
        if route == FLOOR:
            webhook["matchConditions"] = [{"name": "least", "expression": _LEAST[webhook["failurePolicy"]]}]
    return configuration | {"metadata": {"name": _slug(route)}}


def _slug(route: str) -> str:
    return route.lower().replace(" ", "-")
