"""Which audit lines are shown. A filter never changes what is concluded from them."""

import math
from dataclasses import dataclass

from webhook.admission.field_decision import Outcome
from webhook.errors import UserError
from webhook.fields import globs
from webhook.history.events import decision_of
from webhook.inputs.times import parse_moment
from webhook.policy.model import user_name
from webhook.policy.resources import SPELLINGS
from webhook.reporting.audit_format import AuditLine, AuditViolation
from webhook.text import did_you_mean, timestamp


@dataclass(frozen=True)
class Filters:
    since: float = 0
    until: float = math.inf
    users: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    dry_runs: bool = False
    objects: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        """Describes the filters that are set, for a reader who did not see the command."""
        asked = {
            "since": timestamp(self.since) if self.since else "",
            "until": timestamp(self.until) if self.until < math.inf else "",
            "writer": " or ".join(self.users),
            "namespace": " or ".join(self.namespaces),
            "object": " or ".join(self.objects),
            "decision": " or ".join(self.decisions),
            "dry runs": "included" if self.dry_runs else "",
        }
        return [f"{name} {value}" for name, value in asked.items() if value]

    def wants(self, line: AuditLine) -> bool:
        """Says whether the line is asked for, leaving its time aside."""
        if (
            (self.users and not globs.any_matches(self.users, line.user))
            or (self.namespaces and not globs.any_matches(self.namespaces, line.scope))
            or (self.objects and not any(_is_named(line, glob) for glob in self.objects))
        ):
            return False
        if not self.decisions:
            return True
        return bool(self.chosen(line)) if line.violations else line.decision in self.decisions

    def chosen(self, line: AuditLine) -> list[AuditViolation]:
        """Gives the violations of a wanted line that are asked for."""
        if not self.decisions:
            return line.violations
        return [each for each in line.violations if decision_of(each, line) in self.decisions]


def _is_named(line: AuditLine, glob: str) -> bool:
    """The glob is NAME or NAMESPACE/NAME, with or without TYPE/ before it."""
    type_, _, rest = glob.partition("/")
    wanted = [glob, rest] if rest and _is_type_of(line.resource, type_.lower()) else [glob]
    return globs.any_matches(wanted, line.name or "") or globs.any_matches(wanted, line.object_name)


def _is_type_of(resource: str, spelling: str) -> bool:
    (plural, _, group) = resource.partition(".")
    (word, _, wanted_group) = spelling.partition(".")
    plurals = SPELLINGS[word].name if word in SPELLINGS else word, f"{word}s", f"{word}es", f"{word[:-1]}ies"
    return plural in plurals and wanted_group in ("", group)


def parse_filters(
    now: float,
    since: str | None,
    until: str | None,
    users: tuple[str, ...],
    objects: tuple[str, ...],
    namespaces: tuple[str, ...],
    all_namespaces: bool,
    decisions: tuple[str, ...],
    dry_runs: bool,
) -> Filters:
    known = [str(outcome) for outcome in Outcome if outcome]
    decisions = tuple(word.strip().lower() for words in decisions for word in words.split(","))
    for word in decisions:
        if word not in known:
            raise UserError(f'"{word}" is not a decision' + (did_you_mean(word, known) or f"; use {', '.join(known)}"))
    start = parse_moment(since, now) if since else 0
    end = parse_moment(until, now) if until else math.inf
    if start > end:
        raise UserError("--since is later than --until; swap them")
    namespaces = () if all_namespaces else namespaces
    return Filters(start, end, tuple(map(user_name, users)), namespaces, decisions, dry_runs, objects)
