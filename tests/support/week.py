"""A seeded week of audit lines, from 30 offenders in 200 namespaces, with every unusual kind of line among them."""

import random
from itertools import count

from tests.support.audit_lines import audit_line

DAY = 86400
MIDNIGHT = -14 * 3600
"""The start of the week, in seconds from the start of `audit_line`'s clock."""
ACCOUNT = "system:serviceaccount:"
SECRET_VALUE = "hunter2-c2VjcmV0"
RIGHT_TO_LEFT = "מנהל הרשת"
LONG_NAME = "observability-platform-production-europe-west4/opentelemetry-operator-controller-manager-leader-election"

_KEYS = {
    "self-service/portal-api": ["tier", "team", "contact"],
    "finance/cost-exporter": ["cost-centre", "budget"],
    "security/baseline": ["pod-security", "data-class"],
    "network/zoning": ["zone", "egress"],
}
_OWNERS = {key: ACCOUNT + owner.replace("/", ":") for owner, keys in _KEYS.items() for key in keys}
_PRODUCTS = "pipelines mesh backup logging quota dns vault ingress registry tracing"
_ROLES = {"operator": "replays", "sync": "wipes", "deployer": "forces"}
_TEAMS = "payments search checkout billing catalog identity mobile media growth support"

NAMESPACES = [f"{team}-{number:02}" for team in _TEAMS.split() for number in range(20)]
HABITS = {f"{product}/{role}": habit for product in _PRODUCTS.split() for role, habit in _ROLES.items()}
"""What each offender really does."""
MENDED = "pipelines/sync"
"""This offender writes only on the first three days."""
MIGRATION, REHEARSAL = ACCOUNT + "platform:migration", ACCOUNT + "ci:preview"
"""The first writer is always exempt, and the second makes only dry runs."""
UNDECIDED = [f".metadata.labels.channel{number}" for number in range(8)]


def label(key):
    return f".metadata.labels.{key}"


def violation(key, old, new, decision, owner=None, **more):
    owners = [owner or _OWNERS[key]]
    return audit_line(old, new, owners=owners, decision=decision, field={"path": label(key)} | more)["violations"][0]


class _Week:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serials = count(1000)
        self.lines = []

    def add(self, day, user, name, violations, decision=None, **more):
        at = MIDNIGHT + day * DAY
        decision = decision or violations[0]["decision"]
        line = audit_line(at=at, user=user, name=name, decision=decision, violations=violations)
        self.lines.append(line | {"objectUid": f"uid-of-{name}", "resourceVersion": str(next(self.serials))} | more)

    def offend(self, offender, habit, writes):
        """The policy is in Audit for five days. After that it strips, but still only audits the contact."""
        names = self.random.sample(NAMESPACES, max(3, writes // 3))
        days = [0, 1, 2] if offender == MENDED else self.random.sample(range(7), 7 if writes > 60 else 4)
        times = sorted(self.random.choice(days) + self.random.random() for _ in range(writes))
        keys = self.random.sample(list(_OWNERS), 2 if habit == "forces" else 6)
        held = {}
        for number, day in enumerate(times):
            name = names[number % len(names)]
            violations = []
            for key in keys[: self.random.randint(1, 3)] if number % 2 else self.random.sample(keys, 2):
                old = f"{key}-{next(self.serials)}"
                stale = held.get((name, key), f"{key}-{next(self.serials)}")
                held[name, key] = old
                new = {"replays": stale, "wipes": None, "forces": "default"}[habit]
                violations.append(violation(key, old, new, "stripped" if day >= 5 and key != "contact" else "audited"))
            gravest = max(each["decision"] for each in violations)
            self.add(
                day, ACCOUNT + offender.replace("/", ":"), name, violations, gravest, manager=offender.replace("/", "-")
            )

    def add_the_unusual(self):
        worst = ACCOUNT + "pipelines:operator"
        for number, name in enumerate(NAMESPACES):
            exempted = [violation("tier", "gold", "silver", "exempted", reason="Migration, INC-42")]
            self.add(3 + number / 1000, MIGRATION, name, exempted, manager="migrate")
            if number < 40:
                self.add(4 + number / 50, REHEARSAL, name, [violation("team", "a", "b", "audited")], dryRun=True)
        for number, path in enumerate(UNDECIDED):
            sides = [f"{ACCOUNT}{NAMESPACES[number * 21]}:{side}" for side in ("release-bot", "autoscaler")]
            for turn in range(6):
                values = ["stable", "canary"][:: 1 if turn % 2 else -1]
                line = audit_line(*values, owners=sides, decision="contested", field={"path": path})
                self.add(turn + number / 9, sides[turn % 2], NAMESPACES[number * 21], line["violations"])
        denied = [
            violation("pod-security", "restricted", "privileged", "denied"),
            violation("team", "a", "b", "audited"),
        ]
        self.add(6.5, worst, NAMESPACES[0], denied, manager="pipelines-operator")
        self.add(6.6, worst, NAMESPACES[1], [], "late", allowed=True, policies=["labels"])
        note = {"path": '.metadata.annotations["example.com/description"]'}
        self.add(6.7, RIGHT_TO_LEFT, NAMESPACES[2], [violation("team", "שלום 1", "x" * 256, "audited", **note)])
        self.add(6.8, ACCOUNT + LONG_NAME.replace("/", ":"), NAMESPACES[3], [violation("zone", "a", "b", "stripped")])
        leak = [violation("", SECRET_VALUE, SECRET_VALUE + "2", "stripped", _OWNERS["zone"], path=".data.password")]
        self.add(6.9, worst, "db", leak, resource="secrets", namespace=NAMESPACES[4], manager="pipelines-operator")
        for number in range(3):
            added = [violation("tier", None, "gold", "stripped", basis="declared", change="added")]
            create = {"resource": "pods", "namespace": NAMESPACES[5], "operation": "CREATE", "resourceVersion": ""}
            self.add(6.2 + number / 10, worst, "", added, objectUid="", manager="pipelines-operator", **create)


def week(seed=1):
    """Returns the lines in the order of time."""
    log = _Week(seed)
    for rank, (offender, habit) in enumerate(HABITS.items()):
        log.offend(offender, habit, max(18, int(240 / (1 + rank / 2))))
    log.add_the_unusual()
    return sorted(log.lines, key=lambda line: line["time"])
