"""Writes builtin.json from the sandbox's OpenAPI: `python -m tools.distil`."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from webhook.sandbox import Client, control_plane
from webhook.simulator.kinds import Kind
from webhook.simulator.shapes import Schema, Shape, from_schema


def distil(client: Client) -> dict[str, Kind]:
    """Lists the kinds that can be updated. The cluster must have no CRDs, or theirs would pass for built in."""
    groups = client.get("/apis").check()["groups"]
    kinds = {}
    for api_version in ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]:
        group = api_version.rpartition("/")[0]
        path = f"/apis/{api_version}" if "/" in api_version else "/api/v1"
        schemas = client.get(f"/openapi/v3{path}").check()["components"]["schemas"]
        served = {each["name"]: each for each in client.get(path).check()["resources"]}
        for name, each in served.items():
            if "/" not in name and "update" in each["verbs"]:
                subresources = tuple(sub for sub in ("scale", "status") if f"{name}/{sub}" in served)
                shape = _shape(schemas, each["kind"])
                short_names = tuple(each.get("shortNames", ()))
                kind = Kind(group, name, each["namespaced"], subresources, shape, short_names=short_names)
                kinds[f"{api_version} {each['kind']}"] = kind
    return kinds


def _shape(schemas: dict[str, Schema], kind: str) -> Shape:
    def resolve(schema: Schema) -> Schema:
        reference = schema.get("allOf", [schema])[0].get("$ref")
        return schemas[reference.rpartition("/")[2]] | schema if reference else schema

    shape = from_schema(next(schema for name, schema in schemas.items() if name.endswith(f".{kind}")), resolve)
    return replace(shape, fields={key: value for key, value in shape.fields.items() if key != "metadata"})


if __name__ == "__main__":
    with control_plane() as cluster:
        lines = [msgspec.json.encode({name: kind})[1:-1] for name, kind in sorted(distil(cluster.admin).items())]
    (Path(__file__).parents[1] / "webhook/policy/builtin.json").write_bytes(b"{\n" + b",\n".join(lines) + b"\n}\n")
