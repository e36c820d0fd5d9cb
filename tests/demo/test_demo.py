"""The demo, run as a user runs it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.processes import assert_all_end, descendants
from webhook.demo.race import RaceResult, Round, faults
from webhook.sandbox import USERS

ROOT = Path(__file__).parents[2]
DEMO = [sys.executable, "-m", "webhook", "demo"]


@contextmanager
def started(*arguments):
    with subprocess.Popen(
        [*DEMO, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a run in the background ignores it
    ) as demo:
        try:
            yield demo
        finally:
            demo.kill()


def read_until(demo, words):
    text = ""
    for line in demo.stdout:
        text += line
        if words in line:
            return text
    raise AssertionError(f"the demo ended before it said {words!r}:\n{text}")


def press_ctrl_c(demo):
    children = descendants(demo.pid)
    os.killpg(demo.pid, signal.SIGINT)
    rest = demo.communicate(timeout=60)[0]
    assert_all_end(children)
    assert "Traceback" not in rest
    return demo.returncode


def row(output, title):
    [line] = [line for line in output.splitlines() if title in line]
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", line)]


def assert_shows_the_race_and_its_cure(output):
    lost, *others = row(output, "Portal updates lost")
    assert lost > 0
    assert others == [50, 0, 50, 0, 50]
    _, _, delivered, sent, delivered_in_the_outage, sent_in_the_outage = row(output, "labels stored")
    assert delivered == sent > 150
    assert [bool(count) for count in row(output, "Writes stripped")] == [False, True, False]
    assert row(output, "Writes refused") == [0, 0, sent_in_the_outage - delivered_in_the_outage]
    assert 0.9 * sent_in_the_outage < delivered_in_the_outage < sent_in_the_outage
    [audit] = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert (audit["decision"], audit["user"]) == ("stripped", USERS["operator"][0])


@pytest.mark.sandbox
def test_it_shows_the_race_and_its_cure_and_keeps_a_cluster_on_which_its_hints_work(tmp_path):
    with started("--keep", "--report", tmp_path / "report.html") as demo:
        output = read_until(demo, "Press Ctrl-C")
        assert_shows_the_race_and_its_cure(output)
        assert "operators/pipelines put back" in (tmp_path / "report.html").read_text()
        hints = "\n".join(re.findall(r"^  ((?:export|kubectl|tail) .*)", output, re.MULTILINE))
        tried = subprocess.run(["sh", "-ec", hints], capture_output=True, text=True, check=True, timeout=120)
        assert re.search(r"Warning: .*example/service", tried.stderr)
        assert re.search(r"tenant-150 +Active .* fresh", tried.stdout)
        assert press_ctrl_c(demo) == 0
    assert not Path(re.search(r"KUBECONFIG=(.*)", hints)[1]).parent.exists()


@pytest.mark.sandbox
def test_ctrl_c_in_the_middle_leaves_nothing_running():
    with started() as demo:
        read_until(demo, "Unprotected")
        assert press_ctrl_c(demo) == 130


def result(read="v1", delivered=9, refused=0):
    return RaceResult([Round("v1", read, [])], 9, delivered, 0, refused)


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({"unprotected": result()}, "unprotected run lost no update"),
        ({"protected": result("v0")}, "protected run lost 1 of the portal's updates"),
        ({"protected": result(delivered=7)}, "protected run lost 2 of the operator's own labels"),
        ({"outage": result("v0", 8, 1)}, "killed lost 1 of the portal's updates"),
        ({"outage": result()}, "killed refused no write"),
        ({"outage": result(delivered=7, refused=1)}, "killed lost 1 of the operator's own labels"),
    ],
)
def test_it_fails_unless_only_the_unprotected_run_loses(run, cause):
    good = {"unprotected": result("v0"), "protected": result(), "outage": result(delivered=8, refused=1)}
    [fault] = faults(**good | run)
    assert cause in fault


@pytest.mark.sandbox
@pytest.mark.extended
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_asks_for_its_extra_and_then_runs(tmp_path, monkeypatch, source):
    def run(*command, check=True):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    if source == "wheel":
        shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
        run(sys.executable, "-m", "build", "--wheel", "--outdir=dist", "copy")
        url = next(tmp_path.glob("dist/*.whl")).as_uri()
    else:
        url = f"git+file://localhost{quote(str(ROOT))}"  # pip 23 takes no URL without a host after an @
    monkeypatch.setenv("FIELDKEEPER_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    run(sys.executable, "-m", "venv", "venv")

    run("venv/bin/pip", "install", f"fieldkeeper @ {url}")
    refusal = run("venv/bin/fieldkeeper", "demo", check=False)
    assert refusal.returncode == 1
    assert '"demo" extra' in refusal.stderr
    assert "Traceback" not in refusal.stderr

    run("venv/bin/pip", "install", f"fieldkeeper[demo] @ {url}")
    assert_shows_the_race_and_its_cure(run("venv/bin/fieldkeeper", "demo", "--report=report.html").stdout)
    assert "operators/pipelines put back" in (tmp_path / "report.html").read_text()
