"""The one parser for policies, whether they come from a file or from the cluster."""

import re
from collections.abc import Sequence

from webhook.errors import UserError
from webhook.fields.patterns import leading_keys
from webhook.fields.spelling import parse_path
from webhook.policy.model import (
    ALL_SERVICE_ACCOUNTS,
    API_VERSION,
    DEFAULT_RESTORERS,
    KIND,
    Action,
    FailurePolicy,
    Managers,
    Policy,
    Subject,
    Team,
)
from webhook.policy.parse.match import read_match
from webhook.policy.parse.reader import Field, Problem
from webhook.policy.parse.rules import read_rules
from webhook.policy.parse.size import Size, size_of
from webhook.policy.parse.subjects import read_subject

SPEC_FIELDS = (
    "action", "match", "restrict", "exempt", "rules", "managers", "unattributed", "removalGrace", "separateManagers",
    "record", "failurePolicy", "restorers", "teams", "hotFixes", "scalePath",
)  # fmt: skip
MAX_SIZE = Size(values=100_000, characters=1_500_000)
"""A custom resource has at most 1.5 MiB, and the chart's policies have 1 MiB together."""

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
_DURATION_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class PolicyError(UserError):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("; ".join(map(str, problems)))
        self.problems = list(problems)


def parse_policy(document: object, *, watching: bool = False) -> Policy:
    """Reads a policy, or raises PolicyError. `watching` says that namespaces' labels will be known."""
    root = Field(document)
    if size_of(document, MAX_SIZE).exceeds(MAX_SIZE):
        root.fail(f"a policy holds at most {MAX_SIZE}; use globs, or split it")
    elif root.only(
        "apiVersion", "kind", "metadata", "spec", "status", required=("apiVersion", "kind", "metadata", "spec")
    ):
        root["apiVersion"].choice(API_VERSION)
        root["kind"].choice(KIND)
        policy = _policy(root, watching)
        if not root.problems:
            return policy
    raise PolicyError(root.problems)


def _policy(root: Field, watching: bool) -> Policy:
    spec = root["spec"]
    spec.only(*SPEC_FIELDS, required=("match", "rules"))
    action = Action[spec["action"].choice(*map(str, Action)).upper()]
    match = read_match(spec["match"], watching)
    restrict = spec["restrict"].each(read_subject, empty="would restrict nobody; leave it out for all service accounts")
    return Policy(
        name=_name(root["metadata"]),
        action=action,
        match=match,
        rules=read_rules(spec["rules"], match.resources),
        restrict=restrict or ALL_SERVICE_ACCOUNTS,
        exempt=spec["exempt"].each(lambda item: read_subject(item, exemption=True)),
        managers=spec["managers"].each(_managers),
        protect_unattributed=spec["unattributed"].choice("Allow", "Protect") == "Protect",
        removal_grace=_grace(spec["removalGrace"]),
        separate_managers=spec["separateManagers"].flag(),
        record=spec["record"].flag(default=True),
        failure_policy=FailurePolicy(spec["failurePolicy"].choice(*FailurePolicy)),
        document=root.value,
        restorers=spec["restorers"].each(read_subject) if spec["restorers"].given else DEFAULT_RESTORERS,
        teams=_teams(spec["teams"]),
        keeps_hot_fixes=spec["hotFixes"].choice("Share", "Keep") == "Keep",
        scale_path=(spec["scalePath"].parsed(_scale_path) or ()) if spec["scalePath"].given else (),
    )


def _name(metadata: Field) -> str:
    if not metadata["name"].given:
        if metadata.given:
            metadata.fail('"name" is required')
        return ""
    name = metadata["name"].text()
    if name and not _NAME.fullmatch(name):
        metadata["name"].fail(f'"{name}" is not a name: use up to 253 lower-case letters, digits, "-" and "."')
    return name or ""


def _managers(field: Field) -> Managers:
    field.only("names", "writers", required=("names", "writers"))
    names = field["names"].each(Field.text, empty="of names says nothing")
    return Managers(names, field["writers"].each(read_subject, empty="of writers would lock the manager out"))


def _teams(field: Field) -> tuple[Team, ...]:
    teams: dict[str, Team] = {}
    for item in field.items():
        if item.only("name", "members", required=("name", "members")):
            name = (item["name"].text() or "") if item["name"].given else ""
            if name and name in teams:
                item["name"].fail(f'there is another team called "{name}"')
            teams[name] = Team(name, item["members"].each(_member, empty="of members makes no team"))
    return tuple(teams.values())


def _member(field: Field) -> Subject | None:
    subject = read_subject(field)
    if subject and subject.is_group:
        field["group"].fail("the record holds no groups, so a team lists users and service accounts; globs will do")
    return subject


def _scale_path(text: str) -> tuple[str, ...]:
    pattern = parse_path(text)
    keys = leading_keys(pattern)
    if len(keys) < max(len(pattern), 2) or keys[0] != "spec":
        raise UserError("write the CRD's specReplicasPath, which is plain keys under spec, such as .spec.shards")
    return keys


def _grace(field: Field) -> float:
    if not field.given:
        return Policy.removal_grace
    if type(field.value) in (int, float):
        field.fail(f'a duration needs a unit; did you mean "{field.value}s"?')
        return 0
    return field.parsed(parse_duration) or 0


def parse_duration(text: str) -> float:
    """Reads a duration in Go's spelling, and returns its seconds."""
    if not text or _DURATION_PART.sub("", text):
        raise UserError(f'"{text}" is not a duration; write it like 90s, 15m or 1h30m')
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION_PART.findall(text))
