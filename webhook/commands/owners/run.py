"""Reads the objects, and prints their fields or their differences from a manifest."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import msgspec

from webhook.commands.common.field_rows import Attribution
from webhook.commands.common.kube import Kube, ResourceRef
from webhook.commands.common.objects import Stored, read_objects, resources_of, say_if_untracked
from webhook.commands.common.output import emit, progress, say, warn
from webhook.commands.common.policies import given_policies, policy_lookup
from webhook.commands.owners.drift import drift_rows, manifest_for, print_drift
from webhook.commands.owners.fields import FieldQuery
from webhook.commands.owners.past import Past, read_cluster, read_logs
from webhook.commands.owners.permission import Asker
from webhook.errors import UserError
from webhook.fields.patterns import Pattern
from webhook.kube.resources import POLICIES
from webhook.policy.model import Resource
from webhook.text import counted

_VALUE_WIDTH = 48


@dataclass(frozen=True)
class OwnersRequest:
    kube: Kube
    refs: Sequence[ResourceRef]
    patterns: Sequence[Pattern]
    files: Sequence[str]
    against: Sequence[str]
    policy_files: Sequence[str]
    logs: Sequence[str]
    asker: Asker | None


def show_owners(request: OwnersRequest, full: bool, output: str) -> bool:
    """Returns False if the user of --may would be stopped on any of the fields."""
    kube = request.kube
    given = given_policies(request.policy_files)
    manifests = read_objects(request.against, resources_of(given)) if request.against else []
    objects = _objects(request, manifests, resources_of(given))
    lookup = policy_lookup(None if request.files else kube, given, request.refs)
    if request.asker and not lookup.policies:
        raise UserError("--may needs a policy to go by, and none is known; give --policy FILE")
    is_one = len(request.refs) == 1 and request.refs[0].name is not None
    query = FieldQuery(request.patterns, lookup, _past(request), request.asker, must_exist=is_one)
    width = sys.maxsize if full else _VALUE_WIDTH

    reports = []
    count = 0
    may = True
    # A table is printed an object at a time, which is progress enough.
    with nullcontext(lambda text: None) if output == "table" else progress("Reading") as update:
        for count, stored in enumerate(objects, 1):
            say_if_untracked(stored)
            rows: Sequence[Attribution]
            if manifests:
                meant = manifest_for(stored, manifests)
                live = _in_version_of(meant, stored, kube)
                rows = drift = drift_rows(live, meant, lookup.matching(stored), request.patterns)
                print_rows = partial(print_drift, drift, width)
            else:
                rows = fields = query.rows(stored)
                print_rows = partial(query.print, fields, width)
                may = may and all(row.may.allowed for row in fields if row.may)
            if output == "table":
                nothing = "does not differ from the manifest" if manifests else "has no such fields"
                _print(stored, count, print_rows if rows else None, nothing)
            else:
                tracked = bool(stored.metadata.get("managedFields"))
                reports.append(stored.identity() | {"hasManagedFields": tracked, "fields": rows})
                update(f"Read {counted(count, 'object')}")
    if output != "table":
        emit(msgspec.to_builtins({"objects": reports}), output)
    if not count:
        say(f"No objects found{kube.where(request.refs)}.", err=True)
    return may


def _objects(request: OwnersRequest, manifests: Sequence[Stored], known: Sequence[Resource]) -> Iterable[Stored]:
    if request.files:
        return read_objects(request.files, known)
    if request.refs:
        return request.kube.objects(request.refs)
    return (_live(request.kube, each) for each in manifests)


def _past(request: OwnersRequest) -> Past | None:
    """Without --log, the cluster's history is read for a question about certain fields of certain objects."""
    if request.logs:
        return read_logs(request.logs, request.refs)
    is_specific = request.patterns and request.refs and all(ref.name for ref in request.refs)
    if is_specific and not request.against and POLICIES in request.kube.discovery.resources:
        return read_cluster(request.kube, request.refs)
    return None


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


def _print(stored: Stored, number: int, print_rows: Callable[[], None] | None, nothing: str) -> None:
    if number > 1:
        say()
    if print_rows:
        say(str(stored))
        print_rows()
    else:
        say(f"{stored} {nothing}.")
