"""Puts the parts together. A write is provably foreign if it changes one key of which all of this holds:

1. A policy under `Protect` matches the object, restricts the writer and covers the key (`rules.py`).
2. Something says who holds the key: a rule, the record's index, or the claims (`rules.py`, `holders.py`).
3. The writer is none of them by its user, its team or its manager name (`holders.py`).
4. The change is the writer's own, and not another webhook's (`author.py`).

So is a stale PUT that would undo an assignment (`assignments.py`).

A condition that fails or runs out of steps refuses the write. So every loop is bounded, and past a bound there is no
proof. The parts share these names:

    f                facts about the writer and the object, worked out once
    m                the name of a map, such as 'labels'
    new, old         that map in the two objects
    below, rows      what is below the stored record's key, and the rows of the index there
    n, o             the new and the old managedFields entries
    signed           the writer's manager name in a list, which is empty if the name is not sure
    k, row           a key that the write changes, and the words that say who holds it
    before, after    the names of the managers that claim the key in the two objects
"""

from collections.abc import Iterator, Sequence

from webhook.ownership.index import MAX_ROW_LENGTH, MAX_WORDS
from webhook.policy.model import NAMESPACES, SECRETS, Policy
from webhook.policy.resources import is_built_in, is_cluster_scoped
from webhook.routing.audience import Audience
from webhook.routing.cel import FALSE, TRUE, Facts, all_of, any_of, choice, glob_cost, let, may_overlap, negated, texts
from webhook.routing.entries import NEW, OLD, claims
from webhook.routing.keys import MAX_KEY, by_map
from webhook.routing.proof import author, holders
from webhook.routing.proof.assignments import undoes_an_assignment
from webhook.routing.proof.maps import Maps, maps_covered_by
from webhook.routing.proof.rules import KeyRules
from webhook.routing.requests import IS_CREATE, IS_CURRENT, IS_DELETING
from webhook.routing.rows import below_the_record, is_the_record, one_own_row_lists, rows_in

MAX_ENTRIES = 30
MAX_MAP_SIZE = 1000
_MAX_SUSPECTS = 6
"""One foreign key is proof enough, so only this many of a map's keys that may be foreign are examined to the end."""
_BUDGET = 500_000
"""The loops over changed keys may take this many of an expression's 1,000,000 steps."""
_KEY_STEPS = 3000
"""A changed key costs at most this many steps beside its rules: for the search of the index, and of the entries."""
_MIN_KEYS = 8
_MAX_LENGTH = 60_000
_MAX_POLICIES = 200


def proofs(protecting: Sequence[Policy], audience: Audience) -> Iterator[tuple[str, Sequence[Policy]]]:
    """Yields expressions, each with as many of these policies as it has room for, by which it proves a write foreign.

    Their webhooks must take only the namespaces that the policies select, and no subresource.
    """
    pending = list(protecting)
    count = min(len(pending), _MAX_POLICIES)
    while pending and count:
        chosen = pending[:count]
        proof = Proof(chosen, _rivals(chosen, audience), audience)
        expression = proof.whole()
        if len(expression) > _MAX_LENGTH or proof.max_keys < _MIN_KEYS:
            count = count * 2 // 3
            continue
        del pending[:count]
        if expression != FALSE:
            yield expression, chosen


def _rivals(chosen: Sequence[Policy], audience: Audience) -> list[Policy]:
    """Returns the policies that may match an object which one of the chosen ones matches."""
    names = _globs([policy.match.names for policy in chosen])
    namespaces = _globs([policy.match.namespaces for policy in chosen])
    resource = audience.resource
    if resource != NAMESPACES and (is_cluster_scoped(resource) or not is_built_in(resource)):
        # An object that has no namespace matches whatever `namespaces` says.
        namespaces = None
    return [
        policy
        for policy in audience.policies
        if _may_meet(policy.match.names, names) and _may_meet(policy.match.namespaces, namespaces)
    ]


def _globs(filters: Sequence[Sequence[str]]) -> set[str] | None:
    """Returns all the globs of these filters, or None if one of them is empty and so takes everything."""
    return {glob for globs in filters for glob in globs} if all(filters) else None


