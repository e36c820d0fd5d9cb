"""A custom resource whose two versions spell a field differently, behind a real conversion webhook."""

import json

import pytest

from tools.harness.local_webhook import local_webhook
from webhook.sandbox import policy, wait_for
from webhook.sandbox.registration import client_config

GROUP = "versions.example.com"
DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAMES = {"v1": "size", "v2": "count"}


def convert(_path, body):
    review = json.loads(body)
    request = review.pop("request")
    wanted = NAMES[request["desiredAPIVersion"].partition("/")[2]]
    for each in request["objects"]:
        each["apiVersion"] = request["desiredAPIVersion"]
        if "spec" in each:
            each["spec"] = {wanted if key in NAMES.values() else key: value for key, value in each["spec"].items()}
    answer = {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": request["objects"]}
    return json.dumps(review | {"response": answer}).encode()


def collection(version):
    return f"/apis/{GROUP}/{version}/pools"


@pytest.fixture(scope="module")
def pools(cluster):
    def version(name):
        spec = {"type": "object", "properties": {NAMES[name]: {"type": "integer"}, "zone": {"type": "string"}}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        return {"name": name, "served": True, "storage": name == "v1", "schema": schema}

    with local_webhook(cluster, convert) as url:
        converter = {"conversionReviewVersions": ["v1"], "clientConfig": client_config(cluster, url)}
        spec = {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"plural": "pools", "kind": "Pool"},
            "versions": list(map(version, NAMES)),
            "conversion": {"strategy": "Webhook", "webhook": converter},
        }
        cluster.admin.create(DEFINITIONS, {"metadata": {"name": f"pools.{GROUP}"}, "spec": spec}).check()
        wait_for("pools", lambda: cluster.admin.get(collection("v2")).ok)
        yield
        cluster.admin.delete(f"{DEFINITIONS}/pools.{GROUP}").check()
        wait_for("the end of pools", lambda: cluster.admin.get(f"{DEFINITIONS}/pools.{GROUP}").code == 404)


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(("own", "other"), [("v1", "v2"), ("v2", "v1")])
def test_a_path_that_cannot_be_compared_is_unattributed_and_the_rest_is_protected(
    cluster, pools, serve, name, recorded, own, other
):
    keeper = serve(policy("p", f"pools.{GROUP}", action="Strip", rules=[{"paths": ["/spec"]}]), register=recorded)
    created = {"apiVersion": f"{GROUP}/{own}", "kind": "Pool", "metadata": {"name": name}}
    cluster.client("portal").create(collection(own), created | {"spec": {NAMES[own]: 1, "zone": "a"}}).check()
    keeper.register()

    def write(user, version, number, **more):
        body = {"spec": {NAMES[version]: number, **more}}
        spec = cluster.client(user).patch(f"{collection(version)}/{name}", body).check()["spec"]
        return spec[NAMES[version]], spec["zone"]

    assert write("operator", own, 2) == (1, "a")
    assert write("operator", other, 1, zone="b") == (1, "a")
    assert write("operator", other, 3) == (3, "a")
    assert [line["decision"] for line in keeper.audit(3)] == ["stripped", "stripped", "unattributed"]
    assert write("portal", own, 4, zone="c") == (4, "c")
    assert write("portal", other, 5, zone="d") == (5, "d")
    assert write("portal", own, 6) == (6, "d")
    assert write("rival", other, 7, zone="e") == (7, "d")
    assert write("portal", own, 8) == (8, "d")
