"""Writers' habits and fights' verdicts, as `audit` shows them."""

import json

import pytest
import yaml

from tests.support.audit_lines import OPERATOR, PORTAL, as_log, audit_line
from tests.support.command import data, run
from webhook.history.events import Party
from webhook.history.store import open_history
from webhook.history.verdicts import Ground, judge

MESH = "system:serviceaccount:operators:mesh"
OWNERS = {"tier": PORTAL, "team": PORTAL, "rev": MESH}


def line(key, old, new, at, **more):
    options = {"owners": [OWNERS[key]], "decision": "audited", "field": {"path": f".metadata.labels.{key}"}}
    return audit_line(old, new, at=at, **options | more)


def trampling(value, keys=OWNERS, rounds=4, **more):
    """The owners write v1, v2 and so on. `value` gives what the operator writes over each."""
    turns = [(key, number) for number in range(1, rounds + 1) for key in keys]
    return [line(key, f"v{number}", value(number), at, **more) for at, (key, number) in enumerate(turns)]


@pytest.fixture
def judged(tmp_path):
    def read(lines):
        (tmp_path / "log").write_text(as_log(lines))
        with open_history([str(tmp_path / "log")]) as history:
            return judge(history)

    return read


@pytest.mark.parametrize(
    ("lines", "habit"),
    [
        pytest.param(trampling(lambda n: f"v{n - 1}"), "replays", id="earlier values"),
        pytest.param(trampling(lambda n: None), "wipes", id="removals"),
        pytest.param(trampling(lambda n: "mine"), "forces", id="one value"),
        pytest.param(trampling(lambda n: f"m{n}", manager="helm"), "forces", id="a deploy tool"),
        pytest.param(trampling(lambda n: "mine", ["tier"], 50), "thin", id="one field, however often"),
        pytest.param(trampling(lambda n: None, ["tier"], 50), "thin", id="one field removed, however often"),
        pytest.param(trampling(lambda n: "mine", rounds=1), "thin", id="three writes"),
        pytest.param(trampling(lambda n: "mine", owners=["alice"]), "thin", id="over hot fixes"),
        pytest.param(trampling(lambda n: "mine", owners=[{"manager": "a"}]), "thin", id="over a name"),
        pytest.param(trampling(lambda n: "mine", decision="contested"), "thin", id="in contests"),
        pytest.param(
            [line(key, "new", None, n, name=f"node-{n}") for key in ("tier", "team") for n in range(9)],
            "thin",
            id="clearing one owner's start-up marks",
        ),
        pytest.param(
            [line(key, "default", "real", n, name=f"team-{n}") for key in OWNERS for n in range(9)],
            "thin",
            id="filling in defaults",
        ),
    ],
)
def test_a_writer_s_habit(judged, lines, habit):
    assert judged(lines).writers[Party(OPERATOR)].habit == habit


@pytest.mark.parametrize("more", [{"dryRun": True}, {"decision": "exempted"}, {"owners": ["system:kube-scheduler"]}])
def test_dry_runs_exempted_writes_and_omitted_bookkeeping_are_no_evidence(judged, more):
    assert judged(trampling(lambda n: None, **more)).fights == []


def test_one_line_decides_nothing_however_many_fields_it_has(judged):
    lines = trampling(lambda n: None, rounds=1)
    judgement = judged([lines[0] | {"violations": [each["violations"][0] for each in lines]}])

    assert judgement.offenders == []
    assert {judgement.verdict(fight).ground for fight in judgement.fights} == {Ground.UNDECIDED}


def test_thin_evidence_says_what_is_missing_and_how_long_to_wait(judged):
    judgement = judged([line("tier", "a", "b", 0), line("rev", "a", "b", 3 * 86400)])

    assert judgement.writers[Party(OPERATOR)].missing == (
        "A habit takes 2 more writes over a known owner. Wait 3 days, and look again."
    )


def test_two_tenants_fights_over_one_label_have_a_verdict_each(judged):
    sides = ["system:serviceaccount:shop:a", "system:serviceaccount:shop:b"]
    contest = [
        line("tier", *"xy"[:: 1 - n % 2 * 2], n, user=sides[n % 2], owners=sides, decision="contested", name="shop")
        for n in range(6)
    ]
    judgement = judged([*trampling(lambda n: f"v{n - 1}", ["tier"]), *contest])

    assert {tuple(fight.objects): judgement.verdict(fight).ground for fight in judgement.fights} == {
        ("team-a",): Ground.COPIES,
        ("shop",): Ground.UNDECIDED,
    }


@pytest.mark.parametrize("filters", [["--user", OPERATOR], ["-n", "team-a"], ["--until", "2026-12-25T14:00:30Z"]])
def test_a_filter_changes_no_verdict(filters):
    copied = trampling(lambda n: f"v{n - 1}", ["tier"])
    back = [line("tier", f"v{n + 1}", f"v{n}", 60 + n, user=PORTAL, owners=[OPERATOR], name="b") for n in range(4)]

    alone, beside = (data("audit", *filters, stdin=as_log(lines)) for lines in (copied, copied + back))

    assert [each["user"] for each in alone["offenders"]] == [OPERATOR]
    assert (beside["offenders"], beside["writes"]) == ([], len(copied))


def test_a_suggestion_fences_an_offender_and_passes_lint(tmp_path):
    own = line("tier", "a", "b", 99, user=MESH, owners=[OPERATOR], field={"path": ".metadata.labels.version"})
    text = run("audit", "--suggest", stdin=as_log([*trampling(lambda n: None), own])).stdout
    (tmp_path / "policy.yaml").write_text(text)

    fence, rest = yaml.safe_load_all(text)

    run("lint", "--strict", tmp_path)
    assert fence["spec"]["restrict"] == [{"serviceAccount": "operators/pipelines"}]
    assert fence["spec"]["rules"] == [
        {"labels": ["version"], "shared": True},
        {"labels": ["rev", "team", "tier"], "readOnly": True},
        {"labels": ["*"]},
    ]
    assert rest["spec"]["rules"] == [{"labels": ["version"]}]


@pytest.mark.parametrize(
    "path",
    [
        ".data.key",
        '.data["a.yaml"].users[name=hunter9].key',
        '.data.key[="hunter9"]',
        '.metadata.annotations["a/b"].hunter9',
    ],
)
@pytest.mark.parametrize(
    "command",
    [
        ["audit", "-o", "json"],
        ["audit", "--list"],
        ["audit", "--list", "-o", "csv"],
        ["audit", "--suggest"],
        ["report", "-o", "-"],
    ],
    ids=" ".join,
)
def test_no_command_prints_a_secret_s_value_that_a_log_holds(command, path):
    secret = {"resource": "secrets", "name": "db", "namespace": "shop"}
    lines = [audit_line(f"hunter{n + 1}", f"hunter{n}", at=n, field={"path": path}, **secret) for n in range(4)]

    printed = run(*command, stdin=as_log(lines)).output

    assert "hunter" not in printed
    assert "secrets" in printed


def test_a_secret_s_labels_are_shown():
    assert "gold" in json.dumps(data("audit", "--list", stdin=as_log([audit_line(resource="secrets")])))
