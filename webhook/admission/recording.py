"""The record after a write, built from the stored one and from what stands of the write."""

from functools import cached_property
from math import ceil
from typing import NamedTuple

from msgspec.structs import replace

from webhook.admission import record_requests
from webhook.admission.context import Context
from webhook.admission.field_decision import FieldChange, FieldDecision, FieldDecisions
from webhook.admission.moved_parts import with_parts_moved
from webhook.admission.write import ASSIGN_MANAGER, RELEASE_MANAGER, REPAIR_MANAGER, Write
from webhook.fields.changes import FieldKind, Undo
from webhook.fields.paths import ANNOTATIONS, LABELS
from webhook.fields.restore import Restored
from webhook.fields.values import MISSING
from webhook.ownership import succession
from webhook.ownership.entries import Entry, names
from webhook.ownership.managers import CONTROL_PLANE
from webhook.ownership.owners import Grade, Owner, Ownership, Role
from webhook.ownership.record import Record, field_id, fingerprint, is_tracked, read_record, write_record
from webhook.policy.model import SECRETS
from webhook.policy.steps import Access, Basis, PolicyDecision, is_recent, is_the_writer


class NextRecord(NamedTuple):
    entry: Entry | None
    overflow: int
    """How many fields did not fit in it."""
    stands: bool
    """Whether a change to a covered value is left of the write, so that the writer's entry keeps its new time."""


def next_record(write: Write, context: Context, fields: FieldDecisions, restored: Restored) -> NextRecord:
    recorder = _Recorder(write, context, fields, restored)
    recorder.note_changes()
    stored = write.record
    partial = stored.partial
    ownerships = with_parts_moved(recorder.ownerships, fields, restored)
    recording = [policy for policy in context.matching if policy.record]
    if not recording:
        return NextRecord(write.new.record and write.old.record, 0, recorder.stands)  # it may be deleted, never edited

    if write.envelope.option_manager == RELEASE_MANAGER:
        ownerships = record_requests.released(ownerships, write, context, fields)
    elif write.envelope.option_manager == ASSIGN_MANAGER:
        ownerships = record_requests.assigned(ownerships, write, fields)
    elif write.envelope.option_manager == REPAIR_MANAGER:
        ownerships = record_requests.repaired(ownerships, write, fields)
    elif record_requests.brings_saved_record(write, context):
        saved = read_record(write.new.record)
        ownerships, partial = record_requests.restored(ownerships, saved), partial or saved.partial

    if stored.newer or (ownerships == stored.ownerships and not write.envelope.is_create):
        return NextRecord(write.old.record, 0, recorder.stands)
    kept = {
        key: each
        for key, each in ownerships.items()
        if not each.removed_at or any(is_recent(each, policy, context.now) for policy in recording)
    }
    began_untracked = not write.envelope.is_create and not is_tracked(write.old, stored)
    return NextRecord(
        *write_record(Record(kept, partial, began_untracked=began_untracked), write.envelope.api_version),
        recorder.stands,
    )


