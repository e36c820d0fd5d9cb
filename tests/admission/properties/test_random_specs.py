"""Seeded random edits of built-in kinds under Strip, on the real API server: what is left is always a valid object.

No 422 is excused. The edits and rules here do not reach the cases that docs/reference/paths.md lists under "When a
stripped write still gets a 422".
"""

import os
from collections import Counter
from random import Random

import pytest

from tests.admission.properties.specs import SPECS, claimed, edited, item_names, leaves
from tests.admission.stories.kinds import KINDS
from webhook.sandbox import policy, serving

SEEDS = range(int(os.environ.get("FIELDKEEPER_SEEDS", "2")))
STEPS = 30
STRANGER = "gitops"
"""It sends only writes in which every change is foreign, so it never comes to own a field of the spec."""

_PODS = ".spec.template.spec", ".spec.jobTemplate.spec.template.spec"
_IN_PODS = [
    *(".containers[*].image", ".containers[*].env[*].valueFrom", ".containers[*].livenessProbe.httpGet.port"),
    *(".containers[*].resources.limits", ".containers[*].ports[*].name", ".containers[*].lifecycle.preStop.sleep"),
    *(".containers[*].securityContext.seccompProfile.type", ".volumes[*].secret", ".serviceAccountName", ".dnsConfig"),
]
_DECLARED = {
    "owners": [{"serviceAccount": "self-service/portal-api"}],
    "paths": [
        *(pod + path for pod in _PODS for path in _IN_PODS),
        *(".spec.strategy.type", ".spec.updateStrategy.rollingUpdate", ".spec.jobTemplate.spec.completions"),
        *(".spec.ports[*].nodePort", ".spec.externalName", ".spec.sessionAffinity", ".spec.externalIPs"),
        *(".spec.rules[*].http.paths[*].backend.service.name", ".spec.defaultBackend.service.port"),
        ".spec.rules[*].http.paths[*].backend.resource",
    ],
}
RULES = {"spec": [{"paths": ["/spec"]}], "both": [{"paths": ["/spec"]}, _DECLARED], "declared": [_DECLARED]}
_ALLOCATED = "nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs"


@pytest.fixture(scope="module")
def keeper(cluster):
    policies = [
        policy(f"specs-{name}-{kind.lower()}", KINDS[kind].resource, action="Strip", rules=rules, match=match)
        for name, rules in RULES.items()
        for kind in SPECS
        for match in [{"names": [f"specs-{name}-*"]}]
    ]
    with serving(cluster, *policies) as running:
        yield running


