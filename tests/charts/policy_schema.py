"""The part of values.schema.json that checks policies, derived from the CRD.

After a change to the CRD, run `python -m tests.charts.policy_schema`.
"""

import json
import re

import yaml

from tools.harness.release import CHART

VALUES_SCHEMA = CHART / "values.schema.json"


def with_policy_schema(values_schema):
    crd = yaml.safe_load((CHART / "schema" / "ownershippolicy.yaml").read_text())
    spec = _json_schema(crd["properties"]["spec"])
    default = values_schema["properties"]["defaultPolicy"]
    fields = {key: default["properties"][key] for key in ("enabled", "name")}
    fields |= {key: {"$ref": f"#/definitions/spec/properties/{key}"} for key in spec["properties"]}
    return values_schema | {
        "properties": values_schema["properties"] | {"defaultPolicy": default | {"properties": fields}},
        "definitions": values_schema["definitions"] | {"spec": spec},
    }


def _json_schema(schema):
    """JSON Schema has no CEL, so of those rules only a lone regular expression is kept."""
    result = {key: value for key, value in schema.items() if not key.startswith(("x-", "description", "default"))}
    for validation in schema.get("x-kubernetes-validations", ()):
        if lone := re.fullmatch(r"self\.matches\('([^']*)'\)", validation["rule"]):
            result["pattern"] = lone[1]
    for key in result.keys() & {"items", "additionalProperties"}:
        result[key] = _json_schema(result[key])
    if "properties" in result:
        result["properties"] = {name: _json_schema(child) for name, child in result["properties"].items()}
        result["additionalProperties"] = False
    return result


def _text(value, indent=""):
    """What fits on a line stays on one."""
    if len(line := json.dumps(value)) + len(indent) <= 96 or not isinstance(value, dict):
        return line
    inner = indent + "  "
    members = ",\n".join(f"{inner}{json.dumps(key)}: {_text(child, inner)}" for key, child in value.items())
    return f"{{\n{members}\n{indent}}}"


if __name__ == "__main__":
    VALUES_SCHEMA.write_text(_text(with_policy_schema(json.loads(VALUES_SCHEMA.read_text()))) + "\n")
