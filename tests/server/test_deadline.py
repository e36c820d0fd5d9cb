"""A write that is not answered in time is called late everywhere, and ends as its failurePolicy says."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import gevent
import pytest

from tests.support.processes import descendants
from tests.support.reviews import OPERATOR, encoded, labelled, review, theft
from webhook.sandbox import policy, wait_for
from webhook.server.bodies import MEDIUM_BODY
from webhook.server.deadline import Deadline
from webhook.server.threads import WorkThread

DECISIONS, ERRORS = "fieldkeeper_decisions_total", "fieldkeeper_errors_total"
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.mark.parametrize(
    ("query", "seconds"),
    [("timeout=2s", 2), ("a=b&timeout=0.5s", 0.5), ("", 30), ("timeout=soon", 30), ("timeout=999s", 30)],
)
def test_the_time_out_is_the_one_in_the_url_less_a_margin(query, seconds):
    deadline = Deadline({"QUERY_STRING": query})
    assert deadline.timeout == seconds
    assert deadline.remaining() <= seconds * 7 / 8


def test_the_time_runs_from_the_arrival_and_ends_when_the_caller_hangs_up():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as caller:
        connection, _ = listener.accept()
        with connection:
            caller.sendall(b"POST")
            time.sleep(0.2)  # the request lies unread
            deadline = Deadline({"QUERY_STRING": "timeout=24s", "gunicorn.socket": connection})
            assert 0 < deadline.remaining() < 21 - 0.15
            assert not deadline.passed()
            caller.close()
            wait_for("the hang-up", deadline.passed, 10)


@pytest.mark.parametrize(
    ("action", "failure_policy", "user", "allowed"),
    [
        ("Strip", "Ignore", OPERATOR, True),
        ("Deny", "Ignore", OPERATOR, True),
        ("Strip", "Fail", OPERATOR, False),
        ("Strip", "Fail", "alice", True),
        ("Audit", "Fail", OPERATOR, True),
    ],
)
def test_a_review_past_its_deadline_is_not_judged(make_app, monkeypatch, action, failure_policy, user, allowed):
    monkeypatch.delattr("webhook.server.reviewer.decide")
    app, observed = make_app(action, failurePolicy=failure_policy), []
    app.runtime.observers.append(lambda _, decision: observed.append(str(decision.outcome)))
    status, answer = app.post(theft(user=user), "/mutate?timeout=0s")
    assert (status, answer["allowed"], "patch" in answer) == (200, allowed, False)
    assert "in time" in json.dumps(answer)
    [line] = app.audit()
    assert (line["decision"], line["allowed"], line["user"], observed) == ("late", allowed, user, ["late"])
    assert app.metric(DECISIONS, decision="late", policy="labels") == app.metric(DECISIONS) == 1
    assert app.metric(ERRORS, kind="late") == app.metric(ERRORS) == 1


@pytest.mark.parametrize(("path", "allowed"), [("/mutate", True), ("/mutate/closed", False)])
def test_by_default_a_late_review_is_refused_only_by_the_webhook_that_fails_closed(app, path, allowed):
    assert app.post(theft(), f"{path}?timeout=0s")[1]["allowed"] is allowed
    assert [(line["decision"], line["allowed"]) for line in app.audit()] == [("late", allowed)]


def test_a_late_write_that_no_policy_matches_passes_with_no_line(make_app):
    app = make_app(failurePolicy="Fail")
    assert app.post(theft(resource="pods"), "/mutate?timeout=0s")[1]["allowed"]
    assert (app.audit(), app.metric(DECISIONS), app.metric(ERRORS, kind="late")) == ([], 0, 1)


@pytest.mark.parametrize("size", [0, MEDIUM_BODY, 2 * MEDIUM_BODY])
def test_a_namespace_is_looked_up_once_and_on_the_event_loop(make_app, size):
    app, threads = make_app(match={"namespaceSelector": {"matchLabels": {"a": "b"}}}), []
    app.runtime.namespace_labels = lambda _: threads.append(threading.get_ident()) or {"a": "b"}
    assert app.post(encoded(theft()).ljust(size))[1]["patchType"] == "JSONPatch"
    assert threads == [threading.get_ident()]


@pytest.mark.parametrize(("oldest_has_left", "order"), [(15, "abc"), (5, "cba")])
def test_work_is_done_in_order_until_the_oldest_has_waited_half_its_time(oldest_has_left, order):
    thread, done = WorkThread(), []

    def run(name, left):
        deadline = SimpleNamespace(timeout=20, remaining=lambda: left, passed=bool)
        with thread.run(lambda: done.append(name) or name, deadline) as result:
            return result

    runs = [gevent.spawn(run, *each) for each in (("a", oldest_has_left), ("b", 16), ("c", 17))]
    assert ([each.get() for each in runs], "".join(done)) == (list("abc"), order)


def test_reviews_that_are_abandoned_while_they_wait_are_never_judged(held, post):
    keeper = held.start()

    def large(name, query=""):
        return post(keeper, encoded(theft(name=name)).ljust(MEDIUM_BODY), f"/mutate{query}")[1]

    with ThreadPoolExecutor() as pool:
        first = pool.submit(large, "held")
        wait_for("the first review", held.judged)
        answers = list(pool.map(large, "abc", ["?timeout=0.5s"] * 3))
        held.release()
        assert first.result()["patch"] and large("last")["patch"]
    assert [(answer["allowed"], "patch" in answer) for answer in answers] == [(True, False)] * 3
    assert held.judged() == ["held", "last"]
    decisions = {line["name"]: line["decision"] for line in keeper.audit(at_least=5)}
    assert decisions == dict.fromkeys("abc", "late") | {"held": "stripped", "last": "stripped"}


def test_a_large_answer_is_late_unless_it_is_taken_in_time(keeper, post, connect):
    old, new = labelled(portal={"a": "x" * 8_000_000}), labelled(operator={"a": "y"})
    with closing(connect(keeper)) as never_read:
        never_read.request("POST", "/mutate?timeout=2s", encoded(review(old, new, name="unread")))
        [line] = keeper.audit(at_least=1, name="unread")
    assert line["decision"] == "late"
    assert post(keeper, review(old, new, name="read"))[1]["patch"]
    assert [line["decision"] for line in keeper.audit(at_least=1, name="read")] == ["stripped"]


@pytest.mark.parametrize("failure_policy", ["Ignore", "Fail"])
def test_the_log_agrees_with_what_the_api_server_stores(cluster, held, name, failure_policy):
    """A large review is answered at its deadline. A small one holds the event loop until the API server has gone."""
    large, small, unread = f"held-{name}-large", f"held-{name}-small", f"{name}-unread"
    for each in large, small, unread:
        data = {"k": "v" * 10**5} if each == large else {}
        config_map = {"metadata": {"name": each, "labels": {"a": "current"}}, "data": data}
        cluster.client("portal").create(CONFIG_MAPS, config_map).check()
    spec = {"action": "Strip", "failurePolicy": failure_policy, "rules": [{"labels": ["*"]}]}
    keeper = held.start(policy("labels", "configmaps", match={"names": [f"*{name}*"]}, **spec))
    operator, stale = cluster.client("operator"), {"metadata": {"labels": {"a": "stale"}}}

    replies = {each: operator.patch(f"{CONFIG_MAPS}/{each}", stale) for each in (large, small)}
    held.release()
    keeper.audit(at_least=2)

    # As a throttled pod does, the worker stands still while a review waits on an open connection.
    assert operator.patch(f"{CONFIG_MAPS}/{unread}", stale).warnings
    [worker] = descendants(keeper.process.pid)
    worker.suspend()
    try:
        replies[unread] = operator.patch(f"{CONFIG_MAPS}/{unread}", stale)
    finally:
        worker.resume()

    passes = failure_policy == "Ignore"
    for each, reply in replies.items():
        stored = cluster.admin.get(f"{CONFIG_MAPS}/{each}").check()["metadata"]
        [line] = keeper.audit(at_least=1, name=each, decision="late")
        assert (reply.ok, stored["labels"]["a"] == "stale", line["allowed"]) == (passes,) * 3
        assert line["objectUid"] == stored["uid"]
    assert held.judged().count(unread) == 1
    assert (keeper.metric(DECISIONS, decision="late"), keeper.metric(DECISIONS, decision="stripped")) == (3, 1)
