"""The other writers' fields that a policy guards with Deny.

Flux, and Argo CD with its server-side diff, compare by a dry run of the whole manifest. They heed the ignored paths
only afterwards, so a refusal stops the comparison before those can help.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from webhook.commands.ignore_rules.aims import Aim
from webhook.ownership.entries import names
from webhook.ownership.managers import always_names_itself
from webhook.survey.fields import Owned


@dataclass
class Refusals:
    managers: dict[Aim, set[str]] = field(default_factory=dict)
    """For each object, the managers that claim such fields. Argo CD can leave their fields out of its dry run."""
    has_others: bool = False
    """Whether there is a refused field that no manager's name can stand for."""

    def __bool__(self) -> bool:
        return bool(self.managers) or self.has_others

    def add(self, aim: Aim, owned: Owned, own_names: Collection[str]) -> None:
        """A name hides all that it claims, so it is not used if that would take in hot fixes or the tool's fields."""
        claiming = [name for name in names(owned.claimants) if name not in own_names]
        usable = [name for name in claiming if not always_names_itself(name)]
        if usable and owned.whole is None:
            self.managers.setdefault(aim, set()).update(usable)
        elif owned.claimants or owned.ownership.owners:
            self.has_others = True
