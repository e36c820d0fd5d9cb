"""Calls for writes that need none: those that touch nothing covered, and an owner's own."""

import itertools

from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.capture import recording
from benchmarks.results import Count, Result, WrongAnswerError
from benchmarks.workloads import CONFIG_MAPS, DEPLOYMENTS, Json
from tools.harness.traffic import NAMESPACES, OPERATOR_LABEL, PORTAL_LABEL
from webhook.sandbox import policy

NAME, NODES = "unrelated", "/api/v1/nodes"


def unrelated_writes(bench: Bench, key: str) -> list[Result]:
    cluster, portal, operator = bench.cluster, bench.cluster.client("portal"), bench.cluster.client("operator")
    everything = policy("all", ["nodes", "deployments.apps"], action="Deny", rules=workloads.ALL_METADATA)
    some = policy("some", "configmaps", action="Strip", rules=[{"labels": ["example/*"]}])
    writes = [write for number in range(bench.scaled(100)) for write in _writes(number)]
    with recording(cluster, everything, some) as reviews:
        workloads.create_deployment(cluster, NAME)
        for collection in NODES, CONFIG_MAPS:
            portal.create(collection, {"metadata": workloads.labelled(NAME)}).check()
        reviews.clear()
        for path, patch in writes:
            operator.patch(path, patch).check()
        calls = len(reviews)
        for collection in NODES, DEPLOYMENTS, CONFIG_MAPS:  # no call is good news only if these do make one
            reviews.clear()
            operator.patch(f"{collection}/{NAME}", workloads.stale_labels(0))
            if not reviews:
                raise WrongAnswerError(f"a change of a covered label in {collection} made no call")
    measure = "Calls for UPDATEs that touch no covered label or annotation"
    return [Count(key, measure, f"{calls:,} in {len(writes):,} writes", "none", calls == 0)]


def owners_writes(bench: Bench, key: str) -> list[Result]:
    """Namespaces are under the default failurePolicy, and Deployments under `Fail`, which has webhooks of its own."""
    cluster, portal, operator = bench.cluster, bench.cluster.client("portal"), bench.cluster.client("operator")
    closed = policy("closed", "deployments.apps", action="Strip", failurePolicy="Fail", rules=workloads.ALL_METADATA)
    paths, rounds = [f"{NAMESPACES}/{key}", f"{DEPLOYMENTS}/{key}"], bench.scaled(100)
    with recording(cluster, workloads.NAMESPACE.policy(), closed) as reviews:
        workloads.create_namespace(cluster, key)
        workloads.create_deployment(cluster, key)
        for path in paths:  # a new label has no owner yet, so this does make a call
            operator.patch(path, {"metadata": {"labels": {OPERATOR_LABEL: "first"}}}).check()
        reviews.clear()
        for number, path in itertools.product(range(rounds), paths):
            for owner, label in (portal, PORTAL_LABEL), (operator, OPERATOR_LABEL):
                owner.patch(path, {"metadata": {"labels": {label: f"own-{number}"}}}).check()
        calls = len(reviews)
        for path in paths:  # no call is good news only if a stale write is still stripped
            stored = operator.patch(path, workloads.stale_labels(0)).check()
            if stored["metadata"]["labels"][PORTAL_LABEL] != f"own-{rounds - 1}":
                raise WrongAnswerError(f"a stale write to {path} was not stripped")
    found = f"{calls:,} in {2 * rounds * len(paths):,} writes"
    return [Count(key, "Calls for an owner's changes to its own labels", found, "none", calls == 0)]


def _writes(number: int) -> list[tuple[str, Json]]:
    beat = {
        "type": "Ready",
        "status": "True",
        "lastHeartbeatTime": f"2030-01-01T00:{number // 60:02}:{number % 60:02}Z",
    }
    return [
        (f"{NODES}/{NAME}/status", {"status": {"conditions": [beat]}}),
        (f"{DEPLOYMENTS}/{NAME}/status", {"status": {"replicas": number}}),
        (f"{DEPLOYMENTS}/{NAME}/scale", {"spec": {"replicas": number + 4}}),
        (f"{DEPLOYMENTS}/{NAME}", {"spec": {"minReadySeconds": number + 1}}),
        (f"{CONFIG_MAPS}/{NAME}", {"data": {"counter": str(number)}}),
        (f"{CONFIG_MAPS}/{NAME}", {"metadata": {"labels": {"uncovered": str(number)}}}),
    ]
