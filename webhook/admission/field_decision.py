"""What was decided about one field, by all the policies that cover it."""

from enum import Enum, IntEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from webhook.fields.changes import Change, Undo
from webhook.fields.values import MISSING
from webhook.ownership.owners import Ownership
from webhook.policy.model import Policy, Rule
from webhook.policy.scope import RuleScope
from webhook.policy.steps import Access, Basis, PolicyDecision

FieldChange = Change[RuleScope]


class Outcome(IntEnum):
    """What the audit log calls a decision. A write's is the gravest of its fields'."""

    ALLOWED = 0
    EXEMPTED = 1
    UNATTRIBUTED = 2
    CONTESTED = 3
    AUDITED = 4
    WARNED = 5
    REPAIRED = 6
    STRIPPED = 7
    DENIED = 8
    LATE = 9
    """The whole write could not be judged in time."""

    def __str__(self) -> str:
        return self._name_.lower()


class Silence(Enum):
    """Why a field that is not allowed gets no warning and no place in the audit line."""

    WITH_ITS_HOLDER = auto()
    """The item or value that holds it is reported in its place."""
    LEFT_TO_VALIDATE = auto()
    """The API server may discard the change. /validate refuses the write if it does not."""
    DISCARDED = auto()
    """The API server discards the change, so only the claim that came with it is put back."""
    ONLY_NAMES_THE_ITEM = auto()
    """Whoever applies a field of an item has to name the item, and means no claim by that."""


class FieldDecision(Struct, gc=False):
    """`judge` fills these in. A later stage that needs another makes a copy."""

    change: FieldChange
    id: str
    """The field's id in the record."""
    prior: Ownership
    """Who owned it before the write; for a field being added, who did when it was removed, if that was recent."""
    whole: "FieldDecision | None" = None
    """The split value that it is a part of."""
    by_policy: list[PolicyDecision] = []
    """One for each policy that covers the field and restricts the writer."""
    decisive: PolicyDecision | None = None
    outcome: Outcome = Outcome.ALLOWED
    silence: Silence | None = None
    undo: Undo = Undo.NOTHING
    discarded: bool = False
    """The API server will drop the change."""
    by_parts: bool = False
    """A split value whose parts are judged and recorded one by one."""

    @property
    def claimed(self) -> FieldChange:
        """What managedFields sees: the field itself, or the split value that it is a part of."""
        return (self.whole or self).change

    @property
    def is_reported(self) -> bool:
        return self.outcome is not Outcome.ALLOWED and self.silence is None

    @property
    def stands_for_itself(self) -> bool:
        """A split value that is judged by its parts does not, and neither does a part of one that is judged whole."""
        return not self.by_parts and (self.whole is None or self.whole.by_parts)

    @property
    def is_unclaimed(self) -> bool:
        """Nobody wrote it, as with a default or an allocated value."""
        return self.change.old is not MISSING and not self.claimed.before and not self.prior.owners

    @property
    def may_change(self) -> bool:
        return all(each.lets_pass for each in self.by_policy)

    def stripped_with_another(self, policy: Policy, rule: Rule | None) -> "FieldDecision":
        """Returns a copy that is reported as going back with a field of that rule, unless it is stopped anyway."""
        if self.is_reported and self.outcome >= Outcome.STRIPPED:
            return self
        decisive = PolicyDecision(Access.VIOLATION, Basis.TOGETHER, policy, rule)
        return replace(self, outcome=Outcome.STRIPPED, silence=None, decisive=decisive)


FieldDecisions = dict[FieldChange, FieldDecision]
