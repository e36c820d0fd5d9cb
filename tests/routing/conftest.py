"""A webhook that only notes its calls, so that a test sees the conditions alone."""

import json
from contextlib import contextmanager

import pytest

from tests.admission.stories.kinds import define
from tools.harness.local_webhook import local_webhook
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.routing.configuration import webhook_configurations
from webhook.sandbox.registration import client_config, register, unregister


class Calls:
    """Each webhook is registered under a route that names its failurePolicy, or else Protect."""

    def __init__(self, cluster):
        self.cluster, self.url, self.seen = cluster, "", []

    def answer(self, route, body):
        self.seen.append(route.partition("?")[0].rpartition("/")[2])
        response = {"uid": json.loads(body)["request"]["uid"], "allowed": True}
        return json.dumps(
            {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        ).encode()

    def configurations(self, policies):
        return webhook_configurations(policies, client_config(self.cluster, self.url))

    def register(self, *policies):
        mutating, _ = self.configurations(PolicySet(parse_policy(each, watching=True) for each in policies))
        for webhook in mutating["webhooks"]:
            route = "Protect" if ".protect" in webhook["name"] else webhook["failurePolicy"]
            webhook["clientConfig"]["url"] += f"/{route}"
        register(self.cluster, [mutating])

    def of(self, reply):
        """The failurePolicy of each webhook that was called since the last question."""
        reply.check()
        seen, self.seen = self.seen, []
        return seen


@contextmanager
def listening(calls):
    define(calls.cluster)
    with local_webhook(calls.cluster, calls.answer) as calls.url:
        try:
            yield calls
        finally:
            unregister(calls.cluster, calls.configurations(PolicySet([]))[:1])


@pytest.fixture
def calls(cluster):
    with listening(Calls(cluster)) as started:
        yield started
