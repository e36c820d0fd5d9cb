"""Patterns: paths in which a step may stand for many keys or items."""

from dataclasses import dataclass
from typing import Any

from webhook.fields import globs
from webhook.fields.documents.line_names import line_in
from webhook.fields.paths import Path, as_text, content, is_item
from webhook.fields.values import canonical


@dataclass(frozen=True, slots=True)
class Key:
    name: str

    def matches(self, element: str, *values: Any) -> bool:
        return element[0] == "f" and element[2:] == self.name


@dataclass(frozen=True, slots=True)
class KeyGlob:
    glob: str

    def matches(self, element: str, *values: Any) -> bool:
        return element[0] == "f" and globs.matches(self.glob, element[2:])


@dataclass(frozen=True, slots=True)
class Anything:
    """Any item of a list, or any key of a map."""

    def matches(self, element: str, *values: Any) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class ItemWith:
    """The items that have these values, before or after the write."""

    wanted: tuple[tuple[str, str], ...]

    def matches(self, element: str, *values: Any) -> bool:
        return is_item(element) and any(map(self._fits, (content(element), *values)))

    def _fits(self, item: Any) -> bool:
        return isinstance(item, dict) and all(key in item and as_text(item[key]) == text for key, text in self.wanted)


@dataclass(frozen=True, slots=True)
class ItemEqual:
    """The item that is this value, given as canonical JSON."""

    json: str

    def matches(self, element: str, *values: Any) -> bool:
        return is_item(element) and self._is(content(element))

    def _is(self, item: Any) -> bool:
        """A rule that names a line covers it in every block."""
        return self.json in (canonical(item), canonical(line_in(item)))


Step = Key | KeyGlob | Anything | ItemWith | ItemEqual
Pattern = tuple[Step, ...]


def key_step(glob: str) -> Key | KeyGlob:
    return KeyGlob(glob) if "*" in glob else Key(glob)


def specificity(pattern: Pattern) -> tuple[int, int, int]:
    """Ranks a pattern: a deeper path wins, then more exact keys, then longer globs."""
    exact = sum(not isinstance(step, KeyGlob | Anything) for step in pattern)
    detail = sum(len(step.glob) for step in pattern if isinstance(step, KeyGlob))
    detail += sum(len(step.wanted) for step in pattern if isinstance(step, ItemWith))
    return len(pattern), exact, detail


def covers(pattern: Pattern, path: Path) -> bool:
    """Whether the path is at or below one that the pattern names."""
    return len(pattern) <= len(path) and all(map(lambda step, element: step.matches(element), pattern, path))


def leading_keys(pattern: Pattern) -> tuple[str, ...]:
    """Returns the keys that the pattern starts with, up to its first glob or item."""
    keys = []
    for step in pattern:
        if not isinstance(step, Key):
            break
        keys.append(step.name)
    return tuple(keys)
