"""Reads an OwnershipTest, and finds all that is wrong with it."""

from functools import partial
from pathlib import Path
from typing import Any

from webhook.admission.field_decision import Outcome
from webhook.commands.common.objects import read_object
from webhook.commands.test.model import Case, Expectation, Step, Suite
from webhook.errors import UserError
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import parse_path
from webhook.inputs.documents import Document
from webhook.inputs.manifests import as_json, checked
from webhook.inputs.policies import TEST_KIND
from webhook.inputs.times import parse_time
from webhook.policy.model import API_VERSION, implied_groups, user_name
from webhook.policy.parse.policy import parse_duration
from webhook.policy.parse.reader import Field
from webhook.policy.parse.selection import key_pattern
from webhook.policy.parse.subjects import read_subject
from webhook.policy.resources import parse_resource
from webhook.simulator.kinds import Object
from webhook.simulator.objects import nests_too_deep
from webhook.simulator.seeding import Claimant
from webhook.simulator.writes import VERBS, ClientWrite, default_manager

CONFLICT = "conflict"
_SETTING = ("object", "owners", "crd", "resource", "namespaceLabels", "time")
"""What a case may take from `spec`."""
DECISIONS = (*(str(outcome) for outcome in Outcome if outcome is not Outcome.LATE), CONFLICT)
FIELDS = {
    "test": ("policies", "controlPlane", *_SETTING, "cases"),
    "case": ("name", *_SETTING, "writes"),
    "owner": ("serviceAccount", "user", "groups", "manager", "operation", "labels", "annotations", "paths"),
    "write": ("as", *VERBS, "fieldManager", "userAgent", "force", "subresource", "after", "expect"),
    "expect": ("decision", "labels", "annotations", "values", "unchanged", "told"),
}
_BODIES = {"json": (list, "a list of operations"), "scale": (int, "a number of replicas")}


def parse_suite(document: Document) -> Suite:
    root, folder = Field(document.data), Path(document.source).parent
    root.only("apiVersion", "kind", "metadata", "spec", required=("apiVersion", "kind", "spec"))
    root["apiVersion"].choice(API_VERSION)
    root["kind"].choice(TEST_KIND)
    spec, name = root["spec"], root["metadata"]["name"]
    spec.only(*FIELDS["test"], required=["cases"])
    suite = Suite(
        document,
        (name.given and name.text()) or Path(document.source).name,
        tuple(str(folder / path) for path in spec["policies"].each(Field.text, empty="names no policy; leave it out")),
        spec["controlPlane"].each(Field.text),
        spec["cases"].each(partial(_case, spec=spec, folder=folder), empty="of cases tests nothing"),
    )
    if root.problems:
        problems = sorted(dict.fromkeys(root.problems), key=lambda problem: document.line_of(problem.path))
        raise UserError("\n".join(f"{document.where(problem.path)}: {problem}" for problem in problems))
    return suite


def _case(field: Field, spec: Field, folder: Path) -> Case | None:
    if not field.only(*FIELDS["case"], required=("name", "writes")):
        return None
    setting = {key: field[key] if field[key].given else spec[key] for key in _SETTING}
    found = len(field.problems)
    steps = field["writes"].each(partial(_step, folder=folder), empty="of writes tests nothing")
    first = steps[0].write.verb if steps else ""
    is_new = first == "create" or (first == "apply" and not setting["object"].given)
    if is_new:
        for given in (field[key] for key in ("object", "owners") if field[key].given):
            given.fail("the first write creates the object, so leave this out")
        setting["object"], setting["owners"] = next(field["writes"].items())[first], Field(None)
    elif not setting["object"].given:
        field.fail('"object" is required, here or in spec, unless the first write is a create')
    if len(field.problems) == found and steps and all(step.expect == Expectation(None, (), None, ()) for step in steps):
        field.fail("no write has an expect, so the case cannot fail; add one, such as expect: {decision: stripped}")
    manifest, owners = _manifest(setting["object"], folder), setting["owners"].each(_claimant)
    if manifest and owners and manifest["metadata"].get("managedFields"):
        setting["owners"].fail("the object has managedFields, which say who owns it; keep those or owners")
    return Case(
        field.path,
        (field["name"].given and field["name"].text()) or "",
        manifest or {},
        owners,
        steps,
        _manifest(setting["crd"], folder),
        setting["resource"].parsed(parse_resource) if setting["resource"].given else None,
        {key: value.text(may_be_empty=True) or "" for key, value in _entries(setting["namespaceLabels"])},
        setting["time"].parsed(parse_time) if setting["time"].given else None,
        is_new,
    )


def _manifest(field: Field, folder: Path) -> Object | None:
    """An object, or the name of a file that holds one."""
    try:
        if isinstance(field.value, str):
            return read_object(str(folder / field.value)) if _is_file_name(field) else None
        return checked(field.value) if field.given else None
    except UserError as error:
        field.fail(str(error))
        return None


