"""The chart's pod at each limit of docs/reference/limits.md stays within its memory. `-s` prints the peaks."""

import base64
import http.client
import json
import re
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support.processes import descendants
from tests.support.reviews import entry, labelled, review
from tools.harness.release import MUTATING, NAME, NAMESPACE, POLICIES, Release
from webhook.fields.diff import MAX_FIELDS
from webhook.inputs.policies import MAX_POLICIES
from webhook.sandbox import control_plane, policy, wait_for
from webhook.server.bodies import MAX_BODY, MAX_VALUES, MEDIUM_BODY, SMALL_BODY
from webhook.server.process import MAX_CONNECTIONS

pytestmark = pytest.mark.extended

RULES = [{"labels": ["*"], "paths": ["/spec"]}, {"paths": ["/document"], "split": {"document": "yaml"}}]
AROUND = 2000
"""Room for the rest of a review, in bytes or in values."""


def overwriting(key, old, new, old_claim="{}", new_claim="{}"):
    """The operator overwrites a field of the portal's. All four are JSON texts, which are cheaper to build."""

    def version(manager, mark):
        widget = labelled() | {"apiVersion": "example.com/v1", "kind": "Widget", key: f"{mark} value"}
        widget["metadata"]["managedFields"] = [
            entry(manager, {f"f:{key}": f"{mark} claim"}) | {"apiVersion": "example.com/v1"}
        ]
        return widget

    body = review(version("portal", "old"), version("operator", "new"), manager="operator")
    body["request"]["resource"] = {"group": "example.com", "version": "v1", "resource": "widgets"}
    texts = {"old value": old, "new value": new, "old claim": old_claim, "new claim": new_claim}
    return re.sub(r'"((?:old|new) (?:value|claim))"', lambda mark: texts[mark[1]], json.dumps(body)).encode()


def texts(size, last=""):
    return overwriting("spec", *(f'"{letter * (size // 2 - AROUND)}{last}"' for letter in "ab"))


def lists(item, marks, count=MAX_VALUES - AROUND):
    return overwriting("spec", *(f"[{','.join([item] * (count // 2 // marks))},{end}]" for end in "12"))


def keys(count, value):
    return "{" + ",".join(f'"{value[0]}{number:x}":{value[1]}' for number in range(count)) + "}"


def new_keys(count):
    return overwriting("spec", '{"a":1}', keys(count, ("", 1)), '{"f:a":{}}', keys(count, ("f:", "{}")))


def changed_keys(count):
    claim = keys(count, ("f:", "{}"))
    return overwriting("spec", keys(count, ("", 1)), keys(count, ("", 2)), claim, claim)


def nested(depth, copies):
    def tree(key, leaf):
        return keys(copies, (key, f'{{"{key}a":' * depth + leaf + "}" * depth))

    return overwriting("spec", tree("", "1"), tree("", "2"), tree("f:", "{}"), tree("f:", "{}"))


def top_level_keys(count):
    return texts(2 * AROUND + 2).replace(b'"spec":', keys(count, ("", 1))[1:-1].encode() + b',"spec":')


def documents(make):
    return overwriting("document", json.dumps(make("a")), json.dumps(make("b")))


