"""Reads `spec.rules`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from webhook.fields.paths import Path
from webhook.fields.patterns import Pattern, leading_keys
from webhook.fields.spelling import PathError, parse_path
from webhook.fields.split import Split
from webhook.policy.model import Resource, Rule
from webhook.policy.parse.reader import Field
from webhook.policy.parse.selection import check_inside_text, key_pattern, path_pattern
from webhook.policy.parse.subjects import read_subject

_RULE_FIELDS = (
    "labels", "annotations", "paths", "owners", "readOnly", "shared", "together", "split", "onCreate", "message",
)  # fmt: skip


def read_rules(field: Field, resources: Sequence[Resource]) -> tuple[Rule, ...]:
    rules = field.each(lambda item: _rule(item, resources), empty="of rules covers nothing")
    documents = [pattern for rule in rules if rule.split and rule.split.document for pattern in rule.patterns]
    for rule in rules:
        paths = Field(field.value[rule.number], (*field.path, rule.number), field.problems)["paths"]
        for item in paths.items() if isinstance(paths.value, list) else ():
            pattern: Pattern = ()
            with suppress(PathError):  # reported already
                pattern = parse_path(item.value) if isinstance(item.value, str) else ()
            try:
                check_inside_text(pattern, resources, documents)
            except PathError as error:
                item.fail(str(error))
    return rules


def _rule(field: Field, resources: Sequence[Resource]) -> Rule | None:
    found = len(field.problems)
    if not field.only(*_RULE_FIELDS):
        return None
    patterns = (
        *field["labels"].each(lambda item: item.parsed(partial(key_pattern, "labels"))),
        *field["annotations"].each(lambda item: item.parsed(partial(key_pattern, "annotations"))),
        *field["paths"].each(lambda item: item.parsed(lambda text: path_pattern(text, resources))),
    )
    if not patterns and len(field.problems) == found:
        field.fail("a rule selects nothing; give it labels, annotations or paths")
    owners = field["owners"].each(read_subject, empty="of owners lets nobody write; for that, say readOnly: true")
    read_only = field["readOnly"].flag()
    shared = field["shared"].flag()
    if field["owners"].given + read_only + shared > 1:
        field.fail("a rule takes only one of owners, readOnly and shared")
    split = _split(field["split"]) if field["split"].given else None
    on_create = field["onCreate"].flag()
    if on_create and not (field["owners"].given or read_only):
        field["onCreate"].fail("a new object has no owners yet, so onCreate needs owners or readOnly")
    message = " ".join((field["message"].text() or "").split()) if field["message"].given else ""
    together = field["together"].flag()
    number = int(field.path[-1])
    return Rule(patterns, owners, read_only, shared, together, split, number, on_create, message)


def _split(field: Field) -> Split:
    field.only("keys", "document", "lists")
    keys = field["keys"].each(Field.text)
    if not field["document"].given:
        if field["lists"].given:
            field["lists"].fail("lists are those inside a document; add document: yaml, or use keys")
        return Split(lists=(((), keys),))
    if field["document"].value == "lines":
        for key in "keys", "lists":
            if field[key].given:
                field[key].fail(f"a line is told apart by its whole text, so document: lines takes no {key}")
        return Split("lines", (((), ()),))
    lists: dict[Path, tuple[str, ...]] = {(): keys} if field["keys"].given else {}
    named = field["lists"]
    if named.given and not isinstance(named.value, dict):
        named.fail("expected a map from each list's path to its keys, such as {/scrape_configs: [job_name]}")
    for text in named.value if isinstance(named.value, dict) else ():
        path = Field(text, (*named.path, str(text)), named.problems).parsed(_list_path)
        if path is not None:
            lists[path] = named[text].each(Field.text)
    return Split(field["document"].choice("yaml", "json", "lines"), tuple(lists.items()))


def _list_path(text: str) -> Path:
    pattern = parse_path(text)
    keys = leading_keys(pattern)
    if len(keys) < len(pattern):
        raise PathError("an item is one part, so a list is named by keys alone, such as /alerting/alertmanagers")
    return tuple(f"f:{key}" for key in keys)
