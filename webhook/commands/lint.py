"""`lint`: the faults of policy files, for people or for a pipeline."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from webhook import __version__
from webhook.commands.common.output import emit, say
from webhook.inputs.documents import STANDARD_INPUT, Diagnostic
from webhook.inputs.policies import Report
from webhook.text import counted

_RULES = {
    "error": ("invalid-policy", "The policy cannot be read, or Fieldkeeper would refuse it."),
    "warning": ("doubtful-policy", "The policy is valid, but is likely to surprise."),
    "note": ("policy-note", "The policy is valid, and leaves something open that may be meant."),
}


def show_report(report: Report, passed: bool, output: str) -> None:
    levels = zip(_RULES, (report.errors, report.warnings, report.notes), strict=True)
    found = [(level, each) for level, diagnostics in levels for each in diagnostics]
    if output == "sarif":
        emit(_sarif(found), "json")
    elif output == "json":
        problems = [{"level": level, **{k: v for k, v in each._asdict().items() if v}} for level, each in found]
        emit({"passed": passed, "policies": [policy.name for policy in report.policies], "problems": problems}, output)
    else:
        for level, each in found:
            say(str(each if level == "error" else each._replace(message=f"{level}: {each.message}")), err=True)
        if passed:
            say(f"{counted(len(report.policies), 'policy is', 'policies are')} valid")


def _sarif(found: list[tuple[str, Diagnostic]]) -> dict[str, Any]:
    rules = [
        {"id": name, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}
        for level, (name, text) in _RULES.items()
    ]
    results = [
        {"ruleId": _RULES[level][0], "level": level, "message": {"text": each.message}, "locations": _locations(each)}
        for level, each in found
    ]
    driver = {"name": "fieldkeeper", "version": __version__, "rules": rules}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]}


def _locations(diagnostic: Diagnostic) -> list[dict[str, Any]]:
    if diagnostic.file in ("", STANDARD_INPUT):
        return []
    # Code scanning finds a file by its path in the repository, which is where a pipeline runs.
    path = Path(os.path.abspath(diagnostic.file))
    here = Path.cwd()
    uri = quote(os.fsencode(path.relative_to(here).as_posix())) if path.is_relative_to(here) else path.as_uri()
    return [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": diagnostic.line or 1}}}]