REVIEWS = {
    "the largest body": lambda: texts(MAX_BODY),
    "the largest body, in four bytes a character": lambda: texts(MAX_BODY, "\N{KEY}"),
    "the most values: short texts": lambda: lists('"abcdefg"', 1),
    "the most values: nested lists": lambda: lists("[" * 50 + "]" * 50, 50),
    "the most values: nested maps": lambda: lists('{"a":' * 50 + "1" + "}" * 50, 101),
    "300,000 new keys": lambda: new_keys(300_000),
    "the most values: new keys": lambda: new_keys((MAX_VALUES - AROUND) // 4),
    "the most values: changed keys": lambda: changed_keys((MAX_VALUES - AROUND) // 8),
    "the most values: fields 90 levels deep": lambda: nested(90, 2190),
    "the most values: fields 9,000 levels deep": lambda: nested(9000, 22),
    "10,000 changed fields": lambda: changed_keys(MAX_FIELDS - 10),
    "a document of 25,000 parts": lambda: documents(lambda v: "".join(f"key{n}: {v}\n" for n in range(24_990))),
    "a document of 200,000 values": lambda: documents(lambda v: f"k: {v}\nlist:\n" + f"- {v}\n" * 199_000),
    "a document with the most aliases": lambda: documents(lambda v: f"a: &a [{f'{v},' * 400}]\nb: [{'*a,' * 450}]\n"),
}


@pytest.fixture(scope="module")
def pod():
    with control_plane() as cluster, closing(Release(cluster)) as release:
        release.install()
        cluster.admin.create(POLICIES, policy("limits", "widgets.example.com", action="Strip", rules=RULES)).check()
        [started] = release.start(1)
        webhooks = wait_for("the registration", lambda: cluster.admin.get(MUTATING).check().get("webhooks"))
        tls = ssl.create_default_context(cadata=base64.b64decode(webhooks[0]["clientConfig"]["caBundle"]).decode())

        def connect():
            connection = http.client.HTTPConnection(started.ip, started.ports["webhook"])
            plain = socket.create_connection((connection.host, connection.port), timeout=120)
            connection.sock = tls.wrap_socket(plain, server_hostname=f"{NAME}.{NAMESPACE}.svc")
            return closing(connection)

        limit = int(started.container["resources"]["limits"]["memory"].removesuffix("Mi"))
        yield SimpleNamespace(connect=connect, pid=started.process.pid, limit=limit, metric=started.metric)


def peak_of(pid):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) / 2**10


def peak_of_pod(master):
    """The most that was resident in the worker, and what the master does not share with it, in MiB."""
    [worker] = descendants(master)
    return peak_of(worker.pid) + psutil.Process(master).memory_full_info().uss / 2**20


@pytest.fixture
def check_peak(pod, request):
    [worker] = descendants(pod.pid)
    Path(f"/proc/{worker.pid}/clear_refs").write_text("5")  # resets the peak
    cpu_before = sum(worker.cpu_times()[:2])

    def check():
        peak = peak_of_pod(pod.pid)
        print(f"\n{request.node.name}: {peak:.0f} MiB, {sum(worker.cpu_times()[:2]) - cpu_before:.1f} s of CPU")
        assert peak < pod.limit
        assert pod.metric("fieldkeeper_errors_total", kind="internal") == 0

    return check


def post(pod, body):
    with pod.connect() as connection:
        connection.request("POST", "/mutate", body)
        reply = connection.getresponse()
        return reply.status, reply.read()


@pytest.mark.parametrize("case", REVIEWS)
def test_one_review(pod, check_peak, case):
    status, answer = post(pod, REVIEWS[case]())
    check_peak()
    assert status == 200, answer
    assert json.loads(answer)["response"]["auditAnnotations"]["decision"] == "stripped"


def test_the_most_policies(serve, pod):
    many = (
        policy(f"p{n}", "configmaps", match={"names": [f"n{n}"]}, rules=[{"labels": ["*"]}])
        for n in range(MAX_POLICIES)
    )
    keeper = serve(*many, register=False)
    assert keeper.metric("fieldkeeper_policies_loaded") == MAX_POLICIES
    # The master reads the files before the worker starts.
    peak = max(peak_of(keeper.process.pid), peak_of_pod(keeper.process.pid))
    print(f"\nthe most policies: {peak:.0f} MiB")
    assert peak < pod.limit


def test_a_queue_of_reviews_with_many_top_level_keys(pod, check_peak):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(post, [pod] * 6, [top_level_keys(190_000)] * 6))
    check_peak()
    assert {status for status, _ in answers} == {200}


def test_a_burst_of_every_size_at_once(pod, check_peak):
    """The costliest reviews come first, so that they are judged while every budget and connection is in use."""
    first = [REVIEWS["the most values: new keys"](), REVIEWS["the most values: nested maps"](), texts(16 * 2**20)]
    bodies = [new_keys(MEDIUM_BODY // 25)] * 3 + [texts(MEDIUM_BODY)] * 30
    bodies += [texts(2 * MEDIUM_BODY)] * 30 + [texts(MAX_BODY)] * 2
    with ExitStack() as stack, ThreadPoolExecutor(len(bodies)) as pool:
        judged = [stack.enter_context(pod.connect()) for _ in first]
        stalled = [stack.enter_context(pod.connect()) for _ in range(MAX_CONNECTIONS - len(bodies) - len(first))]
        for connection in stalled:
            connection.request("POST", "/mutate", b" " * (SMALL_BODY - 1), {"Content-Length": str(SMALL_BODY)})
        for connection, body in zip(judged, first, strict=True):
            connection.request("POST", "/mutate", body)

        def status(body):
            try:
                return post(pod, body)[0]
            except (ConnectionError, ssl.SSLError):  # refused for want of memory, before it was all sent
                return 503

        statuses = set(pool.map(status, bodies))
        assert [connection.getresponse().status for connection in judged] == [200] * len(first)
    check_peak()
    assert statuses - {503} == {200}
