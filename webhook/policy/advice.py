"""Warnings about policies that are valid, but likely to surprise."""

from collections.abc import Iterator

from webhook.fields.patterns import Key, Pattern, covers, leading_keys
from webhook.fields.spelling import spell
from webhook.policy.model import SECRETS, Action, FailurePolicy, Policy, Resource, Rule
from webhook.policy.parse.reader import Problem, Where
from webhook.policy.resources import is_built_in, look_alike

_REPLICAS = ("f:spec", "f:replicas")
_SCALABLE = {
    Resource("apps", "deployments"),
    Resource("apps", "replicasets"),
    Resource("apps", "statefulsets"),
    Resource("", "replicationcontrollers"),
}
_WHOLE_SECTIONS: tuple[Pattern, ...] = ((), (Key("spec"),), (Key("data"),))


def advice(policy: Policy) -> Iterator[Problem]:
    for number, resource in enumerate(policy.match.resources):
        if other := look_alike(resource):
            yield Problem(
                ("spec", "match", "resources", number), f'taken as a custom resource; did you mean "{other}"?'
            )
    if policy.failure_policy is FailurePolicy.FAIL and not policy.fail_closed:
        yield Problem(("spec", "failurePolicy"), f"Fail has no effect under {policy.action}, only under Strip and Deny")
    for place in _left_empty(policy.document["spec"], ("spec",)):
        yield Problem(
            place, "it has no value, so it counts as left out and the default holds; fill it in, or delete it"
        )
    yield from _on_scale(policy)
    first: dict[Pattern, Rule] = {}
    for rule in policy.rules:
        where = ("spec", "rules", rule.number)
        for message in _on_rule(policy, rule):
            yield Problem(where, message)
        for pattern in rule.patterns:
            if (earlier := first.setdefault(pattern, rule)) is not rule:
                yield Problem(where, f"rules[{earlier.number}] selects {spell(pattern)} too, and the first one wins")


def remarks(policy: Policy) -> Iterator[Problem]:
    """Yields notes on choices that are often made on purpose, and so fail no strict check."""
    declaring = [rule for rule in policy.rules if rule.owners or rule.read_only]
    if declaring and not policy.has_on_create:
        yield Problem(
            ("spec", "rules", declaring[0].number),
            "only updates are judged, so anyone may create an object with these fields; onCreate: true closes that",
        )
    if policy.keeps_hot_fixes and any(rule.owners for rule in declaring):
        yield Problem(("spec", "hotFixes"), "Keep does not hold against the owners that a rule declares")


def _left_empty(value: object, place: Where) -> Iterator[Where]:
    """Finds keys such as an `owners:` whose items were commented out, which Kubernetes drops without a word."""
    if value is None:
        yield place
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _left_empty(inner, (*place, step))


def _on_rule(policy: Policy, rule: Rule) -> Iterator[str]:
    if rule.split and not policy.record:
        yield "the owners of parts are kept in the record, so with record: false the last writer owns them all"
    if policy.action is not Action.STRIP or rule.shared:
        return
    whole = [pattern for pattern in rule.patterns if pattern in _WHOLE_SECTIONS]
    if whole and not rule.together:
        yield (
            f"Strip on all of {spell(whole[0])} can store half of a write, such as a certificate without its key; "
            "add together: true, or use Deny. Both have a cost: a writer that sends only its own keys omits the "
            "others', so none of its changes is stored, and a syncer could no longer rotate its password"
        )
    if SECRETS in policy.match.resources and any(leading_keys(p)[:1] in ((), ("data",)) for p in rule.patterns):
        yield (
            "Strip puts a Secret's old data in its patch, which the cluster's own audit log keeps at Request level; "
            "log Secrets at Metadata level, or use Deny"
        )


def _on_scale(policy: Policy) -> Iterator[Problem]:
    if policy.scale_path and all(map(is_built_in, policy.match.resources)):
        yield Problem(("spec", "scalePath"), "it has no effect, since built-in resources scale .spec.replicas")
    path = tuple(f"f:{key}" for key in policy.scale_path) or _REPLICAS
    covering = [(len(p), rule) for rule in policy.rules for p in rule.patterns if covers(p, path)]
    if not covering:
        return
    depth, rule = max(covering, key=lambda found: found[0])
    resources = policy.match.resources
    is_meant = (policy.scale_path or depth == 2) and not all(map(is_built_in, resources))
    if rule.shared or not (_SCALABLE.intersection(resources) or is_meant):
        return
    if policy.match.object_selector:
        yield Problem(
            ("spec", "match", "objectSelector"),
            "objectSelector cannot see /scale, so writes there are not checked; select by names or namespaces",
        )
    if not rule.owners and not rule.read_only:
        yield Problem(
            ("spec", "rules", rule.number),
            "the record cannot be seen on /scale, so a stranger's write there is unattributed; "
            f"declare owners for /{'/'.join(element[2:] for element in path)}",
        )
