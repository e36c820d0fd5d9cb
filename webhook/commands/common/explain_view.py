"""Prints the explanation of a write, for `review` and for a failed case of `test`."""

from collections.abc import Iterator

import msgspec

from webhook.commands.common.explain import Explanation, FieldReport, Reason
from webhook.commands.common.output import Cell, Coloured, emit, say
from webhook.commands.common.values import brief
from webhook.fields.values import MISSING


def coloured(decision: str) -> Coloured:
    return Coloured(decision, {"allowed": "green", "stripped": "red", "denied": "red"}.get(decision, "yellow"))


def show_explanation(explanation: Explanation, output: str) -> None:
    if output != "table":
        emit(msgspec.to_builtins(explanation), output)
        return
    target = "/".join(filter(None, (explanation.resource, explanation.name, explanation.subresource)))
    where = f" in {explanation.namespace}" if explanation.namespace and explanation.resource != "namespaces" else ""
    say("Decision:  ", coloured(explanation.decision))
    say("Object:    ", target + where)
    say("Writer:    ", explanation.user, f" (manager {explanation.manager})" if explanation.manager else "")
    say("Policies:  ", ", ".join(explanation.policies) or "none")
    say()
    show_fields(explanation)
    if explanation.told:
        say()
        say("The client is told:")
        for line in explanation.told:
            say("  ", line)


def show_fields(explanation: Explanation, indent: str = "") -> None:
    for line in field_lines(explanation):
        say(indent, *line)


def field_lines(explanation: Explanation) -> Iterator[tuple[Cell, ...]]:
    yield from ((note,) for note in explanation.notes)
    if not explanation.notes and not explanation.fields:
        yield ("The write changes nothing.",)
    for field in explanation.fields:
        yield field.path, ": ", _change(field), ": ", coloured(field.result)
        for reason in field.reasons:
            yield "  ", _reason(reason), " (decides)" if reason.decisive and len(field.reasons) > 1 else ""
        if field.note:
            yield "  ", field.note


def _change(field: FieldReport) -> str:
    old, new = (MISSING if value is msgspec.UNSET else value for value in (field.old, field.new))
    if field.change == "claimed" or old is new is MISSING:
        return "claims moved" if field.change == "claimed" else field.change
    return f"{brief(old)} -> {brief(new)}"


def _reason(reason: Reason) -> str:
    rule = "" if reason.rule is None else f" rules[{reason.rule}]"
    step = f", step {reason.step} ({reason.basis})" if reason.step else ""
    return f"{reason.policy}{rule}{step}: {reason.why}"
