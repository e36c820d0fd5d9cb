"""Who is right?"""

import random

import pytest
import yaml

from tests.support.audit_lines import OPERATOR, PORTAL, as_log, audit_line
from tests.support.command import data, run
from webhook.history import stale_copies
from webhook.history.events import Event, FieldKey, Party
from webhook.history.stale_copies import StaleCopies
from webhook.history.verdicts import judge_events
from webhook.reporting.audit_format import AuditOwner


def event(name, writer, old, new, stored=True, presumed=""):
    other = "ab".replace(writer, "")
    return Event(
        time=0,
        first=0,
        resource="things",
        object=name,
        object_id=name,
        path=".field",
        writer=Party(writer),
        owners=(AuditOwner(other, presumed=other in presumed),),
        values=(old, new),
        decision="audited" if stored else "stripped",
    )


def author(story, stored=True, presumed=""):
    """Each word is WRITER:OLD>NEW, by `a` or `b`, with /OBJECT after it if there are several."""
    events = []
    for word in story.split():
        values, _, name = word[2:].partition("/")
        old, new = (value or None for value in values.split(">"))
        events.append(event(name, word[0], old, new, stored, presumed))
    judgement = judge_events(events, {})
    copying = judgement.verdict(judgement.fights[0]).copying
    return copying and copying.author.user


@pytest.mark.parametrize(
    ("story", "options", "expected"),
    [
        pytest.param("a:0>1 b:1>0 a:0>2 b:2>1 a:1>3 b:3>2", {}, "a", id="a contest"),
        pytest.param("a:0>1 b:1>0 a:0>2 b:2>1 a:1>3 b:3>2", {"presumed": "ab"}, "a", id="both were seen to write"),
        pytest.param("b:1>0 b:2>1 b:3>2", {}, "a", id="Audit logs only the copier"),
        pytest.param("b:1>0 b:2>1 b:3>2", {"stored": False}, "a", id="Strip logs only the copier"),
        pytest.param("a:0>1 a:0>2 a:1>3 a:2>4", {}, "a", id="Audit logs only the author"),
        pytest.param("b:1>0 b:2>1 b:3>2", {"presumed": "a"}, None, id="the first value is only presumed"),
        pytest.param("b:1>0 b:2>1 b:3>2 b:4>3", {"presumed": "a"}, "a", id="a presumed owner writes new values"),
        pytest.param("b:1>0 b:2>1", {}, None, id="one value put back"),
        pytest.param("b:1>0 b:2>0 b:3>0 b:4>0", {}, None, id="one value, always"),
        pytest.param("b:1>9 b:2>1 b:3>1 b:4>1", {}, None, id="one value of the other's, always"),
        pytest.param("a:0>1 b:1>0 a:0>1 b:1>0", {}, None, id="both have one value"),
        pytest.param("a:0>1 b:1>2 a:2>3 b:3>4", {}, None, id="both have new values"),
        pytest.param("b:1>0/x b:2>1/x b:4>3/y b:5>4/y", {}, None, id="one value on each object"),
        pytest.param("b:1> b:2> a:>3 b:3>", {}, None, id="removals"),
        pytest.param("b:s>g b:g>z b:z>s b:s>g b:g>z", {}, None, id="three values in a circle"),
        pytest.param("b:1>0/x b:2>1/x b:3>2/x a:1>0/y a:2>1/y a:3>2/y", {}, None, id="each copies the other"),
        pytest.param("b:0>1 b:0>2 b:1>3 b:2>4", {"stored": False}, None, id="values that were never stored"),
    ],
)
def test_the_signature(story, options, expected):
    assert author(story, **options) == expected


@pytest.mark.parametrize("logged", ["ab", "a", "b"])
@pytest.mark.parametrize("palette", [3, 5, 10_000])
def test_a_copier_with_a_lagging_cache_is_never_named_the_author(logged, palette):
    """`a` picks values from a palette. Only a write over the other side's value is logged."""
    found = []
    for seed in range(60):
        chance, past, holder, story = random.Random(seed), [0], "a", []
        for _ in range(120):
            writer = chance.choice("ab")
            new = chance.randrange(palette) if writer == "a" else chance.choice(past[-4:])
            if new != past[-1]:
                story += [f"{writer}:{past[-1]}>{new}"] * (writer != holder and writer in logged)
                past, holder = [*past, new], writer
        found.append(author(" ".join(story)))
    assert "b" not in found
    assert palette < 10_000 or found.count("a") > 40


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(stale_copies, "MAX_OBJECTS", 5)
    copies = StaleCopies()
    for number in range(1, 500):
        for name in "busy", f"once-{number}":
            copies.add(event(name, "b", number, number - 1))

    assert len(copies._objects) == 5
    assert max(len(values.first_writers) + len(values.put_back) for values in copies._objects.values()) == 64
    assert copies.copying(FieldKey("things", ".field"), Party("b"), Party("a")).copies == 498


def contest(**options):
    """As when both have the Python client's name, and the offender wrote first."""
    owners = [{"user": user, "presumed": True} for user in (OPERATOR, PORTAL)]
    steps = zip([PORTAL, OPERATOR] * 3, "010213", "102132", strict=True)
    return [
        audit_line(f"v{old}", f"v{new}", at=10 * at, user=user, owners=owners, decision="contested", **options)
        for at, (user, old, new) in enumerate(steps)
    ]


def rules(lines):
    return yaml.safe_load(run("audit", "--suggest", stdin=as_log(lines)).stdout)["spec"]["rules"]


def test_the_suggestion_picks_the_author_and_shows_why_in_whichever_order_the_lines_come():
    text = run("audit", "--suggest", stdin=as_log(reversed(contest()))).stdout

    assert rules(contest()) == [{"labels": ["tier"], "owners": [{"serviceAccount": "self-service/portal-api"}]}]
    assert "# self-service/portal-api is the author: it first wrote 2 values that operators/pipelines later" in text
    assert '# On team-a, operators/pipelines put back "v1", then "v2".' in text
    assert data("audit", stdin=as_log(contest()))["groups"][0]["author"]["user"] == PORTAL


@pytest.mark.parametrize(
    ("basis", "owner"), [("recorded", "self-service/portal-api"), ("declared", "operators/pipelines")]
)
def test_the_author_outranks_the_record_and_not_a_declaration(basis, owner):
    options = {"user": PORTAL, "owners": [OPERATOR], "decision": "audited", "field": {"basis": basis}}
    lines = [audit_line(*values, at=at, **options) for at, values in enumerate(["01", "02", "13", "24"])]

    assert rules(lines)[0]["owners"] == [{"serviceAccount": owner}]


@pytest.mark.parametrize(
    "lines",
    [
        [audit_line(str(at), "same", at=at, owners=[{"user": PORTAL, "presumed": True}]) for at in range(5)],
        [audit_line(str(at + 1), str(at), at=at, owners=[PORTAL, {"manager": "unseen"}]) for at in range(5)],
        [*contest(), audit_line(user="third", owners=[PORTAL, "third"], decision="contested", name="other")],
        contest(field={"old": "x" * 256}),
    ],
    ids=["a presumed owner", "a manager that came unseen", "a third side", "values that were cut"],
)
def test_no_owner_is_picked_in_doubt(lines):
    assert rules(lines) == [{"labels": ["tier"]}]
