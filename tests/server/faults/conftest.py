from contextlib import ExitStack

import pytest

from tools.harness.traffic import Traffic
from webhook.sandbox import policy


@pytest.fixture
def labels_policy(name):
    """Makes a policy on all labels and annotations of this test's namespaces."""

    def make(action="Strip", **spec):
        rules = [{"labels": ["*"], "annotations": ["*"]}]
        return policy(name, "namespaces", action=action, match={"names": [f"{name}*"]}, rules=rules, **spec)

    return make


@pytest.fixture
def steady_writes(serve, name):  # serve is named so that the writes end before the server does
    """Starts writers that go on until the test ends."""
    with ExitStack() as stack:

        def start(cluster, **options):
            traffic = Traffic(cluster, name, **options)
            stack.enter_context(traffic.running())
            return traffic

        yield start
