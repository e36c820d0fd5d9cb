"""Chooses what the page calls writers, objects, values and logs.

A page that is narrowed with --user is meant for that writer's vendor, so it names only what its filters name. Anything
else that could identify a tenant gets a number, which stays the same throughout the page.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from markupsafe import Markup

from webhook.commands.report.markup import breakable, text
from webhook.fields import globs
from webhook.history import gaps
from webhook.history.events import Event, Party
from webhook.history.logs.lines import LogSource
from webhook.history.store import History
from webhook.history.words import value_text
from webhook.text import counted


class Names:
    def __init__(self, history: History, parties: Iterable[Party]) -> None:
        """`parties` has everyone whom a verdict can name."""
        filters = history.filters
        self.hides_writers = bool(filters.users)
        """Whether other writers are numbered, and the policies' names and messages are left out."""
        self.hides_objects = self.hides_writers and not (filters.namespaces or filters.objects)
        """Whether objects and their values are numbered."""
        self.hides_sources = bool(filters.users or filters.namespaces or filters.objects)
        self._history = history
        self._numbers = defaultdict[str, dict[Any, int]](dict)
        self._parties = {party.name: party for party in parties}
        longest_first = "|".join(map(re.escape, sorted(self._parties, key=len, reverse=True)))
        self._any_party = re.compile(rf"(?<!\w)({longest_first})(?!\w)")

    def is_named(self, party: Party) -> bool:
        return not self.hides_writers or (
            bool(party.user) and globs.any_matches(self._history.filters.users, party.user)
        )

    def writer(self, party: Party) -> Markup:
        return breakable(party.name if self.is_named(party) else self._numbered("writer", party.identity))

    def sentence(self, reason: str) -> Markup:
        """Gives a verdict's reason, with each party in it called as it is elsewhere on the page."""
        pieces = self._any_party.split(reason)
        return Markup().join(
            self.writer(self._parties[piece]) if number % 2 else text(piece) for number, piece in enumerate(pieces)
        )

    def object(self, event: Event) -> Markup:
        if self.hides_objects:
            return text(self._numbered("object", (event.resource, event.object_id)))
        if event.object == event.object_id:
            return breakable(event.object)
        return breakable(event.object) + " (generated name)"

    def value(self, value: Any) -> str:
        """A string has no quotes, unless it is empty or starts or ends with a space."""
        if self.hides_objects:
            return self._numbered("value", value_text(value))
        return value if isinstance(value, str) and value.strip() == value != "" else value_text(value)

    def example_value(self, as_json: str) -> str:
        return self._numbered("value", as_json) if self.hides_objects else as_json

    def sources(self) -> list[tuple[str, int]]:
        """Gives each log's name, and the number of its audit lines."""
        sources = self._history.sources
        if self.hides_sources and sources:
            return [(counted(len(sources), "log"), sum(source.audit_lines for source in sources))]
        return [(_short_name(source), source.audit_lines) for source in sources]

    def gaps(self) -> list[str]:
        """Says what could not be read. The full warnings can name any namespace, and the reader's own account."""
        found = list(gaps.gaps(self._history))
        if self.hides_sources and found:
            return [f"some of the history could not be read, which gave {counted(len(found), 'warning')}"]
        for source in self._history.sources:
            start = f"{source.name}: "
            found = [f"{_short_name(source)}: {gap[len(start) :]}" if gap.startswith(start) else gap for gap in found]
        return found

    def _numbered(self, noun: str, thing: Any) -> str:
        numbers = self._numbers[noun]
        return f"{noun} {numbers.setdefault(thing, len(numbers) + 1)}"


def _short_name(source: LogSource) -> str:
    """A file's folder tells the page's readers nothing but the layout of someone's machine."""
    return source.name if source.pod else Path(source.name).name