class _Recorder:
    def __init__(self, write: Write, context: Context, fields: FieldDecisions, restored: Restored) -> None:
        self.write = write
        self.context = context
        self.fields = fields
        self.restored = restored
        self.ownerships = dict(write.record.ownerships)
        self.stands = False

    def note_changes(self) -> None:
        pending = [self.write.changes]
        is_create = self.write.envelope.is_create
        while pending:
            change = pending.pop()
            undo = self.restored.undos.get(change)
            if undo and (undo is Undo.ALL or change.differs or change.kind is not FieldKind.ITEM):
                continue
            field = self.fields.get(change)
            if is_create:
                if change.is_field and _is_recorded(change):
                    self._created(change, field)
            elif field and not undo:
                self.stands = self.stands or (change.differs and not field.discarded)
                if _is_recorded(change) and not (field.whole and field.id == field.whole.id):
                    self._note(field)
            if change.kind is not FieldKind.SPLIT or (field and field.by_parts and not is_create):
                pending.extend(reversed(change.children))

    def _created(self, change: FieldChange, field: FieldDecision | None) -> None:
        """The creator owns all that it has claimed, unless it is restoring. Other webhooks' additions are free."""
        if change.after or not self.write.entries:
            writer = self.write.writer
            owners: tuple[Owner, ...] = (self._writer(change),)
            if any(policy.restores(writer.user, writer.groups) for policy in change.scope.policies):
                owners = ()
            elif field and not _may_change(field):
                owners = (replace(owners[0], grade=Grade.TOLERATED),)
            self.ownerships[field_id(change.path)] = Ownership(owners, names(change.after))

    def _writer(self, change: FieldChange) -> Owner:
        is_restricted = any(policy.record and policy in self.context.restricting for policy in change.scope.policies)
        role = Role.OWNER if is_restricted else Role.UNRESTRICTED
        return Owner(self.write.writer.user, self.write.writer.manager or "", role)

    def _is_writer(self, change: FieldChange) -> succession.IsWriter:
        return lambda owner: any(is_the_writer(policy, owner, self.write.writer) for policy in change.scope.policies)

    def _note(self, field: FieldDecision) -> None:
        change = field.change
        if field.discarded or not change.differs:
            if change.before != change.after and change.old is not MISSING:
                self._claims_moved(field)
        elif change.new is MISSING and change not in self.restored.remaining:
            self._removed(field)
        elif field.by_parts and change.old is not MISSING:
            self._keep(field, self._whole_afterwards(field))
        else:
            self._keep(field, self._afterwards(field))

    def _afterwards(self, field: FieldDecision) -> Ownership | None:
        change = field.change
        prior = field.prior
        writer = self._writer(change)
        if writer.role is Role.UNRESTRICTED:
            replaced = fingerprint(change.path, change.old, secret=self.write.envelope.resource == SECRETS)
            policies = change.scope.policies
            return succession.after_hot_fix(
                prior, writer, replaced, lambda name: any(policy.writers_behind(name) for policy in policies)
            )
        passed = None
        for each in _recorded_decisions(field):
            if each.basis is Basis.VERSION:
                return None  # the owner that could not be compared must not be locked out
            if each.access in (Access.VIOLATION, Access.UNATTRIBUTED):
                return succession.after_violation(prior, writer)
            if each.access is Access.CONTESTED and each.known_as is None:
                return succession.after_revival(prior, writer)
            if each.known_as and (passed is None or each.grade < passed.grade):
                passed = each
        if passed is None or passed.known_as is None:  # the field is free, or declared the writer's
            assigned = any(o.grade is Grade.ASSIGNED and o.user == writer.user for o in prior.owners)
            return Ownership((replace(writer, grade=Grade.ASSIGNED) if assigned else writer,))
        if passed.grade:
            # A presumption stays with the name that it rests on.
            manager = passed.known_as.manager if passed.grade is Grade.PRESUMED else writer.manager
            writer = Owner(writer.user, manager, grade=passed.grade)
        overwrites = passed.access is Access.CONTESTED
        return succession.after_owners_write(
            prior, writer, passed.known_as, self._is_writer(change), overwrites=overwrites
        )

    def _whole_afterwards(self, field: FieldDecision) -> Ownership:
        """The owner of the parts that the record lacks. The claim on the whole moves with each write; this does not."""
        prior = field.prior
        user = self.write.writer.user
        if any(owner.user == user for owner in prior.owners):
            return prior.without(Role.GUEST)
        return prior

    def _removed(self, field: FieldDecision) -> None:
        change = field.change
        prior = field.prior
        known = self.ownerships.pop(field.id, None) or change.before or field.whole
        # The API server fills in again some fields that nobody claims, so such a removal may be no change at all.
        if field.by_parts or not (known or change.path[:2] in (LABELS, ANNOTATIONS)):
            return
        access = max([each.access for each in _recorded_decisions(field)], default=Access.ALLOWED)
        if access is Access.UNATTRIBUTED:
            after = succession.after_nameless_removal(prior, self._writer(change), self._is_writer(change))
        else:
            after = succession.after_removal(prior, self._afterwards(field) or prior)
        by_a_guest = any(each.known_as and each.known_as.role is Role.GUEST for each in field.by_policy)
        foreign = access > Access.EXEMPTED or by_a_guest
        removal = replace(after, claim=(), removed_at=ceil(self.context.now), foreign=foreign)
        if removal.owners and any(is_recent(removal, policy, self.context.now) for policy in self.context.matching):
            self.ownerships[field.id] = removal

    def _claims_moved(self, field: FieldDecision) -> None:
        write = self.write
        change = field.change
        prior = field.prior
        is_recorded = field.id in self.ownerships
        if tidied := next((each.known_as for each in _recorded_decisions(field) if each.tidies), None):
            self._keep(field, succession.after_tidying(prior, write.writer.user, tidied))
            return
        if field.discarded or (is_recorded and not _may_change(field)):
            if is_recorded:
                self._keep(field, prior)
            return
        if not is_recorded and field.may_change and write.envelope.option_manager == RELEASE_MANAGER:
            return  # erasing the claims is how such a field is released
        writer = self._writer(change)
        if not write.writer.sure:  # a guess would be read off the very claims that were rewritten
            writer = replace(writer, manager="")
        after = succession.after_claims_moved(prior, writer, change.before, change.after)
        if self._is_cleared_by_a_person(writer):
            after = None
        elif after and not is_recorded:
            after = succession.after_claims_erased(after, change.after)
        elif after and self._replaces_all_claims:
            after = succession.after_claims_replaced(after, change.after)
        self._keep(field, after)
        if after is None and is_recorded and change.kind is FieldKind.SPLIT:
            for part in (part for child in change.children for part in child.fields() if part in self.fields):
                self.ownerships.pop(self.fields[part].id, None)

    def _is_cleared_by_a_person(self, writer: Owner) -> bool:
        """`managedFields: [{}]` is Kubernetes' own way to release every field, and no stale copy looks like it."""
        cleared = not self.write.new.entries and not self.write.new.record and self.write.room is None
        return cleared and writer.role is Role.UNRESTRICTED and not self.context.standing.is_control_plane(writer.user)

    @cached_property
    def _replaces_all_claims(self) -> bool:
        return all(each.manager in CONTROL_PLANE for each in self.write.old.entries.keys() & self.write.entries)

    def _keep(self, field: FieldDecision, after: Ownership | None) -> None:
        whole = field.whole and self.ownerships.get(field.whole.id)
        if after is None or (whole and (whole.owners, whole.contested) == (after.owners, after.contested)):
            self.ownerships.pop(field.id, None)
        else:
            claims = field.change.before if field.change in self.restored.remaining else field.change.after
            roles = [owner.role for owner in after.owners]
            replaced = after.replaced if Role.DISPLACED in roles else ()
            foreign = after.foreign and Role.GUEST in roles
            self.ownerships[field.id] = Ownership(after.owners, names(claims), after.contested, 0, replaced, foreign)


def _recorded_decisions(field: FieldDecision) -> list[PolicyDecision]:
    """A policy with `record: false` goes by names alone, so what it finds must not change the record."""
    return [each for each in field.by_policy if each.policy.record]


def _may_change(field: FieldDecision) -> bool:
    return all(each.lets_pass for each in _recorded_decisions(field))


def _is_recorded(change: FieldChange) -> bool:
    return change.kind is not FieldKind.BULK and any(policy.record for policy in change.scope.policies)
