"""Under Ignore no write fails while Fieldkeeper is away. Under Protect and Fail no value is lost."""

import pytest

from tests.support.processes import assert_all_end, descendants
from tests.support.traffic import assert_protected, assert_recovers

each_failure_policy = pytest.mark.parametrize("failure_policy", ["Protect", "Ignore", "Fail"])


def assert_kept_its_promise(tally, failure_policy):
    assert tally.locked_out == 0
    if failure_policy == "Ignore":
        assert tally.failed == []
    else:
        assert tally.lost == 0


@each_failure_policy
def test_a_killed_worker_is_replaced(cluster, serve, labels_policy, steady_writes, failure_policy):
    keeper = serve(labels_policy(failurePolicy=failure_policy))
    traffic = steady_writes(cluster)
    for _ in range(2):
        with traffic.counting() as tally:
            [worker] = descendants(keeper.process.pid)
            worker.kill()
            assert_all_end([worker])
            keeper.process.wait_until(lambda: keeper.ops("/readyz")[0] == 200)
        assert_kept_its_promise(tally, failure_policy)
        assert_recovers(traffic)


@each_failure_policy
def test_the_whole_server_is_killed_and_comes_back(cluster, serve, labels_policy, steady_writes, failure_policy):
    keeper = serve(labels_policy(failurePolicy=failure_policy))
    traffic = steady_writes(cluster)
    with traffic.counting() as tally:
        keeper.process.kill()
        traffic.wait(10)
        keeper.start()
    assert tally.lost or tally.failed, "the outage was not felt"
    assert_kept_its_promise(tally, failure_policy)
    assert_recovers(traffic)


def test_no_value_is_lost_while_the_api_server_restarts(private_cluster, serve, labels_policy, steady_writes):
    serve(labels_policy(), on=private_cluster)
    traffic = steady_writes(private_cluster)
    with traffic.counting() as tally:
        private_cluster.restart_api_server()
    assert tally.failed, "the restart was not felt"
    assert [failure for failure in tally.failed if "webhook" in failure] == []
    assert (tally.lost, tally.locked_out) == (0, 0)
    assert_protected(traffic.count())
