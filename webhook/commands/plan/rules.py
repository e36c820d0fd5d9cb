"""The policies that cannot do what they seem to say or match no object, and the rules that match no field."""

import difflib
from collections.abc import Collection, Iterator
from dataclasses import replace

from webhook.commands.common.fences import is_a_fence
from webhook.commands.common.suggest import rule_pattern, selection
from webhook.commands.plan.findings import Finding, Fix, Level, PolicyEdit, listed
from webhook.commands.plan.fixes import SELECTING, as_written
from webhook.commands.plan.states import FieldStates
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import spell
from webhook.policy.findings import findings
from webhook.policy.model import Policy, Rule
from webhook.text import counted


def policy_findings(states: FieldStates) -> Iterator[Finding]:
    for each in findings(states.policies):
        if each.policy in states.planned or each.other in states.planned:
            level = Level.BLOCKER if each.is_error else Level.WARNING
            yield Finding("policy", level, f"In {each}.")


def rule_findings(states: FieldStates, unread: Collection[str], among: str) -> Iterator[Finding]:
    """`unread` are the resources that could not be listed, and `among` says how the search was narrowed."""
    for finding in _findings(states, unread, among):
        # What matches nothing here may well match elsewhere, so no removal is offered.
        yield replace(finding, level=Level.NOTE, fixes=[]) if among else finding


def _findings(states: FieldStates, unread: Collection[str], among: str) -> Iterator[Finding]:
    for policy in states.planned:
        # A fence also lists fields that its offender has removed.
        if is_a_fence(policy) or any(str(resource) in unread for resource in policy.match.resources):
            continue
        if not states.matched[policy]:
            fix = Fix(
                "If its `match` is right and it is not for objects yet to come", [PolicyEdit(policy.name, "remove", "")]
            )
            yield Finding("unmatched", Level.WARNING, f"Policy {policy.name} matches no object{among}.", fixes=[fix])
            continue
        for rule in policy.rules:
            if unmatched := [pattern for pattern in rule.patterns if pattern in states.unmatched[policy]]:
                yield _unmatched(states, policy, rule, unmatched, among)


def _unmatched(states: FieldStates, policy: Policy, rule: Rule, unmatched: list[Pattern], among: str) -> Finding:
    objects = counted(states.matched[policy], "object") + among
    summary = (
        f"In rules[{rule.number}] of {policy.name}, {listed(map(spell, unmatched))} matches no field on {objects}."
    )
    written = as_written(policy, rule)
    terms = {key: value for key, value in written.items() if key not in SELECTING}
    texts = [(key, text) for key in SELECTING for text in written.get(key) or ()]
    kept: dict[str, list[str]] = {}
    for (key, text), pattern in zip(texts, rule.patterns, strict=True):
        if pattern not in unmatched:
            kept.setdefault(key, []).append(text)
    meant = {
        path: right
        for each in unmatched
        if (path := _closest(each, states.paths)) and (right := rule_pattern(path, policy.match.resources[0]))
    }
    for key, values in selection(meant).items():
        kept[key] = list(dict.fromkeys([*kept.get(key, ()), *values]))
    if kept:
        edit = PolicyEdit(policy.name, "set", "rules", [kept | terms], rule.number)
    else:
        edit = (
            PolicyEdit(policy.name, "remove", "rules", None, rule.number)
            if policy.rules[1:]
            else PolicyEdit(policy.name, "remove", "")
        )
    purpose = f"If {listed(meant)} is meant" if meant else "Unless it is for fields that are yet to be written"
    return Finding("unmatched", Level.WARNING, summary, fixes=[Fix(purpose, [edit])])


def _closest(pattern: Pattern, paths: Collection[str]) -> str:
    """Finds a like path. The start that two paths share is left out, or any two labels would look alike."""
    text = spell(pattern)
    for path in difflib.get_close_matches(text, paths, n=3, cutoff=0.8):
        start = max(
            len(spell(pattern[:n])) if n else 0
            for n in range(len(pattern))
            if not n or path.startswith(spell(pattern[:n]))
        )
        if difflib.SequenceMatcher(None, text[start:], path[start:]).ratio() >= 0.85:
            return path
    return ""
