"""Turns users' text into HTML in which it stays text, and cannot reorder what stands beside it."""

import re

from markupsafe import Markup, escape

from webhook.text import printable

_SHORT = 32
_SEPARATOR = re.compile(r'([/.\[\]"])')


def text(words: str) -> Markup:
    """Spells out control characters, and isolates anything that may run from right to left."""
    shown = printable(words)
    return escape(shown) if shown.isascii() else Markup("<bdi>{}</bdi>").format(shown)


def breakable(name: str) -> Markup:
    """Keeps the parts of a name or a path in their order, and lets a long one wrap between them."""
    pieces: list[Markup] = []
    for piece in _SEPARATOR.split(name):
        if len(name) > _SHORT and piece in (".", "[") and any(pieces):
            pieces.append(Markup("<wbr>"))
        pieces.append(text(piece))
        if len(name) > _SHORT and piece == "/":
            pieces.append(Markup("<wbr>"))
    return Markup().join(pieces)
