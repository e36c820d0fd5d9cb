"""What the page of `fieldkeeper report` says about small logs, and whom it names."""

import re
from pathlib import Path

import pytest

from tests.support.audit_lines import OPERATOR, PORTAL, TIER, as_log, audit_line
from tests.support.command import run
from tests.support.report_page import Page
from webhook.commands.report.charts import MAX_BARS, Series, TimeAxis

DAY = 86400
COPIES = [audit_line(f"v{at + 1}", f"v{at}", at=60 * at) for at in range(20)]
TENANT, BOT = "system:serviceaccount:acme:deployer", "system:serviceaccount:acme:bot"


def with_a_second_field(line, decision):
    first = line["violations"][0]
    return line | {"violations": [first, first | {"path": ".metadata.labels.team", "decision": decision}]}


def contest(sides, values, **options):
    """The sides take turns, each writing the next of the values."""
    return [
        audit_line(*values[at : at + 2], at=at, user=sides[at % 2], owners=sides, decision="contested", **options)
        for at in range(len(values) - 1)
    ]


def test_the_page_tells_who_what_when_and_how_to_mend_it():
    page = Page([*COPIES, audit_line(at=5, decision="audited", name="team-b")])

    assert page.one("h1").text == "operators/pipelines writes back stale copies of others' fields"
    assert page.all("section")[0].attributes["id"] == "offenders"
    for words in [
        "Fieldkeeper stopped 20 changes and let 1 through.",
        "operators/pipelines field manager OpenAPI-Generator Replays 21 1 2 1 of 21 changes",
        "Changes per minute",
        f"operators/pipelines {TIER} Owned by self-service/portal-api",
        'On team-a, operators/pipelines put back "v1", then "v2"',
        "25 Dec, 14:19:00 operators/pipelines on team-a v20 → v19 stripped These are the latest of 21 changes",
    ]:
        assert words in page.text
    assert page.one(".bars").all("div")[0].attributes["title"] == "25 Dec 14:00, 1 stripped, 1 audited"


def test_one_tenant_s_fight_does_not_hide_another_s_over_the_same_label():
    page = Page([*COPIES, *contest([TENANT, BOT], "abababa", name="acme")])

    assert list(page.offenders) == ["operators/pipelines"]
    assert [(row["Field"], row["Between"], row["Latest on"]) for row in page.rows("#undecided")] == [
        (f"{TIER} namespaces", "acme/bot acme/deployer", "acme")
    ]
    assert [fight.one(".finding").one("b").text for fight in page.all(".fight")] == ["Stale copies.", "Undecided."]


def test_exempted_writes_and_dry_runs_rank_nobody_and_are_not_let_through():
    few = [line | {"user": TENANT, "name": "acme", "uid": f"few-{at}"} for at, line in enumerate(COPIES[:5])]
    exempted = [audit_line(at=at, user=TENANT, decision="exempted", name=f"a{at}") for at in range(30)]
    dry = [audit_line(at=at, user=TENANT, decision="audited", name=f"b{at}", dryRun=True) for at in range(40)]

    page = Page([*COPIES, *few, *exempted, *dry], "--dry-runs")

    assert [(name, row["Writes"]) for name, row in page.offenders.items()] == [
        ("operators/pipelines", "20"),
        ("acme/deployer", "5 +70 other"),
    ]
    assert [page.figures[name] for name in ("Stopped", "Let through", "Exempted", "In dry runs")] == [
        [25],
        [0],
        [30],
        [40],
    ]


@pytest.mark.parametrize(
    ("decision", "stopped", "let_through", "chips"),
    [("stripped", 1, 1, {"stripped", "audited"}), ("denied", 2, 0, {"denied"})],
)
def test_each_change_of_a_write_counts_as_what_became_of_it(decision, stopped, let_through, chips):
    page = Page([with_a_second_field(audit_line(decision=decision), "audited")])

    assert (page.figures["Stopped"], page.figures["Let through"]) == ([stopped], [let_through])
    assert {chip.text.split()[-1] for chip in page.all(".chip")} == chips


@pytest.mark.parametrize(
    "options",
    [[], ["--user", "operators/pipelines"], ["--user", "self-service/portal-api"], ["--since=2026-12-25T14:00:09Z"]],
)
def test_no_filter_turns_an_undecided_fight_into_an_accusation(options):
    """Each side puts back values that the other wrote first, so either alone would look like a replayer."""
    page = Page(contest([OPERATOR, PORTAL], "0123434121034"), *options)

    assert page.one("h1").text == "1 field is fought over, with no clear offender"
    assert len(page.rows("#undecided")) == 1
    assert not page.offenders
    assert not page.all("#next")


