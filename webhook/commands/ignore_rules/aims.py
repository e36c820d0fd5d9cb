"""Which objects an ignore rule is for."""

from typing import NamedTuple

from webhook.kube.resources import ApiResource
from webhook.policy.model import Requirement, Selector


class Aim(NamedTuple):
    """The objects that a rule is for. The name and the namespace are globs, and empty for any."""

    served: ApiResource
    name: str = ""
    namespace: str = ""
    selector: Selector | None = None

    def __str__(self) -> str:
        text = f"{self.served}/{self.name}" if self.name else str(self.served)
        text += f" in {self.namespace}" if self.namespace else ""
        return text + (f" with {label_selector(self.selector)}" if self.selector else "")


def label_selector(selector: Selector) -> str:
    return ",".join(map(_requirement, selector))


def _requirement(each: Requirement) -> str:
    if each.operator in ("Exists", "DoesNotExist"):
        return each.key if each.operator == "Exists" else f"!{each.key}"
    if len(each.values) == 1:
        return f"{each.key}{'=' if each.operator == 'In' else '!='}{each.values[0]}"
    return f"{each.key} {each.operator.lower()} ({','.join(each.values)})"
