"""Reads the policies and objects, and prints a tool's settings."""

import time
from collections.abc import Sequence

from webhook.commands.common.kinds import built_in, resource_of
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import PolicyLookup, read_objects, say_if_untracked
from webhook.commands.common.output import emit, say, table, warn
from webhook.commands.common.policies import covered_types, given_policies, policy_lookup
from webhook.commands.common.sweep import Sweep
from webhook.commands.ignore_rules.finder import ForeignFields
from webhook.commands.ignore_rules.identity import ToolIdentity, identity_of
from webhook.commands.ignore_rules.tools import Tool
from webhook.errors import UserError
from webhook.fields.spelling import spell


def print_rules(
    tool: Tool,
    users: Sequence[str],
    managers: Sequence[str],
    policy_files: Sequence[str],
    kube: Kube | None,
    refs: Sequence[ResourceRef],
    files: Sequence[str],
    output: str,
) -> None:
    lookup = policy_lookup(kube, given_policies(policy_files), refs, required=not policy_files)
    if not lookup.policies:
        raise UserError("the cluster has no policy; install one, or give --policy FILE")
    identity = identity_of(tool, users, managers, lookup.policies, time.time())
    finder = ForeignFields(tool, identity, lookup)
    if kube:
        _read_cluster(finder, lookup, kube, refs)
    elif files:
        _read_files(finder, lookup, files)
    else:
        _read_policies(finder, lookup)
    _print(finder, tool, identity, output)
    for note in dict.fromkeys(finder.notes(read_objects=bool(kube or files))):
        warn(note)
    if not finder.rules():
        warn(f"nothing was found for {tool.title} to ignore")


def _read_cluster(finder: ForeignFields, lookup: PolicyLookup, kube: Kube, refs: Sequence[ResourceRef]) -> None:
    chosen = bool(kube.selector) or any(ref.name for ref in refs)
    refs = refs or covered_types(kube, list(lookup.policies))
    for ref in refs:
        served = kube.discovery.resolve(ref.type)
        policies = [policy for policy in lookup.policies if resource_of(served) in policy.match.resources]
        if not policies:
            raise UserError(f"no policy covers {served}; leave it out, or give --policy FILE")
        if not chosen and not kube.where([ref]):  # otherwise only policies that match something count
            for policy in policies:
                finder.add_policy(policy, served)
    Sweep(kube, refs, policies=lookup.policies).run(lambda stored: finder.add_object(stored, chosen=chosen))


def _read_files(finder: ForeignFields, lookup: PolicyLookup, files: Sequence[str]) -> None:
    for stored in read_objects(files, lookup.resources):
        say_if_untracked(stored)
        finder.add_object(stored, chosen=True)


def _read_policies(finder: ForeignFields, lookup: PolicyLookup) -> None:
    for policy in lookup.policies:
        for resource in policy.match.resources:
            if served := built_in(resource):
                finder.add_policy(policy, served)
            else:
                warn(f"left out: the kind of {resource} is not known; add -A, or -f FILE with one such object")


def _print(finder: ForeignFields, tool: Tool, identity: ToolIdentity, output: str) -> None:
    rules = finder.rules()
    if output == "table":
        rows = [[str(aim), spell(path), whose] for aim, paths in rules.items() for path, whose in paths.items()]
        table(["OBJECTS", "FIELD", "BELONGS TO"], rows)
        return
    if output == "yaml":
        writes_as = f"{tool.title} is taken to write as {' or '.join(identity.users)}."
        for line in (writes_as + ("" if identity.is_given else " If not, give --as."), *tool.advice):
            say(f"# {line}")
    emit(tool.settings({aim: list(paths) for aim, paths in rules.items()}, finder.refusals()), output)
