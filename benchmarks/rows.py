"""The rows of the benchmark, by the name that selects each."""

from collections.abc import Callable
from functools import partial

from benchmarks import breakdown, calls, concurrency, cpu, documents, latency, memory, outage, plan, workloads
from benchmarks.bench import Bench
from benchmarks.results import Result

ROWS: dict[str, Callable[[Bench, str], list[Result]]] = {
    "namespace": partial(
        cpu.beside_opa, workload=workloads.NAMESPACE, title="Namespace", batch=cpu.NAMESPACES_A_ROUND, limit=0.65
    ),
    "older-namespace": partial(
        cpu.beside_opa,
        workload=workloads.OLDER_NAMESPACE,
        title="Namespace with no record yet",
        batch=cpu.NAMESPACES_A_ROUND,
        limit=0.8,
    ),
    "deployment": partial(cpu.beside_opa, workload=workloads.DEPLOYMENT, title="Deployment", batch=60, limit=0.35),
    "configmap": partial(cpu.beside_opa, workload=workloads.CONFIG_MAP, title="1 MB ConfigMap", batch=5, limit=0.25),
    "calls": calls.unrelated_writes,
    "owner-calls": calls.owners_writes,
    "outage": outage.refusals,
    "latency": latency.added_latency,
    "mix": latency.mixed_writes,
    "breakdown": breakdown.owners_write,
    "document": documents.merge_cpu,
    "documents-in-time": documents.in_time,
    "policies": cpu.many_policies,
    "labels": partial(cpu.ten_times, sized=workloads.many_labels, what="labels", size=1000, batch=2),
    "keyed-list": partial(
        cpu.ten_times, sized=partial(workloads.long_list, "keyed"), what="items of a keyed list", size=1000, batch=1
    ),
    "split-list": partial(
        cpu.ten_times, sized=partial(workloads.long_list, "split"), what="items of a split list", size=1000, batch=2
    ),
    "managers": partial(cpu.ten_times, sized=workloads.many_managers, what="managers", size=15, batch=3),
    "memory": memory.pod_memory,
    "writers": concurrency.concurrent_writers,
    "plan": plan.large_rollout,
}
