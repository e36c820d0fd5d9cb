"""Partly stripped writes to large split documents: their CPU, and whether they are judged in time."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import accumulate, count, takewhile

import yaml

from benchmarks.bench import ROUNDS, Bench
from benchmarks.concurrency import FAILED_CALLS
from benchmarks.cpu import check_audit, cpu_per_review
from benchmarks.results import FIELDKEEPER, Count, Ratio, Result, Series
from benchmarks.servers import Server
from benchmarks.workloads import CONFIG_MAPS, Workload, labelled
from webhook.sandbox import Cluster, serving

MEGABYTE, TRIES = 1_000_000, 5
_JOBS = {"/scrape_configs": ["job_name"]}
_RULES = [
    {"paths": ["/data/yaml"], "split": {"document": "yaml", "lists": _JOBS}},
    {"paths": ["/data/json"], "split": {"document": "json", "lists": _JOBS}},
    {"paths": ["/data/lines"], "split": {"document": "lines"}},
]


def _yaml_job(name: str, interval: str) -> str:
    return (
        f"- job_name: {name}\n  scrape_interval: {interval}\n  metrics_path: /metrics\n  static_configs:\n"
        f"  - targets: ['{name}.example.com:9100']\n    labels:\n      team: team-{name[-2:]}\n"
    )


def _json_job(name: str, interval: str) -> str:
    targets = [{"targets": [f"{name}.example.com:9100"], "labels": {"team": f"team-{name[-2:]}"}}]
    return ",\n" + json.dumps({"job_name": name, "scrape_interval": interval, "static_configs": targets})


def _line(name: str, interval: str) -> str:
    return f"{name}, {name}.example.com:9100, /metrics, {interval}, team-{name[-2:]}\n"


_FORMS: dict[str, tuple[str, Callable[[str, str], str], str]] = {
    "yaml": ("global:\n  scrape_interval: 15s\nscrape_configs:\n", _yaml_job, ""),
    "json": ('{"scrape_configs": [\n{"job_name": "first"}', _json_job, "]}"),
    "lines": ("", _line, ""),
}
"""A document's start, the text of one job, and its end."""


def document(form: str, size: int, only_own: bool = False) -> Workload:
    """The operator sends the portal's jobs with three of them stale, or none of them, and then a job of its own."""
    head, job, tail = _FORMS[form]
    lengths = accumulate(len(job(f"job-{number}", "30s")) for number in count())
    names = [f"job-{number}" for number, _ in enumerate(takewhile(lambda length: length < size, lengths))]
    own_start = job("own", "").partition("own")[0] + "own"

    def text(stale: set[str], sent: list[str], own: str = "") -> str:
        return head + "".join([job(name, "5s" if name in stale else "30s") for name in sent]) + own + tail

    def create(cluster: Cluster, name: str) -> None:
        body = {"metadata": labelled(name), "data": {form: text(set(), names)}}
        cluster.client("portal").create(CONFIG_MAPS, body).check()

    def write(number: int) -> dict[str, object]:
        stale = {names[(number + third * len(names) // 3) % len(names)] for third in range(3)}
        # A line that differs is a new line, which anyone may add. So there a stale job is one that is left out.
        sent = [] if only_own else [name for name in names if form != "lines" or name not in stale]
        return {"data": {form: text(stale, sent, job("own", f"{number + 1}m"))}}

    def parted(config_map: dict[str, dict[str, str]]) -> tuple[str, str, str]:
        return config_map["data"][form].removesuffix(tail).partition(own_start)

    return Workload(
        f"{form}-{size}{'-own' if only_own else ''}",
        "configmaps",
        CONFIG_MAPS,
        _RULES,
        1,
        create,
        write,
        lambda config_map: parted(config_map)[0],
        lambda config_map: parted(config_map)[2],
    )


def merge_cpu(bench: Bench, key: str) -> list[Result]:
    """No document is kept from one review to the next, so each write is the first to its document."""
    title = "CPU for a partly stripped write to a split YAML document of 1 MB"
    cases = [
        ("yaml", title, document("yaml", MEGABYTE), 2),
        ("own", "The same, if the writer leaves out all parts but its own", document("yaml", MEGABYTE, True), None),
        ("json", "The same as the first, for 1 MB of JSON", document("json", MEGABYTE), None),
        ("lines", "The same as the first, for 1 MB of lines", document("lines", MEGABYTE), None),
    ]
    batches = {name: bench.batches(workload, 1) for name, _, workload, _ in cases}
    stored = json.loads(batches["yaml"][0][0])["request"]["oldObject"]["data"]["yaml"]
    ours: dict[str, list[float]] = {name: [] for name in batches}
    passes = []
    with serving(bench.cluster, cases[0][2].policy(), register=False) as keeper:
        server = Server.of(keeper)
        with closing(server.connect()) as connection:
            for number in range(ROUNDS + 1):  # the first only warms up
                passes.append(_one_pass(stored) * 1e3)
                for name, _, workload, _ in cases:
                    ours[name].append(cpu_per_review(workload, server, connection, batches[name][number]) * 1e3)
        check_audit(keeper, [batch for each in batches.values() for batch in each])
    baseline = Series("`yaml.parse`", [round(each, 1) for each in passes[1:]])
    return [
        Ratio(
            f"{key}/{name}", measure, "ms", Series(FIELDKEEPER, [round(x, 1) for x in ours[name][1:]]), baseline, limit
        )
        for name, measure, _, limit in cases
    ]


def _one_pass(text: str) -> float:
    start = time.process_time()
    for _ in yaml.parse(text, yaml.CSafeLoader):
        pass
    return time.process_time() - start


def in_time(bench: Bench, key: str) -> list[Result]:
    """A split value has no proof, so a late answer would let the overwrite be stored."""
    small, large = document("yaml", MEGABYTE // 10), document("yaml", MEGABYTE)
    with serving(bench.cluster, small.policy()):
        return [
            _at_once(bench, f"{key}/ten", "Ten writes at once to split documents of 100 KB", small, 10),
            _at_once(bench, f"{key}/one", "One write to a split document of 1 MB", large, 1),
        ]


def _at_once(bench: Bench, key: str, measure: str, workload: Workload, writers: int) -> Result:
    cluster, operator, together = bench.cluster, bench.cluster.client("operator"), threading.Barrier(writers)
    names = [f"{key.replace('/', '-')}-{number}" for number in range(writers)]
    for name in names:
        workload.create(cluster, name)
    protected = workload.protected(operator.get(f"{CONFIG_MAPS}/{names[0]}").check())
    tries, failed_before = bench.scaled(TRIES), cluster.metric(FAILED_CALLS)

    def write(name: str, patch: dict[str, object]) -> tuple[bool, float]:
        together.wait(60)
        start = time.perf_counter()
        stored = operator.patch(f"{CONFIG_MAPS}/{name}", patch).check()
        seconds = time.perf_counter() - start
        whole = workload.protected(stored) == protected and workload.delivered(stored) == workload.delivered(patch)
        return whole, seconds

    with ThreadPoolExecutor(writers) as pool:
        patches = map(workload.write, range(tries))
        answers = [answer for patch in patches for answer in pool.map(write, names, [patch] * writers)]
    time_outs = int(cluster.metric(FAILED_CALLS) - failed_before)
    lost, slowest = sum(not whole for whole, _ in answers), max(seconds for _, seconds in answers)
    found = f"{len(answers)} writes: {lost} lost a value, {time_outs} time-outs, the slowest took {slowest:.2f} s"
    return Count(key, measure, found, "no value lost", not (lost or time_outs))
