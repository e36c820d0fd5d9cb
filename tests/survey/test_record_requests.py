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
        found = unseen_changes(KIND.resource, self.stored, list(STRIP), NOW, known_paths)
        return [field.path for field in found.changed], [field.path for field in found.removed], found.unnamed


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
