"""The note that the pods keep for `status`: outages, and whether the registration is up to date."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.writers import guard
from tools.harness.release import MUTATING, NAME, NAMESPACE
from webhook.cluster.journal import ANNOTATION, MAX_OUTAGES, Journal, Outage, joined, journal_in, read_journal
from webhook.commands.common.installed import installed_policies
from webhook.kube.connection import connect
from webhook.sandbox import wait_for

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def outage(start, end, cause="down"):
    return Outage(NOON + timedelta(seconds=start), NOON + timedelta(seconds=end), cause)


def lease_with(text):
    return {"metadata": {"annotations": {ANNOTATION: text}}}


def test_outages_of_one_cause_that_touch_become_one():
    given = [outage(0, 60), outage(10, 20), outage(65, 70), outage(300, 310), outage(30, 40, "late")]
    assert joined(given) == [outage(0, 70), outage(30, 40, "late"), outage(300, 310)]


def test_many_late_answers_do_not_push_out_the_note_of_a_pod_that_was_down():
    late = [outage(100 * n, 100 * n + 2, "late") for n in range(1, 100)]
    assert joined([outage(0, 60), *late]) == [outage(0, 60), *late[-MAX_OUTAGES:]]


def test_the_first_format_opens_and_a_damaged_note_counts_as_none():
    text = (Path(__file__).parents[1] / "fixtures" / "journal-1.json").read_text()
    assert journal_in(lease_with(text)) == Journal([outage(0, 60)], ["a problem"], "0123456789abcdef", True)
    no_zone = json.dumps({"outages": [{"start": "2030-01-01T12:00:00", "end": "2030-01-01T12:00:00", "cause": ""}]})
    assert [journal_in(lease_with(each)) for each in ("", "{", "[]", no_zone)] == [None] * 4


def test_each_kind_of_outage_is_noted_and_an_install_or_a_rollout_is_none(release):
    client = connect(str(release.cluster.kubeconfig()))

    def journal():
        return read_journal(client, NAMESPACE, NAME) or Journal()

    def noted(cause):
        return wait_for(f"an outage: {cause}", lambda: [each for each in journal().outages if each.cause == cause])[-1]

    release.install()
    release.start(1)
    wait_for("the journal", lambda: journal().was_reached and journal().is_current(installed_policies(client)))
    release.roll()
    assert (journal().outages, journal().problems) == ([], [])
    assert journal().silent_since(datetime.now(UTC)) is None

    release.kill_all()
    killed = datetime.now(UTC)
    release.apply(guard("while-down"))
    assert not journal().is_current(installed_policies(client))
    assert journal().silent_since(killed + timedelta(seconds=20)) <= killed
    restarted = datetime.now(UTC)
    [pod] = release.start(1)
    down = noted("down")
    assert killed - timedelta(seconds=15) < down.start <= killed < restarted < down.end
    wait_for("the registration", lambda: journal().is_current(installed_policies(client)))

    release.endpoints.clear()
    release.service.cut()
    cut = datetime.now(UTC)
    assert noted("unreachable").end > cut
    release.endpoints.append(pod)

    release.admin.patch(MUTATING, {"metadata": {"annotations": {"fieldkeeper.dev/paused": "true"}}}).check()
    noted("paused")
    assert noted("down").start == down.start
