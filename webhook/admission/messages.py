"""What the client is told. A warning has no comma of ours, since Ansible drops any warning that has one."""

from shlex import quote

from webhook.admission.decision import Violation
from webhook.admission.field_decision import Outcome
from webhook.ownership.owners import describe
from webhook.policy.catalog import Target
from webhook.policy.model import NAMESPACES
from webhook.policy.steps import Basis
from webhook.text import printable

_MAX_SHOWN = 10
_MAX_WARNINGS = 3500
"""Characters in all. Past 4,096 the API server cuts each warning to 256."""
_MAX_PATH = 400

_NOUNS = {"added": "addition", "changed": "change", "removed": "removal", "claimed": "claim"}
_FATES = {
    Outcome.WARNED: ("was let through", "were let through"),
    Outcome.REPAIRED: ("was undone", "were undone"),
    Outcome.STRIPPED: ("was stripped", "were stripped"),
    Outcome.DENIED: ("is refused", "are refused"),
}


def warnings(violations: list[Violation], target: Target) -> list[str]:
    groups = _alike([violation for violation in violations if violation.outcome in _FATES])
    lines: list[str] = []
    room = _MAX_WARNINGS
    for group in groups[:_MAX_SHOWN]:
        line = f"fieldkeeper: {_sentence(group, target)}"[:_MAX_WARNINGS]
        room -= len(line)
        if room < 0:
            break
        lines.append(line)
    if rest := sum(map(len, groups[len(lines) :])):
        lines.append(f"fieldkeeper: and {rest} more fields; see its audit log")
    return lines


def refusal(violations: list[Violation], target: Target) -> str:
    groups = _alike([violation for violation in violations if violation.outcome is Outcome.DENIED])
    sentences = [_sentence(group, target) for group in groups[:_MAX_SHOWN]]
    if rest := sum(map(len, groups[_MAX_SHOWN:])):
        sentences.append(f"And {rest} more fields; see the audit log.")
    return ". ".join(sentences)


def _alike(violations: list[Violation]) -> list[list[Violation]]:
    """Those of which the same is to be said."""
    groups: dict[object, list[Violation]] = {}
    for each in violations:
        key = each.policy, each.outcome, each.basis, each.owners, each.note, each.message
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def _sentence(group: list[Violation], target: Target) -> str:
    """The fields, their fate, the policy, its message, the owner and the way out, on one line."""
    first, paths = group[0], list(dict.fromkeys([violation.path for violation in group]))
    several = len(paths) > 1
    shown = [paths[0] if len(paths[0]) <= _MAX_PATH else paths[0][:_MAX_PATH] + "..."]
    while len(shown) < min(len(paths), _MAX_SHOWN) and sum(map(len, paths[: len(shown) + 1])) <= _MAX_PATH:
        shown.append(paths[len(shown)])
    more = f" and {len(paths) - len(shown)} more fields" if len(paths) > len(shown) else ""
    noun = _NOUNS[first.change] if all(violation.change == first.change for violation in group) else "change"
    note = f" ({first.note})" if first.note else ""
    why, way_out = _reason(first, several, " ".join(map(quote, paths)) if shown == paths else "PATH...", target)
    message = first.message if first.message.endswith((".", "!", "?")) or not first.message else f"{first.message}."
    # The way out comes last, so that its command can be copied to the end of the line.
    rest = " ".join(filter(None, [message, way_out]))
    return printable(
        f"{' and '.join(shown)}{more}: your {noun}{'s' * several} {_FATES[first.outcome][several]} "
        f"by policy {first.policy}{note}: {why}{'. ' if rest else ''}{rest}"
    )


def _reason(violation: Violation, several: bool, paths: str, target: Target) -> tuple[str, str]:
    it, subject = ("them", "each") if several else ("it", "it")
    owners = describe(violation.owners, " and ")
    if violation.basis is Basis.TOGETHER:
        return f"{subject} goes together with another field that was stripped", ""
    if violation.basis is Basis.DECLARED:
        why = f"only {owners} may write {it}" if owners else f"{subject} is read-only"
        return why, "A release cannot change that: edit the policy's owners or exempt"
    why = f"{subject} belongs to {owners}"
    where = f" -n {target.namespace}" if target.namespace and target.resource != NAMESPACES else ""
    arguments = f"{quote(f'{target.resource}/{target.name}')}{where} {paths}"
    release = f"To take {it} over you must first run: fieldkeeper release {arguments}"
    if violation.basis is Basis.ADDED:
        return f"{subject} was removed a short while ago and only {owners} may put {it} back yet", release
    return why, f"Use fieldkeeper assign to name another owner. {release}"
