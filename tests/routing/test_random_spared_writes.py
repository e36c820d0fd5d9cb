"""Random writes on the real API server: one that makes no call is one that /mutate would have left alone.

A webhook ahead of Fieldkeeper's, with no conditions, works out what /mutate would answer to every write.
"""

import base64
import json
import time
from collections import Counter
from dataclasses import dataclass, field
from random import Random

import pytest

from tests.admission.stories.kinds import KINDS
from tests.routing.conftest import Calls, listening
from tests.support.writers import PORTAL
from webhook.admission.decide import decide
from webhook.admission.decision import Decision, response
from webhook.admission.field_decision import Outcome
from webhook.admission.review import read_review
from webhook.admission.write import ASSIGN_MANAGER
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.policy import parse_policy
from webhook.sandbox import policy, registered
from webhook.sandbox.registration import client_config, webhook_configuration
from webhook.survey.fields import survey
from webhook.survey.record_requests import assigned

OPERATOR = {"serviceAccount": "operators/pipelines"}
EVERYTHING = {"labels": ["*"], "annotations": ["*"], "paths": ["/data", "/spec"]}
THE_PORTAL_S = {"labels": ["portal-*"], "paths": ["/data/portal-1", "/spec/size"]}
ENDS = "2100-01-01T00:00:00Z"

# Objects outlive these, so each is also a change of policy.
POLICIES = {
    "plain": [{"rules": [EVERYTHING]}],
    "audit": [{"action": "Audit", "rules": [EVERYTHING]}],
    "deny": [{"action": "Deny", "rules": [{"labels": ["portal-1", "operator-1"], "paths": ["/spec/size"]}]}],
    "declared": [{"rules": [EVERYTHING | {"readOnly": True}, THE_PORTAL_S | {"owners": [PORTAL]}]}],
    "declared-another": [{"rules": [EVERYTHING, THE_PORTAL_S | {"owners": [OPERATOR]}]}],
    "shared": [{"rules": [EVERYTHING, THE_PORTAL_S | {"shared": True}]}],
    "unrecorded": [{"record": False, "rules": [EVERYTHING, THE_PORTAL_S | {"owners": [PORTAL]}]}],
    "keep": [{"hotFixes": "Keep", "rules": [EVERYTHING]}],
    "separate": [{"separateManagers": True, "rules": [EVERYTHING]}],
    "team": [{"teams": [{"name": "both", "members": [PORTAL, OPERATOR]}], "rules": [EVERYTHING]}],
    "exempt": [{"exempt": [PORTAL | {"until": ENDS, "reason": "an incident"}], "rules": [EVERYTHING]}],
    "split": [{"rules": [EVERYTHING, {"annotations": ["portal-1"], "split": {"document": "lines"}}]}],
    "fence": [{"rules": [EVERYTHING]}, {"restrict": [OPERATOR], "rules": [{"labels": ["*-1"], "readOnly": True}]}],
    "excused-by-one": [
        {"rules": [EVERYTHING]},
        {"exempt": [PORTAL | {"reason": "why not"}], "rules": [{"labels": ["portal-1"], "readOnly": True}]},
    ],
    "by-name": [
        {"rules": [EVERYTHING]},
        {"record": False, "managers": [{"names": ["portal"], "writers": [OPERATOR]}], "rules": [{"labels": ["*-1"]}]},
    ],
    "selected": [
        {"restrict": [OPERATOR], "rules": [EVERYTHING]},
        {"match": {"objectSelector": {"matchLabels": {"portal-2": "a"}}}, "rules": [{"labels": ["*"]}]},
    ],
}
RESOURCES = "ConfigMap", "Secret", "Gadget"
WRITES = 60


@dataclass
class Review:
    decision: Decision
    is_update: bool
    calls: list[str] = field(default_factory=list)


class Judge(Calls):
    """Fieldkeeper in this process. `seen` holds a Review for each time that a write went through admission."""

    policies, is_down = PolicySet([]), False

    def answer(self, route, body):
        request, webhook = read_review(body), route.partition("?")[0].rpartition("/")[2]
        decision = decide(request, self.policies, time.time())
        if webhook == "witness":
            self.seen.append(Review(decision, request.operation == "UPDATE"))
            return response(request.uid, Decision())
        self.seen[-1].calls.append(webhook)
        return response(request.uid, Decision(refusal="down" * (webhook == "Fail")) if self.is_down else decision)


