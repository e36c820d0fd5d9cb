"""The results of tests as JUnit XML, which pipelines show."""

from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from webhook.commands.common.explain_view import field_lines
from webhook.commands.common.output import plain
from webhook.commands.test.run import CaseResult
from webhook.text import printable


def as_junit(results: Sequence[CaseResult]) -> str:
    """Control characters are spelt out, for XML cannot hold them."""
    root = Element("testsuites", _counts(results), name="fieldkeeper")
    for name, group in groupby(results, lambda result: printable(result.test)):
        cases = list(group)
        suite = SubElement(root, "testsuite", _counts(cases), name=name)
        for result in cases:
            file, _, line = printable(result.where).rpartition(":")
            case = SubElement(suite, "testcase", classname=name, name=printable(result.case), file=file, line=line)
            if not result.passed:
                failure = SubElement(case, "failure", message=f"{file}:{line}: the write did not go as expected")
                failure.text = "\n".join(_details(result))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root).decode("ascii")


def _counts(results: Sequence[CaseResult]) -> dict[str, str]:
    return {"tests": str(len(results)), "failures": str(sum(not result.passed for result in results)), "errors": "0"}


def _details(result: CaseResult) -> list[str]:
    why = ["Why:", *(plain("  ", *line) for line in field_lines(result.explanation))] if result.explanation else []
    return ["(- expected, + actual)", *map(printable, result.diff), *why]
