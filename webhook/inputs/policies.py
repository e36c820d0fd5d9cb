"""Policies from files: manifests, the chart's values, or what `helm template` prints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from webhook.errors import UserError
from webhook.inputs import chart
from webhook.inputs.documents import POLICY_FILES, SUFFIXES, Diagnostic, Document, FileError, find_files, read_documents
from webhook.inputs.kustomize import Kustomizations
from webhook.policy.advice import advice, remarks
from webhook.policy.catalog import PolicySet
from webhook.policy.findings import findings
from webhook.policy.model import API_VERSION, KIND, Policy
from webhook.policy.parse.match import NEEDS_WATCH, needs_watch
from webhook.policy.parse.policy import MAX_SIZE, PolicyError, parse_policy
from webhook.policy.parse.reader import MAX_PROBLEMS, Field, Problem
from webhook.policy.parse.size import Size, size_of
from webhook.text import did_you_mean

TEST_KIND = "OwnershipTest"
"""Tests live beside their policies, and are passed over here."""
MAX_POLICIES = 10_000
MAX_TOTAL = Size(values=200_000, characters=2_000_000)
"""This bounds the policies of all files together, which a pod keeps in memory."""


@dataclass
class Report:
    """The policies read so far, and all that is wrong or doubtful in them."""

    watching: bool | None = True
    """This says whether namespaces' labels will be known. None means that they may be."""
    policies: list[Policy] = field(default_factory=list)
    control_plane: list[str] = field(default_factory=list)
    """These are the users that a release's values add to the control plane."""
    errors: list[Diagnostic] = field(default_factory=list)
    unapplied: list[Diagnostic] = field(default_factory=list)
    """A kustomization's patches are a warning to `lint`. Other commands refuse to work on the unpatched policies."""
    warnings: list[Diagnostic] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)
    _documents: dict[str, Document] = field(default_factory=dict)
    _size: Size = field(default_factory=Size)
    _values_file: str = ""

    @property
    def is_full(self) -> bool:
        """Says whether so much is wrong that reading on would only cost time and memory."""
        return len(self.errors) >= MAX_PROBLEMS or len(self.policies) > MAX_POLICIES or self._size.exceeds(MAX_TOTAL)

    def add_file(self, documents: Sequence[Document], *, in_folder: bool = False) -> None:
        """Other Kubernetes objects are passed over in a folder, and in a file that has policies too."""
        has_policies = in_folder or any(map(holds_policies, documents))
        for document in documents:
            if self.is_full:
                return
            if chart.is_policies_config_map(document):
                self._add_rendered(document)
            elif values := chart.values_in(document):
                self._add_values(document, values)
            elif has_policies and _is_another_kind(document):
                self.control_plane += chart.control_plane_in(document)
            elif [Field(document.data)[key].value for key in ("apiVersion", "kind")] != [API_VERSION, TEST_KIND]:
                self._add_policy(document, self.watching)

    def add_config_map(self, config_map: dict[str, object]) -> None:
        """Adds the policies in the chart's ConfigMap, as a cluster holds it."""
        metadata = Field(config_map)["metadata"]
        self._add_rendered(
            Document(config_map, f"configmaps/{metadata['name'].value} in {metadata['namespace'].value}")
        )

    def valid(self) -> "Report":
        if self.errors or self.unapplied:
            raise UserError("\n".join(map(str, self.errors or self.unapplied)))
        return self

    def add_findings(self) -> None:
        """Adds what `lint` says of policies that load, but cannot do what they seem to say."""
        self.warnings += self.unapplied
        for finding in findings(PolicySet(self.policies, self.control_plane)):
            diagnostic = self._documents[finding.policy.name].at(finding.problem.path, str(finding.problem))
            (self.errors if finding.is_error else self.warnings).append(diagnostic)

    def policy_set(self, control_plane: Iterable[str] = ()) -> PolicySet:
        return PolicySet(self.valid().policies, (*self.control_plane, *control_plane))

    def _add_rendered(self, config_map: Document) -> None:
        try:
            for document in chart.policies_in_config_map(config_map):
                self._add_policy(document, self.watching is not False)
        except FileError as error:
            self.errors.append(error.diagnostic)

    def _add_values(self, document: Document, values: Field) -> None:
        if self._values_file:  # they may be one release's layers, or the values of two releases
            fix = "give one at a time, or pipe in the output of `helm template` with both"
            self.errors.append(document.at((), f"{self._values_file} is a values file too; {fix}"))
            return
        self._values_file = document.source
        for each in chart.policies_in_values(document, values):
            self._add_policy(each, self.watching is not False)
        self.control_plane += values["controlPlane"].each(Field.text)
        self.errors += _diagnostics(document, values.problems)
        self.warnings += document.warnings

    def _add_policy(self, document: Document, watching: bool | None) -> None:
        if self.is_full:
            return
        size = size_of(document.data, MAX_SIZE)
        if not size.exceeds(MAX_SIZE):  # otherwise the parser refuses it
            self._size = self._size.plus(size)
        if self._size.exceeds(MAX_TOTAL):
            self.errors.append(document.at((), f"the policies hold more than {MAX_TOTAL} in all; use globs"))
            return
        try:
            policy = parse_policy(document.data, watching=watching is not False)
        except PolicyError as error:
            self.errors += _diagnostics(document, error.problems)
            return
        name = ("metadata", "name")
        if earlier := self._documents.get(policy.name):
            said = f'a policy named "{policy.name}" is already at {earlier.where(name)}; rename one'
            self.errors.append(document.at(name, said))
            return
        self._documents[policy.name] = document
        self.policies.append(policy)
        if len(self.policies) > MAX_POLICIES:
            said = f"these files hold more than {MAX_POLICIES:,} policies; merge some, with globs in match"
            self.errors.append(Diagnostic(said))
        doubts = list(advice(policy))
        if watching is None and needs_watch(policy.match):
            doubts.append(Problem(("spec", "match", "namespaceSelector"), NEEDS_WATCH))
        self.warnings += [*document.warnings, *(document.at(problem.path, str(problem)) for problem in doubts)]
        self.notes += [document.at(problem.path, str(problem)) for problem in remarks(policy)]


