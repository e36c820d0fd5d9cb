"""Releases of the chart. They share two clusters, so give objects names of your own."""

from contextlib import contextmanager

import pytest

from tools.harness.release import CLUSTER_REPORTS, NAME, NAMESPACE, POLICIES, REPORTS, SECRETS, Release
from webhook.sandbox import control_plane, settle, wait_for


@pytest.fixture(scope="session")
def _cluster_for_files():
    with control_plane() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def _cluster_for_tests():
    with control_plane() as cluster:
        yield cluster


@contextmanager
def _release_on(cluster):
    """Afterwards it removes all but the CRDs: a new one makes the API server wait 2 s before each create."""
    release, admin = Release(cluster), cluster.admin
    try:
        yield release
    finally:
        release.close()
        for pod in release.pods:
            print(f"--- pod {pod.ip}\n{pod.process.output()}")  # pytest shows it if the test failed
        release.helm("uninstall", NAME, "--ignore-not-found")
        settle(cluster)
        namespaces = {each["metadata"]["namespace"] for each in _items(admin.get(REPORTS))}
        for collection in (POLICIES, CLUSTER_REPORTS, SECRETS, *map(release.reports, namespaces)):
            admin.delete(collection)
        admin.delete(f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/{NAME}")


def _items(reply):
    return reply.body["items"] if reply.ok else []


@pytest.fixture
def release(_cluster_for_tests):
    """Not yet installed, and for this test alone."""
    with _release_on(_cluster_for_tests) as release:
        yield release


@pytest.fixture(scope="module")
def installed(_cluster_for_files):
    """Installed with no policy and no pod, for one file's tests."""
    with _release_on(_cluster_for_files) as release:
        release.install(defaultPolicy={"enabled": False})
        yield release


@pytest.fixture
def running(installed):
    """The same, with two pods. A test's policies are deleted after it."""
    if not installed.endpoints:
        installed.start()
    yield installed
    for pod in installed.endpoints:
        print(pod.process.output())
    installed.admin.delete(POLICIES).check()
    wait_for("the webhooks to go", lambda: not installed.webhooks())
