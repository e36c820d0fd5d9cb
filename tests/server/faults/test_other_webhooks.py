"""Another mutating webhook edits the same object. The API server calls configurations in the order of their names."""

import base64
import json
from contextlib import ExitStack

import pytest

from tests.support.traffic import assert_denied_only_to_the_operator, assert_protected
from tools.harness.local_webhook import local_webhook
from tools.harness.traffic import NAMESPACES, PORTAL_LABEL
from webhook.sandbox import USERS, registered
from webhook.sandbox.registration import client_config, webhook_configuration

PORTAL_POINTER = f"/metadata/labels/{PORTAL_LABEL.replace('/', '~1')}"
either_order = pytest.mark.parametrize("order", ["before", "later"])
either_action = pytest.mark.parametrize("action", ["Strip", "Deny"])


@pytest.fixture
def other_webhook(cluster):
    """Registers `edit(request) -> JSON Patch`, to be invoked again if a later webhook changes the object."""
    with ExitStack() as stack:

        def start(order, edit):
            def answer(path, body):
                review = json.loads(body)
                request = review.pop("request")
                response = {"uid": request["uid"], "allowed": True}
                if patch := edit(request):
                    response |= {
                        "patchType": "JSONPatch",
                        "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
                    }
                return json.dumps({**review, "response": response}).encode()

            url = stack.enter_context(local_webhook(cluster, answer))
            rule = {"operations": ["CREATE", "UPDATE"], "apiGroups": [""], "resources": ["namespaces"]}
            other = webhook_configuration(order, client_config(cluster, url), rule, reinvocationPolicy="IfNeeded")
            stack.enter_context(registered(cluster, other))

        yield start


@pytest.fixture
def write(cluster, name):
    """The first write creates the namespace."""

    def labels_after(user, labels):
        client, metadata = cluster.client(user), {"name": name, "labels": labels}
        reply = client.patch(f"{NAMESPACES}/{name}", {"metadata": metadata})
        if reply.code == 404:
            reply = client.create(NAMESPACES, {"metadata": metadata})
        return reply.check()["metadata"]["labels"], reply.warnings

    return labels_after


def stamp(request):
    return [{"op": "add", "path": "/metadata/labels/last-writer", "value": request["userInfo"]["uid"]}]


@either_order
@either_action
def test_a_stamp_on_every_write_is_blamed_on_no_writer(
    cluster, serve, labels_policy, other_webhook, steady_writes, order, action
):
    keeper = serve(labels_policy(action))
    other_webhook(order, stamp)
    tally = steady_writes(cluster).count()
    (assert_protected if action == "Strip" else assert_denied_only_to_the_operator)(tally)
    blamed = {(line["user"], each["path"]) for line in keeper.audit(at_least=1) for each in line["violations"]}
    assert blamed == {(USERS["operator"][0], f'.metadata.labels["{PORTAL_LABEL}"]')}


@either_order
@either_action
def test_a_stamp_is_stored(serve, labels_policy, other_webhook, write, order, action):
    serve(labels_policy(action))
    other_webhook(order, stamp)
    for number, user in enumerate(["portal", "operator", "rival", "portal"]):
        labels, warnings = write(user, {user: str(number)})
        assert (labels["last-writer"], warnings) == (user, [])


@either_order
@either_action
@pytest.mark.parametrize("value", ["edited", None], ids=["changed", "removed"])
def test_its_edit_of_an_owned_label_is_not_the_writer_s_and_moves_no_ownership(
    cluster, name, serve, labels_policy, other_webhook, write, order, action, value
):
    def edit(request):
        labels = request["object"]["metadata"]["labels"]
        if labels.get("trigger") != "on" or labels.get(PORTAL_LABEL) == value:
            return []
        return [
            {"op": "add", "path": PORTAL_POINTER, "value": value} if value else {"op": "remove", "path": PORTAL_POINTER}
        ]

    keeper = serve(labels_policy(action))
    other_webhook(order, edit)
    write("portal", {PORTAL_LABEL: "v1"})
    labels, warnings = write("operator", {"trigger": "on"})
    assert (labels.get(PORTAL_LABEL), warnings) == (value, [])
    write("operator", {"trigger": "off"})
    assert write("portal", {PORTAL_LABEL: "v2"})[0][PORTAL_LABEL] == "v2"

    cluster.client("rival").patch(f"{NAMESPACES}/{name}", {"metadata": {"labels": {PORTAL_LABEL: "stale"}}})
    assert {line["user"] for line in keeper.audit(at_least=1)} == {USERS["rival"][0]}


def test_its_edit_of_a_label_that_the_writer_changed_too_is_taken_for_the_writer_s(
    serve, labels_policy, other_webhook, write
):
    def lower_case(request):
        value = request["object"]["metadata"]["labels"][PORTAL_LABEL]
        return [{"op": "replace", "path": PORTAL_POINTER, "value": value.lower()}]

    keeper = serve(labels_policy())
    other_webhook("before", lower_case)
    write("portal", {PORTAL_LABEL: "v1"})
    assert write("operator", {PORTAL_LABEL: "STALE"})[0][PORTAL_LABEL] == "v1"
    [line] = keeper.audit(at_least=1)
    assert (line["user"], line["violations"][0]["new"]) == (USERS["operator"][0], "stale")