def holds_policies(document: Document) -> bool:
    return Field(document.data)["kind"].value == KIND or chart.is_policies_config_map(document)


def check_policies(paths: Iterable[str | Path], *, watching: bool | None = False, required: bool = True) -> Report:
    """Reads the files and folders, and reports every fault of every file."""
    paths = list(paths)
    report = Report(watching)
    files = find_files(paths)
    named = set(map(Path, paths))
    try:
        kustomizations = Kustomizations(files)
    except FileError as error:
        report.errors.append(error.diagnostic)
        return report
    report.unapplied = kustomizations.unapplied
    for file in files:
        if report.is_full or file.resolve() in kustomizations.own_files:
            continue
        try:
            report.add_file(read_documents(file, POLICY_FILES), in_folder=file not in named)
        except FileError as error:
            report.errors.append(error.diagnostic)
    if required and not report.policies and not report.errors:
        said = f"no policy in {', '.join(map(str, paths))}; in a folder, files ending in {', '.join(SUFFIXES)} are read"
        report.errors.append(Diagnostic(said))
    return report


def load_policies(paths: Iterable[str | Path], *, watching: bool = False, required: bool = True) -> list[Policy]:
    """Loads policies for `serve` and `webhook-config`, which take the control plane from a flag."""
    report = check_policies(paths, watching=watching, required=required).valid()
    if report.control_plane:
        raise UserError("this command does not read the chart's controlPlane; leave it out, and give --control-plane")
    return report.policies


def _is_another_kind(document: Document) -> bool:
    """Says whether it is some other Kubernetes object. A misspelt policy is not, and so gets its error."""
    api_version, kind = (Field(document.data)[key].value for key in ("apiVersion", "kind"))
    if not isinstance(api_version, str) or not isinstance(kind, str):
        return False
    return not api_version.startswith("fieldkeeper") and not did_you_mean(kind, [KIND], cutoff=0.85)


def _diagnostics(document: Document, problems: Iterable[Problem]) -> list[Diagnostic]:
    return sorted((document.at(problem.path, str(problem)) for problem in problems), key=lambda each: each.line)
