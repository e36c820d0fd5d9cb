"""Finds tests, and the policies that each is to be run against."""

from collections.abc import Sequence
from pathlib import Path

from webhook.commands.common.objects import documents_of
from webhook.commands.test.model import Suite
from webhook.commands.test.parse import parse_suite
from webhook.errors import UserError
from webhook.inputs.chart import control_plane_in, values_in
from webhook.inputs.documents import SUFFIXES, Document, find_files, read_documents
from webhook.inputs.policies import TEST_KIND, Report, check_policies, holds_policies
from webhook.policy.catalog import PolicySet
from webhook.policy.model import KIND
from webhook.text import did_you_mean


def load_suites(paths: Sequence[str], policy_paths: Sequence[str] = ()) -> list[tuple[Suite, PolicySet]]:
    """Raises one UserError with the faults of every file, so that no test is left out in silence."""
    given = check_policies(policy_paths, watching=True).valid() if policy_paths else None
    loaded, errors = [], []
    for file in find_files(paths):
        try:
            for suite in map(parse_suite, filter(_is_test, documents_of(file))):
                loaded.append((suite, (given or _policies_of(suite)).policy_set(suite.control_plane)))
        except UserError as error:
            errors.append(str(error))
    if errors:
        raise UserError("\n".join(dict.fromkeys(errors)))
    if not loaded:
        raise UserError(
            f"no {TEST_KIND} in {', '.join(paths)}; in a folder, files ending in {', '.join(SUFFIXES)} are read"
        )
    return loaded


def _is_test(document: Document) -> bool:
    """Manifests may lie beside tests. What is nearly a test counts as one, and so gets its error."""
    data = document.data if isinstance(document.data, dict) else {}
    kind, spec = str(data.get("kind", "")), data.get("spec")
    if kind == KIND:
        return False
    ours = str(data.get("apiVersion", "")).startswith("fieldkeeper")
    unnamed = not kind and ((isinstance(spec, dict) and "cases" in spec) or "cases" in data)
    return ours or unnamed or (kind.lower().startswith("own") and bool(did_you_mean(kind, [TEST_KIND])))


def _policies_of(suite: Suite) -> Report:
    if suite.policy_paths:
        if missing := [at for at, path in enumerate(suite.policy_paths) if not Path(path).exists()]:
            where, path = suite.document.where(("spec", "policies", missing[0])), suite.policy_paths[missing[0]]
            raise UserError(f"{where}: there is no {path}; paths in a test start from its own folder")
        return check_policies(suite.policy_paths, watching=True)
    report, files = Report(), _beside(Path(suite.document.source))
    # A values file counts only where there is nothing else, for it may be another chart's.
    policies = [documents for documents in files if any(map(holds_policies, documents))]
    for documents in policies or [documents for documents in files if any(map(values_in, documents))]:
        report.add_file(
            [each for each in documents if holds_policies(each) or values_in(each) or control_plane_in(each)]
        )
    if not report.policies and not report.errors:
        raise UserError(f"{suite.document.where()}: no policy beside this test; give spec.policies or --policy")
    return report


def _beside(file: Path) -> list[list[Document]]:
    neighbours = [each for each in sorted(file.parent.glob("[!.]*")) if each.suffix.lower() in SUFFIXES]
    return list(map(read_documents, find_files([file, *filter(Path.is_file, neighbours)])))
