"""`audit --suggest`: a policy for the fights that are shown."""

import click
import yaml

from webhook.commands.common.output import emit, warn
from webhook.commands.common.suggest import proposals_for, suggest
from webhook.history.summary import Summary
from webhook.history.verdicts import Judgement


def show_suggestion(summary: Summary, judgement: Judgement, output: str) -> None:
    text = suggest(proposals_for(summary.fights, judgement))
    if output == "json":
        if "# Undecided" in text:
            warn("JSON has no comments, so the sides of undecided fights are left out")
        emit({"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(text))}, output)
    else:
        click.echo(text, nl=False)
