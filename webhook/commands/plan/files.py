"""Reads the files that `plan` was given, with their text, and saves what --write makes of them."""

import re
from collections.abc import Sequence
from pathlib import Path

import click
from yaml.reader import Reader

from webhook.commands.plan.policy_text import PolicyFile
from webhook.errors import UserError
from webhook.inputs import chart
from webhook.inputs.documents import POLICY_FILES, find_files, parse_documents, read_content
from webhook.inputs.kustomize import Kustomizations
from webhook.inputs.policies import Report, holds_policies
from webhook.policy.catalog import PolicySet

_NULL = re.compile("^null$", re.MULTILINE)
"""`helm get values -o yaml` prints this for a release that sets none."""


def read_policy_files(paths: Sequence[str]) -> tuple[list[PolicyFile], PolicySet]:
    """Gives the files that hold policies or the chart's values, and the policies in them."""
    files = []
    report = Report()
    found = find_files(paths)
    kustomizations = Kustomizations(found)
    if kustomizations.unapplied:
        raise UserError(str(kustomizations.unapplied[0]))
    for path in found:
        if path.resolve() in kustomizations.own_files:
            continue
        content, source = read_content(path, POLICY_FILES)
        documents = parse_documents(content, source, POLICY_FILES)
        text = _decoded(content)
        if not documents and _may_be_values(path, text):
            text = (_NULL.sub("", text).rstrip("\n") + "\npolicies: []\n").lstrip("\n")
            documents = parse_documents(text, source)
        report.add_file(documents, in_folder=path not in map(Path, paths))
        if any(holds_policies(document) or chart.values_in(document) for document in documents):
            files.append(PolicyFile(source, text))
    given = report.policy_set()
    if not given:
        raise UserError(f"no policy in {', '.join(paths)}; give policies, or the chart's values")
    return files, given


def check_target(path: str) -> None:
    """Runs before any work is done. A slip must not overwrite a log."""
    file = Path(path)
    if path == "-":
        raise UserError("--write needs the name of a file, because the verdict goes to standard output")
    if file.is_dir() or not file.parent.is_dir():
        raise UserError(f"cannot write {path}: " + ("it is a folder" if file.is_dir() else "its folder does not exist"))
    if file.suffix.lower() == ".json":
        raise UserError(f"the policy is written as YAML, with comments; name {file.with_suffix('.yaml')} instead")
    if file.is_file() and file.stat().st_size and file.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"{path} exists and is no .yaml file, so it is not overwritten; name another")


def save(path: str, text: str) -> None:
    """The file is replaced whole or not at all, for it may be the one that was given."""
    try:
        with click.open_file(path, "w", encoding="utf-8", atomic=True) as file:
            file.write(text)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def _may_be_values(path: Path, text: str) -> bool:
    """Says whether a file with no document stands for the chart's defaults."""
    return "values" in path.name.lower() or bool(_NULL.search(text))


def _decoded(content: bytes) -> str:
    text: str = Reader(content).prefix(len(content))
    return ("\n" + text.rstrip("\0")).replace("\r\n", "\n").replace("\n\ufeff", "\n")[1:]
