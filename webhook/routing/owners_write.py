"""Whether an UPDATE does nothing to the covered fields but change values that are the writer's own. In doubt, no.

The API server's time to compile an expression grows with the square of its length, so nothing is spelt out twice.
The expression binds these names:

    n, o    the new and the old managedFields entries
    a       those of `n` that `o` lacks
    s       whether they differ from the old ones only in their times, so that no claim has moved
    b       if one has, those of `o` that `n` lacks
    i       what the record's index lists for this user
    f       facts about the writer and the object, worked out once
    m       the name of a map, such as 'labels'
    v, w    that map in the new and in the old object
    t       what the entries whose claims moved hold of it
    k       one of its keys
"""

from collections.abc import Mapping, Sequence

from webhook.fields.patterns import leading_keys
from webhook.ownership.entries import RECORD_KEY
from webhook.ownership.index import BY_MANAGER, BY_USER, IN_METADATA
from webhook.policy.model import SECRETS, Policy
from webhook.routing.audience import SUBRESOURCE, USER, Audience
from webhook.routing.cel import FALSE, TRUE, Facts, all_of, any_of, choice, let, negated, text, texts
from webhook.routing.entries import NEW, OLD, claims, is_record, records
from webhook.routing.keys import ANNOTATIONS, LABELS, MAX_KEY, Keys
from webhook.routing.own_keys import OwnKeys

_BUDGET = 300_000
_KEY_STEPS = 800
"""The most that one key costs, but for globs and rules. Nearly all of it is loops over entries."""
_MAX_ENTRIES = 20
_MAX_MOVED = 4
_MAX_MAPS = 8
_MAX_LENGTH = 15_000

_SAME_CLAIMS = " && ".join(
    f"x.?{name} == e.?{name}" for name in ("manager", "operation", "subresource", "apiVersion", "fieldsV1")
)
# Anyone can add an entry under the record's name with another operation or subresource, and put an index in it.
_RECORD = f"o.filter(e, {is_record('e')} && e.?operation.orValue('') == 'Apply' && !has(e.subresource))[?0]"
_INDEX = (
    f"[{claims(_RECORD, ())}[?{text(RECORD_KEY)}].orValue({{}})]"
    f".map(c, c.map(x, c[x][?({text(BY_USER)} + {USER})])[?0].orValue(optional.none()))[0]"
)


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
    body = all_of(_only_own_keys(above, group, _BUDGET // len(maps)) for above, group in groups if group)
    body = facts.around(body)
    if any(policy.record for policy in policies):
        body = let("i", _INDEX, body)
    if may_change_record:
        ordinary = f"{records('a')} == {records('b')}"
    else:  # this also ends the work early on most writes that will be stripped
        ordinary = f"size(a) > 0 && !({is_record('a[0]')}) && (a + b).all(e, e.?manager == a[0].?manager)"
    if audience.resource == SECRETS and ("data",) in tops:  # who applies stringData claims that, and not data
        ordinary += f" && !(a + b).exists(e, {claims('e', ('stringData',))}.hasValue())"
    body = let("b", "s ? [] : o.filter(e, !(e in n))", f"(s || size(b) <= {_MAX_MOVED} && {ordinary}) && {body}")
    body = let("s", f"size(n) == size(o) && a.all(e, o.exists(x, {_SAME_CLAIMS}))", body)
    body = let("a", "n.filter(e, !(e in o))", f"size(a) <= {_MAX_MOVED} && {body}")
    body = let("n", NEW, let("o", OLD, f"size(n) <= {_MAX_ENTRIES} && size(o) <= {_MAX_ENTRIES} && {body}"))
    return all_of([f"{SUBRESOURCE} == ''", body]) if len(body) <= _MAX_LENGTH else FALSE


def _only_own_keys(above: Keys, maps: list[OwnKeys], budget: int) -> str:
    """Whether each covered key of these maps is left alone, or is on both sides and the writer's own."""
    held = f"{claims('e', above)}[?('f:' + m)]"
    listed = f"[?({text('f:' + IN_METADATA * bool(above))} + m)][?('f:' + k)].hasValue()"
    by_user = f"size(i.orValue({{}})) <= {_MAX_ENTRIES} && i.orValue({{}}).exists(x, i[?x]{listed})"
    by_manager = _is_listed_under_its_claim(held, listed)
    ways = [
        _by_map({each.path: each.if_declared for each in maps}),
        all_of([_by_map({each.path: each.if_user_listed for each in maps}), by_user]),
        all_of([_by_map({each.path: each.if_manager_listed for each in maps}), by_manager]),
    ]
    own = all_of([any_of(ways), negated(_by_map({each.path: each.never for each in maps}))])
    is_scalar = TRUE if above else "type(v[k]) == type(w[k]) && type(v[k]) != map && type(v[k]) != list"
    own = all_of([f"size(k) <= {MAX_KEY}", "k in w", is_scalar, own])
    uncovered = _by_map(
        {each.path: FALSE if each.covered.is_all_labels else negated(each.covered.covers()) for each in maps}
    )
    # If no key may be added, the size tells whether one was removed.
    kept = f"w.all(k, {any_of(['k in v', uncovered])})"
    kept = _by_map({each.path: "size(v) == size(w)" if each.covered.is_all_labels else kept for each in maps})
    limit = budget // (_KEY_STEPS + max(each.cost for each in maps))
    unchanged = "v[?k] == w[?k] && (s || !t.exists(c, ('f:' + k) in c))"
    body = all_of(
        [
            TRUE if above else "type(v) == map && type(w) == map",
            f"size(v) <= {limit} && size(w) <= {limit}",
            # A claim on an atomic map names no key.
            TRUE if above else f"(size(t) == 0 || n.exists(e, {held}.orValue({{}}) != {{}}))",
            f"v.all(k, {any_of([unchanged, uncovered, own])})",
            kept,
        ]
    )
    body = let("t", f"s ? [] : (a + b).map(e, {held}.hasValue(), {held}.value())", body)
    new, old = (f"{side}.metadata[?m]" if above else f"dyn({side})[?m]" for side in ("object", "oldObject"))
    body = let("v", f"dyn({new}.orValue({{}}))", let("w", f"dyn({old}.orValue({{}}))", body))
    return f"{texts(each.path[-1] for each in maps)}.all(m, s && {new} == {old} || {body})"


def _by_map(answers: Mapping[Keys, str]) -> str:
    (_, result), *others = answers.items()
    for path, answer in others:
        result = choice(f"m == {text(path[-1])}", answer, result)
    return result


def _is_listed_under_its_claim(held: str, listed: str) -> str:
    """Whether the index lists `k` under the one name that claims it, before and after, and that the request gives."""
    name = "e.?manager.orValue('')"
    checks = f"i[?({text(BY_MANAGER)} + {name})]{listed} && request.?options.?fieldManager.orValue({name}) == {name}"
    holders = f"(s ? n : n + b).filter(e, {held}[?('f:' + k)].hasValue())"
    return let("h", holders, f"size(h) > 0 && (s || h[0] in n) && h.all(e, {checks})")
