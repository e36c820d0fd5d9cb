"""Reads typed values out of a parsed document, and collects what is wrong with it."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from webhook.errors import UserError
from webhook.text import did_you_mean, printable

T = TypeVar("T")
Where = tuple[str | int, ...]

MAX_TEXT = 1024
MAX_PROBLEMS = 100
"""A document with this many faults is some other kind of file, and is not worth reading to its end."""


@dataclass(frozen=True)
class Problem:
    path: Where
    message: str

    def __str__(self) -> str:
        where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return printable(f"{where[1:]}: {self.message}" if where else self.message)


class Field:
    """One place in a document. A reader that finds a fault notes it and returns a stand-in, so all faults are found."""

    def __init__(self, value: Any, path: Where = (), problems: list[Problem] | None = None) -> None:
        self.value = value
        self.path = path
        self.problems = [] if problems is None else problems

    def __getitem__(self, key: str) -> "Field":
        return Field(self.value.get(key) if isinstance(self.value, dict) else None, (*self.path, key), self.problems)

    @property
    def given(self) -> bool:
        return self.value is not None

    def fail(self, message: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(self.path, message))

    def only(self, *keys: str, required: Collection[str] = ()) -> bool:
        """Checks that this is a map with no other keys. Returns whether it is a map."""
        if not isinstance(self.value, dict):
            if self.given or not self.path or isinstance(self.path[-1], int):
                self.fail(f"expected a map with {', '.join(keys)}, not {self._described()}")
            return False
        meant = ""
        for key in self.value:
            if key not in keys and len(self.problems) < MAX_PROBLEMS:
                hint = did_you_mean(str(key), keys)
                meant += hint
                self[str(key)].fail(f'unknown field "{key}"' + (hint or f"; expected one of {', '.join(keys)}"))
        for key in required:
            if not self[key].given and f'"{key}"' not in meant:
                self.fail(f'"{key}" is required')
        return True

    def items(self) -> "Iterator[Field]":
        if isinstance(self.value, list):
            for index, value in enumerate(self.value):
                if len(self.problems) >= MAX_PROBLEMS:
                    return
                yield Field(value, (*self.path, index), self.problems)
        elif self.given:
            self.fail(f"expected a list, not {self._described()}; put it in [brackets]")

    def each(self, read: "Callable[[Field], T | None]", *, empty: str = "") -> tuple[T, ...]:
        """Reads each item of a list with `read`. If `empty` gives a reason, an empty list is an error."""
        if empty and self.value == []:
            self.fail(f"an empty list {empty}")
        return tuple(value for item in self.items() if (value := read(item)) is not None)

    def text(self, *, may_be_empty: bool = False) -> str | None:
        if not isinstance(self.value, str):
            quote = "; put it in quotes" if isinstance(self.value, bool | int | float) else ""
            self.fail(f"expected text, not {self._described()}{quote}")
        elif not self.value and not may_be_empty:
            self.fail("must not be empty")
        elif len(self.value) > MAX_TEXT:
            self.fail(f"is longer than {MAX_TEXT} characters")
        elif any("\ud800" <= char <= "\udfff" for char in self.value):
            self.fail("is not valid Unicode")
        else:
            return self.value
        return None

    def parsed(self, parse: Callable[[str], T]) -> T | None:
        text = self.text()
        try:
            return None if text is None else parse(text)
        except UserError as error:
            self.fail(str(error))
            return None

    def flag(self, default: bool = False) -> bool:
        if self.given and not isinstance(self.value, bool):
            self.fail(f"expected true or false, not {self._described()}")
        return self.value if isinstance(self.value, bool) else default

    def choice(self, *choices: str) -> str:
        """Reads one of the choices. The first is the default."""
        if self.given and self.value not in choices:
            hint = did_you_mean(self.value, choices) if isinstance(self.value, str) else ""
            self.fail(f"{self._described()} is not one of {', '.join(choices)}{hint}")
        return str(self.value) if self.value in choices else choices[0]

    def _described(self) -> str:
        if isinstance(self.value, dict | list):
            return "a map" if isinstance(self.value, dict) else "a list"
        if isinstance(self.value, str):
            return f'"{self.value[:80]}"'
        return "nothing" if self.value is None else str(self.value).lower()
