"""How commands spell the users, owners and values of a history."""

import json
from collections.abc import Iterable
from typing import Any

from webhook.history.habits import Conduct
from webhook.policy.model import account_of
from webhook.reporting.audit_format import AuditOwner

NOT_JUDGED = "<not judged>"
UNNAMED = "<unnamed>"
NONE = "<none>"


def short_name(user: str) -> str:
    return account_of(user) or user


def owner_names(owners: Iterable[AuditOwner], graded: bool = True) -> list[str]:
    """A user is called presumed only if no line showed it as more."""
    presumed: dict[str, bool] = {}
    for owner in owners:
        name = short_name(owner.user) if owner.user else f"manager:{owner.manager or ''}"
        presumed[name] = presumed.get(name, True) and bool(owner.presumed)
    return [f"{name}(presumed)" if graded and only_presumed else name for name, only_presumed in presumed.items()]


def conduct_data(conduct: Conduct) -> dict[str, Any]:
    """Gives a writer's conduct as JSON and YAML output has it."""
    data = {
        "user": conduct.writer.user,
        "managers": sorted(conduct.managers),
        "habit": str(conduct.habit),
        "reason": conduct.reason,
        "overwrites": conduct.overwrites,
        "fields": [key._asdict() for key in sorted(conduct.foreign)],
        "ownFields": [key._asdict() for key in sorted(conduct.own)],
    }
    return data | ({"missing": conduct.missing} if conduct.missing else {})


def value_text(value: Any) -> str:
    return NONE if value is None else json.dumps(value, ensure_ascii=False)
