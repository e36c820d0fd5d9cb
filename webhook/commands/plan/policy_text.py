"""Adds fences to the text of the files that `plan` was given. Everything else stays as the user wrote it."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import yaml

from webhook.commands.common.fences import Fence, manifest_lines, value_lines
from webhook.commands.common.output import as_yaml
from webhook.errors import UserError
from webhook.inputs import chart
from webhook.inputs.documents import Document, parse_documents
from webhook.inputs.policies import Report
from webhook.policy.model import KIND, Action
from webhook.policy.parse.reader import Field


class PolicyFile(NamedTuple):
    source: str
    text: str

    @property
    def documents(self) -> list[Document]:
        return parse_documents(self.text, self.source)


def check_form(files: Sequence[PolicyFile]) -> None:
    """Refuses what cannot be written back as one file that is ready to use."""
    documents = [document for file in files for document in file.documents]
    if any(map(chart.is_policies_config_map, documents)):
        raise UserError("--write cannot change a rendered chart; give the values file that it was rendered from")
    if len(documents) > 1 and any(map(chart.values_in, documents)):
        raise UserError("--write gives one file, so give either the chart's values or policies, not both")


def are_values(files: Sequence[PolicyFile]) -> bool:
    return any(chart.values_in(document) for file in files for document in file.documents)


def with_fences(files: Sequence[PolicyFile], fences: Sequence[Fence], to_audit: Collection[str]) -> str:
    """`to_audit` names the policies whose action is set to Audit."""
    files = [_in_audit(_as_block(file), to_audit) for file in files if file.documents]
    if values := chart.values_in(files[0].documents[0]):
        text = _with_values(files[0], values, fences) if fences else files[0].text
    else:
        added = ["\n".join(manifest_lines(fence, Action.STRIP)) + "\n" for fence in fences]
        text = "---\n".join([*(file.text for file in files), *added])
    report = Report()
    report.add_file(parse_documents(text, files[0].source))
    if report.errors or not {fence.name for fence in fences} <= {policy.name for policy in report.policies}:
        cause = report.errors[0].message if report.errors else "a policy would be lost"
        raise UserError(f"nothing was written, because the result would not be valid: {cause}")
    return text


def _as_block(file: PolicyFile) -> PolicyFile:
    """JSON has no comments and takes no further lines, so it becomes YAML."""
    documents = file.documents
    if any(document.node is None or getattr(document.node, "flow_style", False) for document in documents):
        return file._replace(text="---\n".join(as_yaml(document.data) for document in documents))
    return file._replace(text=file.text.rstrip("\n") + "\n")


def _in_audit(file: PolicyFile, names: Collection[str]) -> PolicyFile:
    lines = file.text.splitlines(keepends=True)
    nodes = {
        (node.start_mark.line, node.start_mark.column): node
        for document in file.documents
        for name, spec in _specs(document)
        if name in names and (node := document.node_at(spec["action"].path))
    }
    for (number, column), node in sorted(nodes.items(), reverse=True):
        end = node.end_mark
        lines[number : end.line + 1] = [lines[number][:column] + str(Action.AUDIT) + lines[end.line][end.column :]]
    return file._replace(text="".join(lines))


def _specs(document: Document) -> Iterator[tuple[str, Field]]:
    if values := chart.values_in(document):
        yield values["defaultPolicy"]["name"].value or chart.DEFAULT_POLICY["name"], values["defaultPolicy"]
        yield from ((item["name"].value, item["spec"]) for item in values["policies"].items())
    elif (root := Field(document.data))["kind"].value == KIND:
        yield root["metadata"]["name"].value, root["spec"]


def _with_values(file: PolicyFile, values: Field, fences: Sequence[Fence]) -> str:
    """The fences go first in `policies`, where no line of the user's has to be moved."""
    (document,) = file.documents
    lines = file.text.splitlines(keepends=True)
    items = "".join(f"{line}\n" for fence in fences for line in value_lines(fence, Action.STRIP))
    around = document.node_at(values.path)
    assert isinstance(around, yaml.MappingNode)  # `values_in` takes nothing else
    if around.flow_style:
        return _with_values(file._replace(text=as_yaml(_filled(document, values))), values, fences)
    key, node = next(((key, node) for key, node in around.value if key.value == "policies"), (None, None))
    column = around.value[0][0].start_mark.column
    if key is None or node is None:
        start = end = around.end_mark.line
        added = _indented("policies:\n" + _indented(items, 2), column)
    elif isinstance(node, yaml.SequenceNode) and not node.flow_style:
        start = end = key.start_mark.line + 1
        first_item = next(line for line in lines[start:] if line.lstrip().startswith("-"))
        added = _indented(items, first_item.index("-"))
    else:
        start = key.start_mark.line
        end = node.end_mark.line + 1
        comment = lines[node.end_mark.line][node.end_mark.column :]
        given = as_yaml(values["policies"].value) if values["policies"].value else ""
        added = _indented(f"policies:{comment}" + _indented(items + given, 2), column)
    return "".join([*lines[:start], added, *lines[end:]])


def _filled(document: Document, values: Field) -> object:
    """YAML writes an empty map as `{}`, so the chart's part of a parent's values gets a key."""
    return document.data | {chart.CHART_NAME: {"policies": []} | values.value}


def _indented(text: str, columns: int) -> str:
    return textwrap.indent(text, " " * columns)
