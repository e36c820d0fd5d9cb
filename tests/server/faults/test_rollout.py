import random
from contextlib import closing

from tests.support.traffic import assert_protected
from tools.harness.relay import Relay
from webhook.sandbox import free_port


def test_no_write_fails_when_the_replicas_stop_in_turn(cluster, serve, labels_policy, steady_writes):
    # Under Fail, a call that goes wrong is a failed write, and cannot hide.
    replicas = [serve(labels_policy(failurePolicy="Fail"), register=False) for _ in range(2)]
    endpoints, port, choice = list(replicas), free_port(), random.Random(0).choice
    with closing(Relay(("127.0.0.1", port), lambda: ("127.0.0.1", choice(list(endpoints)).port))):
        replicas[0].register(replicas[0].configurations(url=f"https://127.0.0.1:{port}"))
        traffic = steady_writes(cluster, namespaces=4, pause=0)
        with traffic.counting() as tally:
            for replica in replicas * 2:
                endpoints.remove(replica)  # as with kube-proxy, the open connections stay
                traffic.wait(10)  # the preStop sleep
                assert replica.process.stop() == 0
                traffic.wait(10)
                replica.start()
                endpoints.append(replica)
        assert_protected(tally)
        assert all(replica.audit(at_least=1) for replica in replicas)
