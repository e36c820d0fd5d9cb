"""Subjects as policies spell them."""

import re
from collections.abc import Callable
from datetime import datetime

from webhook.errors import UserError
from webhook.policy.model import SERVICE_ACCOUNT, Subject, service_account
from webhook.policy.parse.match import read_namespace
from webhook.policy.parse.reader import Field
from webhook.text import did_you_mean

_KINDS = ("serviceAccount", "user", "group")
_SERVICE_ACCOUNT = re.compile(r"[-a-z0-9*]+/[-a-z0-9.*]+|[-a-z0-9.*]*\*[-a-z0-9.*]*")
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)", re.ASCII)


def read_subject(field: Field, *, exemption: bool = False) -> Subject | None:
    if isinstance(field.value, str):
        kind = "serviceAccount" if "/" in field.value else "user"
        field.fail(f'a subject is a map; did you mean "{{{kind}: {field.value}}}"?')
        return None
    found = len(field.problems)
    field.only(*_KINDS, *(("until", "reason", "namespaces") if exemption else ()))
    kinds = [kind for kind in _KINDS if field[kind].given]
    if len(kinds) != 1:
        if len(field.problems) == found:
            field.fail(f"a subject is exactly one of {', '.join(_KINDS)}")
        return None
    reason = field["reason"].text(may_be_empty=True) if exemption and field["reason"].given else ""
    until = field["until"].parsed(_time) if exemption and field["until"].given else None
    everywhere = "would exempt nobody; leave it out for all namespaces"
    namespaces = field["namespaces"].each(read_namespace, empty=everywhere) if exemption else ()
    parsers: dict[str, Callable[[str], str]] = {"serviceAccount": _service_account, "user": _user, "group": str}
    glob = field[kinds[0]].parsed(parsers[kinds[0]])
    return None if glob is None else Subject(glob, kinds[0] == "group", until, reason or "", namespaces)


def _service_account(text: str) -> str:
    if not _SERVICE_ACCOUNT.fullmatch(text):
        right = text.strip().removeprefix(SERVICE_ACCOUNT).replace(":", "/").lower()
        right = right if "/" in right else f"NAMESPACE/{right}"
        hint = f'; did you mean "{right}"?' if _SERVICE_ACCOUNT.fullmatch(right.lower()) else ""
        raise UserError(f'"{text}" is not a service account, which is written namespace/name{hint}')
    return service_account(text).glob


def _user(text: str) -> str:
    """A user's name can be anything, but one that is nearly a service account's is a slip."""
    first, _, rest = text.partition(":")
    second, _, account = rest.partition(":")
    nearly = first == "system" and account and "*" not in second and did_you_mean(second, ["serviceaccount"])
    if nearly and (second != "serviceaccount" or "/" in account) and second.lower().startswith("serv"):
        raise UserError(
            f'no service account is called "{text}"; did you mean "{SERVICE_ACCOUNT}{account.replace("/", ":")}"?'
        )
    return text


def _time(text: str) -> float:
    try:
        if _RFC_3339.fullmatch(text):
            return datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError):
        pass
    raise UserError(f'"{text}" is not an RFC 3339 time; write it like "2030-01-31T18:00:00Z"')
