"""What log collectors export."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.audit_lines import EXPORTS, audit_line
from tests.support.command import data, run
from webhook.history.logs import files, lines, pieces

AWKWARD = audit_line('{"a":"\\n"}, ""; é 😀', None)
TEXTS = [
    *(Path(__file__).parents[1] / "fixtures" / "audit-schema-1.jsonl").read_text().splitlines(),
    json.dumps(AWKWARD),
]
CLEAN = "\n".join(TEXTS)

each_export = pytest.mark.parametrize("export", EXPORTS.values(), ids=list(EXPORTS))


@each_export
def test_an_export_gives_the_writes_of_the_log_itself(export):
    result = run("audit", "--list", "-o", "json", stdin=export(TEXTS).encode())
    summary = data("audit", stdin=export(TEXTS).encode())

    assert (json.loads(result.stdout), result.stderr) == (data("audit", "--list", stdin=CLEAN), "")
    assert (summary["writes"], summary["leftOut"]["repeats"]) == (7, 0)


@each_export
def test_an_export_may_be_far_longer_than_the_window_that_it_is_read_through(export, monkeypatch):
    monkeypatch.setattr(lines, "_LOOK_AHEAD", 4000)
    monkeypatch.setattr(pieces, "MAX_LINE", 5000)
    monkeypatch.setattr(files, "_CHUNK", 333)
    many = [json.dumps(audit_line("é" * (number % 7), at=number)) for number in range(150)]

    summary = data("audit", stdin=export(many).encode())

    assert (summary["writes"], summary["leftOut"]["damaged"], summary["leftOut"]["repeats"]) == (150, 0, 0)


@each_export
def test_an_export_that_is_cut_short_gives_what_is_whole_and_a_warning(export):
    text = export(TEXTS[:3])

    summary = data("audit", stdin=text[: text.rindex("silver")].encode())

    is_parsed_too = "log_processed" in text  # and the last line's text is whole
    assert (summary["writes"], summary["leftOut"]["damaged"]) == (2 + is_parsed_too, 1)


def test_a_value_that_looks_like_an_audit_line_is_only_a_value():
    inner = json.dumps(audit_line(user="forged"))

    assert data("audit", stdin=json.dumps(audit_line(new=inner)))["writes"] == 1


@pytest.mark.parametrize(
    "text",
    [
        yaml.safe_dump({"jsonPayload": audit_line()}),
        "jsonPayload.schema,jsonPayload.user,jsonPayload.violations\n1,a,[]\n",
        json.dumps(audit_line("\ud800")),
    ],
    ids=["gcloud's YAML", "a column for each field", "half a character"],
)
def test_lines_in_a_form_that_cannot_be_read_get_a_warning(text):
    assert "export whole lines, as text or JSON" in run("audit", stdin=text).stderr


@pytest.mark.parametrize("options", [[], ["--list"], ["-o", "json"], ["-o", "csv"]])
def test_a_file_with_no_audit_line_is_not_taken_to_show_that_nothing_happened(options):
    said = run("audit", *options, stdin='{"level":"info"}\nready\n').output

    assert "No audit line was found in 2 lines. That does not show that nothing happened" in said
