"""Puts each covered field that a write changes to the one rule for a field, with what only the whole write shows."""

from collections.abc import Collection
from functools import cached_property

from webhook.admission.bulk import judge_in_bulk
from webhook.admission.context import Context
from webhook.admission.field_decision import FieldChange, FieldDecision, FieldDecisions
from webhook.admission.outcomes import settle
from webhook.admission.prior import prior_ownership
from webhook.admission.units import judge_units
from webhook.admission.write import Write
from webhook.fields.changes import FieldKind
from webhook.fields.paths import is_item
from webhook.fields.values import MISSING
from webhook.ownership.entries import names
from webhook.ownership.owners import FREE, Owner
from webhook.ownership.record import field_id, is_tracked
from webhook.ownership.writer import is_not_the_writers, was_tracked
from webhook.policy.field_rule import Attempt, Field, Verb, Via, by_ownership, judge_field
from webhook.policy.model import Policy
from webhook.policy.steps import Access, PolicyDecision


def judge(write: Write, context: Context, *, final: bool) -> FieldDecisions:
    """Returns each field's outcome. `final` says that the object is what will be stored, as /validate sees it."""
    if write.via is Via.CREATE and not any(p.has_on_create and context.standing.checks(p) for p in context.matching):
        return {}
    walk = _Judge(write, context, final)
    walk.visit(write.changes, None, ())
    fields = judge_units(write, walk.fields, context.now)
    for field in fields.values():
        settle(field, write, context, final=final)
    return fields


class _Judge:
    def __init__(self, write: Write, context: Context, final: bool) -> None:
        self.write = write
        self.standing = context.standing
        self.final = final
        self.is_tracked = is_tracked(write.old, write.record)
        self.fields: FieldDecisions = {}

    def visit(self, change: FieldChange, whole: FieldDecision | None, waived: Collection[Policy]) -> None:
        """`waived` are the policies by which the writer may remove the item that holds the change."""
        if change.is_field:
            discarded = change.differs and not self.final and self.write.discards(change.path)
            is_bulk = change.kind is FieldKind.BULK
            if change.differs and not (discarded or is_bulk) and whole is None and self._is_anothers(change):
                return
            key = field_id(change.path)
            within = (whole.change, whole.prior) if whole else None
            prior = prior_ownership(self.write.record, key, change, within, self.standing.now)
            field = self.fields[change] = FieldDecision(change, key, prior, whole, discarded=discarded)
            if change.kind is FieldKind.SPLIT:
                if not discarded:
                    self._split(field, waived)
                return
            if is_bulk and not discarded:
                field.by_policy = judge_in_bulk(change, self.write, self.standing)
            elif not discarded:
                field.by_policy = self._by_policy(field, change.scope.rules, waived)
                if change.kind is FieldKind.ITEM and change.new is MISSING and not change.note:
                    waived = self._waivers(field, waived)
        for child in change.children:
            self.visit(child, whole, waived)

    def _is_anothers(self, change: FieldChange) -> bool:
        """A change that another webhook or the API server made is blamed on nobody."""
        write = self.write
        if self.final or not write.claims_show_the_author:
            return False
        facts = write.writer, write.old.entries, write.entries, self.standing.now
        return is_not_the_writers(change, *facts) and bool(write.subresource or was_tracked(*facts))

    def _split(self, field: FieldDecision, waived: Collection[Policy]) -> None:
        """A policy that looks inside a value judges its parts, and any other judges the whole."""
        change = field.change
        count_before = len(self.fields)
        for child in change.children:
            self.visit(child, field, waived)
        parts = [self.fields[part] for child in change.children for part in child.fields() if part in self.fields]
        field.by_parts = bool(change.differs and change.children and not change.note)
        has_parts = field.by_parts or (len(self.fields) > count_before and change.old is not MISSING)
        of_whole = [policy for policy in change.scope.rules if not (has_parts and change.scope.looks_inside(policy))]
        field.by_policy = self._by_policy(field, of_whole, waived)
        if not field.by_parts:  # it is one field, which only an owner of every part may write
            field.by_policy += [each for part in parts for each in part.by_policy]

    def _by_policy(
        self, field: FieldDecision, policies: Collection[Policy], waived: Collection[Policy]
    ) -> list[PolicyDecision]:
        stored, attempt = self._question(field, waived)
        return judge_field(stored, attempt, self.standing, policies)

    def _question(self, field: FieldDecision, waived: Collection[Policy] = ()) -> tuple[Field, Attempt]:
        change = field.change
        claimed = field.claimed
        ownership = field.prior
        verb = Verb.ADD if change.old is MISSING else Verb.REMOVE if change.new is MISSING else Verb.CHANGE
        if change.children and _replaces_a_map(change):  # owning a map is not owning its keys, so the keys decide
            verb, ownership = Verb.ADD, FREE
        # Metadata has the same paths in every version.
        incomparable = self._losers if change.differs and change.path[0] != "f:metadata" else ()
        was_caught = self.final and bool(claimed.before) and claimed.before == claimed.after
        tidied = () if change.differs else self._tidied.intersection(names(claimed.before - claimed.after))
        return (
            Field(change.path, change.scope.rules, ownership, claimed.before, self.is_tracked),
            Attempt(self.write.writer, verb, self.write.via, change.new, waived, incomparable, was_caught, tidied),
        )

    @cached_property
    def _tidied(self) -> frozenset[str]:
        return self.write.tidied_managers()

    @cached_property
    def _losers(self) -> tuple[Owner, ...]:
        return tuple([Owner("", name) for name in self.write.incomparable_losers()])

    def _waivers(self, item: FieldDecision, waived: Collection[Policy]) -> Collection[Policy]:
        """The owner of a keyed list item may remove it whole, even if only fields inside it are covered."""
        scope = item.change.scope
        standing = self.standing
        stored, attempt = self._question(item)
        passing = [
            by_ownership(policy, None, stored, attempt, standing.now)
            for policy in scope.policies
            if standing.checks(policy) and policy not in scope.rules and policy not in waived
        ]
        item.by_policy += [e for e in passing if e.access is Access.UNATTRIBUTED and e.policy in standing.restricting]
        owning = [each.policy for each in item.by_policy + passing if each.shows_an_owner]
        # An exempt writer's other decisions are not kept, so only an exemption shows that it is no owner.
        excused = {p for p in standing.excusing if p in scope.rules} - {each.policy for each in item.by_policy}
        return {*waived, *owning, *excused}


def _replaces_a_map(change: FieldChange) -> bool:
    is_map = change.kind is FieldKind.LEAF and not is_item(change.path[-1])
    return is_map and any(child.old is not MISSING for child in change.children)
