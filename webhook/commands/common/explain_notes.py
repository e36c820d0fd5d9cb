"""What `review` says of a write as a whole: above all, why none or only a part of it was judged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from webhook.admission.envelope import Envelope
from webhook.policy.catalog import KUBE_SYSTEM, PolicySet, names_kube_system
from webhook.policy.model import Match, Policy


def notes(envelope: Envelope, matching: Sequence[Policy], policies: PolicySet) -> Iterator[str]:
    operation = envelope.request.operation
    if operation not in ("CREATE", "UPDATE") or (envelope.is_create and envelope.subresource):
        yield f"A {operation}{f' of /{envelope.subresource}' if envelope.subresource else ''} is not judged."
    elif not envelope.is_judged:
        yield "The write's resourceVersion is stale, so it passes untouched to get its 409."
    elif envelope.is_deleting:
        rest = "only finalizers that a rule names are judged" if matching else "the write passes untouched"
        yield f"The object is being deleted, so {rest}."
    elif not matching:
        yield from _why_none_matches(envelope, policies)
    elif envelope.is_create:
        yield from _of_creation(envelope, matching)
    elif envelope.subresource == "scale":
        if not policies.scale_path(envelope.resource, matching):
            yield "Nothing says which field /scale writes, so nothing is stripped. Set the policy's scalePath."
    elif not msgspec.json.decode(envelope.old_metadata.managed_fields):
        yield "The old object has no managedFields, so only declared owners count. Save it with --show-managed-fields."
    if envelope.request.dry_run:
        yield "This is a dry run, so nothing is stored."


def _of_creation(envelope: Envelope, matching: Sequence[Policy]) -> Iterator[str]:
    user = envelope.request.user_info
    if restoring := [policy.name for policy in matching if policy.restores(user.username, user.groups or ())]:
        yield f"The writer is a restorer for {', '.join(restoring)}, so it owns nothing and onCreate does not stop it."
    elif any(policy.has_on_create for policy in matching):
        yield "A CREATE is judged only by rules with onCreate. Its other fields only start the record."
    else:
        yield "No rule has onCreate, so a CREATE is not refused or changed; it only starts the record."


def _why_none_matches(envelope: Envelope, policies: PolicySet) -> Iterator[str]:
    near, namespace = [p for p in policies if envelope.resource in p.match.resources], envelope.target.namespace
    if not near:
        yield f"No policy names {envelope.resource}."
    elif namespace and namespace == policies.own_namespace:
        yield f"No policy matches: {namespace} is Fieldkeeper's own namespace, which is never covered."
    else:
        by_cause: dict[str, list[str]] = {}
        for policy in near:
            by_cause.setdefault(_cause(policy, envelope), []).append(policy.name)
        for cause, names in by_cause.items():
            yield f"No policy matches: it is outside the match of {', '.join(names)}, since {cause}."


def _cause(policy: Policy, envelope: Envelope) -> str:
    """The first criterion that, taken alone, leaves the object out."""
    target, match = envelope.target, policy.match
    if target.namespace == KUBE_SYSTEM and not names_kube_system(policy, target.resource):
        return f"a policy covers {KUBE_SYSTEM} only if match.namespaces names it exactly"
    if match.object_selector and envelope.subresource == "scale":
        return "match.objectSelector cannot see a write to /scale"
    own = (target.namespace,)  # named, in case it is kube-system
    criteria = {
        "its name is not in match.names": Match(match.resources, names=match.names),
        "its labels do not fit match.objectSelector": Match(match.resources, object_selector=match.object_selector),
        "its namespace is not in match.namespaces": Match(match.resources, namespaces=match.namespaces),
        "its namespace is in match.excludeNamespaces": Match(
            match.resources, exclude_namespaces=match.exclude_namespaces
        ),
    }
    for cause, alone in criteria.items():
        if not PolicySet([replace(policy, match=replace(alone, namespaces=alone.namespaces or own))]).matching(target):
            return cause
    return "its namespace's labels do not fit match.namespaceSelector; see --namespace-labels"
