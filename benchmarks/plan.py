"""The time and the memory that `plan --write` takes on a large cluster with a long history."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.results import Count, Result, WrongAnswerError
from webhook.sandbox import Cluster, control_plane, policy, serving
from webhook.sandbox.cluster import USERS

OBJECTS = 10_000
LINES = 100_000
LIMIT_SECONDS = 30
LIMIT_MIB = 300

_OWNERS = ("portal", "gitops", "rival")
_KEYS = [f"example.com/key-{number}" for number in range(8)]
_HABITS = {f"system:serviceaccount:operators:{habit}-{n}": habit for habit in ("replays", "wipes") for n in range(2)}


def large_rollout(bench: Bench, key: str) -> list[Result]:
    """The namespaces are real, and have records. The log is made up, because it would take an hour to provoke."""
    objects = bench.scaled(OBJECTS)
    lines = bench.scaled(LINES)
    watching = policy("labels", "namespaces", rules=[{"labels": ["*"]}])
    with control_plane() as cluster:
        with serving(cluster, watching):
            for number in range(objects):
                metadata = {"name": f"team-{number}", "labels": dict.fromkeys(_KEYS, "first")}
                cluster.client(_owner(number)).create("/api/v1/namespaces", {"metadata": metadata}).check()
        (cluster.folder / "given.yaml").write_text(json.dumps(watching))
        with (cluster.folder / "history.jsonl").open("w") as log:
            log.writelines(_lines(objects, lines))
        seconds, cpu, mebibytes = _measure(cluster, cluster.folder, lines)
    return [
        Count(
            key,
            f"`plan --write` on {objects:,} namespaces and {lines:,} audit lines",
            f"{seconds:.1f} s, of which {cpu:.1f} s of CPU; {mebibytes:.0f} MiB",
            f"at most {LIMIT_SECONDS} s and {LIMIT_MIB} MiB",
            seconds <= LIMIT_SECONDS and mebibytes <= LIMIT_MIB,
        )
    ]


def _owner(number: int) -> str:
    return _OWNERS[number % len(_OWNERS)]


def _lines(objects: int, count: int) -> Iterator[str]:
    """Each is of any offender, object and label, so that most labels of most objects have a past."""
    chance = random.Random(1)
    for serial in range(count):
        number = chance.randrange(objects)
        user = chance.choice(list(_HABITS))
        wipes = _HABITS[user] == "wipes"
        violation = {
            "policy": "labels",
            "decision": "audited",
            "path": f'.metadata.labels["{chance.choice(_KEYS)}"]',
            "change": "removed" if wipes else "changed",
            "owners": [{"user": USERS[_owner(number)][0], "manager": _owner(number)}],
            "basis": "recorded",
            "old": f"value-{serial}",
            "new": None if wipes else f"value-{chance.randrange(serial + 1)}",
        }
        line = {
            "schema": 1,
            "time": datetime.fromtimestamp(1_700_000_000 + serial, UTC).isoformat(),
            "uid": f"review-{serial}",
            "decision": "audited",
            "user": user,
            "manager": user.rpartition(":")[2],
            "resource": "namespaces",
            "name": f"team-{number}",
            "resourceVersion": str(serial),
            "violations": [violation],
        }
        yield json.dumps(line, separators=(",", ":")) + "\n"


def _measure(cluster: Cluster, folder: Path, lines: int) -> tuple[float, float, float]:
    """Returns the seconds that passed, the seconds of CPU, and the peak resident memory in MiB."""
    command = [sys.executable, "-m", "webhook", "plan", str(folder / "given.yaml"), "-o", "json"]
    command += [f"--log={folder / 'history.jsonl'}", f"--write={folder / 'written.yaml'}"]
    command.append(f"--kubeconfig={cluster.kubeconfig()}")
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - start
    if status:
        raise WrongAnswerError("plan failed, or was not ready")
    plan = json.loads(printed)
    habits = {offender["user"]: offender["habit"] for offender in plan["offenders"]}
    if habits != _HABITS or plan["loggedWrites"] != lines or len(plan["written"]["added"]) != len(_HABITS):
        raise WrongAnswerError(f"plan did not read every line and fence every offender; it found {habits}")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