def test_every_undecided_fight_is_listed():
    paths = [f".metadata.labels.key{number:03}" for number in range(230)]
    lines = [line for path in paths for line in contest([OPERATOR, PORTAL], "abab", field={"path": path})]

    assert [row["Field"].split()[0] for row in Page(lines).rows("#undecided")] == paths


def test_an_author_that_the_record_takes_for_the_offender_is_not_blamed():
    options = {"user": PORTAL, "owners": [OPERATOR], "decision": "audited"}
    page = Page([audit_line(*values, at=at, **options) for at, values in enumerate(["01", "02", "13", "24"])])

    assert list(page.offenders) == ["operators/pipelines"]
    assert "None of its overwrites is among these writes" in page.text
    assert "has taken the wrong side for the owner" in page.text


def test_a_writer_in_the_wrong_with_no_habit_is_no_offender_but_gets_advice():
    page = Page([audit_line(at=at * 60) for at in range(2)])

    assert not page.offenders
    assert page.rows("#thin") == [
        {"Writer": "operators/pipelines", "Fields": f"{TIER} Owned by self-service/portal-api"}
    ]


def test_objects_with_generated_names_count_one_by_one():
    create = {"resource": "pods", "namespace": "shop", "name": "", "operation": "CREATE"}
    page = Page([audit_line(None, "gold", at=at * 60, field={"basis": "declared"}, **create) for at in range(4)])

    assert page.figures["Objects"] == [4, 1]
    assert "pods, 4 objects" in page.text
    assert "creating shop/ (generated name)" in page.text


def test_a_second_namespace_adds_to_the_first():
    lines = [audit_line(name=name) for name in ("team-a", "team-b", "team-c")]

    page = Page(lines, "-n", "team-a", "-n", "team-b")

    assert page.figures["Objects"] == [2, 2]
    assert "team-c" not in page.html


def test_a_tenant_s_page_takes_no_example_from_another_tenant():
    page = Page([*COPIES, audit_line(name="team-b")], "-n", "team-b")

    assert "Stale copies." in page.text
    assert not re.search("team-a|v1", page.text)


@pytest.fixture
def private_log(tmp_path):
    """Everything that a vendor should not learn has "acme" in it."""
    field = {"policy": "acme-labels", "message": "Ask acme"}
    lines = [
        audit_line(f"acme{at + 1}", f"acme{at}", at=60 * at, name="acme-prod", owners=[TENANT], field=field)
        for at in range(9)
    ]
    lines += contest([OPERATOR, BOT], ["acme", "acme-b"] * 3, name="acme-dev", field={"path": ".metadata.labels.x"})
    lines += [audit_line(name="acme-old", owners=[{"manager": "acme-tool"}], field={"path": ".metadata.labels.y"})]
    path = tmp_path / "acme-laptop" / "acme.jsonl"
    path.parent.mkdir()
    path.write_text(as_log([*lines, audit_line(user="acme-admin"), {"schema": 2, "decision": "x"}]))
    return path


def test_a_vendor_s_page_names_nobody_else_and_keeps_its_evidence(private_log):
    page = Page([], private_log, "--user", "operators/pipelines")

    assert "acme" not in page.html
    assert list(page.offenders) == ["operators/pipelines"]
    assert "Some of the history is missing" in page.text
    author = re.search(r"(writer \d) is the author", page.text)[1]
    assert f"Belongs to {author}" in page.all(".fight")[0].text
    steps = [re.findall(r"value \d+", step.text) for step in page.all(".fight")[0].all("li")]
    assert [new for _, new in steps[1:]] == [old for old, _ in steps[:-1]]


def test_a_vendor_s_page_names_the_objects_that_were_asked_for(private_log):
    page = Page([], private_log, "--user", "operators/pipelines", "-n", "acme-prod")

    assert "on acme-prod acme9 → acme8" in page.text
    assert not re.search("acme(?!-prod|\\d)", page.html)


def test_no_page_names_the_log_s_folder(private_log):
    page = Page([], private_log)

    assert "acme-laptop" not in page.html
    assert "Warning: acme.jsonl: left out 1 line newer" in page.text


