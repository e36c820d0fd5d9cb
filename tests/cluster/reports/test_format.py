import yaml
from msgspec import inspect

from tools.harness.release import CHART
from webhook.cluster.reports.format import OwnershipReport
from webhook.history.reports import ReportHistory


def assert_alike(kind, schema):
    if isinstance(kind, inspect.UnionType):
        kind = kind.types[0]
    if "items" in schema:
        assert_alike(kind.item_type, schema["items"])
    elif "properties" in schema:
        fields = {each.encode_name: each for each in kind.fields}
        assert fields.keys() == schema["properties"].keys() - {"apiVersion", "kind", "metadata"}
        assert {name for name, each in fields.items() if each.required} == set(schema.get("required", ()))
        for name, each in fields.items():
            assert schema["properties"][name]["description"]
            assert_alike(each.type, schema["properties"][name])


def test_the_crd_has_the_fields_of_the_structs():
    schema = yaml.safe_load((CHART / "schema" / "ownershipreport.yaml").read_bytes())
    assert_alike(inspect.type_info(OwnershipReport), schema)


def test_a_report_that_cannot_be_read_is_named():
    [note] = ReportHistory([{"metadata": {"name": "fieldkeeper", "namespace": "a"}, "rows": [{}]}]).notes
    assert note.startswith("the OwnershipReport fieldkeeper in a cannot be read")
