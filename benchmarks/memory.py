"""The memory of one pod in cluster mode, as the chart runs it."""

import base64
import http.client
import re
import socket
import ssl
import uuid
from contextlib import closing

import psutil

from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.cpu import NAMESPACES_A_ROUND, check
from benchmarks.results import Count, Result
from benchmarks.servers import post
from tools.harness.release import MUTATING, NAME, NAMESPACE, POLICIES, Release
from webhook.sandbox import control_plane, wait_for

WRITES, LIMIT_MIB, GROWTH_MIB = 100_000, 128, 2


def pod_memory(bench: Bench, key: str) -> list[Result]:
    """Reviews are replayed, each under a new uid and name: through the API server they would take ten minutes."""
    workload, half = workloads.NAMESPACE, bench.scaled(WRITES // 2)
    reviews = [review for batch in bench.batches(workload, NAMESPACES_A_ROUND) for review in batch]
    sizes = []
    with control_plane() as cluster, closing(Release(cluster)) as release:
        release.install()
        cluster.admin.create(POLICIES, workload.policy()).check()
        for number in range(workload.objects):
            workload.create(cluster, f"watched-{number}")
        [pod] = release.start(1)
        webhooks = wait_for("the registration", lambda: cluster.admin.get(MUTATING).check().get("webhooks"))
        tls = ssl.create_default_context(cadata=base64.b64decode(webhooks[0]["clientConfig"]["caBundle"]).decode())
        host = f"{NAME}.{NAMESPACE}.svc"
        with closing(http.client.HTTPConnection(pod.ip, pod.ports["webhook"])) as connection:
            plain = socket.create_connection((connection.host, connection.port), timeout=60)
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sock = tls.wrap_socket(plain, server_hostname=host)
            for number in range(2 * half):
                review = _anew(reviews[number % len(reviews)], number)
                answer = post(connection, "/mutate", review)
                # A check takes half as long as the review. The step is prime, so that it comes to every review.
                if number % 11 == 0 or b'"patch"' not in answer:
                    check(workload, review, answer)
                if (number + 1) % half == 0:
                    sizes.append(_mebibytes(pod.process.pid))
    midway, last = sizes
    return [
        Count(
            key,
            f"Memory of a pod in cluster mode, after {2 * half:,} writes",
            f"{last:.1f} MiB; {midway:.1f} MiB after {half:,}",
            f"at most {LIMIT_MIB} MiB, and under {GROWTH_MIB} MiB of growth",
            last <= LIMIT_MIB and last - midway < GROWTH_MIB,
        )
    ]


def _anew(review: bytes, number: int) -> bytes:
    """As if about an object never seen before, so that anything kept for each object shows as growth."""
    review = re.sub(rb'(?<="uid":")[0-9a-f-]{36}', lambda uid: _derived(uid[0], number), review)
    return re.sub(rb'(?<=")namespace-[0-9]+(?=")', b"namespace-%d" % number, review)


def _derived(uid: bytes, number: int) -> bytes:
    return str(uuid.UUID(int=uuid.UUID(uid.decode()).int ^ number)).encode()


def _mebibytes(pid: int) -> float:
    """All that is resident in the worker, and what the master does not share with it."""
    master = psutil.Process(pid)
    workers = sum(worker.memory_info().rss for worker in master.children(recursive=True))
    return float(workers + master.memory_full_info().uss) / 2**20
