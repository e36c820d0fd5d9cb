"""Every pod of a release is killed amid steady writes, under `failurePolicy: Fail`."""

from tests.support.traffic import assert_protected
from tools.harness.traffic import Traffic


def test_no_value_is_lost_and_no_owner_s_change_fails(release, name):
    release.install(defaultPolicy={"action": "Strip", "failurePolicy": "Fail"})
    release.start()
    traffic = Traffic(release.cluster, name)
    with traffic.running():
        assert_protected(traffic.count())
        with traffic.counting() as tally:
            release.kill_all()
            traffic.wait(30)
            release.start()
        assert (tally.lost, tally.locked_out) == (0, 0)
        assert {failure.partition(":")[0] for failure in tally.failed} == {"operator"}
        assert len(tally.failed) >= 30 * len(traffic.names) // 2
        assert_protected(traffic.count())
