"""Reads the objects, and prints their fields or their differences from a manifest."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import msgspec

from webhook.commands.common.field_rows import FieldRow, field_row, print_fields
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.named_fields import named_fields, suggestion
from webhook.commands.common.objects import Stored, read_objects, resources_of, say_if_untracked
from webhook.commands.common.output import emit, progress, say, warn
from webhook.commands.common.policies import given_policies, policy_lookup
from webhook.commands.owners.drift import DriftRow, drift_rows, manifest_for, print_drift
from webhook.errors import UserError
from webhook.fields.patterns import Pattern
from webhook.fields.spelling import spell
from webhook.policy.model import Policy
from webhook.text import counted

_VALUE_WIDTH = 48


def show_owners(
    kube: Kube,
    refs: Sequence[ResourceRef],
    patterns: Sequence[Pattern],
    files: Sequence[str],
    against: Sequence[str],
    policy_files: Sequence[str],
    full: bool,
    output: str,
) -> None:
    given = given_policies(policy_files)
    manifests = read_objects(against, resources_of(given)) if against else []
    objects: Iterator[Stored]
    if files:
        objects = iter(read_objects(files, resources_of(given)))
    else:
        objects = kube.objects(refs) if refs else (_live(kube, each) for each in manifests)
    lookup = policy_lookup(None if files else kube, given, refs)
    is_one = len(refs) == 1 and refs[0].name is not None

    reports = []
    count = 0
    rows: list[FieldRow] | list[DriftRow]
    # A table is printed an object at a time, which is progress enough.
    with nullcontext(lambda text: None) if output == "table" else progress("Reading") as update:
        for count, stored in enumerate(objects, 1):
            say_if_untracked(stored)
            policies = lookup.matching(stored)
            if manifests:
                meant = manifest_for(stored, manifests)
                rows = drift_rows(_in_version_of(meant, stored, kube), meant, policies, patterns)
            else:
                rows = _fields(stored, policies, patterns, must_exist=is_one)
            if output == "table":
                _print(stored, rows, count, bool(manifests), sys.maxsize if full else _VALUE_WIDTH)
            else:
                tracked = bool(stored.metadata.get("managedFields"))
                reports.append(stored.identity() | {"hasManagedFields": tracked, "fields": rows})
                update(f"Read {counted(count, 'object')}")
    if output != "table":
        emit(msgspec.to_builtins({"objects": reports}), output)
    if not count:
        say(f"No objects found{kube.where(refs)}.", err=True)


def _fields(
    stored: Stored, policies: Sequence[Policy], patterns: Sequence[Pattern], must_exist: bool
) -> list[FieldRow]:
    found = named_fields(stored, policies, patterns)
    # A path that leads into one part of a split value is that part's.
    fields = found.fields or [field for field in found.around if field.whole is not None]
    if patterns and must_exist and not fields:
        text = " or ".join(map(spell, patterns))
        raise UserError(
            f"{stored} has no field {text}{suggestion(stored, policies, text) or '; leave out PATH to see all'}"
        )
    return [field_row(stored, field) for field in fields]


def _live(kube: Kube, manifest: Stored) -> Stored:
    served = kube.discovery.for_kind(manifest.served.api_version, manifest.served.kind)
    namespace = kube.namespace or manifest.namespace or kube.client.namespace
    return Stored(served, kube.client.get(served, manifest.name, namespace))


def _in_version_of(meant: Stored, stored: Stored, kube: Kube) -> Stored:
    """Another version of a resource may lay the same values out otherwise."""
    if meant.served.version == stored.served.version:
        return stored
    if stored.source:
        warn(f"{meant.source} is in {meant.served.version} and {stored.source} in {stored.served.version}")
        return stored
    served = kube.discovery.for_kind(meant.served.api_version, meant.served.kind)
    return Stored(served, kube.client.get(served, stored.name, stored.namespace))


def _print(stored: Stored, rows: Sequence[FieldRow | DriftRow], number: int, is_drift: bool, value_width: int) -> None:
    if number > 1:
        say()
    if rows:
        say(str(stored))
        if is_drift:
            print_drift([row for row in rows if isinstance(row, DriftRow)], value_width)
        else:
            print_fields([row for row in rows if isinstance(row, FieldRow)], value_width)
    else:
        say(f"{stored} {'does not differ from the manifest' if is_drift else 'has no such fields'}.")
