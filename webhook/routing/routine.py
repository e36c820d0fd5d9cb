"""The most common updates, which the conditions settle first and by the shortest way.

Such an update changes no label or annotation, or only a few that the writer owns. Every write waits for each operator
that the API server evaluates, and this takes half as many as the full answer in `owners_write.py`. It never says more
than that one does. The expression binds these names:

    o          the old managedFields entries
    m          the name of a map, such as 'labels'
    v, w       that map in the new and in the old object
    changed    the keys of `w` that have another value in `v`, or none
    r, k       a row of the index that names the writer, and one of those keys
"""

from collections.abc import Sequence

from webhook.ownership.index import CLAIM
from webhook.policy.model import Policy
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, Facts, all_of, let, negated, text, texts
from webhook.routing.entries import NEW, OLD, claims, has_the_same_claims_in
from webhook.routing.keys import ANNOTATIONS, LABELS, MAX_KEY, by_map
from webhook.routing.own_keys import OwnKeys
from webhook.routing.requests import FIELD_MANAGER
from webhook.routing.rows import is_the_record, key_word, one_own_row_lists
from webhook.routing.touched import Covered

_MAX_ENTRIES = 20
_MAX_KEYS = 200
_MAX_LENGTH = 3000
_MAX_RULE_STEPS = 2000
"""With rules that cost more than this for one key, no write is routine."""


def is_routine(policies: Sequence[Policy], audience: Audience) -> str:
    """/mutate would give such a write no patch, no warning and no audit line."""
    if Covered.by(policies).paths or not any(policy.record for policy in policies):
        return FALSE
    facts = Facts("f")
    found = (OwnKeys(path, policies, audience, facts, may_change_record=False) for path in (LABELS, ANNOTATIONS))
    maps = [each for each in found if each.rules]
    if not maps or max(each.cost for each in maps) > _MAX_RULE_STEPS:
        return FALSE
    rules_agree = by_map({each.path: all_of([each.if_manager_listed, negated(each.never)]) for each in maps})
    values = _for_each_map([each.path[-1] for each in maps], facts.around(_are_own_keys(rules_agree)))

    # A record that shares its version with the next entry needs no mending.
    is_in_order = f"size(o) > 1 && {is_the_record('o[0]')} && o[0].?apiVersion == o[1].?apiVersion"
    no_claim_moved = f"size({NEW}) == size(o) && {NEW}.all(e, {has_the_same_claims_in('o')})"
    body = let("o", OLD, all_of([f"size(o) <= {_MAX_ENTRIES}", is_in_order, values, no_claim_moved]))
    return f"(oldObject != null && !has(request.subResource) && {body})" if len(body) <= _MAX_LENGTH else FALSE


def _for_each_map(names: list[str], holds: str) -> str:
    """Whether each map is left alone, or keeps its size and has `changed` keys of which that holds."""
    new, old = (f"{side}.metadata[?m]" for side in ("object", "oldObject"))
    body = let("changed", "w.filter(k, v[?k] != w[?k])", holds)
    body = f"size(v) == size(w) && size(w) <= {_MAX_KEYS} && {body}"
    body = let("v", f"dyn({new}.orValue({{}}))", let("w", f"dyn({old}.orValue({{}}))", body))
    return f"{texts(names)}.all(m, {new} == {old} || {body})"


def _are_own_keys(rules_agree: str) -> str:
    """Whether the index lists the keys for this user, under the name that claims them and that the request gives."""
    is_held = f"{claims('e', ('metadata',))}[?('f:' + m)][?('f:' + k)].hasValue()"
    is_claimed_as_listed = f"o.map(e, {is_held}, {text(CLAIM)} + e.?manager.orValue('')) == [r[3]]"
    is_under_that_name = f"{text(CLAIM)} + {FIELD_MANAGER} in [{text(CLAIM)}, r[3]]"
    checks = all_of([f"size(k) <= {MAX_KEY}", "k in v", is_claimed_as_listed, is_under_that_name, rules_agree])
    return one_own_row_lists("o[0]", key_word(is_in_metadata=True), checks)
