"""A kustomization in a folder of policies. Neither it nor its patches are policies."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from webhook.inputs.documents import POLICY_FILES, Diagnostic, Document, read_documents
from webhook.policy.model import KIND
from webhook.policy.parse.reader import Field

_NAMES = ("kustomization.yaml", "kustomization.yml")
_PATCHES = ("patches", "patchesStrategicMerge", "patchesJson6902")
_WHOLE_FILES = ("resources", "bases", "components", "helmCharts")
"""The files under these keys hold whole objects, or a chart's values."""


class Kustomizations:
    def __init__(self, files: Sequence[Path]) -> None:
        """Reads the kustomizations among the files. Raises FileError."""
        self.own_files: set[Path] = set()
        """These are the kustomizations themselves, and their patches and other inputs."""
        self.unapplied: list[Diagnostic] = []
        """There is one of these for each kustomization that may patch a policy."""
        present = {file.resolve() for file in files}
        for file in files:
            if file.name in _NAMES:
                self.own_files.add(file.resolve())
                for document in read_documents(file, POLICY_FILES):
                    self._add(document, file.parent, present)

    def _add(self, document: Document, folder: Path, present: set[Path]) -> None:
        root = Field(document.data)
        keys = document.data if isinstance(document.data, dict) else ()
        for key in keys:
            if key not in _WHOLE_FILES:
                self.own_files.update(_files_in(root[key].value, folder, present))
        patches = [patch for key in _PATCHES for patch in root[key].items()]
        if found := next((patch for patch in patches if _may_change_a_policy(patch, folder, present)), None):
            said = f"this patch is not applied here; to read the result, pipe in `kustomize build {folder}` and give -"
            self.unapplied.append(document.at(found.path, said))


def _may_change_a_policy(patch: Field, folder: Path, present: set[Path]) -> bool:
    if patch["target"].given:
        return patch["target"]["kind"].value in (None, KIND)
    documents = [
        each for file in _files_in(patch.value, folder, present) for each in read_documents(file, POLICY_FILES)
    ]
    return any(KIND in text for text in _texts_in([patch.value, *(each.data for each in documents)]))


def _files_in(value: Any, folder: Path, present: set[Path]) -> set[Path]:
    """A generator names a file as `key=path`, and everything else by its path alone."""
    paths = (Path(os.path.normpath(folder.resolve() / text.rpartition("=")[2])) for text in _texts_in(value))
    return present.intersection(paths)


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
