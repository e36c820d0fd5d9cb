"""What `plan` has found out, for the view to show."""

from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.commands.common.fences import Fence
from webhook.commands.plan.findings import Finding, Level
from webhook.history.fights import Fight
from webhook.history.habits import Conduct
from webhook.history.verdicts import Verdict
from webhook.policy.model import Policy


class OpenFight(NamedTuple):
    """A fight that no offender's habit and no policy settles."""

    fight: Fight
    verdict: Verdict


@dataclass
class Written:
    """What --write has saved."""

    path: str
    fences: list[Fence]
    is_values: bool
    kept_in_audit: list[str]
    """The policies that the files would have enforced for the first time, and that are not safe to enforce."""


@dataclass
class Plan:
    policies: list[Policy] = field(default_factory=list)
    """Each has the action that it was judged under."""
    objects: int = 0
    writes: int = 0
    basis: list[str] = field(default_factory=list)
    """Sentences that say what was judged, and by what."""
    offenders: list[Conduct] = field(default_factory=list)
    others: list[Conduct] = field(default_factory=list)
    """The other writers that overwrote a covered field."""
    open_fights: list[OpenFight] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """The resources whose objects could not be listed."""
    written: Written | None = None

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level is Level.BLOCKER]

    @property
    def is_ready(self) -> bool:
        return not self.unread and not self.blockers
