"""`audit --suggest`: what a summary shows of who should own each field."""

from collections.abc import Iterator

import click
import yaml

from webhook.commands.audit.stale_copies import Authorship
from webhook.commands.audit.summary import FieldFacts, Group, Summary
from webhook.commands.common.output import emit, warn
from webhook.commands.common.suggest import Evidence, Party, suggest


def show_suggestion(summary: Summary, output: str) -> None:
    text = suggest(evidence(summary))
    if output == "json":
        if "# Undecided" in text:
            warn("JSON has no comments, so the sides of undecided fights are left out")
        emit({"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))}, output)
    else:
        click.echo(text, nl=False)


def evidence(summary: Summary) -> Iterator[Evidence]:
    groups = summary.groups
    declared = {(g.resource, g.path) for g in groups if any(facts.basis == "declared" for facts in g.facts)}
    for group in groups:
        # What a policy declares outranks what the values show.
        shown = None if (group.resource, group.path) in declared else summary.authorship(group.resource, group.path)
        for facts in (facts for facts in group.facts if facts.is_overwrite):
            owners: tuple[Party, ...]
            if shown and _is_between_its_sides(shown, group, facts):
                owners, rivals = (Party(shown.author),), tuple(map(Party, shown.copiers))
                decided, why = True, tuple[str, ...](shown.evidence)
            else:
                owners = tuple(Party(owner.user or "", owner.manager or "") for owner in facts.owners)
                rivals = tuple(Party(group.user, manager) for manager in sorted(group.managers))
                decided, why = facts.owners_are_known, ()
            for namespace in group.namespaces:
                yield Evidence(group.resource, group.path, owners, rivals, decided, namespace, why)


def _is_between_its_sides(shown: Authorship, group: Group, facts: FieldFacts) -> bool:
    """A third user's part in the field is not decided by the fight between the others."""
    return {group.user, *(owner.user for owner in facts.owners if owner.user)} <= {shown.author, *shown.copiers}
