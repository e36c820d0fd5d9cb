"""What a write does to an object, as a tree that reaches only the covered fields whose value or claims it changes."""

from collections.abc import Iterator
from enum import Enum, IntEnum
from typing import Any, Generic, Protocol, Self, TypeVar

from msgspec import Struct

from webhook.fields.documents.tree import Element
from webhook.fields.items import Items
from webhook.fields.paths import Path
from webhook.fields.split import Documents, Split
from webhook.fields.values import MISSING


class ManagerId(Struct, frozen=True, gc=False):
    """What tells one managedFields entry from another."""

    manager: str
    operation: str = "Update"
    subresource: str = ""
    api_version: str = ""
    """This is empty for an Apply, which keeps its entry from one version to the next."""


class Scope(Protocol):
    """What the rules say of one place in an object."""

    covered: bool
    deeper: bool
    """Some rule names a path below this one."""
    is_named: bool
    """Some rule's path ends here. It is known only one step below a scope that is `deeper`."""
    split: Split | None
    item_keys: tuple[str, ...]
    """The keys by which a deeper rule picks items here."""

    def child(self, element: str, old: Any, new: Any) -> Self | None:
        """Returns the scope one step down, or None if no rule covers anything there."""

    def split_below(self, depth: int) -> Split | None:
        """Returns the split of a rule that covers this place by a path of more than `depth` steps."""

    def parts(self) -> Self:
        """Returns the scope of only those rules that look inside this value."""


S = TypeVar("S", bound=Scope)


class FieldKind(Enum):
    MAP = "map"
    LIST = "list"
    """Maps and lists are no fields themselves. A document inside a split value is a MAP that has `documents`."""
    LEAF = "leaf"
    """One value. It has children where fields inside it are judged, though the write can only stand or fall whole."""
    ITEM = "item"
    """An item of a keyed list. As a field it stands for being there, and for its keys."""
    SPLIT = "split"
    """One value to managedFields. Its only child, if it has one, is the tree of its parts."""
    BULK = "bulk"
    """A map, list or split value with too many changes to tell apart. Its claims are those on anything in it."""


class Undo(IntEnum):
    """What is taken back of a change."""

    NOTHING = 0
    CLAIMS = 1
    ALL = 2


class Change(Struct, Generic[S], eq=False, gc=False):
    """The diff builds these, and nothing changes them afterwards."""

    path: Path
    kind: FieldKind
    scope: S
    old: Any
    new: Any
    differs: bool
    """Whether the value changes. If not, claims do, or the walk was asked for every field."""
    before: frozenset[ManagerId] = frozenset()
    after: frozenset[ManagerId] = frozenset()
    children: "list[Change[S]]" = []
    keys: tuple[str, ...] = ()
    """The key fields of an ITEM."""
    items: tuple[Items, Items] | None = None
    """A LIST's old and new items."""
    paired: bool = False
    """A LIST without keys, whose new items go by the elements of the old ones that they were paired with."""
    documents: tuple[Documents, Element | None, Element | None] | None = None
    note: str = ""
    """Why a split value, or the list that holds this part, is judged as one field."""

    @property
    def is_field(self) -> bool:
        return self.kind is not FieldKind.MAP and self.kind is not FieldKind.LIST

    @property
    def verb(self) -> str:
        if self.old is MISSING:
            return "added"
        if self.new is MISSING:
            return "removed"
        return "changed" if self.differs and self.kind is not FieldKind.ITEM else "claimed"

    def fields(self) -> "Iterator[Change[S]]":
        """Yields the fields at and below this change. It does not go into split values."""
        pending = [self]
        while pending:
            change = pending.pop()
            if change.is_field:
                yield change
            if change.kind is not FieldKind.SPLIT:
                pending.extend(reversed(change.children))
