"""What each webhook adds to a label PATCH: the writer's wait, and for a mix of writes the webhook's CPU too."""

import statistics
from collections.abc import Callable

from benchmarks.bench import ROUNDS, Bench
from benchmarks.results import FIELDKEEPER, OPA, TUNED_OPA, Count, Ratio, Result, Series
from benchmarks.routes import FLOOR, NO_WEBHOOK, OWN, STALE, Round, routes

WRITES = 160
"""Of each kind, down each route, in a round."""
MIX, MIXES = [OWN] * 19 + [STALE], 10

_FLOOR_TITLE = "The API server's floor for that"
_Statistic = Callable[[list[float]], float]


def added_latency(bench: Bench, key: str) -> list[Result]:
    with routes(bench.cluster, key) as through:
        rounds = [through.play([OWN, STALE] * bench.scaled(WRITES)) for _ in range(ROUNDS)]
    results: list[Result] = []
    for kind, title, limit in (OWN, "an owner's PATCH of its own label", 0.5), (STALE, "a stripped PATCH", 1.4):
        ours, floor, theirs = (_added(rounds, route, statistics.median, kind) for route in (FIELDKEEPER, FLOOR, OPA))
        # One round has too few writes for a 99th percentile, and all of them too few to hold it to a target.
        tails = {route: _p99(rounds, route, kind) - _p99(rounds, NO_WEBHOOK, kind) for route in (FIELDKEEPER, OPA)}
        found = "; ".join(f"{route}: {seconds * 1e6:,.0f} µs" for route, seconds in tails.items())
        results += [
            Ratio(f"{key}/{kind}", f"Latency added to {title}, p50", "µs", ours, theirs, limit),
            Count(f"{key}/{kind}/p99", "The same, p99 of all rounds", found, "", True),
            Ratio(f"{key}/{kind}/floor", _FLOOR_TITLE, "µs", floor, theirs, None),
        ]
    return results


def mixed_writes(bench: Bench, key: str) -> list[Result]:
    kinds, names = MIX * bench.scaled(MIXES), (FIELDKEEPER, OPA, TUNED_OPA)
    with routes(bench.cluster, key, with_tuned=True) as through:
        rounds = [through.play(kinds) for _ in range(ROUNDS)]
    wait, opa_wait, tuned_wait = (_added(rounds, route, statistics.fmean, OWN, STALE) for route in names)
    floor = _added(rounds, FLOOR, statistics.fmean, OWN, STALE)
    cpu, opa_cpu, tuned_cpu = (
        Series(name, [round(each.cpu_seconds[name] / len(kinds) * 1e6, 1) for each in rounds]) for name in names
    )
    title, tuned = "95 owners' writes to 5 stale ones", "The same, with OPA's runtime tuned"
    return [
        Ratio(f"{key}/latency", f"Mean latency added to {title}", "µs", wait, opa_wait, 0.55),
        Ratio(f"{key}/latency/tuned", tuned, "µs", wait, tuned_wait, 0.55),
        Ratio(f"{key}/latency/floor", _FLOOR_TITLE, "µs", floor, opa_wait, None),
        Ratio(f"{key}/cpu", f"The webhook's CPU per write, for {title}", "µs", cpu, opa_cpu, None),
        Ratio(f"{key}/cpu/tuned", tuned, "µs", cpu, tuned_cpu, 0.1),
    ]


def _added(rounds: list[Round], route: str, statistic: _Statistic, *kinds: str) -> Series:
    added = [statistic(each.times(route, *kinds)) - statistic(each.times(NO_WEBHOOK, *kinds)) for each in rounds]
    return Series(route, [round(seconds * 1e6, 1) for seconds in added])


def _p99(rounds: list[Round], route: str, kind: str) -> float:
    times = [seconds for each in rounds for seconds in each.times(route, kind)]
    return statistics.quantiles(times, n=100, method="inclusive")[98]
