"""What the default, `failurePolicy: Protect`, refuses while no pod answers."""

from benchmarks.bench import Bench
from benchmarks.results import Count, Result
from tools.harness import outage

_ORDINARY_WRITES = 500
_HOSTILE_WRITES = 50
"""These many are played under each set of policies."""


def refusals(bench: Bench, key: str) -> list[Result]:
    every_case = outage.USUAL | outage.UNUSUAL
    ordinary = outage.play(bench.cluster, key, outage.USUAL, bench.scaled(_ORDINARY_WRITES), 0, hostile=False)
    hostile = outage.play(bench.cluster, f"{key}-hostile", every_case, bench.scaled(_HOSTILE_WRITES), 0, hostile=True)
    held_up = len(ordinary.held_up) + len(hostile.held_up)
    return [
        Count(
            f"{key}/allowed",
            "Refused with no pod, of random writes that a pod would allow",
            f"{held_up:,} of {ordinary.allowed + hostile.allowed:,}",
            "none",
            held_up == 0,
        ),
        Count(
            f"{key}/stopped",
            "Refused with no pod, of ordinary writes that a pod would strip or refuse",
            _share(ordinary),
            "at least 9 in 10",
            ordinary.proven >= 0.9 * ordinary.stopped,
        ),
        Count(f"{key}/hostile", "The same, for writers that borrow names and edit claims", _share(hostile), "", True),
    ]


def _share(tally: outage.Tally) -> str:
    return f"{tally.proven:,} of {tally.stopped:,}"
