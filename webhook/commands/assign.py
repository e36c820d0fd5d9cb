"""`assign`: makes one user the sole owner of fields, and keeps their values."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from webhook.admission.write import ASSIGN_MANAGER
from webhook.commands.common.accounts import Accounts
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
from webhook.ownership.record import field_id
from webhook.policy.model import SERVICE_ACCOUNT, account_of, user_name
from webhook.policy.parse.reader import Field
from webhook.policy.parse.subjects import read_subject
from webhook.survey.fields import Owned, recorded
from webhook.survey.record_requests import assigned, is_assigned


def one_user(spelling: str) -> str:
    """Returns the user that --to names. It is checked closely, since a slip would lock the rightful writer out."""
    user = user_name(spelling)
    if "*" in user or user.startswith("group:"):
        raise UserError(
            "--to takes one user, not a glob or a group; for several, use `owners` or `teams` in the policy"
        )
    subject = Field({"user": user})
    read_subject(subject)
    if subject.problems:
        raise UserError(f"--to: {subject.problems[0].message}")
    if user != user.strip() or not user.isprintable() or (user.startswith(SERVICE_ACCOUNT) and user.count(":") != 3):
        raise UserError(f'--to: "{user}" is not a user; write its name, or a service account as NAMESPACE/NAME')
    return user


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
        covered = [each.path for each in wanted if any(policy.record for policy in each.rules)]
        kept = {path[:depth] for path in covered for depth in range(1, len(path) + 1)}
        self._uncovered = [each for each in wanted if kept and each.path not in kept]
        self.fields = [each for each in wanted if (not kept or each.path in kept) and not is_assigned(each, user)]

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
        yield from super().warnings()
        if self._uncovered:
            yield f"what no policy covers is left as it is, such as {self.shown(self._uncovered[0])}"
        for each in self.fields:
            yield from (
                f"by policy {p.name}, anyone may write {self.shown(each)}" for p, r in each.rules.items() if r.shared
            )
        owners = [owner for each in self.fields for owner in each.ownership.owners]
        if any(owner.manager == self._user != owner.user for owner in owners):
            yield f"{self._user} is the name of a manager here, but --to takes a user or NAMESPACE/ACCOUNT"
        if not self.policies and not self.found.guess and any(map(_may_have_parts, self.fields)):
            yield "no policy is known for it, so the parts of a split value keep their owners; if any, give --policy"


def _may_have_parts(field: Owned) -> bool:
    is_document = isinstance(field.value, str) and any(mark in field.value for mark in ("\n", "{", ": "))
    return field.ownership.has_user and (is_document or isinstance(field.value, list))
