"""Draws a ConfigMap with a random past, and random policies for it, in the simulator."""

from dataclasses import dataclass
from random import Random

from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import policy
from webhook.simulator.kinds import kind_of
from webhook.simulator.objects import absent
from webhook.simulator.server import Server
from webhook.simulator.writes import ClientWrite

ACCOUNTS = [f"system:serviceaccount:apps:{name}" for name in ("portal", "operator", "rival")]
USERS = [*ACCOUNTS, "alice", "system:kube-controller-manager"]
MANAGERS = ["portal", "operator", "manager", "helm", "kubectl-edit", "kube-controller-manager"]
FIELDS = [
    ("metadata", "labels", "a"),
    ("metadata", "labels", "b"),
    ("metadata", "annotations", "kubernetes.io/change-cause"),
    ("data", "k"),
]
MANIFEST = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web", "namespace": "default"}}
KIND = kind_of(MANIFEST, [], None)


@dataclass
class Drawn:
    manifests: list[dict]
    policies: PolicySet
    stored: dict
    now: float

    def write(self, user, manager, keys, value):
        """Returns the result of a write to one field. The stored object stays as it is."""
        write = ClientWrite(user, "merge", nested(keys, value), field_manager=manager or "")
        return Server(KIND, self.policies).write(self.stored, write, self.now)


def nested(keys, value):
    return {keys[0]: nested(keys[1:], value)} if keys else value


def draw(seed, now=1_800_000_000.0):
    random = Random(seed)
    manifests = [_policy(random, f"p{n}") for n in range(random.choice([1, 1, 2]))]
    policies = PolicySet(map(parse_policy, manifests))
    in_audit = PolicySet(parse_policy(each | {"spec": each["spec"] | {"action": "Audit"}}) for each in manifests)
    waits = [random.choice([1, 1, 100, 1000]) for _ in range(random.randint(1, 12))]
    time = now - sum(waits)
    first = ClientWrite(random.choice(USERS), "create", MANIFEST | {"data": {"k": "first"}})
    stored = Server(KIND, random.choice([policies, PolicySet([])])).write(absent(MANIFEST), first, time).stored
    for n, wait in enumerate(waits):
        value = None if random.random() < 0.2 else f"v{n}"
        verb = "apply" if value and random.random() < 0.2 else "merge"
        body = nested(random.choice(FIELDS), value)
        write = ClientWrite(random.choice(USERS), verb, body, user_agent=random.choice(MANAGERS), force=True)
        in_force = random.choice([policies, policies, in_audit, PolicySet([])])
        stored = Server(KIND, in_force).write(stored, write, time).stored
        time += wait
    return Drawn(manifests, policies, stored, now)


def _policy(random: Random, name):
    def subject():
        return {"user": random.choice(ACCOUNTS)}

    options = {
        "restrict": [subject(), subject()],
        "exempt": [subject() | random.choice([{}, {"reason": "a migration"}])],
        "managers": [{"names": [random.choice(MANAGERS)], "writers": [subject()]}],
        "teams": [{"name": "team", "members": [{"user": user} for user in random.sample(ACCOUNTS, 2)]}],
        "unattributed": "Protect",
        "removalGrace": "0s",
        **random.choice([{"record": False}, {"hotFixes": "Keep"}, {"separateManagers": True}]),
    }
    spec = {key: value for key, value in options.items() if random.random() < 0.25}
    if "record" in spec:
        spec.pop("removalGrace", None)
    special = random.choice([{"owners": [subject()]}, {"readOnly": True}, {"shared": True}, {}])
    rules = [{"labels": ["b"], **special}, {"labels": ["*"], "annotations": ["*"], "paths": ["/data"]}]
    return policy(name, "configmaps", action=random.choice(["Audit", "Strip", "Strip", "Deny"]), rules=rules, **spec)
