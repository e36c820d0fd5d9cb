"""Turns evidence of who writes which field into a policy. Where it cannot show who is right, no side is picked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from webhook.errors import UserError
from webhook.fields import globs
from webhook.fields.patterns import ItemWith, Key, Pattern, leading_keys
from webhook.fields.spelling import PathError, spell
from webhook.history.events import Party
from webhook.history.fights import Fight
from webhook.history.verdicts import Ground, Judgement
from webhook.policy.catalog import CONTROL_PLANE
from webhook.policy.model import API_VERSION, KIND, NAMESPACES, SERVICE_ACCOUNT, Resource, account_of
from webhook.policy.parse.reader import MAX_TEXT, Field
from webhook.policy.parse.selection import check_inside_text, path_pattern
from webhook.policy.parse.subjects import read_subject
from webhook.policy.resources import parse_resource
from webhook.text import printable

_MAX_OWNERS = 5
"""With more, a field is everybody's on their own objects, and a list would only lock the next one out."""
_MAX_NAMESPACES = 20
HEADING = "# A suggestion: check each rule, run it in Audit, then change the action to Strip or Deny."
TO_FILL_IN = "NAMESPACE/NAME"
"""Stands for an account that is not known. A policy that still has it is refused."""


@dataclass(frozen=True)
class Proposal:
    """Who should own one field, as far as one fight or one look at the objects shows."""

    resource: str
    """As a policy spells it."""
    path: str
    """Dotted. It is printed, so it must hold nothing of a Secret's values."""
    owners: tuple[Party, ...]
    rivals: tuple[Party, ...] = ()
    """Who wrote over the owners. With none, this is evidence of ownership and not of a fight."""
    is_decided: bool = False
    """The owners are known to be in the right: they are declared or recorded. With no owners, it is read-only."""
    namespace: str = ""
    """Where it was seen. If all evidence on a resource names one, the policy is kept to those."""
    why: tuple[str, ...] = ()
    """Sentences that show why these are the owners. They are printed as comments."""


@dataclass
class _Field:
    owners: set[Party] = field(default_factory=set)
    rivals: set[Party] = field(default_factory=set)
    open_fight: bool = False
    why: dict[str, None] = field(default_factory=dict)


def proposals_for(fights: Iterable[Fight], judgement: Judgement) -> Iterator[Proposal]:
    for fight in fights:
        verdict = judgement.verdict(fight)
        owners = verdict.right
        rivals = verdict.wrong
        if verdict.ground is Ground.UNDECIDED:
            owners = rivals = fight.sides
        elif not owners and verdict.ground is not Ground.DECLARED:  # two offenders, over a third writer's field
            continue
        for namespace in fight.namespaces:
            yield Proposal(*fight.field, owners, rivals, verdict.is_decided, namespace, verdict.sentences)


def suggest(proposals: Iterable[Proposal], before: Sequence[str] = ()) -> str:
    """Gives YAML with one policy for each resource, in Audit. They follow the policies in `before`."""
    fields: dict[str, dict[str, _Field]] = {}
    namespaces: dict[str, set[str]] = {}
    users: dict[str, set[str]] = {}
    for item in proposals:
        found = fields.setdefault(item.resource, {}).setdefault(item.path, _Field())
        found.owners.update(item.owners)
        found.rivals.update(item.rivals)
        found.open_fight |= bool(item.rivals) and not item.is_decided
        found.why |= dict.fromkeys(item.why)
        namespaces.setdefault(item.resource, set()).add(item.namespace)
        for party in (*item.owners, *item.rivals):
            if party.user and party.manager:
                users.setdefault(party.manager, set()).add(party.user)
    policies = ["\n".join(_policy(name, fields[name], namespaces[name], users)) for name in sorted(fields)]
    policies = [*(text.rstrip("\n") for text in before), *policies]
    if not any(policies):
        raise UserError("nothing to suggest: no field that a policy can cover was found; widen the search")
    return "\n---\n".join(filter(None, policies)) + "\n"


def _policy(name: str, fields: dict[str, _Field], namespaces: set[str], users: dict[str, set[str]]) -> Iterator[str]:
    try:
        resource = parse_resource(name)
    except UserError:
        return
    patterns = {path: pattern for path in sorted(fields) if (pattern := rule_pattern(path, resource))}
    if not patterns:
        return
    yield HEADING
    yield f"apiVersion: {API_VERSION}\nkind: {KIND}\nmetadata:"
    yield f"  name: {f'suggested-{resource}'[:253].rstrip('.-')}"
    yield f"spec:\n  action: Audit\n  match:\n    resources: {flow([name])}"
    if resource != NAMESPACES and len(namespaces) <= _MAX_NAMESPACES and all(map(_is_namespace, namespaces)):
        yield f"    namespaces: {flow(sorted(namespaces))}  # where the evidence comes from"
    rivals = {party.user for found in fields.values() if not found.open_fight for party in found.rivals}
    if unchecked := [subject for user in sorted(rivals) if _is_unchecked(user) and (subject := subject_of(user))]:
        yield f"  restrict: {flow([{'serviceAccount': '*'}, *unchecked])}"
    yield "  rules:"
    yield from (f"    {line}" for rule in document_rules(patterns.values(), resource) for line in item_lines(rule))
    alike: dict[tuple[str, ...], list[str]] = {}
    for path in patterns:
        alike.setdefault(tuple(_terms(fields[path], users)), []).append(path)
    for terms, paths in alike.items():
        selected = mapping_lines(selection({path: patterns[path] for path in paths}))
        yield from (f"    {' ' if n else '-'} {line}" for n, line in enumerate([*selected, *map(printable, terms)]))


