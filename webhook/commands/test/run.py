"""Plays a test's cases."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from webhook.commands.common.explain import Explanation, explain
from webhook.commands.common.output import progress
from webhook.commands.common.policies import given_labels
from webhook.commands.test.check import Observed, differences
from webhook.commands.test.load import load_suites
from webhook.commands.test.model import Case, Suite
from webhook.commands.test.parse import CONFLICT
from webhook.errors import UserError
from webhook.policy.catalog import PolicySet
from webhook.policy.parse.reader import Problem, Where
from webhook.simulator.kinds import Object, kind_of
from webhook.simulator.managed import paths_of, read_entries, with_entries
from webhook.simulator.manager import ConflictError
from webhook.simulator.objects import absent, exists, tidied
from webhook.simulator.seeding import seeded
from webhook.simulator.server import Result, Server
from webhook.simulator.writes import ClientWrite


class CaseResult(Struct, omit_defaults=True):
    test: str
    case: str
    where: str
    """The case, or its first write that did not go as expected."""
    passed: bool
    diff: list[str] = []
    explanation: Explanation | None = None


def run_tests(paths: Sequence[str], policy_paths: Sequence[str], only: str) -> list[CaseResult]:
    results = []
    with progress("Reading tests") as update:
        for suite, policies in load_suites(paths, policy_paths):
            update(f"Running {suite.name}")
            cases = [case for case in suite.cases if only.lower() in f"{suite.name}: {case.name}".lower()]
            results += [run_case(suite, case, policies) for case in cases]
    if not results:
        raise UserError(f'no case has "{only}" in its name; run without -k to list them')
    return results


def run_case(suite: Suite, case: Case, policies: PolicySet) -> CaseResult:
    """Raises UserError if the case cannot be played."""
    now = case.time or time.time()
    with _at(suite, case.place):
        server, stored = set_up(case, policies, now)
    for step in case.steps:
        now += step.after
        with _at(suite, step.place):
            observed, result = play(server, stored, step.write, now)
        if diff := differences(step.expect, observed):
            why = explain(result.request, result.decision, policies, now, server.kind.shape) if result else None
            diff += [] if result else [f"  {line}" for line in observed.told]
            return CaseResult(suite.name, case.name, suite.document.where(step.place), False, diff, why)
        stored = observed.stored
    return CaseResult(suite.name, case.name, suite.document.where(case.place), True)


def set_up(case: Case, policies: PolicySet, now: float) -> tuple[Server, Object]:
    known = [resource for policy in policies for resource in policy.match.resources]
    kind = kind_of(case.manifest, known, case.crd, case.resource)
    server, stored = Server(kind, policies, given_labels(case.namespace_labels)), tidied(case.manifest, kind)
    if case.is_new:
        return server, absent(stored)
    return server, seeded(server, stored, case.owners, now) if case.owners else stored


def play(server: Server, stored: Object, write: ClientWrite, now: float) -> tuple[Observed, Result | None]:
    try:
        result = server.write(stored, write, now)
    except ConflictError as error:
        return Observed(CONFLICT, stored, True, [str(error)]), None
    decision = result.decision
    told = [decision.refusal] if decision.refusal else decision.warnings
    return Observed(str(decision.outcome), result.stored, _state(stored) == _state(result.stored), told), result


def _state(stored: Object) -> object:
    """All whose change makes a new resourceVersion: that leaves out the times in managedFields."""
    if not exists(stored):
        return None
    managed = read_entries(stored)
    claims = {manager_id: paths_of(entry) for manager_id, entry in managed.entries.items()}
    return with_entries(stored, [managed.record]), claims


@contextmanager
def _at(suite: Suite, place: Where) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{suite.document.where(place)}: {Problem(place, str(error))}") from None
