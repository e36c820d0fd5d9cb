"""Who may write the key `k`, and whether the writer is surely none of them. Each part errs only towards no proof.

The parts speak of a `row`, which is a list of words as in the record's index. An empty row says that nothing is known.
"""

from collections.abc import Sequence

from webhook.ownership import index
from webhook.ownership.entries import KEPT, NOBODY
from webhook.ownership.managers import CONTROL_PLANE, NAMES_ITSELF, PROGRAMS, RESTORE_TOOLS
from webhook.policy.model import Policy
from webhook.routing.audience import USER, Audience
from webhook.routing.cel import Facts, all_of, any_of, choice, let, matches, negated, text, texts
from webhook.routing.entries import OLD, is_record
from webhook.routing.proof.maps import Maps
from webhook.routing.rows import WRITERS_WORD

UNKNOWN = "[]"
DECLARED = "['declared']"
"""The row of a key that a rule gives to others. Neither the record nor the claims count then."""
CLAIMANTS = texts([index.Kind.REST])
"""The row of a key that belongs to whoever claims it."""

_IS_DECLARED = "'declared' in row"
_IS_UNLISTED = f"{text(index.Kind.REST)} in row"
_MAX_NAMES = 6
_MAX_TREE_USERS = 8
_MAX_TREE_MANAGERS = 4
_SURELY_A_WORD = "^[-A-Za-z0-9:@._/#|+=,]+$"


def recorded_row(maps: Maps) -> str:
    """Returns the row that lists the key, or else the last row. It reads `rows`, and the map `below` that has them."""
    listed = f"rows.filter(r, {maps.word} in r)[?0]"
    last = f"rows.filter(r, r[1] == {text(index.Kind.REST)})[?0].orValue({UNKNOWN})"
    with_no_rows = choice(f"{OLD}.exists(e, {is_record('e')})", _row_in_the_tree(maps), CLAIMANTS)
    return f"{listed}.orValue({choice('size(rows) > 0', last, with_no_rows)})"


def _row_in_the_tree(maps: Maps) -> str:
    """Returns the same from the tree that 0.2.0 wrote for an index. That lists only keys with one sure owner."""
    lists_it = f"below[u][c][?{maps.node}][?('f:' + k)].hasValue()"
    is_owner = f"u.startsWith({text(index.TREE_USER)}) && size(below[u]) <= {_MAX_TREE_MANAGERS}"
    user = f"u.replace({text(index.TREE_USER)}, {text(index.USER)}, 1)"
    claim = f"c.replace({text(index.TREE_MANAGER)}, {text(index.CLAIM)}, 1)"
    row = f"[{user}] + below[u].map(c, {lists_it}, {claim})"
    found = f"below.map(u, size(u) <= {index.MAX_ROW_LENGTH} && {is_owner}, {row}).filter(r, size(r) > 1)"
    return choice(f"size(below) <= {_MAX_TREE_USERS}", f"{found}[?0].orValue({UNKNOWN})", UNKNOWN)


def leaves_out_the_user() -> str:
    """Whether the row says who holds the key, and the writer's user is not among them."""
    may_be_unspelt = f"{text(index.USER + index.UNSPELT)} in row && !{USER}.matches({text(_SURELY_A_WORD)})"
    return f"size(row) > 0 && !({WRITERS_WORD} in row) && !({may_be_unspelt})"


def may_have_a_teammate(policies: Sequence[Policy]) -> str:
    """Whether the row may name a user that is in one team with the writer."""
    terms = []
    for members in {tuple(member.glob for member in team.members) for policy in policies for team in policy.teams}:
        words = [index.USER + glob for glob in (*members, index.UNSPELT)]
        terms.append(all_of([matches(USER, members), f"row.exists(x, {matches('x', words)})"]))
    return any_of(sorted(terms))


def may_be_the_control_planes(audience: Audience) -> str:
    """Whether the control plane may have written the key. A writer that leaves such a key out never knew of it."""
    users = matches("x", [index.USER + glob for glob in audience.catalog.control_plane])
    return f"(before.exists(x, x in {texts(CONTROL_PLANE)}) || row.exists(x, {users}))"


def passes_under_no_name(policies: Sequence[Policy], audience: Audience, facts: Facts) -> str:
    """Whether the key has an owner, and no manager name lets the writer pass for one.

    The names that may pass are those of the row, and those of claims that the record has not seen.
    """
    read_as = f"before.map(x, x.startsWith({text(KEPT)}) ? x.substring({len(KEPT)}) : x)"
    claimants = f"{read_as}.filter(x, !(x in {texts([*NOBODY, *RESTORE_TOOLS])}))"
    lent = f"row.map(x, x.startsWith({text(index.NAME)}), x.substring({len(index.NAME)}))"
    unseen = f"claimants.filter(x, !(({text(index.CLAIM)} + x) in row))"
    rules_out_the_names = all_of(
        [
            f"size(names) <= {_MAX_NAMES} && !({text(index.UNSPELT)} in names)",
            # A write that shows no name gets the benefit of the doubt, but not for a program that always sends one.
            f"(size(signed) > 0 || names.all(x, {matches('x', NAMES_ITSELF)}))",
            let(
                "possible", "size(signed) > 0 ? signed : n.map(e, e.?manager.orValue(''))", negated(_is_same_program())
            ),
            negated(_may_be_behind_a_name(policies, audience, facts)),
        ]
    )
    has_an_owner = f"(size(claimants) > 0 || !({_IS_UNLISTED}))"
    by_names = let("names", f"{lent} + {unseen}", f"size(names) == 0 || {rules_out_the_names}")
    return any_of([_IS_DECLARED, let("claimants", claimants, f"{has_an_owner} && {by_names}")])


def _is_same_program() -> str:
    """Whether one of the writer's `possible` names is among the `names`, or belongs to the same program as one."""
    terms = ["sets.intersects(possible, names)"]
    for globs in PROGRAMS:
        if len(globs) > 1 or "*" in globs[0]:
            terms.append(f"[names, possible].all(l, l.exists(x, {matches('x', globs)}))")
    return any_of(terms)


def _may_be_behind_a_name(policies: Sequence[Policy], audience: Audience, facts: Facts) -> str:
    """Whether a policy's `managers` says that the writer is behind one of the `names`."""
    return any_of(
        all_of([facts.of(audience.may_be_one_of(entry.writers)), f"names.exists(x, {matches('x', entry.names)})"])
        for policy in policies
        for entry in policy.managers
    )
