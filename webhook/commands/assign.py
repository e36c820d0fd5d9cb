"""`assign`: makes one user the sole owner of fields, and keeps their values."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from webhook.admission.write import ASSIGN_MANAGER
from webhook.commands.common.accounts import Accounts
from webhook.commands.common.exact_paths import exact_paths
from webhook.commands.common.field_rows import named
from webhook.commands.common.objects import Stored
from webhook.commands.common.output import warn
from webhook.commands.common.transfer.model import MARKER, WHO_MAY, TakenField, Transfer, TransferRequest
from webhook.commands.common.transfer.report import TransferReport
from webhook.commands.common.transfer.run import transfer_all
from webhook.errors import UserError
from webhook.fields.paths import dotted
from webhook.kube.errors import ClusterError
from webhook.ownership.managers import AUTOSCALER
from webhook.ownership.owners import Grade, Owner, Ownership
from webhook.ownership.record import field_id
from webhook.policy.model import Policy, Rule, account_of
from webhook.survey.fields import Owned, recorded, writer_as
from webhook.survey.record_requests import assigned, is_assigned

_FUTILE = "not assigned, since it would have no effect"


def assign(request: TransferRequest, user: str, output: str) -> None:
    if Accounts(request.kube.client).lacks(user):
        warn(f"there is no service account {account_of(user)}; if that is a slip, assign the fields again")
    why_nothing = "that owner holds none of it" if request.owned_by else f"it is assigned to {user} already"
    report = TransferReport("assign", "assigned", why_nothing, to=user)
    transfer_all(request, partial(_Assignment, request, user=user), report, output)


class _Assignment(Transfer):
    manager = ASSIGN_MANAGER

    def __init__(self, request: TransferRequest, stored: Stored, user: str) -> None:
        super().__init__(request, stored)
        self._user = user
        wanted = self.wanted(lambda each: each.ownership.owners)
        # The webhook records only what a policy covers. If no known policy covers any, all are tried.
        covered = [each for each in wanted if each.rules]
        self._futile = {each.path: why for each in covered if (why := self._why_futile(each))}
        effective = [each.path for each in covered if each.path not in self._futile]
        kept = {path[:depth] for path in effective for depth in range(1, len(path) + 1)}
        self._uncovered = [each for each in wanted if kept and not each.rules and each.path not in kept]
        self._fail_if_futile(wanted, has_any_effect=bool(effective))
        self.fields = [each for each in wanted if (not kept or each.path in kept) and not is_assigned(each, user)]

    def _why_futile(self, field: Owned) -> str | None:
        """Returns the reason that the policies would take no notice of the assignment, if there is one."""
        path = self.shown(field)
        reasons = [_why_unheeded(policy, rule, path) for policy, rule in field.rules.items()]
        if all(reasons):
            return reasons[0]
        given = replace(field, ownership=Ownership((Owner(self._user, "", grade=Grade.ASSIGNED),)))
        answer = given.ask(writer_as(self._user, ""), self.request.lookup.policies, time.time())
        # A declared group may hold the user, and only the API server knows of that.
        if answer.is_stopped and (decisive := answer.decisive) and decisive.rule and not _names_a_group(decisive.rule):
            return _why_unheeded(decisive.policy, decisive.rule, path)
        return None

    def _fail_if_futile(self, wanted: Sequence[Owned], *, has_any_effect: bool) -> None:
        """A path that covers many fields may cover some that cannot be assigned. Those get only a warning."""
        patterns = self.request.patterns
        for path, why in self._futile.items():
            if not has_any_effect or any(path in exact_paths(pattern) for pattern in patterns):
                raise UserError(f"{_FUTILE}: {why}")
        if wanted and self.request.lookup.policies and not self.found.guess and not has_any_effect:
            fix = "to prepare for a policy that is not applied yet, give --policy"
            raise UserError(f"{_FUTILE}: no policy covers {self.shown(wanted[0])}; {fix}")

    def taken(self) -> list[TakenField]:
        return [TakenField(self.shown(each), each.ownership.owners) for each in self.fields]

    def managed_fields(self, marked: bool) -> Any:
        marker = [replace(self.fields[0], path=MARKER)] if marked else []
        return assigned(self.stored.data, [*self.fields, *marker], self._user)

    def verify(self, after: Stored) -> None:
        if field_id(MARKER) in recorded(after.data):
            whole = dotted(self.guessed[0].whole or ())
            raise ClusterError(f"not assigned: no policy in force splits {whole}; assign it whole, or give --policy")
        results = {each.path: each for each in self.named_in(after).fields}
        for each in (results.get(each.path, each) for each in self.fields):
            if not is_assigned(each, self._user):
                owners = named(each.ownership.owners)
                state = f"still belongs to {owners}" if owners else "still has no owner"
                raise ClusterError(f"not assigned: {self.shown(each)} {state}; {self._cause(each)}")

    def _cause(self, field: Owned) -> str:
        if any(
            each.manager_id.subresource == "scale" and each.manager_id.manager == AUTOSCALER for each in field.claims
        ):
            return "an autoscaler owns what it scales, so remove it and release the field first"
        if any(policy.record for policy in field.rules):
            return f"{WHO_MAY}. If you are one, the object's record is full"
        return f"check that a policy in force covers it and keeps a record, and {WHO_MAY}"

    def warnings(self) -> Iterator[str]:
        yield from (f"left as it is: {why}" for why in self._futile.values())
        if self._uncovered:
            yield f"what no policy covers is left as it is, such as {self.shown(self._uncovered[0])}"
        owners = [owner for each in self.fields for owner in each.ownership.owners]
        if any(owner.manager == self._user != owner.user for owner in owners):
            yield f"{self._user} is the name of a manager here, but --to takes a user or NAMESPACE/ACCOUNT"
        if not self.policies and not self.found.guess and any(map(_may_have_parts, self.fields)):
            yield "no policy is known for it, so the parts of a split value keep their owners; if any, give --policy"


def _why_unheeded(policy: Policy, rule: Rule, path: str) -> str | None:
    """Returns None if the policy decides this field by its record."""
    if rule.owners:
        terms = f"{path} is only for {', '.join(map(str, rule.owners))}"
    elif rule.read_only or rule.shared:
        terms = f"{path} is read-only" if rule.read_only else f"anyone may write {path}"
    elif not policy.record:
        terms = f"no record is kept of {path}"
    else:
        return None
    return f"by policy {policy.name}, {terms}; to change that, edit the policy"


def _names_a_group(rule: Rule) -> bool:
    return any(subject.is_group for subject in rule.owners)


def _may_have_parts(field: Owned) -> bool:
    is_document = isinstance(field.value, str) and any(mark in field.value for mark in ("\n", "{", ": "))
    return field.ownership.has_user and (is_document or isinstance(field.value, list))
