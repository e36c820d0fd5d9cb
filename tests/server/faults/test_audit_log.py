"""Whatever happens to the audit log, decisions go on, and each line is written or counted as dropped."""

import json
import os
import resource
import threading

import psutil

from tests.support.processes import descendants
from tests.support.traffic import assert_protected
from tools.harness.traffic import NAMESPACES
from webhook.sandbox import wait_for

WRITTEN, DROPPED = "fieldkeeper_audit_lines_total", "fieldkeeper_audit_dropped_total"


def assert_all_accounted_for(keeper):
    def all_counted():
        stripped = keeper.metric("fieldkeeper_decisions_total", decision="stripped")
        return stripped == keeper.metric(WRITTEN) + keeper.metric(DROPPED)

    wait_for("each line to be written or counted as dropped", all_counted)


def whole_lines(data):
    """Those that parse, and the count of those that do not."""
    lines = []
    for line in data.splitlines():
        if line.endswith(b"}]}") and line.count(b'"schema"') == 1:
            lines.append(json.loads(line))
    return lines, len(data.splitlines()) - len(lines)


def test_with_a_full_disk_every_line_is_counted_as_dropped(cluster, serve, labels_policy, steady_writes, tmp_path):
    log = tmp_path / "audit.jsonl"
    log.symlink_to("/dev/full")  # every write fails with "No space left on device"
    keeper = serve(labels_policy(failurePolicy="Fail"), audit_log=log)
    traffic = steady_writes(cluster)
    tally = traffic.count()
    assert_protected(tally)
    wait_for("the dropped lines", lambda: keeper.metric(DROPPED) >= tally.stripped)
    wait_for("the complaint", lambda: "No space left on device" in keeper.process.output())
    assert keeper.metric(WRITTEN) == 0
    assert keeper.ops("/readyz")[0] == 200

    log.unlink()
    assert keeper.audit(at_least=10)
    traffic.stop()
    assert_all_accounted_for(keeper)


def test_a_disk_that_fills_within_a_line_spoils_no_other(cluster, serve, labels_policy, steady_writes):
    keeper = serve(labels_policy(failurePolicy="Fail"))
    [worker] = descendants(keeper.process.pid)
    worker.rlimit(psutil.RLIMIT_FSIZE, (10_001, resource.RLIM_INFINITY))
    traffic = steady_writes(cluster)
    with traffic.counting() as tally:
        wait_for("the disk to fill", lambda: keeper.metric(DROPPED) > 10)
        before = keeper.metric(WRITTEN)
        worker.rlimit(psutil.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        wait_for("the log to go on", lambda: keeper.metric(WRITTEN) > before + 10)
    assert_protected(tally)
    traffic.stop()
    assert_all_accounted_for(keeper)
    lines, cut = whole_lines(keeper.audit_log.read_bytes())
    assert len(lines) == keeper.metric(WRITTEN)
    assert cut <= 1


def test_a_stalled_reader_holds_up_no_write(cluster, serve, labels_policy, steady_writes, name, tmp_path):
    os.mkfifo(pipe := tmp_path / "audit")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    keeper = serve(labels_policy(failurePolicy="Fail"), audit_log=pipe)
    traffic = steady_writes(cluster)

    def annotated(value):  # for long lines, which fill the pipe and the server's own queue soon
        return {"metadata": {"name": name, "annotations": {f"key-{n}": value * 256 for n in range(200)}}}

    cluster.client("portal").create(NAMESPACES, annotated("a")).check()
    with traffic.counting() as tally:
        wait_for(
            "the queue to fill",
            lambda: (
                cluster.client("rival").patch(f"{NAMESPACES}/{name}", annotated("b")).check() and keeper.metric(DROPPED)
            ),
            120,
        )
        assert keeper.ops("/healthz")[0] == keeper.ops("/readyz")[0] == 200
    assert_protected(tally)

    os.set_blocking(reader, True)
    received = []
    with open(reader, "rb") as stream:
        resumed = threading.Thread(target=lambda: received.append(stream.read()), daemon=True)
        resumed.start()
        assert_protected(traffic.count())
        traffic.stop()
        assert_all_accounted_for(keeper)
        written = keeper.metric(WRITTEN)
        keeper.process.stop()
        resumed.join()
    lines, cut = whole_lines(received[0])
    assert (len(lines), cut) == (written, 0)


def test_a_rotated_log_is_reopened_and_no_line_is_lost(cluster, serve, labels_policy, steady_writes):
    keeper = serve(labels_policy(failurePolicy="Fail"))
    log, traffic = keeper.audit_log, steady_writes(cluster)
    with traffic.counting() as tally:
        for number, create in enumerate([False, True]):  # logrotate's two ways to rename
            keeper.audit(at_least=5)
            log.rename(log.with_suffix(f".{number}"))
            if create:
                log.touch()
        keeper.audit(at_least=5)
    assert_protected(tally)
    traffic.stop()
    assert_all_accounted_for(keeper)
    lines, cut = whole_lines(b"".join(file.read_bytes() for file in log.parent.glob("audit.*")))
    assert (len(lines), cut, keeper.metric(DROPPED)) == (keeper.metric(WRITTEN), 0, 0)


def test_a_log_that_is_truncated_in_place_goes_on_from_its_start(cluster, serve, labels_policy, steady_writes):
    keeper = serve(labels_policy(failurePolicy="Fail"))
    traffic = steady_writes(cluster)
    [first, *_] = keeper.audit(at_least=5)
    with traffic.counting() as tally:
        os.truncate(keeper.audit_log, 0)
    assert_protected(tally)
    assert first not in keeper.audit(at_least=5)
    assert keeper.audit_log.read_bytes().startswith(b"{")
