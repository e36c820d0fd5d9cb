"""`split`: the parts of what managedFields sees as one value."""

import base64
from dataclasses import dataclass
from typing import Any

from webhook.fields.documents.json_reader import read_json
from webhook.fields.documents.limits import (
    MAX_CHARACTERS,
    MAX_PARTS,
    MAX_PATH_CHARACTERS,
    TOO_MANY_CHARACTERS,
    Budget,
    TooLargeError,
    UnreadableError,
)
from webhook.fields.documents.lines import LineVersions
from webhook.fields.documents.splice import spliced
from webhook.fields.documents.tree import NOT_MERGEABLE, Element
from webhook.fields.documents.yaml_reader import YamlReader
from webhook.fields.paths import Path
from webhook.fields.values import MISSING, canonical, same

_STEPS_A_VALUE = 20
_STEPS_A_PART = 2
"""For comparing it with the other version's."""
_CHARACTERS_A_STEP = 128


@dataclass(frozen=True)
class Split:
    document: str = ""
    """"yaml", "json" or "lines" for a document in a string; empty for a list."""
    lists: tuple[tuple[Path, tuple[str, ...]], ...] = ()
    """The lists whose items are parts, by their path within the value, each with its keys."""

    def keys_at(self, path: Path) -> tuple[str, ...] | None:
        return next((keys for where, keys in self.lists if where == path), None)

    def check_size(self, value: Any, budget: Budget | None = None) -> None:
        """Raises UnreadableError if the value has too many parts. It pays any `budget` for comparing them."""
        # Each map or list, with the length of its path. The path itself is kept only on the way to a named list.
        pending: list[tuple[Any, int, Path | None]] = [(value, 0, ())] if self.document or type(value) is list else []
        count = characters = 0
        while pending and count <= MAX_PARTS:
            node, length, path = pending.pop()
            if type(node) is dict:
                onward = path is not None and any(where[: len(path)] == path != where for where, _ in self.lists)
                for key, part in node.items():
                    if type(part) is dict or (onward and type(part) is list):
                        pending.append((part, length + len(key) + 3, (*(path or ()), f"f:{key}") if onward else None))
            elif type(node) is not list or (self.document and self.keys_at(path or ()) is None):
                continue
            count += len(node)
            characters += length * len(node)
        if count > MAX_PARTS:
            raise TooLargeError(f"it has more than {MAX_PARTS:,} parts")
        if characters > MAX_PATH_CHARACTERS:
            raise TooLargeError(f"the paths of its parts have more than {MAX_PATH_CHARACTERS:,} characters")
        if budget:
            budget.spend(_STEPS_A_VALUE + _STEPS_A_PART * count)


class Documents:
    """The old and the new text of one split string, which are read in that order."""

    def __init__(self, split: Split, encoded: bool, budget: Budget | None = None) -> None:
        """The split values of one write share a `budget`."""
        self._split = split
        self._encoded = encoded
        self._budget = budget or Budget()
        self._yaml = YamlReader(self._budget)
        self._lines = LineVersions(self._budget) if split.document == "lines" else None

    def read(self, value: Any) -> Element | None:
        """Parses a string, or raises UnreadableError. One that is absent or holds nothing gives None."""
        if value is MISSING:
            if self._lines:
                self._lines.read("")
            return None
        if not isinstance(value, str):
            raise UnreadableError("it is not a string")
        try:
            text = base64.b64decode(value, validate=True).decode() if self._encoded else value
            element = self._parse(text)
        except ValueError:
            raise UnreadableError("it is not UTF-8 text") from None
        self._split.check_size(element and element.value, self._budget)
        return element

    def arranged(self, wanted: Any) -> Any:
        """Makes a mix of the two versions keep their blocks of lines whole, or raises UnreadableError."""
        return self._lines.arranged(wanted) if self._lines else wanted

    def renamed(self, result: Any) -> list[tuple[str, str | None]]:
        """Pairs the element of each line that gets another name in the stored text with that name, or with None.

        `result` is the arranged mix that is stored, or None if the new text is.
        """
        renamed = self._lines.renamed(result) if self._lines else []
        return [(f"v:{canonical(item)}", after and f"v:{canonical(after)}") for item, after in renamed]

    def write(self, old: Element | None, new: Element | None, wanted: Any) -> str:
        """Builds a string that holds `wanted` from the two texts, or raises UnreadableError if it cannot."""
        self._budget.spend(_STEPS_A_VALUE)
        self._split.check_size(wanted)
        if self._lines:
            text = self._lines.merged(wanted)
            self._pay_for(text)
        else:
            text = self._spliced(old, new, wanted)
        return base64.b64encode(text.encode()).decode() if self._encoded else text

    def _spliced(self, old: Element | None, new: Element | None, wanted: Any) -> str:
        text = spliced(old, new, wanted, self._split.keys_at, self._budget, json=self._split.document == "json")
        try:
            check = self._parse(text)
        except TooLargeError:
            raise
        except UnreadableError:
            check = None
        if check is None or not same(check.value, wanted):
            raise UnreadableError(NOT_MERGEABLE)
        return text

    def _pay_for(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise TooLargeError(TOO_MANY_CHARACTERS)
        self._budget.spend(_STEPS_A_VALUE + len(text) // _CHARACTERS_A_STEP)

    def _parse(self, text: str) -> Element | None:
        self._pay_for(text)
        if self._lines:
            return self._lines.read(text)
        if self._split.document == "json":
            return read_json(text, self._budget)
        return self._yaml.read(text)
