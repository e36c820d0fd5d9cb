"""Many writers at once, through the API server."""

import time

from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.results import Count, Result
from tools.harness.traffic import Traffic
from webhook.sandbox import serving

WRITERS, SECONDS = 64, 60
# A call to the webhook that fails open may time out without failing the write, and only the API server knows of it.
FAILED_CALLS = "apiserver_admission_webhook_fail_open_count"


def concurrent_writers(bench: Bench, key: str) -> list[Result]:
    cluster, seconds = bench.cluster, bench.scaled(SECONDS)
    traffic = Traffic(cluster, "concurrent", WRITERS // 2, pause=0)
    before = cluster.metric(FAILED_CALLS)
    with serving(cluster, workloads.NAMESPACE.policy()), traffic.running(), traffic.counting(margin=1) as tally:
        time.sleep(seconds)
    time_outs = int(cluster.metric(FAILED_CALLS) - before)
    failed, lost = len(tally.failed), tally.lost + tally.locked_out
    found = f"{tally.writes:,} writes: {time_outs:,} time-outs, {failed:,} failed, {lost:,} values lost"
    met = tally.stripped > 0 and not (time_outs or failed or lost)
    return [Count(key, f"{WRITERS} concurrent writers for {seconds} s", found, "no time-out, no value lost", met)]
