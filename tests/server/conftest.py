"""The Flask app in this process, and a real `fieldkeeper serve` that is called directly."""

import http.client
import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest

from tests.support.reviews import encoded
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.reporting.audit import AuditLog
from webhook.sandbox import policy, serving
from webhook.sandbox.metrics import total
from webhook.server.app import WebhookApp
from webhook.server.runtime import Runtime


def labels_policy(action="Strip", **spec):
    return policy("labels", "configmaps", **{"action": action, "rules": [{"labels": ["*"]}]} | spec)


def outcome(status, text):
    """The status, and the review's `response` or the text of a refusal."""
    return status, json.loads(text)["response"] if status == 200 else text


class LocalApp:
    def __init__(self, document, audit_log):
        self.runtime = Runtime(
            PolicySet([parse_policy(document, watching=True)]), audit=AuditLog(str(audit_log), "labels")
        )
        self._path = audit_log
        self.client = WebhookApp(self.runtime).test_client()
        self._metrics_before = generate_latest().decode()

    def post(self, body, path="/mutate", **options):
        reply = self.client.post(path, data=encoded(body) if isinstance(body, dict) else body, **options)
        return outcome(reply.status_code, reply.text)

    def metric(self, name, /, **labels):
        """Its rise since this app was made."""
        return total(generate_latest().decode(), name, **labels) - total(self._metrics_before, name, **labels)

    def audit(self):
        self.runtime.audit.lines.flush(30)
        return [json.loads(line) for line in self._path.read_bytes().splitlines()] if self._path.exists() else []


@pytest.fixture
def make_app(tmp_path):
    return lambda *action, **spec: LocalApp(labels_policy(*action, **spec), tmp_path / "audit.jsonl")


@pytest.fixture
def app(make_app):
    return make_app()


@pytest.fixture
def start(serve):
    """Starts a server for this test alone."""
    return lambda **options: serve(labels_policy(), register=False, **options)


HOLD = """
import os, webhook.admission.decide as module
decide = module.decide
def holding(request, *args, **options):
    with open("{folder}/judged", "a") as judged:
        print(request.name, file=judged)
    while request.name.startswith("held") and not os.path.exists("{folder}/released"):
        pass
    return decide(request, *args, **options)
module.decide = holding
"""


@pytest.fixture
def held(serve, tmp_path):
    """A server that works on each object named held* until the test releases it, so that nothing depends on speed."""
    (tmp_path / "sitecustomize.py").write_text(HOLD.format(folder=tmp_path))
    (tmp_path / "judged").touch()

    def start(*policies):
        return serve(*policies or [labels_policy()], register=bool(policies), env={"PYTHONPATH": str(tmp_path)})

    release = (tmp_path / "released").touch
    yield SimpleNamespace(start=start, release=release, judged=lambda: (tmp_path / "judged").read_text().split())
    release()


@pytest.fixture(scope="module")
def keeper(cluster):
    """A server that a module's tests share."""
    with serving(cluster, labels_policy(), register=False) as shared:
        yield shared


@pytest.fixture
def connect(cluster):
    return lambda keeper, tls=cluster.tls: http.client.HTTPSConnection(
        "127.0.0.1", keeper.port, context=tls, timeout=60
    )


@pytest.fixture
def post(connect):
    def post(keeper, body, path="/mutate", headers=(), **options):
        with closing(connect(keeper, **options)) as connection:
            connection.request("POST", path, encoded(body) if isinstance(body, dict) else body, dict(headers))
            reply = connection.getresponse()
            return outcome(reply.status, reply.read().decode())

    return post
