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


def rightful(*changes):
    place = {"resource": "namespaces", "object": "a", "object_id": "a", "path": ".metadata.labels.tier"}
    usual = {"decision": "audited", "owners": (AuditOwner("owner", "owner"),)}
    events = [Event(**place | usual | {"time": n, "first": n} | each) for n, each in enumerate(changes, 1)]
    loss = loss_in(trail_of(events), lambda event: STANDINGS[event.writer.user])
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
