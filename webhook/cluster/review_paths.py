"""The paths to which reviews are sent: the route, then /closed if the webhook fails closed, then a secret."""

import re
from typing import NamedTuple

CLOSED = "/closed"
SECRET_BYTES = 16

_SECRET = re.compile(f"[0-9a-f]{{{2 * SECRET_BYTES}}}")
_PATH = re.compile(rf"/(mutate|validate|check)({CLOSED})?(?:/({_SECRET.pattern}))?\Z")


class ReviewPath(NamedTuple):
    route: str
    fails_closed: bool
    secret: str


def read_path(path: str) -> ReviewPath | None:
    return _parts(_PATH.match(path))


def path_at_end_of(address: str) -> ReviewPath | None:
    """Reads the end of a registered URL, which may have a prefix that a proxy removes."""
    return _parts(_PATH.search(address))


def is_secret(text: str) -> bool:
    return _SECRET.fullmatch(text) is not None


def _parts(found: re.Match[str] | None) -> ReviewPath | None:
    return ReviewPath(found[1], bool(found[2]), found[3] or "") if found else None
