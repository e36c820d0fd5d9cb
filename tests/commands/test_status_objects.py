"""`status --objects` after an outage on a real API server, against books that know what was damaged."""

from collections import Counter
from pathlib import Path

import pytest

from tests.support import outage_damage
from tests.support.manifests import RIVAL
from tools.harness.outage import USUAL, manifests
from tools.harness.random_writes import CONFIG_MAPS, CONTROLLERS
from webhook.commands.status.unseen import Unknowable

GUIDE = Path(__file__).parents[2] / "docs/guides/operating.md"
RUNS = [
    ("strip", 20, 1),
    pytest.param("strip", 100, 2, marks=pytest.mark.extended, id="published"),
    pytest.param("declared", 100, 3, marks=pytest.mark.extended),
]


def why_missed(book):
    if book.recorded is None or (book.recorded.removed_at and book.value is None):
        return Unknowable.UNRECORDED
    if book.value is not None and book.name in book.rightful_names:
        return Unknowable.NAME
    return Unknowable.STALE_RECORD if book.is_rolled_back else None


def why_listed(book, is_sure):
    """A row may call a sound field's change foreign only if it was, or if its owner borrowed a stranger's name."""
    if book.value is None:
        return None if is_sure else Unknowable.REMOVER
    if book.writer in CONTROLLERS and book.writer != book.owner:
        return Unknowable.OLD_VALUE
    if book.name != book.owner and (book.name in CONTROLLERS or not is_sure):
        return Unknowable.NAME
    return Unknowable.STALE_RECORD if book.is_rolled_back else None


@pytest.mark.parametrize(("case", "objects", "seed"), RUNS)
def test_every_miss_and_every_wrong_row_is_of_a_kind_that_cannot_be_known(
    cluster, serve, data, saved, name, case, objects, seed
):
    policies = manifests(name, [spec | {"failurePolicy": "Ignore"} for spec in USUAL[case]])
    books = outage_damage.play(cluster, name, objects, seed, lambda: serve(*policies, patient=True))

    report = data("status", "--objects", "-n", "default", f"--policy={saved(*policies)}", code=1)

    is_sure = {(row["name"], row["path"]): row["surelyForeign"] for row in report["changedUnseen"]}
    damaged = [book for book in books if book.is_damaged]
    missed = [(book, why_missed(book)) for book in damaged if book.key not in is_sure]
    sound = [book for book in books if book.is_sound]
    wrong = [(book, why_listed(book, is_sure[book.key])) for book in sound if book.key in is_sure]
    found = Counter(is_sure[book.key] for book in damaged if book.key in is_sure)
    print(f"\nOf {len(damaged)} damaged fields, {found[True]} are listed as yes and {found[False]} as maybe.")
    print("Missed:", dict(Counter(why and why.name for _, why in missed)))
    kinds = Counter((why and why.name, "yes" if is_sure[book.key] else "maybe") for book, why in wrong)
    print(f"Of {len(sound)} sound fields, listed:", dict(kinds))
    assert [book for book, why in missed + wrong if why is None] == []
    assert is_sure.keys() <= {book.key for book in books}
    assert min(found[True], found[False]) > 0
    assert found.total() > len(missed)


def test_the_output_and_the_guide_name_all_that_cannot_be_known(run, data):
    shown = run("status", "--objects", code=1).stdout
    given = data("status", "--objects", code=1)["cannotBeKnown"]
    guide = " ".join(GUIDE.read_text().split())

    for text in shown, given, guide:
        assert [kind for kind in Unknowable if kind.lower() not in text.lower()] == []


def test_an_assignment_that_a_stale_put_undid_leaves_no_trace_and_the_output_says_so(
    cluster, serve, run, data, saved, name
):
    (ignoring,) = manifests(name, [{"failurePolicy": "Ignore", "rules": [{"labels": ["*"]}]}])
    keeper = serve(ignoring, patient=True)
    path = f"{CONFIG_MAPS}/{name}-x"
    manifest = {"metadata": {"name": f"{name}-x", "labels": {"a": "1"}}}
    before = cluster.client("portal").create(CONFIG_MAPS, manifest).check()
    del before["metadata"]["resourceVersion"]
    run("assign", f"configmaps/{name}-x", "/metadata/labels/a", "--to", RIVAL, f"--policy={saved(ignoring)}")
    keeper.process.stop()

    after = cluster.client("portal").put(path, before).check()
    report = data("status", "--objects", "-n", "default", f"--policy={saved(ignoring)}", code=1)

    del after["metadata"]["resourceVersion"]
    assert after == before
    assert keeper.audit() == []
    assert report["changedUnseen"] == []
    assert "such as a later `assign`" in report["cannotBeKnown"]
