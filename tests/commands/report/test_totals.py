"""Every total on the page of a busy week, against a count that is made here from the log's own lines."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest
import yaml

from tests.support import week
from tests.support.audit_lines import as_log, audit_line
from tests.support.command import data, run
from tests.support.report_page import Page, numbers

LINES = week.week()
DAYS = [f"2026-12-{day}" for day in range(25, 32)]
VIEWS = {
    "everything": ([], lambda line: not line.get("dryRun")),
    "with dry runs": (["--dry-runs"], lambda line: True),
    "two teams": (
        ["-n", "payments-*", "-n", "search-*"],
        lambda line: line["namespace"].startswith(("payments", "search")) and not line.get("dryRun"),
    ),
    "one vendor": (["--user", "pipelines/*"], lambda line: ":pipelines:" in line["user"]),
}


class Change(NamedTuple):
    write: str
    writer: str
    day: str
    namespace: str
    object: str
    field: str
    owners: frozenset
    outcome: str


def short(user):
    return user.removeprefix(week.ACCOUNT).replace(":", "/")


def object_of(line):
    return line["resource"], line["namespace"], line["name"] or line["uid"]


def changes_of(line):
    for each in line["violations"]:
        outcome = "denied" if line["decision"] == "denied" else each["decision"]
        yield Change(
            write=line["uid"],
            writer=short(line["user"]),
            day=line["time"][:10],
            namespace=line["namespace"],
            object=object_of(line),
            field=f"{each['path']} {line['resource']}",
            owners=frozenset(short(owner["user"]) for owner in each["owners"]),
            outcome="dry run" if line.get("dryRun") else outcome,
        )


def distinct(changes, attribute):
    return len({getattr(change, attribute) for change in changes})


def with_outcome(changes, *outcomes):
    return sum(change.outcome in outcomes for change in changes)


def grouped(changes, key):
    groups = defaultdict(list)
    for change in changes:
        groups[key(change)].append(change)
    return groups


def by_fight(changes):
    return grouped(changes, lambda change: (change.field, change.owners | {change.writer}))


class View(NamedTuple):
    page: Page
    lines: list
    changes: list


@pytest.fixture(scope="module")
def views():
    found = {}
    for name, (options, is_shown) in VIEWS.items():
        lines = list(filter(is_shown, LINES))
        found[name] = View(Page(LINES, *options), lines, [change for line in lines for change in changes_of(line)])
    return found


@pytest.fixture(params=VIEWS)
def view(request, views):
    return views[request.param]


@pytest.fixture
def whole(views):
    return views["everything"].page


def test_the_figures_and_the_lead(view):
    page, lines, changes = view
    fights = by_fight(change for change in changes if change.outcome not in ("exempted", "dry run"))
    stopped = with_outcome(changes, "stripped", "denied")
    let_through = with_outcome(changes, "audited", "contested")
    expected = {
        "Writes logged": [len(lines), len(changes)],
        "Stopped": [stopped],
        "Let through": [let_through],
        "Exempted": [with_outcome(changes, "exempted")],
        "In dry runs": [with_outcome(changes, "dry run")],
        "Late writes": [1, 1],
        "Objects": [len(set(map(object_of, lines))), len({line["namespace"] for line in lines})],
        "Fields": [distinct(changes, "field"), len(fights)],
    }

    assert page.figures == {name: values for name, values in expected.items() if any(values)}
    assert f"stopped {stopped:,} changes and let {let_through:,} through" in page.one(".lead").text
    assert numbers(page.one("h1").text) == [len({change.writer for change in changes} & set(week.HABITS))]
    assert f": {len(LINES):,} audit lines." in page.one("footer").text


def test_each_offender_s_row(view):
    page, lines, changes = view
    by_writer = grouped(changes, lambda change: change.writer)
    writes = Counter(short(line["user"]) for line in lines)

    assert set(page.offenders) == set(week.HABITS) & set(by_writer)
    for (name, row), spark in zip(page.offenders.items(), page.all(".spark"), strict=True):
        its = by_writer[name]
        per_day = [sum(change.day == day for change in its) for day in DAYS]
        assert numbers(row["Writes"])[0] == distinct(its, "write")
        assert sum(numbers(row["Writes"])) == writes[name]
        assert numbers(row["Fields"]) == [distinct(its, "field")]
        assert numbers(row["Namespaces"]) == [distinct(its, "namespace")]
        assert numbers(row["Let through"]) == [with_outcome(its, "audited"), len(its)]
        assert numbers(spark.attributes["aria-label"].replace(", ", " ")) == per_day
        assert [bar.attributes.get("class") == "quiet" for bar in spark.all("i")] == [not count for count in per_day]
        last = int(max(change.day for change in its)[-2:])
        assert numbers(row["Trend"].replace(",", "")) == ([last, per_day.count(0)] if 0 in per_day else [last])
    ranks = [numbers(row["Writes"])[0] for row in page.offenders.values()]
    assert ranks == sorted(ranks, reverse=True)


def test_each_other_writer_s_row(view):
    page, _, changes = view
    expected = {
        name: [distinct(its, attribute) for attribute in ("write", "field", "namespace")]
        for name, its in grouped(changes, lambda change: change.writer).items()
        if name not in week.HABITS
    }

    rows = page.rows("#others")

    assert {row["Writer"]: numbers(f"{row['Writes']} {row['Fields']} {row['Namespaces']}") for row in rows} == expected


def test_the_chart_and_its_legend(view):
    page, _, changes = view

    def counts(texts):
        return Counter({name: numbers(count)[0] for count, name in (text.split(" ", 1) for text in texts)})

    assert counts(chip.text for chip in page.one(".legend").all(".chip")) == Counter(each.outcome for each in changes)
    top = numbers(page.one(".scale").all("span")[0].text)[0]
    for day, bar in zip(DAYS, page.one(".bars").all("div"), strict=True):
        expected = Counter(change.outcome for change in changes if change.day == day)
        assert counts(bar.attributes["title"].split(", ")[1:]) == expected
        heights = [float(re.search(r"[\d.]+", part.attributes["style"])[0]) for part in bar.all("i")]
        assert sum(heights) * top / 100 == pytest.approx(expected.total(), abs=0.5)


def test_every_change_is_in_one_fight_or_row(view):
    page, _, changes = view
    shown = [(row["Field"], *numbers(f"{row['Changes']} {row['Objects']}")) for row in page.rows("#rest")]
    for fight in page.all(".fight"):
        resource, objects = fight.one(".facts").all("dd")[2].text.split(", ")
        count = sum(numbers(fight.one(".title").one("div").text))
        shown.append((f"{fight.one('h3').text} {resource}", count, *numbers(objects)))
        assert len(fight.all("li")) == count or f"the latest of {count} changes" in fight.text

    expected = [(field, len(its), distinct(its, "object")) for (field, _), its in by_fight(changes).items()]
    assert sorted(shown) == sorted(expected)


def test_the_undecided_fights(views):
    page, _, changes = views["everything"]
    expected = [
        (field, " ".join(sorted(sides)), str(len(its)), str(distinct(its, "object")))
        for (field, sides), its in by_fight(changes).items()
        if not sides & {*week.HABITS, short(week.MIGRATION)}
    ]

    rows = page.rows("#undecided")

    assert sorted((row["Field"], row["Between"], row["Changes"], row["Objects"]) for row in rows) == sorted(expected)
    assert len(rows) > len(week.UNDECIDED)
    assert f"{len(rows)} fights are undecided" in page.one(".lead").text
    assert page.one("#undecided").one("h2").text == f"{len(rows)} undecided fights"


def test_each_offender_has_its_true_habit_and_the_advice_for_it(view):
    page = view.page

    assert {name: row["Habit"].lower() for name, row in page.offenders.items()}.items() <= week.HABITS.items()
    for habit, advice in {"replays": "resourceVersion", "wipes": "Merge your keys", "forces": "manifest"}.items():
        assert [row["Writer"] for row in page.rows(f"#{habit}")] == [
            n for n in page.offenders if week.HABITS[n] == habit
        ]
        assert advice in page.one(f"#{habit}").text


def test_the_page_and_audit_agree(whole):
    policies = list(yaml.safe_load_all(run("audit", "--suggest", stdin=as_log(LINES)).stdout))
    kept_from = defaultdict(set)
    unowned = set()
    for spec in (policy["spec"] for policy in policies):
        for rule in spec["rules"]:
            paths = {*map(week.label, rule.get("labels", ())), *rule.get("paths", ())}
            paths |= {f'.metadata.annotations["{key}"]' for key in rule.get("annotations", ())}
            if rule.get("readOnly"):
                kept_from[spec["restrict"][0]["serviceAccount"]] |= paths
            elif "restrict" not in spec and "owners" not in rule:
                unowned |= paths

    advice = [row for habit in ("replays", "wipes", "forces") for row in whole.rows(f"#{habit}")]

    assert whole.figures["Writes logged"][0] == data("audit", stdin=as_log(LINES))["writes"]
    assert {row["Writer"]: set(row["Should leave alone"].split(" Owned")[0].split(", ")) for row in advice} == kept_from
    assert {row["Field"].split()[0] for row in whole.rows("#undecided")} == unowned


def test_the_vendor_s_page_names_no_tenant_and_no_page_a_secret(views):
    html = views["one vendor"].page.html.replace("<wbr>", "")

    assert not [name for name in [*week.NAMESPACES, "portal-api", "cost-exporter", "mesh"] if name in html]
    assert not any(week.SECRET_VALUE in view.page.html for view in views.values())


def test_what_does_not_fit_is_counted():
    lines = [
        audit_line(at=number, user=f"u{number % 61}", decision="exempted", field={"path": f".f{number % 23}"})
        for number in range(1500)
    ]

    page = Page(lines)

    more_writers, their_writes = numbers(page.one("#others").all(".hint")[-1].text)
    assert len(page.rows("#others")) + more_writers == 61
    assert sum(int(row["Writes"]) for row in page.rows("#others")) + their_writes == 1500
    more_rows, their_changes = numbers(page.one("#rest").one(".hint").text)
    in_cards = sum(numbers(fight.one(".title").one("div").text)[0] for fight in page.all(".fight"))
    assert len(page.all(".fight")) + len(page.rows("#rest")) + more_rows == 61 * 23
    assert in_cards + sum(int(row["Changes"]) for row in page.rows("#rest")) + their_changes == 1500
    assert len(page.html) < 150_000
