"""Random writes on the real API server under `failurePolicy: Protect`, each with a pod and without one."""

import pytest

from tools.harness import outage

SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.extended) for seed in range(2, 5))]


@pytest.mark.parametrize("seed", SEEDS)
def test_of_ordinary_writes_no_rightful_one_is_refused_and_nine_in_ten_of_the_others_are(cluster, name, seed):
    tally = outage.play(cluster, name, outage.USUAL, 75, seed, hostile=False)
    assert tally.held_up == []
    assert tally.called_twice == []
    assert min(tally.allowed, tally.stopped) > 50
    assert tally.proven >= 0.9 * tally.stopped, tally.missed


@pytest.mark.parametrize("seed", SEEDS)
def test_no_write_that_a_pod_would_allow_is_refused_whatever_the_policies_and_the_writers(cluster, name, seed):
    tally = outage.play(cluster, name, outage.USUAL | outage.UNUSUAL, 25, seed, hostile=True)
    assert tally.held_up == []
    # Once a pod has taken back all of a write, an earlier webhook's edit can look like the writer's own.
    assert [write for write in tally.called_twice if not write.invites_meddling] == []
    assert min(tally.allowed, tally.proven) > 50
