"""Whether an UPDATE does nothing to the covered fields but change values that are the writer's own. In doubt, no.

The API server's time to compile an expression grows with the square of its length, so nothing is spelt out twice.
The expression binds these names:

    n, o    the new and the old managedFields entries
    a       those of `n` that `o` lacks, even under another time
    c       the entries of both sides whose claims have moved, which are usually none
    i       the rows of the record's index whose one owner is this user
    f       facts about the writer and the object, worked out once
    m       the name of a map, such as 'labels'
    v, w    that map in the new and in the old object
    k       one of its keys
"""

from collections.abc import Sequence

from webhook.fields.patterns import leading_keys
from webhook.ownership.index import CLAIM, Kind
from webhook.policy.model import SECRETS, Policy
from webhook.policy.resources import is_built_in
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, TRUE, Facts, all_of, any_of, is_respelt, let, negated, text, texts
from webhook.routing.entries import NEW, OLD, claims, has_the_same_claims_in, is_record, records
from webhook.routing.keys import ANNOTATIONS, LABELS, MAX_KEY, Keys, by_map
from webhook.routing.own_keys import OwnKeys
from webhook.routing.requests import SUBRESOURCE
from webhook.routing.rows import below_the_record, key_word, own_rows_in

_BUDGET = 300_000
_KEY_STEPS = 1000
"""One key costs at most this many steps beside its globs and rules, in loops over entries and rows."""
_MAX_OWN_ROWS = 8
_MAX_ENTRIES = 20
_MAX_MOVED = 8
_MAX_MAPS = 8
_MAX_LENGTH = 15_000

_NONE_MOVED = "size(c) == 0"


def needs_no_call(policies: Sequence[Policy], audience: Audience) -> str:
    """/mutate would give such a write no patch, no warning and no audit line."""
    return _owners_write(policies, audience, may_change_record=False)


def needs_no_check(policies: Sequence[Policy], audience: Audience) -> str:
    """Also a write that /mutate would only record, as when the owner takes another manager name. It may fail open."""
    return _owners_write(policies, audience, may_change_record=True)


