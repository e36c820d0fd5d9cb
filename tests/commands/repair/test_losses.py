"""Which value a field's history shows to be the last rightful one."""

import pytest

from webhook.commands.repair.losses import Doubt, Standing, loss_in, trail_of
from webhook.history.events import Event, Party
from webhook.reporting.audit_format import MAX_VALUE, AuditOwner

STANDINGS = {
    "owner": Standing.RIGHTFUL,
    "unknown": Standing.UNDECIDED,
    "forcer": Standing.OFFENCE,
    "replayer": Standing.REPLAY,
    "second": Standing.REPLAY,
}
LONG = "x" * MAX_VALUE


def change(writer, *values, over="", **more):
    """`over` is the manager that claimed the old value, where the source tells."""
    return {"writer": Party(writer, writer), "values": values, "claimed_by": (over,) if over else ()} | more


def rightful(*changes, now=None):
    place = {"resource": "namespaces", "object": "a", "object_id": "a", "path": ".metadata.labels.tier"}
    usual = {"decision": "audited", "owners": (AuditOwner("owner", "owner"),)}
    events = [Event(**place | usual | {"time": n, "first": n} | each) for n, each in enumerate(changes, 1)]
    loss = loss_in(trail_of(events, now), lambda event: STANDINGS[event.writer.user])
    return loss if loss is None or isinstance(loss, Doubt) else [loss.rightful]


CASES = {
    "one overwrite": ([change("forcer", "a", "b")], ["a"]),
    "a removal": ([change("forcer", "a", None)], ["a"]),
    "a removed field that was brought back": ([change("replayer", None, "a")], [None]),
    "the owner wrote last": ([change("forcer", "a", "b"), change("owner", "b", "c")], None),
    "the owner wrote in between": ([change("forcer", "a", "b"), change("forcer", "c", "b")], ["c"]),
    "a run of offences": ([change("forcer", "a", "b"), change("forcer", "b", "c", over="forcer")], ["a"]),
    "a run with no claims logged": ([change("forcer", "a", "b"), change("forcer", "b", "c")], ["a"]),
    "two offenders": ([change("replayer", "a", "b"), change("second", "b", "c", over="replayer")], ["a"]),
    "the owner went there and back": ([change("forcer", "a", "b"), change("second", "b", "a", over="owner")], ["b"]),
    "a replayer had a cause": ([change("replayer", "a", "b"), change("replayer", "b", "a")], ["b"]),
    "a stripped write": ([change("forcer", "a", "b"), change("forcer", "b", "c", decision="stripped")], ["a"]),
    "a dry run": ([change("forcer", "a", "b"), change("forcer", "x", "c", dry_run=True)], ["a"]),
    "an undecided fight": ([change("unknown", "a", "b")], Doubt.UNDECIDED),
    "an offence over an undecided value": ([change("unknown", "a", "b"), change("forcer", "b", "c")], ["b"]),
    "the log starts too late": ([change("forcer", "b", "c", over="forcer")], Doubt.TOO_EARLY),
    "no values": ([change("forcer")], Doubt.HIDDEN),
    "digests": ([change("forcer", "1f", "2e", hides_values=True)], Doubt.HIDDEN),
    "a cut old value": ([change("forcer", LONG, "b")], Doubt.CUT),
    "a cut new value": ([change("forcer", "a", LONG)], Doubt.CUT),
    "a report's remainder": ([change("forcer", "a", "b"), change("forcer", time=1, first=0, count=9)], ["a"]),
    "a run into a report's remainder": (
        [change("forcer", "b", "c"), change("forcer", "c", "d"), change("forcer", time=2, first=0, count=9)],
        Doubt.TOO_EARLY,
    ),
}


@pytest.mark.parametrize(("changes", "expected"), CASES.values(), ids=list(CASES))
def test_the_last_rightful_value(changes, expected):
    assert rightful(*changes) == expected


def on(version, old, new, writer="forcer"):
    return change(writer, old, new, version=str(version))


TRIES = {
    "a try on the copy before the last": ([on(1, "a", "b"), on(1, "a", "c"), on(2, "b", "c")], "c", ["a"]),
    "a try on a still older copy": ([on(1, "a", "b"), on(2, "b", "c"), on(1, "a", "d"), on(3, "c", "d")], "d", ["a"]),
    "a try whose retry changed nothing": ([on(1, "a", "b"), on(3, "c", "d"), on(1, "a", "d")], "d", ["c"]),
    "an owner that lost the race": ([on(1, "a", "b"), on(1, "a", "c", "owner")], "b", ["a"]),
    "an owner that won the race": ([on(1, "a", "c", "owner"), on(1, "a", "b")], "c", None),
    "a removal that won the race": ([on(1, "a", None), on(1, "a", "c", "owner")], None, ["a"]),
    "the owner wrote between all": ([on(1, "a", "b"), on(3, "a", "c"), on(5, "b", "c")], "c", ["b"]),
}


@pytest.mark.parametrize(("changes", "now", "expected"), TRIES.values(), ids=list(TRIES))
def test_of_the_changes_to_one_version_only_the_stored_one_counts(changes, now, expected):
    assert rightful(*changes, now=now) == expected
