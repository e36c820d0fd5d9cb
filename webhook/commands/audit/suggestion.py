"""`audit --suggest`: a fence for each offender that is shown, and a rule for each other fight."""

from collections.abc import Iterator, Sequence
from typing import Any

import click
import yaml

from webhook.commands.common.fences import Fence, fence_for, manifest_lines
from webhook.commands.common.output import emit, warn
from webhook.commands.common.suggest import HEADING, document_rules, proposals_for, rule_pattern, selection, suggest
from webhook.errors import UserError
from webhook.history.events import Party
from webhook.history.fights import Fight
from webhook.history.habits import Conduct
from webhook.history.summary import Summary
from webhook.history.verdicts import Ground, Judgement, Verdict
from webhook.policy.model import Action
from webhook.policy.resources import parse_resource


def show_suggestion(summary: Summary, judgement: Judgement, output: str) -> None:
    # An offender with one field needs no more than a rule that names that field's owner.
    offenders = [each for each in judgement.offenders_in(summary.fights) if len(each.foreign) > 1]
    fences = list(_fences(offenders, summary.fights, judgement))
    fenced = {fence.offender.writer for fence in fences}
    rest = [fight for fight in summary.fights if not _is_settled(judgement.verdict(fight), fenced)]
    policies = ["\n".join([HEADING, *manifest_lines(fence, Action.AUDIT), ""]) for fence in fences]
    text = suggest(proposals_for(rest, judgement), policies)
    if output == "json":
        if "# Undecided" in text:
            warn("JSON has no comments, so the sides of undecided fights are left out")
        emit({"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))}, output)
    else:
        click.echo(text, nl=False)


def _is_settled(verdict: Verdict, fenced: set[Party]) -> bool:
    """A side that is a bare manager name counts as wrong only where it is an offender's."""
    if verdict.ground not in (Ground.COPIES, Ground.HABIT) or not fenced:
        return False
    return all(side in fenced or not side.user for side in verdict.wrong)


def _fences(offenders: Sequence[Conduct], fights: Sequence[Fight], judgement: Judgement) -> Iterator[Fence]:
    """They rest on the history alone. `plan --write` also reads the objects, which show fields with no line."""
    names: set[str] = set()
    for offender in offenders:
        wronged = {fight.field.resource for fight in fights if offender.writer in judgement.verdict(fight).wrong}
        for resource in sorted(wronged):
            protected = {key.path for key in offender.foreign if key.resource == resource}
            rules = _watching_rules(protected, resource)
            if rules is not None and (fence := fence_for(offender, resource, {"match": {}, "rules": rules})):
                fence.protected = protected
                fence.own = {key.path for key in offender.own if key.resource == resource}
                fence.undecided = {key.path for key in offender.undecided if key.resource == resource}
                fence.take_a_name(names)
                names.add(fence.name)
                yield fence


def _watching_rules(paths: set[str], name: str) -> list[dict[str, Any]] | None:
    """Gives the rules that cover these fields and their like, or None if no rule can name any of them."""
    try:
        resource = parse_resource(name)
    except UserError:
        return None
    patterns = {path: pattern for path in paths if (pattern := rule_pattern(path, resource))}
    maps = {key: ["*"] for key in selection(patterns) if key != "paths"}
    rules = [*document_rules(patterns.values(), resource), *([maps] if maps else [])]
    return rules if patterns else None