def _is_file_name(field: Field) -> bool:
    if not field.value.isprintable():  # not quoted back: it may be a Secret, pasted as a block of text
        field.fail('expected an object or the name of a file, not lines of text; leave out the "|"')
    return bool(field.value.isprintable())


def _user(field: Field) -> str:
    """The one user that a map names, by `serviceAccount` or `user`. Empty if it has neither."""
    named = {key: field[key].value for key in ("serviceAccount", "user") if field[key].given}
    if len(named) > 1:
        field.fail("give serviceAccount or user, not both")
    subject = read_subject(Field(named, field.path, field.problems)) if len(named) == 1 else None
    if subject and "*" in subject.glob:
        field.fail("a test names one writer, not a glob")
    return subject.glob if subject else ""


def _claimant(field: Field) -> Claimant | None:
    found = len(field.problems)
    if not field.only(*FIELDS["owner"]):
        return None
    user, manager = _user(field), _optional_text(field["manager"])
    if not user and not manager and len(field.problems) == found:
        field.fail("an owner needs a serviceAccount, a user or a manager")
    patterns = (
        *field["labels"].each(lambda item: item.parsed(partial(key_pattern, "labels"))),
        *field["annotations"].each(lambda item: item.parsed(partial(key_pattern, "annotations"))),
        *field["paths"].each(lambda item: item.parsed(parse_path)),
    )
    groups = (*field["groups"].each(Field.text), *implied_groups(user))
    applies = field["operation"].choice("Update", "Apply") == "Apply"
    return Claimant(user, groups, manager or default_manager(user), applies, patterns)


def _step(field: Field, folder: Path) -> Step | None:
    found = len(field.problems)
    if not field.only(*FIELDS["write"], required=["as"]):
        return None
    verbs = [verb for verb in VERBS if field[verb].given]
    if len(verbs) != 1:
        if len(field.problems) == found:
            field.fail(f"a write is exactly one of {', '.join(VERBS)}")
        return None
    if field["force"].given and verbs != ["apply"]:
        field["force"].fail("only an apply can be forced")
    user, groups = _writer(field["as"])
    write = ClientWrite(
        user,
        verbs[0],
        _body(field[verbs[0]], verbs[0], folder),
        groups,
        _optional_text(field["fieldManager"]),
        _optional_text(field["userAgent"]),
        field["force"].flag(),
        field["subresource"].given and bool(field["subresource"].choice("status")),
    )
    after = field["after"].parsed(parse_duration) if field["after"].given else 1
    return Step(field.path, write, after or 0, _expectation(field["expect"]))


def _writer(field: Field) -> tuple[str, tuple[str, ...]]:
    if isinstance(field.value, str):
        return user_name(field.text() or ""), ()
    found = len(field.problems)
    user = _user(field) if field.only("serviceAccount", "user", "groups") else ""
    if field.given and not user and len(field.problems) == found:
        field.fail("a writer needs a serviceAccount or a user")
    return user, field["groups"].each(Field.text)


def _body(field: Field, verb: str, folder: Path) -> Any:
    if verb == "create" or (verb in ("apply", "replace") and isinstance(field.value, str)):
        return _manifest(field, folder)
    kind, description = _BODIES.get(verb, (dict, "a map"))
    if type(field.value) is not kind or (isinstance(field.value, int) and field.value < 0):
        field.fail(f"expected {description}")
    return _json(field)


def _expectation(field: Field) -> Expectation:
    field.only(*FIELDS["expect"])
    values: list[tuple[Pattern | None, Any]] = []
    for section in ("labels", "annotations", "values"):
        for key, value in _entries(field[section]):
            parse = parse_path if section == "values" else partial(key_pattern, section)
            values.append((Field(key, value.path, value.problems).parsed(parse), _json(value)))
            if section != "values" and not isinstance(value.value, str | None):
                value.fail("expected text, or null for one that is absent; put it in quotes")
    return Expectation(
        field["decision"].choice(*DECISIONS) if field["decision"].given else None,
        tuple((pattern, value) for pattern, value in values if pattern is not None),
        field["unchanged"].flag() if field["unchanged"].given else None,
        field["told"].each(Field.text),
    )


def _entries(field: Field) -> list[tuple[str, Field]]:
    if field.given and not isinstance(field.value, dict):
        field.fail("expected a map from keys to values")
    pairs = field.value.items() if isinstance(field.value, dict) else ()
    return [(str(key), Field(value, (*field.path, str(key)), field.problems)) for key, value in pairs]


def _json(field: Field) -> Any:
    try:
        if nests_too_deep(field.value):
            raise UserError("nests too deeply; cut it down")
        return as_json(field.value)
    except UserError as error:
        field.fail(str(error))
        return None


def _optional_text(field: Field) -> str:
    return (field.given and field.text()) or ""
