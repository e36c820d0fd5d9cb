"""Compares what became of a write with what a test expects."""

import base64
import difflib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from webhook.commands.common.values import HIDDEN
from webhook.commands.test.model import Expectation
from webhook.fields.documents.limits import UnreadableError
from webhook.fields.documents.yaml_reader import read_yaml
from webhook.fields.patterns import Anything, KeyGlob, Pattern, leading_keys
from webhook.fields.spelling import spell
from webhook.fields.values import canonical, same
from webhook.simulator.kinds import Object


@dataclass(frozen=True)
class Observed:
    decision: str
    stored: Object
    """Only its apiVersion and kind, if its creation was refused."""
    unchanged: bool
    told: list[str]


def differences(expect: Expectation, observed: Observed) -> list[str]:
    """A diff from what was expected to what happened. Empty if the two agree."""
    rows: list[tuple[str, Any, Any]] = []
    if expect.decision:
        rows.append(("decision", expect.decision, observed.decision))
    if expect.unchanged is not None:
        rows.append(("unchanged", expect.unchanged, observed.unchanged))
    rows += [_value_row(pattern, wanted, observed.stored) for pattern, wanted in expect.values]
    told = " ".join(observed.told)
    rows += [("told", text, text if text in told else told or None) for text in expect.told]
    if all(same(wanted, got) for _, wanted, got in rows):
        return []
    return [line for row in rows for line in _diff(*row)]


def _value_row(pattern: Pattern, wanted: Any, stored: Object) -> tuple[str, Any, Any]:
    secret = (stored["apiVersion"], stored["kind"]) == ("v1", "Secret")
    keys = leading_keys(pattern)
    found = _select(stored, pattern, encoded=keys[:1] == (("data",) if secret else ("binaryData",)))
    many = len(found) > 1 or any(isinstance(step, Anything | KeyGlob) for step in pattern)
    got = (found if many else found[0]) if found or (many and wanted is not None) else None
    if not secret or keys[:2] == ("metadata", "labels"):
        return spell(pattern), wanted, got
    other = HIDDEN if same(wanted, got) else f"{HIDDEN}, another value"
    name = spell(pattern[: min(len(keys), 3 if keys[:1] == ("metadata",) else 2)])
    return name, None if wanted is None else HIDDEN, None if got is None else other


def _select(value: Any, pattern: Pattern, encoded: bool) -> list[Any]:
    if not pattern:
        return [value]
    if isinstance(value, str):
        value, encoded = _document(value, encoded), False
    step = pattern[0]
    if isinstance(value, dict):
        children = [child for key, child in value.items() if step.matches(f"f:{key}")]
    else:
        items = value if isinstance(value, list) else []
        children = [item for item in items if step.matches(f"v:{canonical(item)}", item)]
    return [found for child in children for found in _select(child, pattern[1:], encoded)]


def _document(text: str, encoded: bool) -> Any:
    """A path may go on into the YAML or JSON that a string holds."""
    with suppress(UnreadableError, ValueError):
        element = read_yaml(base64.b64decode(text).decode() if encoded else text)
        return element.value if element else None
    return None


def _diff(name: str, wanted: Any, got: Any) -> list[str]:
    before, after = _lines(name, wanted), _lines(name, got)
    lines = []
    for tag, a, b, c, d in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag == "equal":
            lines += [f"  {line}" for line in before[a:b]]
        else:
            lines += [*(f"- {line}" for line in before[a:b]), *(f"+ {line}" for line in after[c:d])]
    return lines


def _lines(name: str, value: Any) -> list[str]:
    """A list or a text of several lines is spread out, so that the diff points at the part that differs."""
    if isinstance(value, list) and value:
        return [f"{name}:", *(f"  {canonical(item)}" for item in value)]
    if isinstance(value, str) and "\n" in value:
        return [f"{name}: |", *(f"  {line}" for line in value.split("\n"))]
    return [f"{name}: {value if name == 'decision' else canonical(value)}"]
