"""How `audit` and `report` spell users, owners and values."""

import json
from collections.abc import Iterable
from typing import Any

from webhook.policy.model import account_of
from webhook.reporting.audit_format import AuditOwner

NOT_JUDGED, UNNAMED, NONE = "<not judged>", "<unnamed>", "<none>"


def short_name(user: str) -> str:
    return account_of(user) or user


def owner_names(owners: Iterable[AuditOwner], graded: bool = True) -> list[str]:
    """A user is called presumed only if no line showed it as more."""
    presumed: dict[str, bool] = {}
    for owner in owners:
        name = short_name(owner.user) if owner.user else f"manager:{owner.manager or ''}"
        presumed[name] = presumed.get(name, True) and bool(owner.presumed)
    return [name + "(presumed)" * (graded and only_presumed) for name, only_presumed in presumed.items()]


def value_text(value: Any) -> str:
    return NONE if value is None else json.dumps(value, ensure_ascii=False)