class Writers:
    """Each mostly changes its own keys under its own name, as sparing needs."""

    def __init__(self, judge, random, prefix):
        self.judge, self.cluster, self.random, self.prefix = judge, judge.cluster, random, prefix
        self.names, self.copies, self.count = {}, {}, 0

    def create(self, kind):
        self.count += 1
        self.names[kind] = f"{self.prefix}-{self.count}"
        self.judge.is_down = self.random.random() < 0.15  # an object from before the install
        self._client("portal").create(KINDS[kind].collection(), self._body(kind, self._places(kind, "portal"))).check()
        self._client("operator").patch(self._path(kind), self._body(kind, self._places(kind, "operator")))

    def write(self, kind):
        """Returns what it did, for the message of a failure."""
        random = self.random
        user = random.choice(["portal"] * 8 + ["operator"] * 4 + ["alice"])
        places = self._places(kind, "operator" if (user == "operator") != (random.random() < 0.1) else "portal")
        chosen = random.sample(places, random.choice([1, 1, 1, 2]))
        if random.random() < 0.08:
            chosen.append(random.choice(self._places(kind, "operator") + self._places(kind, "portal")))
        name = user if random.random() < 0.93 else random.choice(["portal", "operator", "another"])
        verb = random.choice(["merge"] * 9 + ["put"] * 4 + ["apply"] * 4 + ["stale", "remove", "claims", "assign"])
        query = {"fieldManager": name} if verb == "apply" or random.random() < 0.5 else {}
        self.judge.is_down = random.random() < 0.08
        client, path = self._client(user, name), self._path(kind)
        stored = self.cluster.admin.get(path).check()
        if verb == "merge":
            client.patch(path, self._body(kind, chosen), **query)
        elif verb == "remove":
            client.patch(path, self._body(kind, chosen, remove=chosen[0]), **query)
        elif verb == "apply":
            body = self._body(kind, chosen, _kept(stored, random.sample(places, len(places) - random.randrange(2))))
            if kind == "Secret" and "data" in body and random.random() < 0.3:
                body["stringData"] = {key: base64.b64decode(text).decode() for key, text in body.pop("data").items()}
            client.patch(path, body, "apply", force="true", **query)
        elif verb == "assign":
            self._assign(kind, stored)
        else:
            client.put(path, self._body(kind, chosen, self._copy(verb, path, stored)), **query)
        return f"{verb} of {chosen} in {kind} by {user} as {name}, {query}"

    def _copy(self, verb, path, stored):
        if verb == "stale":
            copy = self.copies.get(path, stored)
            self.copies[path] = json.loads(json.dumps(stored))
            copy["metadata"].pop("resourceVersion")
            return copy
        if verb == "claims" and (entries := stored["metadata"].get("managedFields")):
            entry = self.random.choice(entries)
            entries.remove(entry)
            entries += self.random.choice([[], [entry | {"manager": "forged"}], [entry, entry | {"manager": "twin"}]])
        return stored

    def _assign(self, kind, stored):
        [resource] = {r for p in self.judge.policies for r in p.match.resources if str(r) == KINDS[kind].resource}
        fields = [
            each for each in survey(resource, stored, self.judge.policies.policies) if each.path[-1] == "f:portal-1"
        ]
        entries = assigned(stored, fields, "system:serviceaccount:self-service:portal-api")
        self._client("alice").patch(
            self._path(kind), {"metadata": {"managedFields": entries}}, fieldManager=ASSIGN_MANAGER
        )

    def _client(self, user, name=None):
        return self.cluster.client(user, name or user)

    def _path(self, kind):
        return f"{KINDS[kind].collection()}/{self.names[kind]}"

    def _places(self, kind, user):
        own = [("metadata", "labels", f"{user}-1"), ("metadata", "labels", f"{user}-2")]
        own.append(("metadata", "annotations", f"{user}-1"))
        if kind != "Gadget":
            return [*own, ("data", f"{user}-1")]
        return own + ([("spec", "size"), ("spec", "selector", "a")] if user == "portal" else [("spec", "note")])

    def _body(self, kind, places, body=None, remove=None):
        body = (body or {}) | {"apiVersion": KINDS[kind].api_version, "kind": kind}
        body.setdefault("metadata", {})["name"] = self.names[kind]
        for place in places:
            value = self.random.randrange(5) if place[-1] == "size" else self.random.choice("aabcdefg")
            if kind == "Secret" and place[0] == "data":
                value = base64.b64encode(value.encode()).decode()
            _put(body, place, None if place == remove else value)
        return body


