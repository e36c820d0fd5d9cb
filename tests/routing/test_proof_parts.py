"""Each part of the proof, run by the real API server on random writes, against the one rule for a field.

A part is the condition of a webhook of its own, which only notes that it was called. Each speaks of one label.
"""

import json
import time
from collections import Counter
from dataclasses import dataclass
from random import Random

import pytest

from tools.harness import outage
from tools.harness.local_webhook import local_webhook
from tools.harness.random_writes import History
from webhook.admission.decide import decide
from webhook.admission.decision import Decision, response
from webhook.admission.review import read_review
from webhook.ownership.writer import Writer
from webhook.policy.catalog import PolicySet
from webhook.policy.field_rule import Verb
from webhook.policy.model import Resource
from webhook.policy.parse.policy import parse_policy
from webhook.policy.steps import Access, Basis
from webhook.routing.audience import Audience
from webhook.routing.cel import all_of, let, negated, text
from webhook.routing.proof import author, holders
from webhook.routing.proof.whole import Proof
from webhook.sandbox.registration import client_config, register, unregister, webhook_configuration
from webhook.survey.fields import survey, target_of

LABEL = "portal-1"
PATH = ("f:metadata", "f:labels", f"f:{LABEL}")
CONFIG_MAPS = Resource("", "configmaps")
NAMES = "portal", "operator", "Helm", "kubectl", None
CASES = ["strip", "declared", "read-only", "shared", "unrecorded", "team", "managers", "exempt", "granted", "selected"]


def parts_of(policies):
    """Returns each part's expression, with the names that it reads bound for LABEL."""
    audience = Audience(CONFIG_MAPS, policies.policies, policies, None)
    proof = Proof(policies.policies, [], audience)

    def about_the_label(part):
        body = let("k", text(LABEL), let("row", proof.row(), proof.about_the_key(part)))
        body = proof.about_the_record(proof.about_the_entries(body))
        return all_of([proof.applies(), proof.about_a_map(f"m == 'labels' && {text(LABEL)} in old && {body}")])

    is_no_user = all_of([holders.leaves_out_the_user(), negated(holders.may_have_a_teammate(policies.policies))])
    is_changed = "new[?k] != old[?k]"
    return {
        "applies": proof.applies(),
        "declared": about_the_label(f"row == {holders.DECLARED}"),
        "no-user": about_the_label(is_no_user),
        "no-name": about_the_label(all_of([is_changed, is_no_user, proof.passes_under_no_name()])),
        "signed": about_the_label("signed == ['operator']"),
        "author": about_the_label(all_of([is_changed, author.is_the_writers_change()])),
        "no-bookkeeping": about_the_label(all_of([is_no_user, negated(holders.may_be_the_control_planes(audience))])),
    }


@dataclass
class Truth:
    """What a pod makes of one review."""

    review: dict
    policies: PolicySet
    decision: Decision

    @property
    def field(self):
        matching = self.policies.policies  # a part has to hold only where `applies` does
        fields = survey(CONFIG_MAPS, self.review["oldObject"], matching, time.time())
        return next(each for each in fields if each.path == PATH)

    def writer(self, manager):
        user = self.review["userInfo"]
        return Writer(user["username"], tuple(user["groups"]), manager, True)

    def answer(self, manager, verb=Verb.CHANGE):
        return self.field.ask(self.writer(manager), self.policies, time.time(), verb)

    def is_declared_anothers(self, manager):
        decisions = self.field.decisions(self.writer(manager), self.policies, time.time())
        return any(each.access is Access.VIOLATION and each.basis is Basis.DECLARED for each in decisions)

    def holds(self, part):
        match part:
            case "applies":
                target = target_of(CONFIG_MAPS, self.review["oldObject"])
                target.labels = [*target.labels, self.review["object"]["metadata"].get("labels", {})]
                user = self.review["userInfo"]
                matching = self.policies.matching(target)
                return bool(self.policies.restricting(matching, user["username"], user["groups"], 0, "default"))
            case "declared":
                return all(map(self.is_declared_anothers, NAMES))
            case "no-user":
                return self.answer("a-name-that-nobody-has").is_stopped or self._is_free_or_listed()
            case "no-name":
                return self.answer(self.decision.manager).is_stopped
            case "signed":
                return self.decision.manager == "operator"
            case "author":
                return any(field.change.path == PATH for field in self.decision.fields)
            case "no-bookkeeping":
                decisive = self.answer(None, Verb.REMOVE).decisive
                return not (decisive and decisive.put_back)

    def _is_free_or_listed(self):
        """The part on names deals with a field that has no owner, and with a name that `managers` gives the writer."""
        decisive = self.answer("a-name-that-nobody-has").decisive
        if decisive is None:
            return False
        return not decisive.owners or bool(
            decisive.known_as and decisive.policy.writers_behind(decisive.known_as.manager)
        )


class Witness:
    """Plays the pod, after the parts' webhooks have been called on the object as it was sent."""

    def __init__(self):
        self.policies = PolicySet([])
        self.is_down = False
        self.called = []
        self.wrong = []
        self.counts = Counter()

    def answer(self, route, body):
        request = read_review(body)
        part = route.partition("?")[0].rpartition("/")[2]
        if part != "pod":
            self.called.append(part)
            return response(request.uid, Decision())
        decision = decide(request, self.policies, time.time())
        truth = Truth(json.loads(body)["request"], self.policies, decision)
        called, self.called = self.called, []
        self.counts.update(["reviews", *called])
        self.wrong += [(each, truth.review) for each in called if not truth.holds(each)]
        return response(request.uid, Decision() if self.is_down else decision)


def configuration(cluster, url, parts):
    def webhook(name, operations, **settings):
        rule = {"operations": operations, "apiGroups": [""], "resources": ["configmaps"]}
        here = {"matchLabels": {"kubernetes.io/metadata.name": "default"}}
        address = client_config(cluster, f"{url}/{name}")
        return webhook_configuration(name, address, rule, namespaceSelector=here, timeoutSeconds=30, **settings)

    webhooks = [
        webhook(name, ["UPDATE"], matchConditions=[{"name": name, "expression": expression}])["webhooks"][0]
        for name, expression in parts.items()
    ]
    pod = webhook("pod", ["CREATE", "UPDATE"])
    return pod | {"webhooks": webhooks + pod["webhooks"]}


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.extended) for n in range(2, 5))])
def test_each_part_holds_only_where_the_rule_agrees(cluster, name, seed):
    random = Random(seed)
    witness = Witness()
    with local_webhook(cluster, witness.answer) as url, outage.meddling(cluster):
        try:
            for case in CASES:
                specs = (outage.USUAL | outage.UNUSUAL)[case]
                witness.policies = PolicySet(map(parse_policy, outage.manifests(name, specs)))
                parts = parts_of(witness.policies)
                register(cluster, [configuration(cluster, url, parts)])
                for is_older in False, True:
                    history = History(cluster, f"{name}-{case}-{is_older:d}", random, is_hostile=True)
                    witness.is_down = is_older
                    for write in history.first_writes():
                        write.send(cluster).check()
                    for _ in range(12):
                        witness.is_down = random.random() < 0.15
                        assert history.next_write().send(cluster).code != 500
                assert not witness.wrong, f"{case}: {json.dumps(witness.wrong[0])}"
        finally:
            unregister(cluster, [configuration(cluster, url, {})])
    for part in parts:
        assert 5 < witness.counts[part] < witness.counts["reviews"], part
