"""The record's encoding."""

import json
from pathlib import Path
from random import Random

import msgspec

from tests.support.reviews import OPERATOR, PORTAL, garbled
from webhook.ownership.entries import RECORD_KEY, read_managed_fields, written
from webhook.ownership.owners import Grade, Owner, Ownership, Role
from webhook.ownership.record import EMPTY, MAX_BYTES, Record, field_id, fingerprint, read_record, write_record
from webhook.ownership.succession import after_hot_fix

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-1.json"
THE_PORTAL, THE_OPERATOR = Owner(PORTAL, "portal"), Owner(OPERATOR, "operator")


def label(key):
    return field_id(("f:metadata", "f:labels", f"f:{key}"))


EVERY_SORT = {
    label("plain"): Ownership((THE_PORTAL,), ("portal",)),
    label("hot-fixed"): Ownership(
        (Owner("alice <é>", "kubectl-edit", Role.UNRESTRICTED), THE_PORTAL), ("kubectl-edit",)
    ),
    label("visited"): Ownership((THE_PORTAL, Owner("", "other", Role.GUEST)), ("other",)),
    label("contested"): Ownership(
        (Owner(OPERATOR, "operator", grade=Grade.TOLERATED), Owner("", "portal")), ("operator",), contested=True
    ),
    label("removed"): Ownership((THE_PORTAL,), removed_at=1_800_000_000),
    field_id(("f:spec", "f:ports", 'k:{"port":80,"protocol":"TCP"}')): Ownership(),
}


GRADED_FIXTURE = FIXTURE.with_name("record-1-with-grades.json")
EVERY_GRADE = {
    label("plain"): Ownership((THE_PORTAL,), ("portal",)),
    label("assigned"): Ownership((Owner(PORTAL, "", grade=Grade.ASSIGNED),), ("operator",)),
    label("presumed"): Ownership((Owner(PORTAL, "portal", grade=Grade.PRESUMED),), ("portal",)),
    label("tolerated"): Ownership(
        (Owner(OPERATOR, "operator", grade=Grade.TOLERATED), Owner("", "delivery", applies=True)), ("operator",), True
    ),
    label("restored"): Ownership((), ("velero-server",)),
}


MARKED_FIXTURE = FIXTURE.with_name("record-1-with-marks.json")
EVERY_MARK = {
    label("displaced"): Ownership(
        (Owner("alice", "kubectl-edit", Role.UNRESTRICTED), Owner("", "portal", Role.DISPLACED)),
        ("kubectl-edit",),
        replaced=(fingerprint(("f:metadata", "f:labels", "f:displaced"), "gold"),),
    ),
    label("revived"): Ownership((THE_PORTAL, Owner(OPERATOR, "operator", Role.GUEST)), ("operator",), foreign=True),
    label("wiped"): Ownership((THE_PORTAL,), removed_at=1_800_000_000, foreign=True),
}
MARKED = Record(EVERY_MARK, began_untracked=True)


def stored(record):
    entry, dropped = write_record(record, "v1")
    return msgspec.json.encode(written([entry])), dropped


def opened(text):
    return read_record(read_managed_fields(text, {}).record)


def test_a_record_of_version_1_opens_whole():
    assert opened(FIXTURE.read_bytes()) == Record(EVERY_SORT)


def test_a_hot_fix_drops_the_writer_that_a_record_of_version_1_only_tolerated():
    ownerships, alice = opened(FIXTURE.read_bytes()).ownerships, Owner("alice", "kubectl-edit", Role.UNRESTRICTED)
    fixed = after_hot_fix(ownerships[label("contested")], alice, "print", lambda _: False)
    assert fixed.owners == (alice, Owner("", "portal", Role.DISPLACED))
    assert after_hot_fix(ownerships[label("plain")], alice, "print", lambda _: False) == Ownership((alice, THE_PORTAL))


def test_a_record_with_marks_opens_whole():
    assert opened(MARKED_FIXTURE.read_bytes()) == MARKED == opened(stored(MARKED)[0])


def test_a_confirmed_owner_in_a_contest_stays_confirmed():
    record = Record({label("a"): Ownership((THE_PORTAL, Owner("", "other")), ("portal",), contested=True)})
    assert opened(stored(record)[0]) == record


def test_a_record_with_grades_opens_whole():
    assert opened(GRADED_FIXTURE.read_bytes()) == Record(EVERY_GRADE)


def test_what_the_first_release_reads_of_a_record_is_as_that_release_writes_it():
    def first_release_reads(text):
        [entry] = json.loads(text)
        [(root, keys)] = entry["fieldsV1"].items()
        [key] = keys
        return root, key

    assert first_release_reads(stored(Record(EVERY_SORT))[0]) == first_release_reads(FIXTURE.read_bytes())
    [entry] = json.loads(stored(Record(EVERY_GRADE))[0])
    root, key = first_release_reads(json.dumps([entry]))
    assert (root, key) == first_release_reads(GRADED_FIXTURE.read_bytes())
    bare = opened(json.dumps([entry | {"fieldsV1": {root: {key: {}}}}]).encode())
    assert {
        key: [(owner.user, owner.manager, owner.role) for owner in each.owners] for key, each in EVERY_GRADE.items()
    } == {key: [(o.user, o.manager, o.role) for o in each.owners] for key, each in bare.ownerships.items()}


def test_a_record_is_one_entry_with_one_root_key_and_no_time():
    [entry] = json.loads(stored(Record(EVERY_SORT))[0])
    assert list(entry.pop("fieldsV1")) == ["f:fieldkeeper.dev/record"]
    assert entry == {"manager": "fieldkeeper", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"}


def test_past_the_cap_removals_go_first_and_then_the_newest_fields():
    removals = {label(f"gone-{n}"): Ownership((THE_PORTAL,), removed_at=1000 + n) for n in range(50)}
    for count, keeps_all in (1400, True), (5000, False):
        present = {label(n): Ownership((THE_PORTAL,), ("portal",)) for n in range(count)}
        text, dropped = stored(Record(removals | removals.fromkeys(map(label, "abc"), Ownership()) | present))
        kept = opened(text)
        assert MAX_BYTES * 0.9 < len(text) <= MAX_BYTES
        assert dropped == count + 53 - len(kept.ownerships) > 0
        assert [key for key in kept.ownerships if key in present] == list(present)[: len(kept.ownerships) - 3]
        assert (kept.partial, bool(removals.keys() & kept.ownerships.keys())) == (not keeps_all, keeps_all)


def test_any_damage_gives_a_record_or_none():
    random, empty = Random(1), 0
    [entry] = json.loads(FIXTURE.read_text())
    [key] = entry["fieldsV1"][RECORD_KEY]
    for _ in range(5000):
        record = opened(json.dumps([entry | {"fieldsV1": {RECORD_KEY: {garbled(random, key): {}}}}]).encode())
        empty += record is EMPTY
        assert opened(stored(record)[0]).ownerships == record.ownerships
    assert 500 < empty < 4500
