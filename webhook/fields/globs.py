"""Globs, in which `*` matches any text, `/` included, and nothing else is special."""

import re
from collections.abc import Iterable


def matches(glob: str, text: str) -> bool:
    """Matches in linear time, where a regular expression would backtrack on a glob with many stars."""
    if "*" not in glob:
        return glob == text
    first, *middle, last = glob.split("*")
    start, end = len(first), len(text) - len(last)
    if start > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        start = text.find(piece, start, end)
        if start < 0:
            return False
        start += len(piece)
    return True


def any_matches(globs: Iterable[str], text: str) -> bool:
    return any(matches(glob, text) for glob in globs)


def regex(glob: str) -> str:
    """Turns a glob into a regular expression in Go's syntax, with no anchors."""
    return ".*".join(re.sub(r"[\\.+?()|\[\]{}^$]", r"\\\g<0>", piece) for piece in glob.split("*"))


def common(a: str, b: str) -> str | None:
    """Returns a glob that matches only texts which both globs match, or None if there is no such text.

    Taken as a text, with its stars for characters, the result is matched by just those globs that cover all of it.
    """
    if matches(a, b):
        return b
    if matches(b, a):
        return a
    if "*" not in a or "*" not in b:
        return None
    a_start, *a_middle, a_end = a.split("*")
    b_start, *b_middle, b_end = b.split("*")
    start = max(a_start, b_start, key=len)
    end = max(a_end, b_end, key=len)
    found = "*".join([start, *a_middle, *b_middle, end])
    return found if matches(a, found) and matches(b, found) else None
