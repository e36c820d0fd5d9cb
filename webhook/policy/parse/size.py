"""How much a policy holds, which is what its memory grows with."""

from typing import Any, NamedTuple


class Size(NamedTuple):
    values: int = 0
    """This counts the entries of maps and the items of lists."""
    characters: int = 0

    def plus(self, other: "Size") -> "Size":
        return Size(self.values + other.values, self.characters + other.characters)

    def exceeds(self, limit: "Size") -> bool:
        return self.values > limit.values or self.characters > limit.characters

    def __str__(self) -> str:
        return f"{self.values:,} values and {self.characters:,} characters of text"


def size_of(document: object, limit: Size) -> Size:
    """Counts what an alias stands for each time that it is used, and stops once the limit is passed."""
    pending: list[Any] = [document]
    values = 0
    characters = 0
    while pending and values <= limit.values:
        value = pending.pop()
        if isinstance(value, str):
            characters += len(value)
        elif isinstance(value, dict | list):
            values += len(value)
            pending.extend(value.values() if isinstance(value, dict) else value)
    return Size(values, characters)