class Game:
    """One object, and the writes to it."""

    def __init__(self, cluster, kind, rules, seed):
        self.cluster, self.kind, self.rules, self.random = cluster, kind, rules, Random(f"{kind} {rules} {seed}")
        name = f"specs-{rules}-{seed}"
        self.head = {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": {"name": name}}
        self.path = f"{KINDS[kind].collection()}/{name}"
        self.counts, self.story, self.stored, self.manifests = Counter(), [], None, {}

    def start(self):
        verb = self.random.choice(["create", "apply"])
        while not self.stored:
            spec = edited(self.random, self.kind, None, self.random.randint(3, 12))
            self.stored = (reply := self.send("portal", verb, spec)).ok and reply.body
        self.story.append(("portal", verb, spec))
        self.manifests = dict.fromkeys(["portal", "operator", "rival", "alice"], spec)
        # An entry's time has whole seconds. Only on an old one does it show that a stripped write has moved it.
        label = {"metadata": {"labels": {"seen": "yes"}}}
        entries = self.cluster.client(STRANGER).patch(self.path, label).check()["metadata"]["managedFields"]
        aged = [each | {"time": "2020-01-01T00:00:00Z"} if each["manager"] == STRANGER else each for each in entries]
        self.stored = self.cluster.admin.patch(self.path, {"metadata": {"managedFields": aged}}).check()

    def send(self, user, verb, spec, dry_run=False):
        """A dry run is sent unchecked, and shows what the API server alone makes of the write."""
        client = self.cluster.admin if dry_run else self.cluster.client(user)
        query = {"fieldManager": user} | ({"dryRun": "All"} if dry_run else {})
        if verb == "create":
            return client.create(KINDS[self.kind].collection(), self.head | {"spec": spec}, **query)
        if verb == "apply":
            return client.patch(self.path, self.head | {"spec": spec}, "apply", force="true", **query)
        return client.put(self.path, self.stored | {"spec": spec}, **query)

    def step(self):
        weights = [3, 3, 2, 1, 5 if self.rules == "spec" else 0]
        [user] = self.random.choices(["portal", "operator", "rival", "alice", STRANGER], weights)
        verb = self.random.choice(["edit", "edit", "replace", "apply"])
        base = self.stored["spec"] if verb == "edit" else self.manifests.get(user, self.manifests["portal"])
        for _ in range(20):
            spec = edited(self.random, self.kind, base, self.random.randint(1, 2))
            if user != STRANGER or self.is_all_foreign(verb, spec, spec):
                break
        else:
            return
        unchecked = self.send(user, verb, spec, dry_run=True)
        if not unchecked.ok or (user == STRANGER and not self.is_all_foreign(verb, spec, unchecked.body["spec"])):
            return
        if verb != "edit" and user != STRANGER:
            self.manifests[user] = spec
        self.story.append((user, verb, spec))
        before, reply = self.stored, self.send(user, verb, spec)
        assert reply.ok, f"{reply.message} {reply.warnings}"
        self.stored = reply.body
        stripped = any("stripped" in warning for warning in reply.warnings)
        self.counts.update(written=1, stripped=stripped, foreign=user == STRANGER)

        for path, names in item_names(self.stored["spec"]).items():
            assert len(set(names)) == len(names), f"an item of {path} is doubled"
        if user == STRANGER:
            assert self.stored == before, "a write of only foreign changes moved the object"
        elif not stripped:
            assert _chosen(self.stored["spec"]) == _chosen(unchecked.body["spec"]), "a change was lost in silence"

    def is_all_foreign(self, verb, sent, meant):
        """It changes or removes fields that others claim. Anything else that differs, the API server filled in."""
        entries = self.stored["metadata"]["managedFields"]
        claims = {
            path for each in entries if "f:spec" in each["fieldsV1"] for path in claimed(each["fieldsV1"]["f:spec"])
        }
        was, now, asked = leaves(self.stored["spec"]), leaves(meant), leaves(sent)
        differing = {path for path in was | now if was.get(path) != now.get(path)}
        owned = {path for path in was | now if any(path[:n] in claims and path in was for n in range(len(path) + 1))}
        lists = item_names(self.stored["spec"])
        in_order = all(names == [n for n in lists.get(p, ()) if n in names] for p, names in item_names(meant).items())
        own = (asked.keys() if verb == "apply" else differing & asked.keys()) - owned
        return bool(differing & owned) and in_order and not own


def _chosen(spec):
    return {path: value for path, value in leaves(spec).items() if path[-1] not in _ALLOCATED}


@pytest.mark.parametrize("kind", SPECS)
def test_what_strip_leaves_is_valid(cluster, keeper, kind):
    counts = Counter()
    for rules, seed in [*(("spec", seed + len(SEEDS)) for seed in SEEDS), *((r, s) for r in RULES for s in SEEDS)]:
        game = Game(cluster, kind, rules, seed)
        try:
            game.start()
            for _ in range(STEPS):
                game.step()
        except AssertionError as error:
            error.add_note(f"{kind}, rules {rules}, seed {seed}: {game.story}")
            raise
        finally:
            cluster.admin.delete(game.path)
        counts += game.counts
    print(counts)
    assert counts["stripped"] > 10 * len(SEEDS) and counts["foreign"] >= len(SEEDS)
    assert keeper.metric("fieldkeeper_errors_total") == 0
