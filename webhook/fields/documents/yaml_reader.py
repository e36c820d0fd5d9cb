"""Reads YAML documents. A large one is cut into entries, and an entry that has been read before is not read again.

An entry of a block map or list owns the lines from its first to the next that is indented no further. Unless it has
anchors or aliases, those lines mean the same alone as in any block collection of their kind. Whether they do stand in
one is not guessed: the parser reads what is left of the text, with a placeholder for each run of entries, and must
take the placeholder for an entry. If anything is amiss, it reads the whole text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import accumulate, groupby

import yaml

from webhook.fields.documents.limits import MAX_VALUES, TOO_DEEP, Budget, TooLargeError, UnreadableError
from webhook.fields.documents.tree import Element, Member, Pair
from webhook.fields.documents.yaml_entries import OTHER_BREAKS, summaries
from webhook.fields.documents.yaml_events import EventReader
from webhook.fields.documents.yaml_tree import EntryRun, EntrySummary

LARGE = 4000
"""A document or an entry with this many characters is cut into its entries."""
_MAX_LEVELS = 8
_MAX_INDENT = 40
_MAX_DIRECTIVES = 1000
"""The parser compares each %TAG directive with all before it."""
_CHARACTERS_A_STEP = 256
_LINES_A_STEP = 4
_STEPS_A_RUN = 8

_CONTENT = rf"[^ \t\r\n#{OTHER_BREAKS}]"
_FIRST_ENTRY = re.compile(rf"^(?!---|%)( *+)(?:(-[ \r\n])|{_CONTENT})", re.MULTILINE)
_BLOCK_SCALAR = re.compile(r"[^\n#]*[|>][-+0-9]*+ *+[#\r\n]")


def read_yaml(text: str) -> Element | None:
    return YamlReader(Budget()).read(text)


class YamlReader:
    """Reads the versions of one document, and remembers the entries that they share."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._entries: dict[tuple[int, bool], dict[str, EntrySummary | None]] = {}
        """The entries read so far, by indentation and whether they are items, and then by text."""

    def read(self, text: str) -> Element | None:
        start = int(text.startswith("\ufeff"))
        directives = text.count("%TAG")
        if directives > _MAX_DIRECTIVES:
            raise TooLargeError(f"it has more than {_MAX_DIRECTIVES:,} %TAG directives")
        self._budget.spend(text.count("\n") // _LINES_A_STEP)
        if len(text) >= LARGE and not directives and (runs := list(self._runs(text, start, len(text), -1, 1))):
            with suppress(yaml.YAMLError, UnreadableError):
                return EventReader(text, start, len(text), self._budget, runs).read()
        try:
            return EventReader(text, start, len(text), self._budget).read()
        except yaml.YAMLError as error:
            if "nesting depth" in str(getattr(error, "problem", "")):  # the parser's own limit, met as it looks ahead
                raise UnreadableError(TOO_DEEP) from None
            mark = getattr(error, "problem_mark", None)
            raise UnreadableError("it is not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None

    def _runs(self, text: str, start: int, end: int, least_indent: int, level: int) -> Iterator[EntryRun]:
        """Yields the runs of entries that seem to lie in these lines, and looks inside each large entry."""
        body = text[start:end]
        first = _FIRST_ENTRY.search(body)
        if not first or level > _MAX_LEVELS:
            return
        indent = len(first[1])
        is_list = bool(first[2])
        if not least_indent <= indent + is_list <= _MAX_INDENT:
            return
        # The last piece lacks its line feed like all others, or else is left to the parser.
        pieces = _boundary(indent, is_list).split(body[first.start() :].removesuffix("\n"))
        if len(pieces) > MAX_VALUES:
            return
        self._budget.spend(_STEPS_A_RUN + len(pieces) // 2 + len(body) // _CHARACTERS_A_STEP)
        starts = list(accumulate([len(piece) + 1 for piece in pieces], initial=start + first.start()))
        known = self._entries.setdefault((indent, is_list), {})
        opening = re.compile(rf" {{{indent}}}" + (r"-(?![^ \r\n])" if is_list else r"(?!-(?![^ \t\r\n]))[^ ]")).match
        unread = [piece for piece in pieces if len(piece) < LARGE and piece not in known and opening(piece)]
        known.update(summaries(unread, is_list, self._budget))
        entries = list(map(known.get, pieces))
        if not body.endswith("\n"):
            entries[-1] = None

        at = 0
        for is_run, group in groupby(entries, bool):
            found = list(group)
            since = at
            at += len(found)
            if is_run:
                self._budget.spend(_STEPS_A_RUN)
                yield self._run(text, list(filter(None, found)), starts[since:at], starts[at])
                continue
            for place in range(since, at):
                piece = pieces[place]
                if len(piece) >= LARGE and opening(piece) and "\n" in piece and not _BLOCK_SCALAR.match(piece):
                    below = starts[place] + piece.index("\n") + 1
                    yield from self._runs(text, below, min(starts[place + 1], end), indent + 1 + is_list, level + 1)

    def _run(self, text: str, entries: list[EntrySummary], starts: list[int], following: int) -> EntryRun:
        end = starts[-1] + entries[-1].length
        parse = partial(_parse_member, text, self._budget)
        return EntryRun(text, None, starts[0], end, entries=entries, starts=starts, following=following, parse=parse)


def _parse_member(text: str, budget: Budget, member: Member) -> Pair:
    root = EventReader(text, member.start, member.end, budget).read()
    assert root and root.children
    return root.children[0] if member.name is not None else None, root.children[-1]


@lru_cache
def _boundary(indent: int, is_list: bool) -> re.Pattern[str]:
    """Matches the line feed before the next entry. A map's entry may hold a list at its own indentation."""
    margin = " " * indent
    own_list = "" if is_list else rf"(?!{margin}-(?![^ \t\r\n]))"
    return re.compile(rf"\n(?!{margin} ){own_list}(?= *+{_CONTENT})")
