"""The server as a process: its routes, its start and its stop."""

import http.client
import signal
import socket
import subprocess
from contextlib import closing

import pytest

from tests.support.processes import descendants
from tests.support.reviews import encoded, theft
from webhook.sandbox import Fieldkeeper, wait_for
from webhook.sandbox.fieldkeeper import COMMAND

POLICY = """\
apiVersion: fieldkeeper.dev/v1alpha1
kind: OwnershipPolicy
metadata: {name: labels}
spec:
  action: Strip
  match: {resources: [configmaps]}
  rules: [{labels: ["*"]}]
"""


def test_a_review_may_come_in_chunks_or_after_a_100_continue(keeper, post):
    body = encoded(theft())
    plain = post(keeper, body, "/mutate?timeout=2s")
    assert plain[1]["patchType"] == "JSONPatch"
    assert post(keeper, iter([body[:100], body[100:]])) == plain
    assert post(keeper, body, headers={"Expect": "100-continue"}) == plain


def test_each_port_has_only_its_own_routes(keeper, post, connect):
    assert [keeper.ops(path)[0] for path in ("/healthz", "/readyz", "/metrics", "/mutate")] == [200, 200, 200, 404]
    assert keeper.metric("fieldkeeper_policies_loaded") == 1
    assert post(keeper, theft(), "/metrics")[0] == 404
    with closing(connect(keeper)) as connection:
        connection.request("GET", "/mutate")
        assert connection.getresponse().status == 405


@pytest.mark.parametrize(
    ("path", "body", "headers", "fate"),
    [
        ("/mutate", encoded(theft()), {}, "keep-alive"),
        ("/mutate", encoded(theft()), {"Connection": "close"}, "close"),
        ("/mutate", b"{", {}, "close"),
        ("/probe", encoded(theft()), {}, "keep-alive"),
        ("/probe", b"{", {}, "close"),
        ("/probe/paths", encoded(theft()), {}, "close"),
    ],
    ids=["review", "last review", "bad review", "probe", "bad probe", "path trial"],
)
def test_a_connection_ends_if_its_answer_says_so(keeper, connect, path, body, headers, fate):
    with closing(connect(keeper)) as connection:
        connection.request("POST", path, body, headers)
        with closing(http.client.HTTPResponse(connection.sock)) as reply:  # it leaves the socket open
            reply.begin()
            reply.read()
        assert reply.getheader("Connection") == fate
        if fate == "keep-alive":
            connection.sock.sendall(b"GET /mutate HTTP/1.1\r\nHost: x\r\n\r\n")
        assert connection.sock.recv(12) == (b"HTTP/1.1 405" if fate == "keep-alive" else b"")


def test_sigterm_lets_a_review_finish_and_closes_idle_connections(start, connect):
    keeper, body = start(), encoded(theft())
    with closing(connect(keeper)) as idle, closing(connect(keeper)) as busy:
        idle.request("POST", "/mutate", body)
        idle.getresponse().read()
        busy.request("POST", "/mutate", body[:10], {"Content-Length": str(len(body))})
        keeper.process.send(signal.SIGTERM)
        wait_for("unreadiness", lambda: keeper.ops("/readyz") == (503, "stopping\n"))
        assert idle.sock.recv(1) == b""
        busy.send(body[10:])
        reply = busy.getresponse()
        assert (reply.status, reply.getheader("Connection")) == (200, "close")
    assert keeper.process.wait() == 0
    assert len(keeper.audit()) == 2
    assert "WARNING" not in keeper.process.output()


def test_a_superseded_server_closes_connections_and_runs_its_last_work_before_it_stops(start, connect, tmp_path):
    hooks = """
import logging, webhook.server.runtime as m
Runtime = m.Runtime
m.Runtime = lambda *args: Runtime(*args, superseded=lambda: True, on_stop=[lambda: logging.warning("last work")])
"""
    (tmp_path / "sitecustomize.py").write_text(hooks)
    keeper = start(env={"PYTHONPATH": str(tmp_path)})
    with closing(connect(keeper)) as connection:
        connection.request("POST", "/mutate", encoded(theft()))
        reply = connection.getresponse()
        assert (reply.status, reply.getheader("Connection")) == (200, "close")
    assert keeper.process.stop() == 0
    assert keeper.process.output().count("last work") == 1


def test_no_write_is_judged_before_the_clusters_policies_are_known(cluster, post):
    """Under `Fail`, an answer by the files' policies alone would let a write through unchecked."""
    kubeconfig = cluster.kubeconfig(cluster.service_account("default/no-rights"))
    flags = ["--watch", f"--kubeconfig={kubeconfig}", "--url=https://127.0.0.1:1", f"--ca-file={cluster.ca_file}"]
    keeper = Fieldkeeper(cluster, [], flags)
    keeper.ops = lambda _path: Fieldkeeper.ops(keeper, "/healthz")  # so that `start` does not wait for readiness
    keeper.start()
    with keeper.process:
        assert post(keeper, theft()) == (503, "not ready: waiting for the first list of policies\n")


def test_sighup_restarts_nothing(keeper, post):
    workers = descendants(keeper.process.pid)
    keeper.process.send(signal.SIGHUP)
    for worker in workers:
        worker.send_signal(signal.SIGHUP)
    assert post(keeper, theft())[0] == 200
    assert descendants(keeper.process.pid) == workers


def test_audit_lines_go_to_standard_output_by_default(start, post):
    keeper = start(flags=["--audit-log=-"])
    post(keeper, theft())
    wait_for("the line", lambda: '"decision":"stripped"' in keeper.process.output())


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--tls-cert=missing.crt", "cannot read missing.crt: No such file"),
        ("--tls-key=policy.yaml", "its unencrypted key, in PEM"),
        ("--client-ca=policy.yaml", "holds no PEM certificate"),
        ("--audit-log=no/folder/audit.jsonl", "cannot write to no/folder/audit.jsonl"),
        ("--bind=8443", "takes HOST:PORT"),
        ("--ops-bind=127.0.0.1:{taken}", "Address already in use"),
        ("--policy=missing.yaml", "missing.yaml: No such file"),
    ],
)
def test_a_bad_flag_ends_the_command_with_its_cause(cluster, tmp_path, flag, cause):
    (tmp_path / "policy.yaml").write_text(POLICY)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run_serve(cluster, tmp_path, flag.format(taken=taken.getsockname()[1]))
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert cause in done.stderr


def test_a_bad_policy_is_refused_with_the_message_of_lint(cluster, tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY.replace("Strip", "Stirp"))
    linted = subprocess.run([*COMMAND, "lint", "policy.yaml"], cwd=tmp_path, capture_output=True, text=True)
    served = run_serve(cluster, tmp_path)
    assert linted.stderr.startswith("policy.yaml:5: spec.action:")
    assert (linted.returncode, served.returncode) == (1, 1)
    assert linted.stderr in served.stderr


def run_serve(cluster, folder, *flags):
    good = [f"--tls-cert={cluster.cert_file}", f"--tls-key={cluster.key_file}"]
    command = [*COMMAND, "serve", "--policy=policy.yaml", "--bind=127.0.0.1:0", "--ops-bind=127.0.0.1:0", *good, *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
