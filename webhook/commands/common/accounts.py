"""The users that policies, records and flags name: whether each is spelt right, and whether it exists."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field

from webhook.errors import UserError
from webhook.fields import globs
from webhook.kube.client import KubeClient
from webhook.kube.errors import ApiError, ends_a_sweep
from webhook.kube.resources import NAMESPACES, SERVICE_ACCOUNTS
from webhook.policy.model import SERVICE_ACCOUNT, account_of, user_name
from webhook.policy.parse.reader import Field
from webhook.policy.parse.subjects import read_subject


@dataclass
class Accounts:
    client: KubeClient
    unchecked: set[str] = field(default_factory=set)
    """The accounts that were asked about, and that the user may not read."""
    _listed: dict[str | None, list[str] | None] = field(default_factory=dict)

    def lacks(self, user: str) -> bool:
        """`user` may be a glob. Users and groups are no objects of the cluster, so only an account can be missing."""
        namespace, _, name = account_of(user).partition("/")
        if not name:
            return False
        if (known := self.beside(user)) is not None:
            return not any(globs.matches(user, each) for each in known)
        try:
            if "*" not in user:  # the right to get one may be there without the right to list them
                return self.client.find(SERVICE_ACCOUNTS, name, namespace) is None
        except ApiError as error:
            if ends_a_sweep(error):
                raise
        self.unchecked.add(account_of(user))
        return False

    def beside(self, user: str) -> list[str] | None:
        """Returns the accounts of this one's namespace, as users, or None if they may not be listed."""
        namespace = account_of(user).partition("/")[0]
        return self._in(None if "*" in namespace else namespace)

    def meant(self, user: str, others: Iterable[str] = ()) -> str | None:
        """Returns the existing account, or the one of `others`, of which this name looks like a misspelling."""
        known = {account_of(each): each for each in (*(self._in(None) or self.beside(user) or ()), *others)}
        known.pop(account_of(user), None)
        close = difflib.get_close_matches(account_of(user), known, n=1, cutoff=0.9)
        return known[close[0]] if close else None

    def lacks_namespace(self, name: str) -> bool:
        try:
            return self.client.find(NAMESPACES, name) is None
        except ApiError:
            return False

    def _in(self, namespace: str | None) -> list[str] | None:
        if namespace not in self._listed:
            try:
                found = self.client.objects(SERVICE_ACCOUNTS, namespace, metadata_only=True)
                names = (each["metadata"] for each in found)
                self._listed[namespace] = [f"{SERVICE_ACCOUNT}{each['namespace']}:{each['name']}" for each in names]
            except ApiError as error:
                if ends_a_sweep(error):
                    raise
                self._listed[namespace] = None
        return self._listed[namespace]


def one_user(spelling: str, flag: str) -> str:
    """Returns the one user that a flag names. It is checked closely, since a slip can lock the rightful writer out."""
    user = user_name(spelling)
    if "*" in user or user.startswith("group:"):
        raise UserError(f"{flag} takes one user, not a glob or a group; a policy's `owners` and `teams` name several")
    subject = Field({"user": user})
    read_subject(subject)
    if subject.problems:
        raise UserError(f"{flag}: {subject.problems[0].message}")
    if user != user.strip() or not user.isprintable() or (user.startswith(SERVICE_ACCOUNT) and user.count(":") != 3):
        raise UserError(f'{flag}: "{user}" is not a user; write its name, or a service account as NAMESPACE/NAME')
    return user
