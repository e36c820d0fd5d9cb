import pickle
import zlib
from collections import Counter

import pytest

from webhook.commands.common.objects import PolicyLookup, Stored
from webhook.commands.common.watch import wanted_fields
from webhook.commands.scan import census
from webhook.commands.scan.traffic import Traffic
from webhook.fields.spelling import parse_path
from webhook.history.watch.events import MOVED, WatchedWrites
from webhook.kube.resources import CONFIG_MAPS, ApiResource
from webhook.policy.catalog import PolicySet

NO_POLICIES = PolicyLookup(PolicySet([]))


def stored(**held):
    """Each manager with the labels that it claims, a letter each."""
    entries = [
        {
            "manager": manager.replace("_", "-"),
            "operation": "Update",
            "apiVersion": "v1",
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:metadata": {"f:labels": {f"f:{key}": {} for key in keys}}},
        }
        for manager, keys in held.items()
    ]
    metadata = {"name": "app", "uid": "1", "labels": dict.fromkeys("".join(held.values()), "v")}
    return Stored(CONFIG_MAPS, {"apiVersion": "v1", "metadata": metadata | {"managedFields": entries}})


def moves(*versions, paths=()):
    events = []
    seen = WatchedWrites(wanted_fields(list(map(parse_path, paths)), NO_POLICIES, []), events.append)
    for version in versions:
        seen.see("MODIFIED", CONFIG_MAPS, stored(**version).data)
    found = {}
    for event in events:
        if event.basis == MOVED:
            found.setdefault(event.path[-1], Counter())[event.owners[0].manager, event.writer.manager] += 1
    return found


@pytest.mark.parametrize(
    "versions",
    [
        pytest.param([{"a": "x"}, {"a": "x", "b": "y"}], id="a new field"),
        pytest.param([{"a": "x"}, {"a": "x", "b": "x"}], id="a co-owner"),
        pytest.param([{"a": "x"}, {"ancient_changes": "x"}, {"b": "x"}], id="a merge of old entries"),
        pytest.param([{"a": "xy"}, {"a": "y"}], id="a removal that lasts"),
        pytest.param([{"a": "x"}, {"a": "y"}, {"a": "xy"}], id="an owner's own removal"),
    ],
)
def test_these_are_no_handover(versions):
    assert moves(*versions) == {}


def test_a_removal_is_put_down_to_the_one_manager_that_wrote_with_it():
    assert moves({"a": "x"}, {"b": "y"}, {"a": "x", "b": "y"}) == {"x": {("a", "b"): 1, ("b", "a"): 1}}


def test_a_path_keeps_a_watch_to_its_fields():
    assert moves({"a": "xy"}, {"b": "xy"}, paths=[".metadata.labels.y"]) == {"y": {("a", "b"): 1}}


def watched(*writes, served=CONFIG_MAPS):
    """Each write is a manager and the value that it leaves in `.data.k`, or None if it removes the key."""
    traffic = Traffic()
    traffic.seen = WatchedWrites(wanted_fields([], NO_POLICIES, []), traffic.add)
    for number, (manager, value) in enumerate(writes):
        data = {"other": str(number)} | ({"k": value} if value else {})
        entry = {"manager": manager, "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
        entry |= {"time": f"2030-01-01T00:00:{number:02}Z", "fieldsV1": {"f:data": {f"f:{key}": {} for key in data}}}
        metadata = {"name": "app", "uid": "1", "managedFields": [entry]}
        traffic.seen.see("MODIFIED", served, {"apiVersion": "v1", "metadata": metadata, "data": data})
    return traffic


@pytest.mark.parametrize(
    ("values", "returns"),
    [("1234", 0), ("1213", 1), ("12121", 3), (["1", None, "1"], 1), (["x" * 99 + n for n in "123"], 0)],
)
def test_only_a_value_that_comes_back_counts_under_one_name(values, returns):
    assert sum(row.returns for row in watched(*(("m", value) for value in values)).rows()) == returns


@pytest.mark.parametrize(
    ("writes", "author"),
    [
        pytest.param("a0 a1 a2 b1 a3 a4 b3", "a", id="stale copies"),
        pytest.param("b0 a1 b0 a2 b0 a3 b0", None, id="one fixed value"),
        pytest.param("b0 b1 a0 b2 a2", None, id="the first value has no known author"),
    ],
)
def test_the_author_is_the_side_whose_values_are_put_back(writes, author):
    (row,) = [row for row in watched(*writes.split()).rows() if row.path == ".data.k"]

    assert (row.author.manager if row.author else None) == author


def test_a_watch_keeps_no_value_of_a_secret():
    secrets = ApiResource("", "v1", "secrets", "Secret", True)
    fights = watched(*((name, f"hunter{n}") for name, n in ["a0", "a1", "a2", "b1", "a3", "a4", "b3"]), served=secrets)

    kept = pickle.dumps([fights.fields, fights.evidence.fields, fights.evidence.copies, fights.seen._runs])

    assert [row.author.manager for row in fights.rows() if row.path == ".data.k"] == ["a"]
    assert b"hunter" not in kept + b"".join(map(zlib.decompress, fights.seen._last.values()))


def test_rows_stop_growing_at_the_cap_and_the_rest_is_counted(monkeypatch):
    monkeypatch.setattr(census, "MAX_ROWS", 2)
    counting = census.Census(NO_POLICIES, [parse_path("/metadata/labels")])

    for key in "xyzwx":
        counting.add(stored(a=key))

    assert ([row.objects for row in counting.rows()], counting.counts.left_out) == ([2, 1], 2)
