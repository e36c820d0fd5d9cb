"""The results of tests."""

from collections.abc import Sequence

import click
import msgspec

from webhook.commands.common.explain_view import show_fields
from webhook.commands.common.output import Coloured, emit, say
from webhook.commands.test.junit import as_junit
from webhook.commands.test.run import CaseResult
from webhook.text import counted

_COLOURS = {"-": "red", "+": "green"}


def show_results(results: Sequence[CaseResult], output: str) -> None:
    failed = sum(not result.passed for result in results)
    if output == "junit":
        click.echo(as_junit(results))
        return
    if output != "table":
        emit({"passed": len(results) - failed, "failed": failed, "cases": msgspec.to_builtins(results)}, output)
        return
    for result in results:
        say(Coloured("ok  ", "green") if result.passed else Coloured("FAIL", "red"), f"  {result.test}: {result.case}")
        if not result.passed:
            say(f"      {result.where} (- expected, + actual)")
            for line in result.diff:
                say("      ", Coloured(line, _COLOURS[line[0]]) if line[0] in _COLOURS else line)
        if result.explanation:
            say("      Why:")
            show_fields(result.explanation, " " * 8)
    say()
    say(f"{counted(len(results), 'case')}: {len(results) - failed:,} passed, {failed:,} failed")
