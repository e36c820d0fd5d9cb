"""Judges a unit's fields together when a write gives the unit another form, or removes it.

The owner of the old form may drop what others put beside it, unless a rule declares other owners. The fields of the
new form are not free, as added fields are: they belong to whoever owned the fields that they replace.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from webhook.admission.field_decision import FieldDecision, FieldDecisions
from webhook.admission.write import Write
from webhook.fields.builtin import CONSTRAINTS
from webhook.fields.constraints import Switch
from webhook.fields.paths import Path, is_item
from webhook.fields.places import Finder
from webhook.fields.values import MISSING
from webhook.ownership.entries import names
from webhook.ownership.owners import current_ownership
from webhook.policy import steps
from webhook.policy.field_rule import Attempt, Field, Verb, by_ownership
from webhook.policy.model import Policy
from webhook.policy.steps import Access, Basis, PolicyDecision

_BY_OWNERSHIP = Basis.RECORDED, Basis.OBSERVED, Basis.UNATTRIBUTED


def judge_units(write: Write, judged: FieldDecisions, now: float) -> FieldDecisions:
    """Returns the fields with their policies' decisions, amended where a unit changes its form."""
    if write.covers_only_metadata or not any(map(_may_be_in_a_switch, judged.values())):
        return judged
    units = _Units(write, judged, now)
    for switch in _switches(write):
        units.amend(switch)
    return judged | units.changed


def _may_be_in_a_switch(field: FieldDecision) -> bool:
    change = field.change
    in_metadata = change.path[:1] == ("f:metadata",)
    return not in_metadata and change.differs and (change.old is MISSING or not field.may_change)


def _switches(write: Write) -> Iterator[Switch]:
    """Finds each unit that changes its form. The paths start at the top of the object."""
    in_old = Finder(write.changes.old)
    in_new = Finder(write.changes.new)
    for place, constraints in CONSTRAINTS.get(str(write.envelope.resource), {}).items():
        for at, old in in_old(place).items():
            new = in_new(place).get(at, MISSING)
            if old != new and not (new is MISSING and at and is_item(at[-1])):  # an item is its own owner's to remove
                for switch in filter(None, [constraint.switch(old, new) for constraint in constraints]):
                    yield Switch(*([at + path for path in paths] for paths in switch))


class _Units:
    def __init__(self, write: Write, judged: FieldDecisions, now: float) -> None:
        self.write = write
        self.now = now
        self.judged = _by_prefix(field for field in judged.values() if field.change.differs and not field.discarded)
        self.changed: FieldDecisions = {}

    def amend(self, switch: Switch) -> None:
        dropped = [field for field in self._under(switch.dropped) if not field.may_change]
        replacing = self._under(switch.replacing)
        heads = self._heads(switch.heads) if dropped or replacing else []
        for field in dropped:
            self.changed[field.change] = replace(
                field, by_policy=[self._waived(d, field, heads) for d in field.by_policy]
            )
        if owned := next((head for head in heads if head.prior.owners), None):
            for field in replacing:
                by_policy = [self._inherited(each, owned) for each in field.by_policy]
                self.changed[field.change] = replace(field, prior=owned.prior, by_policy=by_policy)

    def _under(self, paths: list[Path]) -> list[FieldDecision]:
        return [self.changed.get(field.change, field) for path in paths for field in self.judged.get(path, ())]

    def _heads(self, paths: list[Path]) -> list[FieldDecision]:
        """A head that no rule covers is not in the record, so its claims alone show its owner."""
        covered = {field.change.path: field for field in self._under(paths) if field.whole is None}
        every = [field for path in paths for field in self._all.get(path, ()) if field.change.old is not MISSING]
        return [covered.get(field.change.path, field) for field in every]

    @cached_property
    def _all(self) -> dict[Path, list[FieldDecision]]:
        changes = self.write.compared_with(self.write.changes.new).fields()
        return _by_prefix(FieldDecision(c, "", current_ownership(None, c.before)) for c in changes if c.differs)

    def _on_head(self, policy: Policy, head: FieldDecision) -> PolicyDecision:
        if found := [each for each in head.by_policy if each.policy is policy]:
            return steps.gravest(found)
        writer = self.write.writer
        claimants = names(head.change.after)
        if writer.manager is None and len(claimants) == 1:  # whoever changes a value takes the claim on it
            writer = replace(writer, manager=claimants[0])
        stored = Field(head.change.path, {}, head.prior, head.change.before)
        return by_ownership(policy, None, stored, Attempt(writer, Verb.CHANGE), self.now)

    def _waived(self, decision: PolicyDecision, field: FieldDecision, heads: list[FieldDecision]) -> PolicyDecision:
        if decision.access is Access.ALLOWED or (decision.basis is Basis.DECLARED and not field.is_unclaimed):
            return decision
        on_heads = [self._on_head(decision.policy, head) for head in heads]
        if not any(each.shows_an_owner for each in on_heads):
            return decision
        worst = steps.gravest(on_heads)
        if worst.access in (Access.VIOLATION, Access.EXEMPTED):
            return decision
        if worst.access is Access.UNATTRIBUTED:
            return min(decision, replace(worst, rule=decision.rule), key=lambda each: each.access)
        return PolicyDecision(Access.ALLOWED, Basis.ITEM, decision.policy, decision.rule)

    def _inherited(self, decision: PolicyDecision, head: FieldDecision) -> PolicyDecision:
        if decision.basis is not Basis.ADDED:
            return decision
        on_head = self._on_head(decision.policy, head)
        return replace(on_head, rule=decision.rule) if on_head.basis in _BY_OWNERSHIP else decision


def _by_prefix(fields: Iterable[FieldDecision]) -> dict[Path, list[FieldDecision]]:
    """The fields at or below each path."""
    index: dict[Path, list[FieldDecision]] = {}
    for field in fields:
        for depth in range(1, len(field.change.path) + 1):
            index.setdefault(field.change.path[:depth], []).append(field)
    return index
