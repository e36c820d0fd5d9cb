"""What a repair and an assignment ask of the webhook, and what a stored object shows of unseen writes."""

import pytest

from tests.admission.properties.histories import ACCOUNTS, KIND, MANIFEST
from tests.support.deciding import NOW, policies
from webhook.admission.write import ASSIGN_MANAGER, REPAIR_MANAGER
from webhook.ownership.owners import Grade, Owner
from webhook.policy.catalog import PolicySet
from webhook.simulator.objects import absent
from webhook.simulator.server import Server
from webhook.simulator.writes import ClientWrite
from webhook.survey.fields import survey
from webhook.survey.record_requests import assigned, repaired
from webhook.survey.unseen import unseen_changes

PORTAL, OPERATOR, RIVAL = ACCOUNTS
STRIP, AUDIT, UNSEEN = policies({"labels": ["*"]}), policies({"labels": ["*"]}, action="Audit"), PolicySet([])
TIER = "f:metadata", "f:labels", "f:tier"


class Map:
    """A ConfigMap whose labels the portal has set."""

    def __init__(self, under=STRIP, verb="create"):
        body = MANIFEST | {"metadata": MANIFEST["metadata"] | {"labels": {"tier": "gold", "team": "a"}}}
        self.stored = Server(KIND, under).write(absent(MANIFEST), ClientWrite(PORTAL, verb, body), NOW).stored

    def set(self, user, tier, under=STRIP, verb="merge", metadata=None, **options):
        body = {"metadata": {"labels": {"tier": tier}} | (metadata or {})}
        self.stored = Server(KIND, under).write(self.stored, ClientWrite(user, verb, body, **options), NOW).stored
        return self.stored["metadata"]["labels"].get("tier")

    def repair(self, tier, owner, by="alice"):
        asked = {"managedFields": repaired(self.stored, {TIER: [owner]})}
        return self.set(by, tier, metadata=asked, field_manager=REPAIR_MANAGER)

    @property
    def tier(self):
        return next(field for field in survey(KIND.resource, self.stored, list(STRIP), NOW) if field.path == TIER)

    def unseen(self, known_paths=()):
        found = unseen_changes(KIND.resource, self.stored, list(STRIP), STRIP, NOW, known_paths)
        return [each.field.path for each in found.changed], [each.field.path for each in found.removed], found.unnamed


@pytest.mark.parametrize("taken", ["silver", None])
@pytest.mark.parametrize(("born_under", "grade"), [(AUDIT, Grade.CONFIRMED), (UNSEEN, Grade.ASSIGNED)])
def test_a_repair_gives_the_field_and_its_claim_to_the_rightful_owner(born_under, grade, taken):
    web = Map(born_under)
    web.set(OPERATOR, taken, AUDIT)

    assert web.repair("gold", Owner(PORTAL, "portal")) == "gold"

    assert web.tier.ownership.owners == (Owner(PORTAL, "portal", grade=grade),)
    assert [each.manager for each in web.tier.claimants] == list(web.tier.ownership.claim) == ["portal"]
    assert REPAIR_MANAGER not in str(web.stored)
    assert (web.set(OPERATOR, "silver"), web.set(PORTAL, "tin")) == ("gold", "tin")


def test_an_applier_meets_no_conflict_after_a_repair():
    web = Map(AUDIT, "apply")
    web.set(OPERATOR, "silver", AUDIT)
    web.repair("gold", Owner(PORTAL, "portal"))
    assert web.set(PORTAL, "tin", verb="apply") == "tin"


def test_a_repair_that_removes_a_revived_field_keeps_the_offender_out():
    web = Map(AUDIT)
    web.set(PORTAL, None, AUDIT)
    web.set(OPERATOR, "gold", AUDIT)
    assert web.repair(None, Owner(PORTAL, "portal")) is None
    assert (web.set(OPERATOR, "gold"), web.set(PORTAL, "tin")) == (None, "tin")


def test_a_restricted_writer_gains_nothing_by_calling_itself_a_repair():
    web = Map()
    before = web.stored
    assert web.repair("silver", Owner(OPERATOR, "operator"), by=OPERATOR) == "gold"
    assert web.stored == before


