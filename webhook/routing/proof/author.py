"""Whether the writer itself changed a key, and under which name. Each part errs only towards no proof.

An earlier webhook may have edited the object, and a pod blames that on nobody. The API server moves the claims on all
that the writer changes before any webhook runs, so the claims tell the two apart. `ownership/writer.py` has the pod's
side of this.
"""

from webhook.ownership.entries import ANCIENT, NOBODY
from webhook.routing.cel import all_of, any_of, choice, let, text, texts
from webhook.routing.proof.maps import Maps
from webhook.routing.requests import FIELD_MANAGER

_COULD_WRITE = (
    f"e.?operation.orValue('') == 'Update' && !has(e.subresource) && !(e.?manager.orValue('') in {texts(NOBODY)})"
)


def claimants(entries: str, maps: Maps) -> str:
    """Returns the manager names of those entries that claim the key `k`."""
    return f"{entries}.map(e, {maps.is_claimed_by('e')}, e.?manager.orValue(''))"


def is_the_writers_change() -> str:
    """Whether a pod would put the change of the key `k` down to the writer."""
    # Past ten entries the API server merges the oldest ones, which moves claims that the writer never touched.
    is_unmerged = f"!({text(ANCIENT)} in after)"
    claims_moved = "!sets.equivalent(before, after)"
    claims_stayed = choice("k in new", _held_the_claim_already(), "size(after) == 0")
    return all_of([is_unmerged, any_of(["size(n) == 0", claims_moved, claims_stayed])])


def _held_the_claim_already() -> str:
    """Whether the writer used the very name that claims the key.

    If the request does not give the name, the claimant's entry has to be the only one that the write can have stamped.
    Times are in whole seconds, so where nothing differs at all, that is the newest entry.
    """
    others_stand = "n.all(x, x == e || x.?manager != e.?manager && x in o)"
    is_newest = "n.all(x, x.?operation != e.?operation || x.?time.orValue('') <= e.?time.orValue(''))"
    is_stamped = choice("n == o", is_newest, f"!{_has_its_old_time('e')}")
    shows_it = f"n.exists(e, [e.?manager.orValue('')] == after && {_COULD_WRITE} && {others_stand} && {is_stamped})"
    return choice(f"{FIELD_MANAGER} != ''", f"{FIELD_MANAGER} in after", shows_it)


def signature(maps: Maps, is_covered: str, max_keys: int) -> str:
    """Returns a list with the manager name that a pod would see in this write, or an empty one if that is not sure.

    A request need not give a name. Then it is that of the one entry that claims the covered keys that were set.
    """
    written = "new.filter(k, new[?k] != old[?k])"
    is_written = all_of([is_covered, maps.is_claimed_by("e")])
    holding = f"[{written}].map(keys, size(keys) <= {max_keys} ? n.filter(e, keys.exists(k, {is_written})) : [])[0]"
    is_alone = f"size(h) == 1 && {let('e', 'h[0]', f'{_COULD_WRITE} && {_no_other_is_stamped()}')}"
    inferred = f"[{holding}].map(h, {is_alone}, h[0].?manager.orValue(''))"
    return choice(f"{FIELD_MANAGER} != ''", f"[{FIELD_MANAGER}]", inferred)


def _no_other_is_stamped() -> str:
    return f"n.all(x, x == e || {_has_its_old_time('x')})"


def _has_its_old_time(entry: str) -> str:
    return f"o.exists(y, y.?manager == {entry}.?manager && y.?time == {entry}.?time)"
