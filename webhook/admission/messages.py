"""What the client is told. A warning has no comma of ours, since Ansible drops any warning that has one."""

from shlex import quote

from webhook.admission.decision import Violation
from webhook.admission.envelope import Envelope
from webhook.admission.field_decision import Outcome
from webhook.admission.way_out import Obstacle
from webhook.ownership.owners import Role, describe
from webhook.policy.model import NAMESPACES
from webhook.policy.reasons import UNTRACKED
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


def warnings(violations: list[Violation], envelope: Envelope) -> list[str]:
    groups = _alike([violation for violation in violations if violation.outcome in _FATES])
    lines: list[str] = []
    room = _MAX_WARNINGS
    for group in groups[:_MAX_SHOWN]:
        line = f"fieldkeeper: {_sentence(group, envelope)}"[:_MAX_WARNINGS]
        room -= len(line)
        if room < 0:
            break
        lines.append(line)
    if rest := sum(map(len, groups[len(lines) :])):
        lines.append(f"fieldkeeper: and {rest} more fields; see its audit log")
    return lines


def refusal(violations: list[Violation], envelope: Envelope) -> str:
    groups = _alike([violation for violation in violations if violation.outcome is Outcome.DENIED])
    sentences = [_sentence(group, envelope) for group in groups[:_MAX_SHOWN]]
    if rest := sum(map(len, groups[_MAX_SHOWN:])):
        sentences.append(f"And {rest} more fields; see the audit log.")
    return ". ".join(sentences)


def _alike(violations: list[Violation]) -> list[list[Violation]]:
    """Groups the violations of which the same is to be said."""
    groups: dict[object, list[Violation]] = {}
    for each in violations:
        key = each.policy, each.outcome, each.obstacle, each.owners, each.note, each.message
        groups.setdefault(key, []).append(each)
    return list(groups.values())


def _sentence(group: list[Violation], envelope: Envelope) -> str:
    """Names the fields, their fate, the policy, its message, the owner and the way out, on one line."""
    first = group[0]
    paths = list(dict.fromkeys([violation.path for violation in group]))
    several = len(paths) > 1
    shown = [paths[0] if len(paths[0]) <= _MAX_PATH else paths[0][:_MAX_PATH] + "..."]
    while len(shown) < min(len(paths), _MAX_SHOWN) and sum(map(len, paths[: len(shown) + 1])) <= _MAX_PATH:
        shown.append(paths[len(shown)])
    more = f" and {len(paths) - len(shown)} more fields" if len(paths) > len(shown) else ""
    noun = _NOUNS[first.change] if all(violation.change == first.change for violation in group) else "change"
    note = f" ({first.note})" if first.note else ""
    why, way_out = _reason(first, several, " ".join(map(quote, paths)) if shown == paths else "PATH...", envelope)
    message = first.message if first.message.endswith((".", "!", "?")) or not first.message else f"{first.message}."
    # The way out comes last, so that its command can be copied to the end of the line.
    rest = " ".join(filter(None, [message, way_out]))
    return printable(
        f"{' and '.join(shown)}{more}: your {noun}{'s' * several} {_FATES[first.outcome][several]} "
        f"by policy {first.policy}{note}: {why}{'. ' if rest else ''}{rest}"
    )


def _reason(violation: Violation, several: bool, paths: str, envelope: Envelope) -> tuple[str, str]:
    """Returns why the writer is stopped, and the one way out that fits."""
    it, subject = ("them", "each") if several else ("it", "it")
    rightful = [owner for owner in violation.owners if owner.role in (Role.OWNER, Role.UNRESTRICTED)]
    owners = describe(tuple(rightful) or violation.owners, " and ")
    target = envelope.target
    where = f" -n {target.namespace}" if target.namespace and target.resource != NAMESPACES else ""
    arguments = f"{quote(f'{target.resource}/{target.name}')}{where} {paths}"
    take_over = f"To take {it} over you must first run: fieldkeeper"
    match violation.obstacle:
        case Obstacle.OWNED:
            return f"{subject} belongs to {owners}", f"{take_over} release {arguments}"
        case Obstacle.TOGETHER:
            return f"{subject} goes together with another field that was stripped", ""
        case Obstacle.BOOKKEEPING:
            return f"{subject} is bookkeeping that your write left out", "You need do nothing"
        case Obstacle.DECLARED:
            return f"only {owners} may write {it}", f"To write {it} you must be added to the rule's owners"
        case Obstacle.READ_ONLY:
            return f"{subject} is read-only", f"To write {it} you must be added to the policy's exempt"
        case Obstacle.KEPT_HOT_FIX:
            why = f"the hot fix by {owners} is kept"
            return why, f"When it is no longer needed run: fieldkeeper release {arguments}"
        case Obstacle.STALE_VALUE:
            why = f"a hot fix by {describe(violation.owners[:1])} replaced what you sent"
            return why, "Read the object again. A new value will be accepted"
        case Obstacle.REMOVED:
            why = f"{subject} was removed a short while ago and only {owners} may put {it} back yet"
            return why, f"{take_over} release {arguments}"
        case Obstacle.UNTRACKED:
            return UNTRACKED, f"To remove {it} you must be added to the rule's owners"
        case Obstacle.NAMELESS:
            why = f"{subject} belongs to {owners} and your request names no field manager"
            return why, "If that is you then send the fieldManager option"
        case Obstacle.CONTESTED:
            user = quote(envelope.request.user_info.username)
            return f"{subject} is contested between {owners}", f"{take_over} assign {arguments} --to {user}"
