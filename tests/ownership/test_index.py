"""The record's index."""

from pathlib import Path

import msgspec

from tests.support.reviews import OPERATOR, PORTAL
from webhook.fields.changes import ManagerId
from webhook.ownership.entries import RECORD_KEY, Entry, read_managed_fields, written
from webhook.ownership.index import MAX_ROWS, indexed_paths, with_index
from webhook.ownership.owners import Grade, Owner, Ownership, Role
from webhook.ownership.record import MAX_BYTES, Record, field_id, read_record, write_record

FIXTURES = Path(__file__).parents[1] / "fixtures"
THE_PORTAL = Owner(PORTAL, "portal")
BY_LABEL = {
    "plain": Ownership((THE_PORTAL,), ("portal",)),
    "co-claimed": Ownership((THE_PORTAL,), ("other", "portal")),
    "assigned": Ownership((Owner(OPERATOR, "", grade=Grade.ASSIGNED),), ("portal",)),
    "presumed": Ownership((Owner(PORTAL, "portal", grade=Grade.PRESUMED),), ("portal",)),
    "tolerated": Ownership((Owner(PORTAL, "portal", grade=Grade.TOLERATED),), ("portal",)),
    "a-person-s": Ownership((Owner("alice", "portal", Role.UNRESTRICTED),), ("portal",)),
    "by-a-tool": Ownership((Owner("alice", "helm", Role.UNRESTRICTED),), ("helm",)),
    "two-owners": Ownership((THE_PORTAL, Owner(OPERATOR, "portal")), ("portal",)),
    "contested": Ownership((THE_PORTAL,), ("portal",), contested=True),
    "removed": Ownership((THE_PORTAL,), ("portal",), removed_at=1),
    "name-only": Ownership((Owner("", "portal"),), ("portal",)),
    "respelt": Ownership((Owner("<portal>", "portal"),), ("portal",)),
}


def entries_for(labels):
    return [Entry(ManagerId(key), "v1", None, {"f:metadata": {"f:labels": {f"f:{key}": {}}}}) for key in labels]


def indexed(by_label):
    ownerships = {field_id(("f:metadata", "f:labels", f"f:{key}")): each for key, each in by_label.items()}
    plain, _ = write_record(Record(ownerships), "v1")
    return plain, with_index(plain, None, entries_for(by_label), changes_a_value=True)


def stored_in(fixture):
    return read_managed_fields((FIXTURES / fixture).read_bytes(), {}).record


def rows(record):
    [below] = record.fields[RECORD_KEY].values()
    return [name.removeprefix("f:keys ") for name in below if name.startswith("f:keys ")]


def test_each_row_names_all_who_may_pass_for_an_owner_of_its_keys():
    plain, record = indexed(BY_LABEL)
    assert rows(record)[1:] == [
        "held name:portal claim:portal labels/name-only",
        "held user:? claim:portal labels/respelt",
        "held user:alice claim:portal labels/a-person-s",
        "held user:alice name:helm claim:helm labels/by-a-tool",
        f"held user:{OPERATOR} user:{PORTAL} claim:portal labels/two-owners",
        f"held user:{PORTAL} claim:portal labels/contested",
        f"held user:{PORTAL} name:portal claim:portal labels/presumed labels/tolerated",
        f"plain user:{PORTAL} claim:portal labels/plain",
        f"rest user:{PORTAL}",
        f"sole user:{OPERATOR} claim:portal labels/assigned",
        f"sole user:{PORTAL} claim:other claim:portal labels/co-claimed",
    ]
    assert stored_in("record-1-with-assignments.json").fields == record.fields
    for stored in map(stored_in, ("record-1-with-rows.json", "record-1-with-assignments.json")):
        assert read_record(stored) == read_record(plain)
        assert {path[-1][2:] for path in indexed_paths(stored)} == BY_LABEL.keys() - {"removed"}


def test_the_row_of_assignments_changes_with_them_and_with_nothing_else():
    def row(**by_label):
        return [each for each in rows(indexed(by_label)[1]) if each.startswith("assigned ")]

    given = BY_LABEL["assigned"]
    since_written = Ownership((Owner(OPERATOR, "operator", grade=Grade.ASSIGNED),), ("operator",))
    to_another = Ownership((Owner(PORTAL, "", grade=Grade.ASSIGNED),), ("portal",))
    assert row(a=BY_LABEL["plain"]) == []
    assert row(a=given) == row(a=since_written, b=BY_LABEL["plain"])
    assert len({*row(a=given), *row(b=given), *row(a=to_another), *row(a=given, b=given)}) == 4


def test_a_name_cannot_put_words_of_its_own_into_a_row():
    name = "x labels/plain"
    _, record = indexed({"plain": BY_LABEL["plain"], "mine": Ownership((Owner("", name),), (name,))})
    assert rows(record) == ["held name:? labels/mine", f"plain user:{PORTAL} claim:portal labels/plain", "rest"]


def test_there_is_no_last_row_if_a_field_that_no_row_lists_is_free():
    _, record = indexed({"plain": BY_LABEL["plain"], "free": Ownership((), ("portal",))})
    assert rows(record) == [f"plain user:{PORTAL} claim:portal labels/plain"]


def test_the_owners_of_keys_that_find_no_room_are_in_the_last_row():
    _, record = indexed({f"key-{n}": Ownership((Owner(f"user-{n:02}", "m"),), ("m",)) for n in range(20)})
    assert len(rows(record)) == MAX_ROWS
    assert rows(record)[-1] == "rest " + " ".join(f"user:user-{n}" for n in range(15, 20))


def test_the_tree_of_0_2_is_read_and_gives_way_to_rows_with_the_next_change():
    stored = stored_in("record-1-with-index.json")
    assert sorted(path[-1] for path in indexed_paths(stored)) == ["f:assigned", "f:co-claimed", "f:plain"]
    assert with_index(stored, stored, entries_for(["plain"]), changes_a_value=False) is stored
    renewed = with_index(stored, stored, entries_for(["plain"]), changes_a_value=True)
    assert indexed_paths(renewed) == [("f:metadata", "f:labels", "f:plain")]
    assert read_record(renewed) == read_record(stored)


def test_it_takes_only_the_room_that_the_owners_leave():
    plain, record = indexed({f"{n:060}": BY_LABEL["plain"] for n in range(1000)})
    assert MAX_BYTES * 0.9 < len(msgspec.json.encode(written([record]))) <= MAX_BYTES
    assert read_record(record) == read_record(plain)
