import json

import psutil
import pytest

from tools.harness.local_webhook import local_webhook
from tools.harness.traffic import Traffic
from webhook.sandbox import OLDEST_KUBERNETES, SandboxError, registered, wait_for
from webhook.sandbox.registration import MUTATING, VALIDATING, client_config, webhook_configuration


def test_everything_listens_on_loopback_only(cluster):
    for program in cluster.etcd, cluster.api_server:
        sockets = psutil.Process(program.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_writer_s_short_name_is_its_field_manager(cluster, name):
    created = cluster.client("portal").create("/api/v1/namespaces", {"metadata": {"name": name}}).check()
    assert [entry["manager"] for entry in created["metadata"]["managedFields"]] == ["portal"]


def test_a_service_account_has_a_real_token_and_only_the_rights_that_it_is_given(cluster, name):
    user = cluster.service_account(f"{name}/robot")
    identity = json.loads(cluster.kubectl("auth", "whoami", "-o", "json", user=user).stdout)["status"]["userInfo"]
    assert identity["username"] == f"system:serviceaccount:{name}:robot"
    assert cluster.client(user).get("/api/v1/namespaces").code == 403
    cluster.service_account(user, "cluster-admin")
    wait_for("its rights", lambda: cluster.client(user).get("/api/v1/namespaces").ok)


def test_a_watch_sees_a_write(cluster, namespace):
    config_maps = f"/api/v1/namespaces/{namespace}/configmaps"
    version = cluster.admin.get(config_maps).check()["metadata"]["resourceVersion"]
    cluster.admin.create(config_maps, {"metadata": {"name": "seen"}}).check()
    event = next(cluster.admin.watch(config_maps, resourceVersion=version))
    assert (event["type"], event["object"]["metadata"]["name"]) == ("ADDED", "seen")


@pytest.mark.parametrize("kind", [MUTATING, VALIDATING])
def test_a_webhook_is_in_force_from_the_first_write_after_registering_to_the_last_before_leaving(cluster, name, kind):
    warning = 'naïve "quotes" and a \\'

    def warn(path, body):
        review = json.loads(body)
        response = {"uid": review.pop("request")["uid"], "allowed": True, "warnings": [warning]}
        return json.dumps({**review, "response": response}).encode()

    def write():
        return cluster.admin.create("/api/v1/namespaces", {"metadata": {"name": name}}, dryRun="All").warnings

    rule = {"operations": ["CREATE"], "apiGroups": [""], "resources": ["namespaces"]}
    with local_webhook(cluster, warn) as url:
        for _ in range(5):
            with registered(cluster, webhook_configuration(name, client_config(cluster, url), rule, kind)):
                assert write() == [warning]
            assert write() == []


def test_traffic_counts_every_overwrite_when_nothing_protects_the_label(cluster, name):
    traffic = Traffic(cluster, name)
    with traffic.running():
        tally = traffic.count(10)
    assert tally.lost >= 20
    assert (tally.failed, tally.stripped, tally.locked_out) == ([], 0, 0)


def test_a_restart_keeps_the_data_and_takes_new_flags_and_a_bad_flag_is_reported(private_cluster):
    cluster = private_cluster
    cluster.admin.create("/api/v1/namespaces", {"metadata": {"name": "kept"}}).check()
    cluster.flags.append("--runtime-config=batch/v1=false")
    cluster.restart_api_server()
    assert cluster.admin.get("/api/v1/namespaces/kept").ok
    assert cluster.admin.get("/apis/batch/v1/jobs").code == 404

    cluster.flags.append("--no-such-flag")
    with pytest.raises(SandboxError, match="unknown flag: --no-such-flag"):
        cluster.restart_api_server()


@pytest.mark.extended
def test_the_oldest_kubernetes_can_be_chosen(new_cluster):
    assert new_cluster(OLDEST_KUBERNETES).admin.get("/version").body["gitVersion"] == f"v{OLDEST_KUBERNETES}"
