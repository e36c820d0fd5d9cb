"""Which writes pass while Fieldkeeper is down."""

import signal

import pytest

from tests.support.processes import descendants
from tools.harness.traffic import NAMESPACES, PORTAL_LABEL
from webhook.sandbox import policy

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def down(cluster, serve, labels_policy, name):
    """Fieldkeeper sees the portal create a namespace, and is then killed."""

    def start(**spec):
        keeper = serve(labels_policy(**spec))
        cluster.client("portal").create(
            NAMESPACES, {"metadata": {"name": name, "labels": {PORTAL_LABEL: "v1"}}}
        ).check()
        keeper.process.kill()
        return keeper

    return start


@pytest.fixture
def write(cluster, name):
    return lambda user, value: cluster.client(user).patch(
        f"{NAMESPACES}/{name}", {"metadata": {"labels": {PORTAL_LABEL: value}}}
    )


def label(reply):
    return reply.check()["metadata"]["labels"].get(PORTAL_LABEL)


@pytest.mark.parametrize("action", ["Strip", "Deny"])
@pytest.mark.parametrize("theft", ["stale", None], ids=["overwritten", "removed"])
def test_under_ignore_a_value_is_lost_but_its_owner_takes_it_back(down, write, action, theft):
    keeper = down(action=action, failurePolicy="Ignore")
    assert label(write("operator", theft)) == theft
    keeper.start()
    assert label(write("portal", "v2")) == "v2"
    again = write("operator", "stale")
    assert again.code == 403 if action == "Deny" else label(again) == "v2"


@pytest.mark.parametrize("action", ["Strip", "Deny"])
def test_by_default_only_a_foreign_write_is_refused(down, write, action):
    down(action=action)
    for theft in "stale", None:
        assert "failed calling webhook" in write("operator", theft).message
    for owner_or_person, value in ("portal", "v2"), ("alice", "fixed"), ("portal", None):
        assert label(write(owner_or_person, value)) == value


@pytest.mark.parametrize("action", ["Strip", "Deny"])
def test_under_fail_only_a_restricted_writer_s_update_that_needs_a_check_waits(cluster, name, down, write, action):
    keeper = down(action=action, failurePolicy="Fail", exempt=[{"serviceAccount": "delivery/agent"}])
    for restricted, value in ("operator", "v2"), ("operator", None), ("portal", None):
        refusal = write(restricted, value)
        assert refusal.code == 500
        assert "failed calling webhook" in refusal.message
    assert label(cluster.admin.get(f"{NAMESPACES}/{name}")) == "v1"
    assert label(write("portal", "v2")) == "v2"

    operator = cluster.client("operator")
    operator.create(NAMESPACES, {"metadata": {"name": f"{name}-new", "labels": {"a": "b"}}}).check()
    operator.patch(f"{NAMESPACES}/{name}", {"metadata": {"finalizers": ["example.com/uncovered"]}}).check()
    operator.delete(f"{NAMESPACES}/{name}-new").check()
    for person_exempt_or_control_plane in "alice", "gitops", "hpa":
        assert label(write(person_exempt_or_control_plane, person_exempt_or_control_plane))

    keeper.start()
    assert label(write("portal", "v3")) == "v3"


def test_under_fail_an_object_that_no_policy_matches_can_be_written(cluster, name, down):
    down(failurePolicy="Fail")
    cluster.client("portal").create(NAMESPACES, {"metadata": {"name": f"other-{name}"}}).check()
    cluster.client("operator").patch(f"{NAMESPACES}/other-{name}", {"metadata": {"labels": {"a": "b"}}}).check()


def test_under_fail_an_object_that_is_being_deleted_can_be_written(cluster, name, down, write):
    down(failurePolicy="Fail")
    cluster.admin.delete(f"{NAMESPACES}/{name}").check()
    assert label(write("operator", "cleaned-up")) == "cleaned-up"


@pytest.mark.parametrize("action", ["Audit", "Warn"])
def test_a_policy_that_enforces_nothing_fails_no_write_even_under_fail(down, write, action):
    down(action=action, failurePolicy="Fail")
    assert label(write("operator", "stale")) == "stale"


@pytest.mark.parametrize(("failure_policy", "code"), [("Ignore", 200), ("Protect", 500), ("Fail", 500)])
def test_a_server_that_hangs_is_an_outage_too(down, write, failure_policy, code):
    keeper = down(failurePolicy=failure_policy)
    keeper.start()
    [worker] = descendants(keeper.process.pid)
    worker.send_signal(signal.SIGSTOP)
    assert write("operator", "stale").code == code
    worker.send_signal(signal.SIGCONT)
    assert label(write("portal", "v2")) == "v2"
    assert label(write("operator", "stale")) == "v2"


def test_by_default_a_late_answer_loses_no_value_and_holds_up_no_rightful_write(cluster, held, name):
    """The pod answers a large review at its deadline, without having judged it."""
    path, operator = f"{CONFIG_MAPS}/held-{name}", cluster.client("operator")
    config_map = {"metadata": {"name": f"held-{name}", "labels": {"a": "current"}}, "data": {"k": "v" * 10**5}}
    cluster.client("portal").create(CONFIG_MAPS, config_map).check()
    held.start(policy("labels", "configmaps", action="Strip", match={"names": [f"*{name}"]}, rules=[{"labels": ["*"]}]))

    stale = operator.patch(path, {"metadata": {"labels": {"a": "stale"}}})
    added = operator.patch(path, {"metadata": {"labels": {"b": "new"}}})
    held.release()

    assert stale.code == 500
    assert added.check()["metadata"]["labels"] == {"a": "current", "b": "new"}
