import pytest

from webhook.commands.common.suggest import Proposal, suggest
from webhook.errors import UserError
from webhook.history.events import Party
from webhook.inputs.documents import parse_documents
from webhook.policy.parse.policy import parse_policy

PORTAL = Party("system:serviceaccount:self-service:portal-api", "portal")
OPERATOR = Party("system:serviceaccount:operators:pipelines", "operator")
TIER = '.metadata.labels["example/tier"]'


def specs(text):
    """Each suggested policy's spec, once the parser behind `lint` has accepted it."""
    return [parse_policy(document.data).document["spec"] for document in parse_documents(text, "suggestion")]


def test_a_recorded_owner_is_declared_and_fields_with_the_same_owners_share_a_rule():
    text = suggest(Proposal("namespaces", path, (PORTAL,), (OPERATOR,), True) for path in (TIER, ".metadata.labels.a"))

    assert specs(text) == [
        {
            "action": "Audit",
            "match": {"resources": ["namespaces"]},
            "rules": [{"labels": ["a", "example/tier"], "owners": [{"serviceAccount": "self-service/portal-api"}]}],
        }
    ]


@pytest.mark.parametrize(
    "evidence",
    [
        [((Party(manager="portal"),), (OPERATOR,), False), ((OPERATOR,), (PORTAL,), False)],
        [((PORTAL,), (OPERATOR,), True), ((OPERATOR,), (PORTAL,), True)],
        [((PORTAL,), (OPERATOR,), True), ((Party(manager="operator"),), (PORTAL,), False)],
    ],
    ids=["names alone", "each is recorded somewhere", "recorded on one object only"],
)
def test_an_open_fight_lists_both_sides_and_either_can_be_uncommented(evidence):
    text = suggest(Proposal("namespaces", TIER, *each) for each in evidence)

    assert specs(text)[0]["rules"] == [{"labels": ["example/tier"]}]
    assert text.count("# owners:") == 2
    for account in ("self-service/portal-api", "operators/pipelines"):
        line = f"owners: [{{serviceAccount: {account}}}]"
        assert specs(text.replace(f"# {line}", line))[0]["rules"][0]["owners"] == [{"serviceAccount": account}]


def test_a_manager_name_is_never_declared_an_owner():
    text = suggest([Proposal("deployments.apps", ".spec.replicas", (Party(manager="helm"),), namespace="shop")])

    assert specs(text)[0]["rules"] == [{"paths": [".spec.replicas"]}]
    assert specs(text)[0]["match"]["namespaces"] == ["shop"]
    assert "manager helm" in text


def test_an_offender_that_the_default_would_not_check_is_restricted_by_name():
    (spec,) = specs(suggest([Proposal("namespaces", TIER, (Party("group:ops"),), (Party("alice"),), True)]))

    assert spec["restrict"] == [{"serviceAccount": "*"}, {"user": "alice"}]
    assert spec["rules"][0]["owners"] == [{"group": "ops"}]


def test_a_settled_field_with_no_owner_is_read_only():
    assert specs(suggest([Proposal("namespaces", TIER, (), (OPERATOR,), True)]))[0]["rules"][0]["readOnly"] is True


def test_a_part_of_a_document_brings_the_rule_that_splits_it():
    path = '.data["prometheus.yml"].scrape_configs[job_name=ceph]'
    (spec,) = specs(suggest([Proposal("configmaps", path, (PORTAL,), (OPERATOR,), True)]))

    assert spec["rules"][0]["split"] == {"document": "yaml", "lists": {".scrape_configs": ["job_name"]}}
    assert spec["rules"][1]["paths"] == [path]


@pytest.mark.parametrize("name", ["a\nshared: true", "\x1b[2J", "a\u2028b", "no", "x: [", "😀", "x" * 2000])
def test_odd_names_stay_text(name):
    odd = Party(name, name)
    text = suggest(
        [
            Proposal("namespaces", TIER, (odd,), (PORTAL,), True),
            Proposal("nodes", TIER, (Party(manager=name + "!"),), (odd,), namespace=name),
        ]
    )

    assert all(set(spec["rules"][0]) <= {"labels", "owners"} for spec in specs(text))
    assert text.replace("\n", "").isprintable()


def test_what_no_policy_can_cover_is_left_out():
    uncoverable = [
        Proposal("leases.coordination.k8s.io", ".spec.holderIdentity", (PORTAL,)),
        Proposal("namespaces", '.metadata.labels["kubernetes.io/metadata.name"]', (PORTAL,)),
    ]

    assert len(specs(suggest([*uncoverable, Proposal("nodes", TIER, (PORTAL,))]))) == 1
    with pytest.raises(UserError, match="nothing to suggest"):
        suggest(uncoverable)