def _put(body, place, value):
    for key in place[:-1]:
        body = body.setdefault(key, {})
    body[place[-1]] = value


def _kept(stored, places):
    body = {}
    for place in places:
        value = stored
        for key in place:
            value = (value or {}).get(key)
        if value is not None:
            _put(body, place, value)
    return body


@pytest.fixture
def judge(cluster):
    with listening(Judge(cluster)) as started:
        resources = [KINDS[kind].plural for kind in RESOURCES]
        rule = {"operations": ["CREATE", "UPDATE"], "apiGroups": ["*"], "resources": resources}
        selector = {"matchLabels": {"kubernetes.io/metadata.name": "default"}}
        witness = client_config(cluster, f"{started.url}/witness")
        with registered(cluster, webhook_configuration("a-witness", witness, rule, namespaceSelector=selector)):
            yield started


def manifests(specs, kind, failure_policy):
    common = {"action": "Strip", "failurePolicy": failure_policy}
    return [policy(f"p{n}", KINDS[kind].resource, **common | spec) for n, spec in enumerate(specs)]


def on_metadata_alone(spec):
    """The conditions have a shorter way for a policy that covers only labels and annotations."""
    return spec | {"rules": [{key: rule[key] for key in rule if key != "paths"} for rule in spec["rules"]]}


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.extended) for n in range(2, 6))])
@pytest.mark.parametrize("narrowed", [dict, on_metadata_alone], ids=["all-fields", "metadata"])
def test_a_write_is_spared_only_if_mutate_would_leave_it_alone(judge, name, seed, narrowed):
    random, counts = Random(seed), Counter()
    writers = Writers(judge, random, name)
    for number, label in enumerate(random.sample(list(POLICIES), len(POLICIES))):
        kind, is_closed = RESOURCES[number % 3], (number + seed) % 2 and label != "audit"
        documents = manifests(map(narrowed, POLICIES[label]), kind, "Fail" if is_closed else "Ignore")
        judge.policies = PolicySet(map(parse_policy, documents))
        judge.register(*documents)
        for step in range(WRITES):
            if kind not in writers.names or step in (WRITES // 3, WRITES // 3 * 2):
                writers.create(kind)
            if step == WRITES // 2:  # the exemption ends, and the conditions have not caught up
                ended = json.loads(json.dumps(documents).replace(ENDS, "2000-01-01T00:00:00Z"))
                judge.policies = PolicySet(map(parse_policy, ended))
                is_closed = is_closed and ended == documents
            judge.seen.clear()
            what = f"{label}, write {step}: {writers.write(kind)}"
            for review in judge.seen:
                decision = review.decision
                if not review.calls:
                    assert not decision.patch, what
                    assert not (decision.warnings or decision.violations or decision.refusal), what
                    counts[label] += any(each.change.differs for each in decision.fields)
                if is_closed and review.calls[:1] != ["Fail"]:
                    assert decision.outcome < Outcome.REPAIRED, what
                    counts["failed open"] += bool(review.calls and decision.patch)
                if len(review.calls) > 1:
                    assert (review.calls, decision.violations) == (["Ignore", "Fail"], []), what
                    counts["twice"] += 1
                counts["objected"] += bool(decision.violations)
    assert sum(counts[label] > 0 for label in POLICIES) > len(POLICIES) * 3 // 4
    assert min(counts["objected"], sum(counts[label] for label in POLICIES)) > 100
