"""Where the latency of an owner's PATCH goes. None of it is in the webhook, which such a write never reaches."""

import copy
import random
import statistics
import time
from itertools import pairwise
from typing import Any

from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.results import Count, Result
from tools.harness.traffic import NAMESPACES, OPERATOR_LABEL
from webhook.ownership.entries import RECORD_KEY
from webhook.sandbox import registered, serving

WRITES = 600
_OBJECTS = 10
_ROUTE = "benchmark/layer"
LAYERS = {
    "plain": "",
    "record": "the record",
    "index": "its index",
    "any-conditions": "evaluating any two conditions at all",
    "sparing": "the condition that spares the call",
    "proof": "the proof",
}
"""Each route has what the one before it has, and this."""
_REAL_CONDITIONS = {"any-conditions": 0, "sparing": 1, "proof": 2}
"""On these routes the webhooks are registered, and this many of them keep their conditions."""


def owners_write(bench: Bench, key: str) -> list[Result]:
    cluster, paths = bench.cluster, {}
    with serving(cluster, workloads.NAMESPACE.policy()) as keeper:
        for layer in LAYERS:
            names = [f"{key}-{layer}-{number}" for number in range(_OBJECTS)]
            paths[layer] = [f"{NAMESPACES}/{name}" for name in names]
            for name, path in zip(names, paths[layer], strict=True):
                metadata = workloads.labelled(name, **{_ROUTE: layer})
                cluster.client("portal").create(NAMESPACES, {"metadata": metadata}).check()
                cluster.client("operator").patch(path, {"metadata": {"labels": {OPERATOR_LABEL: "first"}}}).check()
        ours = keeper.configurations()[0]
        keeper.unregister()
        for layer in "plain", "record":
            for path in paths[layer]:
                cluster.admin.put(path, _cut_down(cluster.admin.get(path).check(), layer)).check()
        with registered(cluster, *(_routed(ours, layer) for layer in _REAL_CONDITIONS)):
            medians = _median_seconds(bench, paths)
    added = [later - earlier for earlier, later in pairwise(medians)]
    parts = [f"{what}: {seconds * 1e6:,.0f} µs" for what, seconds in zip([*LAYERS.values()][1:], added, strict=True)]
    return [Count(key, "What the API server spends on an owner's PATCH, p50", "; ".join(parts), "", True)]


def _cut_down(stored: dict[str, Any], layer: str) -> dict[str, Any]:
    record, *others = stored["metadata"]["managedFields"]
    record["fieldsV1"][RECORD_KEY] = {key: {} for key in record["fieldsV1"][RECORD_KEY]}  # without the index
    stored["metadata"]["managedFields"] = others if layer == "plain" else [record, *others]
    return stored


def _routed(configuration: dict[str, Any], layer: str) -> dict[str, Any]:
    result: dict[str, Any] = copy.deepcopy(configuration) | {"metadata": {"name": layer}}
    for number, webhook in enumerate(result["webhooks"]):
        webhook["objectSelector"] = {"matchLabels": {_ROUTE: layer}}
        if number >= _REAL_CONDITIONS[layer]:
            webhook["matchConditions"] = [{"name": "never", "expression": "object.kind != oldObject.kind"}]
    return result


def _median_seconds(bench: Bench, paths: dict[str, list[str]]) -> list[float]:
    operator, shuffle = bench.cluster.client("operator"), random.Random(1).sample
    times: dict[str, list[float]] = {layer: [] for layer in paths}
    for number in range(bench.scaled(WRITES)):
        for layer in shuffle(list(paths), len(paths)):
            body = {"metadata": {"labels": {OPERATOR_LABEL: f"write-{number}"}}}
            start = time.perf_counter()
            operator.patch(paths[layer][number % _OBJECTS], body).check()
            times[layer].append(time.perf_counter() - start)
    return [statistics.median(each) for each in times.values()]
