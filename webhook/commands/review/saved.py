"""Judges a write that was saved in files."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from webhook.admission.decide import decide
from webhook.admission.review import read_review
from webhook.cluster.scale_paths import ScalePaths
from webhook.cluster.served import ServedResources
from webhook.commands.common.explain import Explanation, explain
from webhook.commands.common.installed import installed_policies, namespace_labels
from webhook.commands.common.kube import Kube
from webhook.commands.common.objects import read_object, read_one, resources_of
from webhook.commands.common.policies import given_labels
from webhook.errors import UserError
from webhook.inputs.manifests import as_json, checked
from webhook.inputs.policies import check_policies
from webhook.inputs.times import parse_time
from webhook.policy.catalog import NamespaceLabels, PolicySet
from webhook.policy.model import user_name
from webhook.policy.resources import parse_resource
from webhook.simulator.kinds import kind_of
from webhook.simulator.managed import read_entries
from webhook.simulator.objects import absent, tidied
from webhook.simulator.server import Server
from webhook.simulator.shapes import PLAIN
from webhook.simulator.writes import ClientWrite


def policies_for(
    paths: Sequence[str], labels: Sequence[str], control_plane: Sequence[str], kube: Kube
) -> tuple[PolicySet, NamespaceLabels]:
    given = given_labels(parse_labels(labels))
    if paths:
        return check_policies(paths, watching=True).policy_set(control_plane), given

    try:
        installed = installed_policies(kube.client, required=True)
    except UserError as error:
        raise UserError(f"{error}; or give --policy PATH, which needs no cluster") from None
    if not installed:
        raise UserError("the cluster has no policies; give --policy PATH")
    scale_paths = ScalePaths(kube.client, ServedResources(kube.client)).of(resources_of(installed))
    policies = PolicySet(installed, (*installed.control_plane, *control_plane), installed.own_namespace, scale_paths)
    return policies, given if labels else namespace_labels(kube.client)


def parse_labels(pairs: Sequence[str]) -> dict[str, str]:
    words = [word for pair in pairs for word in pair.split(",")]
    if bad := [word for word in words if "=" not in word]:
        raise UserError(f'"{bad[0]}" is not a label; write KEY=VALUE')
    return dict(word.split("=", 1) for word in words)


def review_saved(path: str, policies: PolicySet, labels: NamespaceLabels, at: float | None, final: bool) -> Explanation:
    document = read_one(path, "AdmissionReview")
    if not isinstance(document.data, dict) or document.data.get("kind") != "AdmissionReview":
        raise UserError(f"{document.source}: not an AdmissionReview; to judge objects, give OLD and NEW with --as USER")
    try:
        review = as_json(document.data)
        request = read_review(msgspec.json.encode(review))
        now = at or _time_of(review["request"]) or time.time()
        decision = decide(request, policies, now, labels, final=final)
    except UserError as error:
        raise UserError(f"{document.source}: {error}") from None
    shape = PLAIN
    with suppress(UserError):  # the shape only tells apart the fields that no rule covers
        shape = kind_of(checked(review["request"].get("object")), (), named=request.group_resource).shape
    return explain(request, decision, policies, now, shape)


def _time_of(request: dict[str, Any]) -> float | None:
    """A review has no time, but the API server stamps the writer's entry. A pure removal leaves no stamp."""
    old, new = (
        {entry.time or "" for entry in read_entries(each).entries.values()}
        if isinstance(each, dict) and isinstance(each.get("metadata"), dict)
        else set()
        for each in (request.get("oldObject"), request.get("object"))
    )
    with suppress(UserError):
        return parse_time(max(new)) if new and max(new) > max(old, default="") else None
    return None


def review_objects(
    files: Sequence[str],
    policies: PolicySet,
    labels: NamespaceLabels,
    at: float | None,
    *,
    user: str,
    groups: tuple[str, ...],
    field_manager: str | None,
    create: bool,
    apply: bool,
    status: bool,
    crd: str | None,
    resource: str | None,
) -> Explanation:
    objects = list(map(read_object, files))
    old, new = objects[0], objects[-1]
    verb = "apply" if apply else "create" if create else "replace"
    write = ClientWrite(user_name(user), verb, new, groups, field_manager or "", force=True, status=status)
    named = parse_resource(resource) if resource else None
    kind = kind_of(old, resources_of(policies), read_object(crd) if crd else None, named)
    now = at or time.time()
    result = Server(kind, policies, labels).write(absent(new) if create else tidied(old, kind), write, now)
    return explain(result.request, result.decision, policies, now, kind.shape)
