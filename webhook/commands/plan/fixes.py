"""The policy lines and the commands that findings share."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from webhook.commands.common.kube import Kube
from webhook.commands.common.suggest import TO_FILL_IN, rule_pattern, selection, subject_of
from webhook.commands.plan.findings import PolicyEdit
from webhook.commands.plan.states import FieldState
from webhook.fields.changes import FieldKind
from webhook.fields.patterns import ItemWith, Pattern, covers
from webhook.fields.spelling import spell
from webhook.history.words import short_name
from webhook.inputs.chart import DEFAULT_POLICY
from webhook.policy.model import Policy, Rule
from webhook.policy.resources import parse_resource

SELECTING = ("labels", "annotations", "paths")
_OBJECTS_A_COMMAND = 100
_PLAIN_NAME = re.compile("[a-z0-9][-a-z0-9]*")


def subjects(users: Iterable[str]) -> list[dict[str, str]]:
    """The reader has to fill in the account of a name that is empty, or starts with TO_FILL_IN."""
    names = dict.fromkeys("" if user.startswith(TO_FILL_IN) else user for user in users)
    return [subject_of(name) or {"serviceAccount": TO_FILL_IN} for name in names]


def as_written(policy: Policy, rule: Rule) -> dict[str, Any]:
    return dict(policy.document["spec"]["rules"][rule.number])


def declaring(wanted: Iterable[tuple[Policy, FieldState, Sequence[str]]]) -> list[PolicyEdit]:
    """Gives each field those owners, and keeps the other terms of the rule that covers it now."""
    owners: dict[tuple[Policy, Rule, bool, str], tuple[Pattern, set[str]]] = {}
    for policy, state, users in wanted:
        if pattern := rule_pattern(state.path, parse_resource(state.resource)):
            key = policy, state.owned.rules[policy], state.owned.kind is FieldKind.SPLIT, state.path
            owners.setdefault(key, (pattern, set()))[1].update(users)
    alike: dict[tuple[Policy, Rule, bool, tuple[str, ...]], dict[str, Pattern]] = {}
    for (policy, rule, is_split, path), (pattern, names) in owners.items():
        alike.setdefault((policy, rule, is_split, tuple(sorted(names))), {})[path] = pattern
    edits = []
    first: dict[Policy, list[dict[str, Any]]] = {}
    for (policy, rule, is_split, users), patterns in alike.items():
        terms = {key: value for key, value in as_written(policy, rule).items() if key not in ("readOnly", "shared")}
        terms["owners"] = subjects(users)
        if set(rule.patterns) == set(patterns.values()):
            edits.append(PolicyEdit(policy.name, "set", "rules", [terms], rule.number))
        else:
            kept = {key: value for key, value in terms.items() if key not in SELECTING and (is_split or key != "split")}
            first.setdefault(policy, []).append(selection(dict(sorted(patterns.items()))) | kept)
    for policy, rules in first.items():
        # A values file need not spell out the default rule, which a list of its own would then replace.
        if policy.document["spec"]["rules"] == DEFAULT_POLICY["rules"]:
            edits.append(PolicyEdit(policy.name, "set", "rules", [*rules, *DEFAULT_POLICY["rules"]]))
        else:
            edits.append(PolicyEdit(policy.name, "prepend", "rules", rules))
    return edits


@dataclass(frozen=True)
class CommandLines:
    """They go to the cluster that `plan` has read."""

    kube: Kube
    files: Sequence[str]

    def line(self, *words: str) -> str:
        flags = {"--kubeconfig": self.kube.kubeconfig, "--context": self.kube.context}
        return shlex.join([*words, *(f"{flag}={value}" for flag, value in flags.items() if value)])

    def release(self, states: Sequence[FieldState], user: str) -> list[str]:
        """The commands name the paths of the rules, among which --owned-by finds the user's fields on every object."""
        scope = ["--all", "-n", self.kube.scope] if self.kube.scope else ["-A"]
        scope += ["-l", self.kube.selector] if self.kube.selector else []
        paths: dict[str, set[str]] = {}
        for state in states:
            patterns = [pattern for rule in state.owned.rules.values() for pattern in rule.patterns]
            covering = [
                spell(pattern) for pattern in patterns if _is_plain(pattern) and covers(pattern, state.owned.path)
            ]
            paths.setdefault(state.resource, set()).add(min(covering, key=len, default=state.path))
        options = [*scope, "--owned-by", short_name(user), *self._policies(states)]
        return [self.line("fieldkeeper", "release", name, *sorted(each), *options) for name, each in paths.items()]

    def assign(self, states: Sequence[FieldState], user: str) -> Iterator[str]:
        paths: dict[tuple[str, str], set[str]] = {}
        for state in states:
            for name in state.objects:
                paths.setdefault((state.resource, name), set()).add(state.path)
        alike: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
        for (resource, key), each in sorted(paths.items()):
            namespace, _, name = key.rpartition("/")
            alike.setdefault((resource, namespace, tuple(sorted(each))), []).append(name)
        for (resource, namespace, fields), names in alike.items():
            flags = [
                "--to",
                short_name(user) or TO_FILL_IN,
                *(["-n", namespace] if namespace else []),
                *self._policies(states),
            ]
            for start in range(0, len(names), _OBJECTS_A_COMMAND):
                some = names[start : start + _OBJECTS_A_COMMAND]
                # Any other name could be taken for a path or a flag.
                is_plain = all(map(_PLAIN_NAME.fullmatch, some))
                objects = [resource, *some] if is_plain else [f"{resource}/{name}" for name in some]
                yield self.line("fieldkeeper", "assign", *objects, *fields, *flags)

    def _policies(self, states: Sequence[FieldState]) -> list[str]:
        """Only a policy shows how a value is split."""
        has_parts = any(state.owned.whole is not None or state.owned.kind is FieldKind.SPLIT for state in states)
        return [f"--policy={file}" for file in self.files if has_parts and file != "-"]


def _is_plain(pattern: Pattern) -> bool:
    """`spell` does not quote an item's keys."""
    return not any(isinstance(step, ItemWith) for step in pattern)
