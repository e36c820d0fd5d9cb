"""Which path secrets a replica believes, and when it wants a new one."""

from types import SimpleNamespace

import pytest

from webhook.cluster.gate import GRACE_SECONDS, MAX_AGE_SECONDS, REST_SECONDS, Gate
from webhook.cluster.path_secrets import PathSecrets, with_secret
from webhook.cluster.review_paths import ReviewPath, read_path

FIRST = PathSecrets.new()
SECOND = FIRST.advanced()
THIRD = SECOND.advanced()


def live(secrets, failure_policy="Fail", in_path=None):
    webhook = {"failurePolicy": failure_policy, "clientConfig": {"url": "https://a.example/prefix/mutate/closed"}}
    secret = secrets.current if in_path is None else in_path
    return [{"metadata": {"annotations": secrets.annotations()}, "webhooks": [with_secret(webhook, secret)]}]


@pytest.fixture
def clock():
    return SimpleNamespace(now=1000.0)


@pytest.fixture
def gate(clock):
    """It has started, and has seen the secret that it found replaced by SECOND."""
    gate = Gate(lambda: clock.now)
    gate.see(live(FIRST))
    gate.see(live(SECOND))
    return gate


def test_a_starting_replica_never_believes_the_secret_that_it_finds():
    gate = Gate()
    gate.see(live(FIRST))
    assert (gate.believes(FIRST.current), gate.spent_secret) == (False, FIRST.current)
    assert not gate.believes_the_api_server
    gate.see(live(SECOND))
    assert gate.believes_the_api_server
    assert (gate.believes(FIRST.current), gate.believes(SECOND.current), gate.spent_secret) == (False, True, "")


def test_the_next_secret_is_believed_before_the_watch_shows_it_in_a_path(gate):
    assert gate.believes(THIRD.current)
    assert not gate.believes(THIRD.following)
    assert not gate.believes("")


def test_a_replaced_secret_is_believed_while_it_is_registered_and_for_the_grace(gate, clock):
    gate.see(live(THIRD, in_path=SECOND.current))
    clock.now += 60
    assert gate.believes(SECOND.current)
    gate.see(live(THIRD))
    clock.now += GRACE_SECONDS - 0.1
    gate.see(live(THIRD))
    assert gate.believes(SECOND.current)
    clock.now += 0.2
    assert not gate.believes(SECOND.current)


def test_no_secret_of_an_outage_is_believed_and_the_last_is_replaced_when_it_ends(gate):
    gate.note_probe(call_failed=True)
    assert (gate.believes(SECOND.current), gate.spent_secret) == (False, "")
    gate.see(live(THIRD))
    gate.note_probe(call_failed=False)
    assert (gate.believes(THIRD.current), gate.spent_secret) == (False, THIRD.current)


def test_a_late_answer_spends_the_secret_which_then_gets_no_grace(gate, clock):
    gate.note_late_answer(SECOND.current)
    assert (gate.believes(SECOND.current), gate.spent_secret) == (True, "")
    clock.now += REST_SECONDS
    assert gate.spent_secret == SECOND.current
    gate.see(live(THIRD))
    assert (gate.believes(SECOND.current), gate.spent_secret) == (False, "")


def test_a_stall_spends_even_a_new_secret(gate):
    gate.note_stall()
    assert gate.spent_secret == SECOND.current


def test_only_a_secret_that_can_be_quoted_is_spent_by_age_or_by_an_outage(gate, clock):
    clock.now += MAX_AGE_SECONDS
    assert gate.spent_secret == SECOND.current
    gate.see(live(SECOND, "Ignore"))
    gate.note_probe(call_failed=True)
    assert (gate.believes(SECOND.current), gate.spent_secret) == (True, "")


def test_a_path_with_no_secret_is_believed_only_while_it_is_registered(gate, clock):
    gate.see(live(SECOND, in_path=""))
    assert gate.believes("")
    gate.see(live(SECOND))
    clock.now += GRACE_SECONDS
    assert not gate.believes("")


@pytest.mark.parametrize(
    "text",
    ["", "a b", f"{FIRST.current}", f"{FIRST.current} ../{FIRST.following}"],
    ids=lambda text: f"{len(text)} characters",
)
def test_a_damaged_annotation_holds_no_secrets(text):
    assert PathSecrets.of({"metadata": {"annotations": dict.fromkeys(FIRST.annotations(), text)}}) is None


def test_paths():
    assert read_path("/mutate") == ReviewPath("mutate", False, "")
    assert read_path(f"/validate/closed/{FIRST.current}") == ReviewPath("validate", True, FIRST.current)
    assert [read_path(path) for path in ("/mutate/", "/mutate/abc", "/a/mutate", "/mutate\n")] == [None] * 4