@pytest.mark.parametrize(
    "path", [".data.password", '.metadata.annotations["a/b"]', '.data["config.json"][name=hunter2]']
)
def test_no_page_shows_a_secret_s_value(path):
    secret = {"resource": "secrets", "name": "db", "field": {"path": path}}
    page = Page([audit_line(f"hunter2-{at + 1}", f"hunter2-{at}", at=at, **secret) for at in range(9)])

    assert "hunter2" not in page.html
    assert "values not shown" in page.text


def test_only_a_value_that_was_cut_is_marked():
    (step,) = Page([audit_line("a" * 255, "b" * 256)]).one(".timeline").all(".change")

    assert step.text == f"{'a' * 255} → {'b' * 256}… cut at 256 characters"


def test_users_text_stays_text_and_nothing_is_fetched():
    odd = '"><script>alert(1)</script><img src=//x>{{7*7}}\u202e\x1b'
    field = dict.fromkeys(["path", "policy", "message", "change"], odd)
    names = dict.fromkeys(["user", "manager", "name", "resource"], odd)
    lines = [
        audit_line(f"{odd}{at + 1}", f"{odd}{at}", at=at, owners=[odd + "2"], field=field, **names) for at in range(9)
    ]

    page = Page([*lines, audit_line(at=1, decision=odd)], "--object=*", f"--object={odd}")

    assert not page.all("script") + page.all("img")
    assert r'"><script>alert(1)</script><img src=//x>{{7*7}}\u202e\x1b writes back' in page.one("h1").text
    assert page.html.replace("\n", "").isprintable()
    assert not any("alert" in str(node.attributes) for node in page.all())
    assert all(node.attributes.get("href", "#").startswith("#") for node in page.all())
    assert not re.search(r"url\(|@import|https?:", page.html)


def test_a_time_outside_the_log_is_not_called_quiet():
    lines = [*COPIES, audit_line(at=2 * DAY, user=TENANT)]

    page = Page(lines, "--user=operators/pipelines", "--since=2026-12-24", "--until=2026-12-28T12:00:00Z")

    assert [bar.attributes.get("class") for bar in page.one(".spark").all("i")] == [
        "unknown",
        None,
        "quiet",
        "quiet",
        "unknown",
    ]
    assert page.offenders["operators/pipelines"]["Trend"] == "Last 25 Dec, 2 quiet days"


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([], "That does not show that nothing happened"),
        (
            [audit_line(decision="late", violations=[], allowed=True)],
            "could not judge 1 write in time, and let 1 through",
        ),
        (
            [audit_line(decision="late", violations=[], allowed=False)],
            "could not judge 1 write in time, and let 0 through",
        ),
        ([audit_line(), {"schema": 2, "decision": "x"}], "Some of the history is missing"),
        ([audit_line(decision="exempted", field={"reason": "INC-42"})], "The policy says: INC-42"),
    ],
)
def test_the_page_says_what_is_unusual(lines, words):
    assert words in Page(lines).text


@pytest.mark.parametrize("seconds", [0, 35, 36, 3600, DAY * 45, DAY * 365 * 7000])
def test_any_period_fits_the_chart_and_every_change_is_in_it(seconds):
    series = Series(TimeAxis(1000, 1000 + seconds, []))
    series.add(1000, 1000, "stripped", 3)
    series.add(1000, 1000 + seconds, "audited", 4)

    assert len(series.bars) <= MAX_BARS
    assert sum(series.heights) == pytest.approx(7)
    assert series.top >= max(series.heights)
    assert series.axis.label(len(series.bars) - 1)


def test_the_demo_checks_the_file_before_it_starts(tmp_path):
    assert "its folder does not exist" in run("demo", "--report", tmp_path / "no" / "a.html", code=1).stderr


def test_it_writes_a_file_and_never_over_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("audit.jsonl").write_text(log := as_log(COPIES))

    for _ in range(2):
        assert run("report", "audit.jsonl").stdout == "Wrote report.html: 20 writes to 1 field.\n"
    assert Path("report.html").read_text().startswith("<!DOCTYPE html>")
    for output, said in [
        ("audit.jsonl", "not overwritten"),
        ("json", "always HTML"),
        ("no/a.html", "folder"),
        (".", "folder"),
    ]:
        assert said in run("report", "audit.jsonl", "-o", output, code=1).stderr
    assert Path("audit.jsonl").read_text() == log