def test_a_stale_copy_that_lands_unseen_does_not_undo_an_assignment():
    web = Map()
    web.set(
        "alice",
        "gold",
        metadata={"managedFields": assigned(web.stored, [web.tier], RIVAL)},
        field_manager=ASSIGN_MANAGER,
    )
    web.set(RIVAL, "tin")
    web.set(PORTAL, "gold", UNSEEN)
    assert web.unseen() == ([TIER], [], 0)
    assert (web.set(PORTAL, "lead"), web.set(RIVAL, "zinc")) == ("gold", "zinc")


def test_an_unseen_overwrite_is_listed_until_an_owner_writes():
    web = Map()
    web.set(OPERATOR, "silver", UNSEEN)
    assert web.unseen() == ([TIER], [], 0)
    web.set(OPERATOR, "bronze")
    assert web.unseen() == ([TIER], [], 0)
    web.set(PORTAL, "tin")
    assert web.unseen() == ([], [], 0)


def test_an_owner_s_own_unseen_write_is_not_listed():
    web = Map()
    web.set("alice", "tin")
    web.set(PORTAL, "lead", UNSEEN)
    assert web.unseen() == ([], [], 0)


def test_an_unseen_removal_is_named_or_counted():
    web = Map()
    web.set(OPERATOR, None, UNSEEN)
    assert (web.unseen(), web.unseen([TIER])) == (([], [], 1), ([], [TIER], 0))
    web.set(OPERATOR, "silver")
    assert web.unseen() == ([TIER], [], 0)


def judged(web, under=STRIP, now=NOW):
    """Says of each listed field whether its change is surely foreign."""
    found = unseen_changes(KIND.resource, web.stored, list(under), under, now, [TIER])
    return {each.field.path: each.is_foreign for each in (*found.changed, *found.removed)}


def with_a_label_of(user, under=STRIP):
    """The record then knows that user's manager name."""
    web = Map(under)
    web.set(user, "gold", under, metadata={"labels": {"own": "1"}})
    return web


@pytest.mark.parametrize(
    ("user", "tier", "name", "is_foreign"),
    [
        (OPERATOR, "tin", None, True),
        (OPERATOR, None, None, False),
        ("alice", "tin", None, False),
        (PORTAL, "tin", "v2", False),
    ],
)
def test_a_change_is_called_foreign_only_under_the_name_of_a_known_stranger(user, tier, name, is_foreign):
    web = with_a_label_of(OPERATOR)
    web.set(user, tier, UNSEEN, field_manager=name)
    assert judged(web) == {TIER: is_foreign}


@pytest.mark.parametrize("name", ["manager", "kubectl-label", "kubectl"])
def test_a_name_that_anyone_may_be_behind_proves_nothing(name):
    web = Map()
    web.set(OPERATOR, "gold", metadata={"labels": {"own": "1"}}, field_manager=name)
    web.set("alice", "tin", UNSEEN, field_manager=name)
    assert judged(web) == {TIER: False}


@pytest.mark.parametrize(
    "under",
    [
        policies({"labels": ["*"]}, teams=[{"name": "both", "members": [{"user": PORTAL}, {"user": OPERATOR}]}]),
        policies({"labels": ["*"]}, {"labels": ["tier"], "owners": [{"user": OPERATOR}]}),
    ],
    ids=["teammate", "declared"],
)
def test_an_unseen_write_that_the_policy_allows_is_not_listed(under):
    web = with_a_label_of(OPERATOR, under)
    web.set(OPERATOR, "tin", UNSEEN)
    assert judged(web, under) == {}


def test_an_owner_s_unseen_overwrite_of_a_kept_hot_fix_is_listed():
    keeping = policies({"labels": ["*"]}, hotFixes="Keep")
    web = Map(keeping)
    web.set("alice", "tin", keeping)
    web.set(PORTAL, "gold", UNSEEN)
    assert judged(web, keeping) == {TIER: True}


def test_an_overwrite_stays_listed_when_its_writer_claims_the_value_again_or_removes_it():
    web = with_a_label_of(OPERATOR)
    web.set(OPERATOR, "silver", UNSEEN)
    web.set(OPERATOR, "silver", verb="apply")
    assert judged(web) == {TIER: True}
    assert web.set(OPERATOR, None) is None
    assert judged(web) == {TIER: False}
    web.set(PORTAL, "gold")
    assert judged(web) == {}


def test_a_removed_field_that_came_back_unseen_is_still_listed_after_the_grace():
    web = with_a_label_of(OPERATOR)
    web.set(PORTAL, None)
    web.set(OPERATOR, "gold", UNSEEN)
    assert judged(web, now=NOW + 86_400) == {TIER: True}
