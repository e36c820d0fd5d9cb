"""Builds CEL expressions, and leaves out whatever a constant decides. Users' text enters one only through `text`."""

import re
from collections.abc import Iterable

from webhook.fields.globs import regex

TRUE = "true"
FALSE = "false"


def text(value: str) -> str:
    """Returns a string literal, in which every quote, backslash and character outside printable ASCII is escaped."""
    return "'" + re.sub(r"[^ !#-&(-\[\]-~]", lambda found: f"\\U{ord(found.group()):08x}", value) + "'"


def texts(values: Iterable[str]) -> str:
    return "[" + ", ".join(map(text, sorted(set(values)))) + "]"


def any_of(terms: Iterable[str]) -> str:
    return _joined(terms, "||", FALSE, TRUE)


def all_of(terms: Iterable[str]) -> str:
    return _joined(terms, "&&", TRUE, FALSE)


def negated(term: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(term, f"!({term})")


def choice(condition: str, then: str, otherwise: str) -> str:
    if condition in (TRUE, FALSE) or then == otherwise:
        return otherwise if condition == FALSE else then
    if then in (TRUE, FALSE):
        return any_of([condition, otherwise]) if then == TRUE else all_of([negated(condition), otherwise])
    return all_of([condition, then]) if otherwise == FALSE else f"({condition} ? {then} : {otherwise})"


def let(name: str, value: str, body: str) -> str:
    """Gives the value a name within `body`, which must be a boolean. This CEL has no variables but those of loops."""
    return f"[{value}].all({name}, {body})"


def is_respelt(a: str, b: str) -> str:
    """Whether two equal values differ in that one has an integer where the other has a float, at any depth.

    CEL compares the two by rounding the integer, so past 2**53 it takes different numbers for equal. Formatting gives
    a float its decimals. Only the lengths are compared, since that costs one step.
    """
    return f"type({a}) != string && size('%s'.format([[{a}]])) != size('%s'.format([[{b}]]))"


class Facts:
    """Collects the expressions that a loop needs, so that each is worked out once, before the loop."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._places: dict[str, int] = {}

    def of(self, expression: str) -> str:
        if expression in (TRUE, FALSE):
            return expression
        return f"{self._name}[{self._places.setdefault(expression, len(self._places))}]"

    def around(self, body: str) -> str:
        return let(self._name, f"[{', '.join(self._places)}]", body) if self._places else body


def _joined(terms: Iterable[str], operator: str, neutral: str, absorbing: str) -> str:
    kept = [term for term in dict.fromkeys(terms) if term != neutral]
    if absorbing in kept:
        return absorbing
    if len(kept) < 2:
        return kept[0] if kept else neutral
    return "(" + f" {operator} ".join(kept) + ")"


def matches(value: str, globs: Iterable[str]) -> str:
    """Whether the string expression matches one of the globs."""
    globs = sorted(set(globs))
    exact = [glob for glob in globs if "*" not in glob]
    return any_of([f"{value} in {texts(exact)}" if exact else FALSE, *(_glob(value, g) for g in globs if "*" in g)])


def _glob(value: str, glob: str) -> str:
    if not glob.strip("*"):
        return TRUE
    if glob.find("*") == len(glob) - 1:
        return f"{value}.startsWith({text(glob[:-1])})"
    if glob.rfind("*") == 0:
        return f"{value}.endsWith({text(glob[1:])})"
    return f"{value}.matches({text('(?s)^' + regex(glob) + '$')})"


def may_overlap(a: str, b: str) -> bool:
    """Whether some text may match both globs. The answer is false only if none does."""
    start_a, start_b = (glob.partition("*")[0] for glob in (a, b))
    end_a, end_b = (glob.rpartition("*")[2] for glob in (a, b))
    starts_fit = start_a.startswith(start_b) or start_b.startswith(start_a)
    return starts_fit and (end_a.endswith(end_b) or end_b.endswith(end_a))


def glob_cost(globs: Iterable[str], length: int) -> int:
    """An upper bound on what the API server charges for `matches` on a string of that length."""
    per_string = length // 10 + 2
    return sum(
        1 if "*" not in glob else per_string * (1 if _is_affix(glob) else len(glob) // 2 + 3)
        for glob in globs
        if glob.strip("*")
    )


def _is_affix(glob: str) -> bool:
    return glob.count("*") == 1 and "*" in (glob[0], glob[-1])
