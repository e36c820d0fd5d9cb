"""Text for people: users' own made safe to show, suggestions, counts and times."""

import difflib
from collections.abc import Iterable
from datetime import UTC, datetime


def printable(text: str) -> str:
    """Spells out control characters, so that the text can neither break a line nor drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion to append to a message, or nothing if no choice is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return f'; did you mean "{by_lower_case[close[0]]}"?' if close else ""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
