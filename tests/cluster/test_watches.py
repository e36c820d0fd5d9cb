"""The watches survive what the way to the API server can do to them."""

import json
from contextlib import closing

import psutil
import pytest

from tests.support.writers import guard, is_protected, new_namespace
from tools.harness.relay import Relay
from tools.harness.release import NAME, NAMESPACE
from webhook.cluster.mirror import Mirror
from webhook.kube.connection import connect
from webhook.kube.errors import ApiError
from webhook.kube.resources import NAMESPACES
from webhook.kube.watch import Selection
from webhook.sandbox import free_port, wait_for


def test_a_pod_waits_for_its_first_list_and_outlives_a_silent_watch_a_restart_and_its_worker(release, name, tmp_path):
    cluster, port = release.cluster, free_port()
    release.install(defaultPolicy={"enabled": False})
    release.apply(guard("labels"))
    path = new_namespace(cluster, name)
    kubeconfig = json.loads(cluster.kubeconfig(cluster.service_account(f"{NAMESPACE}/{NAME}")).read_text())
    kubeconfig["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{port}"
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))

    pod = release.launch(kubeconfig=tmp_path / "kubeconfig")
    pod.wait_for_log("cannot reach the cluster")
    assert pod.passes("livenessProbe")
    assert not pod.ready()

    with closing(Relay(("127.0.0.1", port), lambda: ("127.0.0.1", cluster.port))) as relay:
        pod.process.wait_until(pod.ready)
        release.endpoints.append(pod)
        wait_for("Strip", lambda: is_protected(cluster, path))

        relay.freeze()
        release.apply(guard("labels", action="Audit"))
        wait_for("the change behind the silent watch", lambda: not is_protected(cluster, path))
        pod.wait_for_log("timed out")

        cluster.api_server.kill()
        assert pod.ready(), "what it knew stays in force"
        cluster.start_api_server()
        release.apply(guard("labels"))
        release.condition("labels")
        wait_for("the change after the restart", lambda: is_protected(cluster, path))

        [worker] = psutil.Process(pod.process.pid).children()
        worker.kill()
        release.apply(guard("labels", ["namespaces", "configmaps"]))
        release.condition("labels")
        wait_for("the new worker", lambda: is_protected(cluster, path))


def test_a_watch_that_is_too_old_is_followed_by_a_new_list(new_cluster):
    cluster = new_cluster(flags=["--watch-cache=false", "--etcd-compaction-interval=200ms"])
    client = connect(str(cluster.kubeconfig()))
    cluster.admin.create("/api/v1/namespaces", {"metadata": {"name": "doomed"}}).check()
    mirror = Mirror(client, Selection(NAMESPACES), lambda item: item["metadata"]["resourceVersion"], lambda: None)
    mirror.follow()
    listed = cluster.admin.get("/api/v1/namespaces").check()["metadata"]["resourceVersion"]

    doomed = cluster.admin.delete("/api/v1/namespaces/doomed").check()
    cluster.admin.put("/api/v1/namespaces/doomed/finalize", doomed | {"spec": {}}).check()
    new_namespace(cluster, "missed")
    newer = str(int(listed) + 1)
    exact = {"resourceVersion": newer, "resourceVersionMatch": "Exact"}
    wait_for("a compaction", lambda: cluster.admin.get("/api/v1/namespaces", **exact).code == 410)
    with pytest.raises(ApiError, match="too old"):
        next(client.watch(NAMESPACES, since=listed, seconds=5))

    mirror.follow()
    assert "missed" not in mirror.items
    mirror.follow()
    assert "missed" in mirror.items
    assert "doomed" not in mirror.items