def _owners_write(policies: Sequence[Policy], audience: Audience, *, may_change_record: bool) -> str:
    tops = sorted({leading_keys(each)[:1] for policy in policies for rule in policy.rules for each in rule.patterns})
    if () in tops or len(tops) > _MAX_MAPS:
        return FALSE
    facts = Facts("f")
    found = (
        OwnKeys(path, policies, audience, facts, may_change_record=may_change_record)
        for path in (LABELS, ANNOTATIONS, *tops)
    )
    maps = [each for each in found if each.rules]
    if all(each.is_hopeless for each in maps):
        return FALSE

    groups = [(above, [each for each in maps if each.path[:-1] == above]) for above in (LABELS[:-1], ())]
    is_typed = is_built_in(audience.resource)
    body = all_of(_only_own_keys(above, group, _BUDGET // len(maps), is_typed) for above, group in groups if group)
    body = facts.around(body)
    if any(policy.record for policy in policies):
        kinds = [Kind.PLAIN, Kind.SOLE] if may_change_record else [Kind.PLAIN]
        body = let("i", own_rows_in(below_the_record("o"), kinds), f"size(i) <= {_MAX_OWN_ROWS} && {body}")
    if may_change_record:
        ordinary = f"{records('n')} == {records('o')}"
    else:
        ordinary = f"size(a) > 0 && !({is_record('a[0]')}) && {_is_one_managers('c')}"
    if audience.resource == SECRETS and ("data",) in tops:  # who applies stringData claims that, and not data
        ordinary += f" && !c.exists(e, {claims('e', ('stringData',))}.hasValue())"
    moved = "size(a) == 0 && size(n) == size(o) ? [] : a + o.filter(e, !(e in n))"
    body = let("c", moved, f"({_NONE_MOVED} || size(c) <= {_MAX_MOVED} && {ordinary}) && {body}")
    if not may_change_record:  # this ends the work early on most writes that will be stripped
        body = f"{_is_one_managers('a')} && {body}"
    body = let("a", f"n.filter(e, !{has_the_same_claims_in('o')})", body)
    body = let("n", NEW, let("o", OLD, f"size(n) <= {_MAX_ENTRIES} && size(o) <= {_MAX_ENTRIES} && {body}"))
    return all_of([f"{SUBRESOURCE} == ''", body]) if len(body) <= _MAX_LENGTH else FALSE


def _is_one_managers(entries: str) -> str:
    return f"{entries}.all(e, e.?manager == a[0].?manager)"


def _only_own_keys(above: Keys, maps: list[OwnKeys], budget: int, is_typed: bool) -> str:
    """Whether each covered key of these maps is left alone, or is on both sides and the writer's own."""
    held = f"{claims('e', above)}[?('f:' + m)]"
    word = key_word(is_in_metadata=bool(above))
    by_user = f"i.exists(r, {word} in r)"
    by_manager = _is_listed_under_its_claim(held, word)
    ways = [
        by_map({each.path: each.if_declared for each in maps}),
        all_of([by_map({each.path: each.if_user_listed for each in maps}), by_user]),
        all_of([by_map({each.path: each.if_manager_listed for each in maps}), by_manager]),
    ]
    own = all_of([any_of(ways), negated(by_map({each.path: each.never for each in maps}))])
    is_scalar = TRUE if above else "type(v[k]) == type(w[k]) && type(v[k]) != map && type(v[k]) != list"
    own = all_of([f"size(k) <= {MAX_KEY}", "k in w", is_scalar, own])
    uncovered = by_map(
        {each.path: FALSE if each.covered.is_all_labels else negated(each.covered.covers()) for each in maps}
    )
    # If no key may be added, the size tells whether one was removed.
    kept = f"w.all(k, {any_of(['k in v', uncovered])})"
    kept = by_map({each.path: "size(v) == size(w)" if each.covered.is_all_labels else kept for each in maps})
    limit = budget // (_KEY_STEPS + max(each.cost for each in maps))
    has_no_floats = is_typed or bool(above)
    is_equal = "v[?k] == w[?k]" if has_no_floats else f"v[?k] == w[?k] && !({is_respelt('v[k]', 'w[k]')})"
    unchanged = f"{is_equal} && !c.exists(e, {held}[?('f:' + k)].hasValue())"
    body = all_of(
        [
            TRUE if above else "type(v) == map && type(w) == map",
            f"size(v) <= {limit} && size(w) <= {limit}",
            # A claim on an atomic map names no key.
            TRUE if above else f"(!c.exists(e, {held}.hasValue()) || n.exists(e, {held}.orValue({{}}) != {{}}))",
            f"v.all(k, {any_of([unchanged, uncovered, own])})",
            kept,
        ]
    )
    new, old = (f"{side}.metadata[?m]" if above else f"dyn({side})[?m]" for side in ("object", "oldObject"))
    body = let("v", f"dyn({new}.orValue({{}}))", let("w", f"dyn({old}.orValue({{}}))", body))
    is_left_alone = f"{_NONE_MOVED} && {new} == {old}"
    if not has_no_floats:
        is_left_alone += f" && !({is_respelt(f'{new}.orValue(null)', f'{old}.orValue(null)')})"
    return f"{texts(each.path[-1] for each in maps)}.all(m, {is_left_alone} || {body})"


def _is_listed_under_its_claim(held: str, word: str) -> str:
    """Whether the index lists `k` under the one name that claims it, before and after, and that the request gives."""
    name = "e.?manager.orValue('')"
    checks = f"r[?3] == optional.of({text(CLAIM)} + {name}) && request.?options.?fieldManager.orValue({name}) == {name}"
    holders = f"(n + c).filter(e, {held}[?('f:' + k)].hasValue())"
    is_the_one_name = let("h", holders, f"size(h) > 0 && ({_NONE_MOVED} || h[0] in n) && h.all(e, {checks})")
    return f"i.exists(r, r[1] == {text(Kind.PLAIN)} && {word} in r && {is_the_one_name})"