def _may_meet(globs: Sequence[str], others: set[str] | None) -> bool:
    return not globs or others is None or any(may_overlap(a, b) for a in globs for b in others)


class Proof:
    """The proof by the `protecting` policies. `others` are those that may match the same objects."""

    def __init__(self, protecting: Sequence[Policy], others: Sequence[Policy], audience: Audience) -> None:
        self._protecting = protecting
        self._audience = audience
        self._facts = Facts("f")
        paths = maps_covered_by(protecting, audience.resource)
        self.maps = Maps(paths)
        self._rules = {path: KeyRules(path, protecting, others, audience, self._facts) for path in paths}
        self._is_in_doubt = {path: rules.is_in_doubt() for path, rules in self._rules.items()}
        self._is_covered = {path: rules.is_covered() for path, rules in self._rules.items()}
        self._is_declared = {path: rules.is_declared_anothers() for path, rules in self._rules.items()}
        self._on_create = {path: rules.is_kept_from_its_creator() for path, rules in self._rules.items()}
        self._by_record = {path: rules.goes_by_the_record() for path, rules in self._rules.items()}
        self._by_claims = {path: rules.goes_by_the_claims() for path, rules in self._rules.items()}

    @property
    def max_keys(self) -> int:
        """A write that changes more keys of one map than this has no proof in that map."""
        rules_cost = max((rules.cost for rules in self._rules.values()), default=0)
        per_key = _KEY_STEPS + rules_cost
        per_map = _BUDGET // max(len(self.maps.paths), 1) - _MAX_SUSPECTS * self._names_cost()
        return per_map // per_key

    def whole(self) -> str:
        if not self.maps.paths:
            return FALSE
        if not any(policy.has_on_create for policy in self._protecting):  # the webhook then takes no create
            return self._update()
        return choice(IS_CREATE, self._create(), self._update())

    def _update(self) -> str:
        changed = "old.filter(k, new[?k] != old[?k])"
        if any_of(self._is_declared.values()) != FALSE:  # only a rule can keep a writer from adding a key
            changed += " + new.filter(k, !(k in old))"
        found = f"changed.map(k, {{'key': dyn(k), 'row': dyn({self.row()})}})"
        suspects = f"{found}.filter(s, {let('row', 's.row', holders.leaves_out_the_user())})"
        is_foreign = let("k", "suspects[i].key", let("row", "suspects[i].row", self.about_the_key(self.is_foreign())))
        some_is_foreign = f"{list(range(_MAX_SUSPECTS))}.exists(i, i < size(suspects) && {is_foreign})"

        body = let("suspects", suspects, f"size(suspects) > 0 && {self.about_the_entries(some_is_foreign)}")
        body = all_of([negated(self._are_listed_as_the_writers()), self.about_the_record(body)])
        body = let("changed", changed, f"size(changed) <= {self.max_keys} && {body}")
        is_small = f"size(new) <= {MAX_MAP_SIZE} && size(old) <= {MAX_MAP_SIZE}"
        has_few_entries = f"size({OLD}) <= {MAX_ENTRIES}"
        body = self.about_a_map(f"new != old && {is_small} && {has_few_entries} && {body}")
        if any(policy.record for policy in self._protecting):
            body = any_of([body, undoes_an_assignment(MAX_ENTRIES)])
        return all_of([self.applies(), body, IS_CURRENT, negated(IS_DELETING)])

    def _are_listed_as_the_writers(self) -> str:
        """Whether a quick look at the index clears all the `changed` keys, as it does for most writes."""
        if any_of(self._by_record.values()) == FALSE or any_of(self._by_claims.values()) != FALSE:
            return FALSE
        is_undeclared = all_of([f"size(k) <= {MAX_KEY}", negated(by_map(self._is_declared))])
        is_listed = one_own_row_lists("e", self.maps.word, is_undeclared)
        return f"{OLD}.exists(e, {is_the_record('e')} && {is_listed})"

    def _create(self) -> str:
        """A key that no entry claims was added by another webhook."""
        if any_of(self._on_create.values()) == FALSE:
            return FALSE
        is_guarded = by_map({path: all_of([self._is_sure(path), found]) for path, found in self._on_create.items()})
        is_claimed = f"{NEW}.exists(e, {self.maps.is_claimed_by('e')})"
        sets_one = f"size(new) <= {self.max_keys} && new.exists(k, {all_of([is_guarded, is_claimed])})"
        body = self._facts.around(f"{self._map_names}.exists(m, {let('new', self.maps.of('object'), sets_one)})")
        # A Namespace is matched by its name, which is not known yet if it is generated.
        has_name = "request.?name.orValue('') != ''" if self._audience.resource == NAMESPACES else TRUE
        return all_of([self.applies(), has_name, f"size({NEW}) <= {MAX_ENTRIES}", body])

    def applies(self) -> str:
        """Whether a protecting policy surely matches the object and restricts the writer."""
        return self._audience.surely_restricts(self._protecting)

    def row(self) -> str:
        """Returns the words that say who holds the key `k`."""
        recorded = holders.recorded_row(self.maps)
        by_claims = choice(by_map(self._by_claims), holders.CLAIMANTS, holders.UNKNOWN)
        observed = choice("k in old", choice(by_map(self._by_record), recorded, by_claims), holders.UNKNOWN)
        is_sure = by_map({path: self._is_sure(path) for path in self.maps.paths})
        return choice(is_sure, choice(by_map(self._is_declared), holders.DECLARED, observed), holders.UNKNOWN)

    def is_foreign(self) -> str:
        """Whether a pod would stop the change of a key whose row leaves out the writer's user."""
        return all_of(
            [
                author.is_the_writers_change(),
                negated(f"!(k in new) && {holders.may_be_the_control_planes(self._audience)}"),
                negated(holders.may_have_a_teammate(self._protecting)),
                self.passes_under_no_name(),
            ]
        )

    def passes_under_no_name(self) -> str:
        return holders.passes_under_no_name(self._protecting, self._audience, self._facts)

    def about_a_map(self, body: str) -> str:
        """Whether `body` holds for some map. It binds `f`, `m`, `new` and `old`."""
        body = let("new", self.maps.of("object"), let("old", self.maps.of("oldObject"), body))
        return self._facts.around(f"{self._map_names}.exists(m, {body})")

    def about_the_record(self, body: str) -> str:
        """Binds `below` and `rows`."""
        if any_of(self._by_record.values()) == FALSE:
            return body
        return let("below", below_the_record(OLD), let("rows", rows_in("below"), body))

    def about_the_entries(self, body: str) -> str:
        """Binds `n`, `o` and `signed`."""
        is_covered = all_of([f"size(k) <= {MAX_KEY}", by_map(self._is_covered)])
        body = let("signed", author.signature(self.maps, is_covered, self.max_keys), body)
        if self._audience.resource == SECRETS:  # whoever applies stringData claims that, and not data
            body = f"(m != 'data' || !(n + o).exists(e, {claims('e', ('stringData',))}.hasValue())) && {body}"
        return let("n", NEW, let("o", OLD, f"size(n) <= {MAX_ENTRIES} && {body}"))

    def about_the_key(self, body: str) -> str:
        """Binds `before` and `after`."""
        return let("before", author.claimants("o", self.maps), let("after", author.claimants("n", self.maps), body))

    @property
    def _map_names(self) -> str:
        return texts(path[-1] for path in self.maps.paths)

    def _is_sure(self, path: tuple[str, ...]) -> str:
        return all_of([f"size(k) <= {MAX_KEY}", negated(self._is_in_doubt[path])])

    def _names_cost(self) -> int:
        """Returns the most steps that it takes to match a row's words against teams, managers and the control plane."""
        globs = set(self._audience.catalog.control_plane)
        for policy in self._protecting:
            globs.update(member.glob for team in policy.teams for member in team.members)
            globs.update(name for entry in policy.managers for name in entry.names)
        return glob_cost(globs, MAX_ROW_LENGTH) + MAX_WORDS * 3 * len(globs)