def rule_pattern(path: str, resource: Resource) -> Pattern | None:
    """Gives None for a field that no rule can name."""
    try:
        return path_pattern(path, [resource]) if len(path) <= MAX_TEXT else None
    except PathError:
        return None


def _terms(found: _Field, users: dict[str, set[str]]) -> Iterator[str]:
    """Gives the lines of a rule that follow what it selects."""
    owners = _identified(found.owners, users)
    rivals = _identified(found.rivals, users)
    subjects = [subject_of(user) for user in sorted({party.user for party in found.owners})]
    yield from (f"# {line}" for line in found.why)
    if found.open_fight or owners & rivals:
        yield "# Undecided: the evidence does not show which side is right. Uncomment the one that is."
        for party in sorted(owners | rivals):
            yield _to_uncomment(party)
        return
    if not owners and rivals:
        yield "readOnly: true"
    elif owners and all(subjects) and len(subjects) <= _MAX_OWNERS:
        yield f"owners: {flow(subjects)}"
    elif found.why and len(owners) == 1:
        yield "# The author is known only by its manager name. Fill in its account, and uncomment the line."
        yield _to_uncomment(*owners)
    else:
        yield "# No owners are declared, so whoever set it keeps it." + (f" Now: {_named(owners)}" if owners else "")
    if rivals:
        yield f"# Overwritten by {_named(rivals)}"


def _to_uncomment(party: Party) -> str:
    subject = subject_of(party.user)
    whose = "" if subject else f"  # whoever is behind {_named([party])}"
    return f"# owners: {flow([subject or {'serviceAccount': TO_FILL_IN}])}{whose}"


def _identified(parties: set[Party], users: dict[str, set[str]]) -> set[Party]:
    """Gives one party for each user. A manager name stands for a user if just one was seen to write under it."""
    named = [{party.user} if party.user else users.get(party.manager, set()) for party in parties]
    return {Party(*each) if len(each) == 1 else party for party, each in zip(parties, named, strict=True)}


def _named(parties: Iterable[Party]) -> str:
    names = [party.user or f"manager {party.manager or '(unnamed)'}" for party in sorted(parties)]
    return ", ".join(names[:_MAX_OWNERS]) + (f" and {len(names) - _MAX_OWNERS} more" if names[_MAX_OWNERS:] else "")


def subject_of(user: str) -> dict[str, str] | None:
    if user.startswith(SERVICE_ACCOUNT):
        subject = {"serviceAccount": account_of(user)}
    else:
        subject = {"group": user.removeprefix("group:")} if user.startswith("group:") else {"user": user}
    return subject if read_subject(Field(subject)) else None


def _is_unchecked(user: str) -> bool:
    """Whether a policy with no `restrict` would let this user through."""
    return not user.startswith(SERVICE_ACCOUNT) or globs.any_matches(CONTROL_PLANE, user)


def _is_namespace(name: str) -> bool:
    return 0 < len(name) < 64 and not name.strip("abcdefghijklmnopqrstuvwxyz0123456789-")


def selection(patterns: dict[str, Pattern]) -> dict[str, list[str]]:
    """Gives the keys of a rule that select these paths."""
    lists: dict[str, list[str]] = {"labels": [], "annotations": [], "paths": []}
    for path, pattern in patterns.items():
        keys = leading_keys(pattern)
        if len(keys) == len(pattern) == 3 and keys[:2] in (("metadata", "labels"), ("metadata", "annotations")):
            lists[keys[1]].append(keys[2])
        else:
            lists["paths"].append(path)
    return {name: values for name, values in lists.items() if values}


def mapping_lines(mapping: dict[str, Any]) -> Iterator[str]:
    """Spells the mapping as YAML, with a line for each key, and for each item of a long list."""
    for name, value in mapping.items():
        if isinstance(value, list) and len(flow(value)) > 90:
            yield f"{name}:"
            yield from (f"  - {flow([item])[1:-1]}" for item in value)
        else:
            yield flow({name: value})[1:-1]


def item_lines(mapping: dict[str, Any]) -> Iterator[str]:
    """Spells the mapping as an item of a YAML list."""
    return (f"{'  ' if number else '- '}{line}" for number, line in enumerate(mapping_lines(mapping)))


def document_rules(patterns: Iterable[Pattern], resource: Resource) -> Iterator[dict[str, Any]]:
    """A path that leads into a string needs a rule that splits the string."""
    documents: dict[Pattern, dict[str, list[str]]] = {}
    for pattern in patterns:
        try:
            check_inside_text(pattern, [resource], [])
        except PathError:
            depth = 3 if pattern[0] == Key("metadata") else 2
            lists = documents.setdefault(pattern[:depth], {})
            inside = pattern[depth:]
            plain = len(leading_keys(inside))
            if plain < len(inside):
                item = inside[plain]
                lists[spell(inside[:plain])] = [key for key, _ in item.wanted] if isinstance(item, ItemWith) else []
    for string, lists in documents.items():
        split: dict[str, Any] = {"document": "json" if spell(string).endswith('.json"]') else "yaml"}
        yield {"paths": [spell(string)], "split": split | ({"lists": lists} if lists else {})}


def flow(value: object) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1 << 30).strip()
