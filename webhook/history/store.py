"""What happened: the writes in log files, or in the cluster's pod logs and reports, each counted once.

They are kept in a temporary database on disk, for a log of any length has to be sorted in little memory. Writes that
the filters hide are kept too, because a verdict rests on all of them.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import chain, starmap

import msgspec

from webhook.errors import UserError
from webhook.history.cluster import Coverage, read_cluster
from webhook.history.events import Event, events_of
from webhook.history.filters import Filters
from webhook.history.logs.files import read_file
from webhook.history.logs.lines import LogSource
from webhook.history.repeats import Call, call_of, repeated
from webhook.history.secrets import hide_secrets
from webhook.history.writes import PastWrite
from webhook.kube.client import KubeClient

RETRY_WINDOW = 0.1

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE writes (
    id INT UNIQUE, digest INT, time REAL, version TEXT, refused INT, object TEXT, shown INT, body BLOB
);
"""

_decode = msgspec.json.Decoder(PastWrite).decode


@dataclass
class History:
    _database: sqlite3.Connection
    filters: Filters
    sources: list[LogSource] = field(default_factory=list)
    coverage: Coverage | None = None
    """It is known only if the cluster was read."""
    users_behind: dict[str, set[str]] = field(default_factory=dict)
    """Who wrote, or was recorded as an owner, under each manager name."""
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The groups that a log has shown for each user. Reports keep none."""
    repeats: int = 0
    dry_runs: int = 0
    filtered: int = 0
    undated: int = 0
    """Writes in the reports that may lie on either side of --since or --until. They are not shown."""

    @property
    def span(self) -> tuple[float, float] | None:
        """Gives the times of the first and the last write that was read, whatever the filters hide."""
        first, last = self._database.execute("SELECT MIN(time), MAX(time) FROM writes").fetchone()
        return None if first is None else (first, last)

    def by_time(self) -> Iterator[PastWrite]:
        """Gives the writes that the filters choose, the oldest first."""
        return self._ordered("time", everything=False)

    def by_object(self) -> Iterator[PastWrite]:
        """Gives the writes that the filters choose, one object after the other, and by time within each."""
        return self._ordered("object, time", everything=False)

    def events(self, *, everything: bool = False) -> Iterator[Event]:
        """Gives the changes in the order of `by_object`. With `everything`, the filters hide none."""
        return chain.from_iterable(map(events_of, self._ordered("object, time", everything)))

    def marked(self) -> Iterator[tuple[PastWrite, bool]]:
        """Gives every write, whole and in the order of `by_object`, and says whether the filters choose it."""
        return self._rows("object, time", everything=True)

    def _ordered(self, columns: str, everything: bool) -> Iterator[PastWrite]:
        for write, _ in self._rows(columns, everything):
            if not everything:
                write.line.violations = self.filters.chosen(write.line)
            yield write

    def _rows(self, columns: str, everything: bool) -> Iterator[tuple[PastWrite, bool]]:
        # With an index, the lines themselves are not sorted.
        self._database.execute(f'CREATE INDEX IF NOT EXISTS "{columns}" ON writes ({columns})')
        rows = self._database.execute(
            f"SELECT body, shown FROM writes WHERE shown OR ? ORDER BY {columns}", [everything]
        )
        return ((_decode(body), bool(shown)) for body, shown in rows)

    def load(self, writes: Iterable[PastWrite], retry_window: float, tell: Callable[[str], None]) -> None:
        for number, write in enumerate(writes, 1):
            self._add(write)
            if number % 1000 == 0:
                tell(f"Read {number:,} audit lines")
        rows = self._database.execute("SELECT id, digest, time, version, refused FROM writes ORDER BY digest, time")
        earlier = [(call.id,) for call in repeated(starmap(Call, rows), retry_window)]
        self.repeats += self._database.executemany("DELETE FROM writes WHERE id = ? AND shown", earlier).rowcount
        self._database.executemany("DELETE FROM writes WHERE id = ?", earlier)

    def _add(self, write: PastWrite) -> None:
        line = write.line
        hide_secrets(line)
        self._note_names(write)
        is_shown = self._is_shown(write)
        row = (*call_of(line), f"{line.resource} {write.object_id}", is_shown, msgspec.json.encode(write))
        added = self._database.execute("INSERT OR IGNORE INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row).rowcount
        if is_shown and not added:
            self.repeats += 1

    def _is_shown(self, write: PastWrite) -> bool:
        """Also counts the write under the reason that hides it."""
        filters = self.filters
        if write.last < filters.since or write.first > filters.until or not filters.wants(write.line):
            self.filtered += write.writes
        elif write.first < filters.since or write.last > filters.until:
            self.undated += write.writes
        elif write.line.dry_run and not filters.dry_runs:
            self.dry_runs += 1
        else:
            return True
        return False

    def _note_names(self, write: PastWrite) -> None:
        line = write.line
        if line.groups:
            self.groups[line.user] = tuple(line.groups)
        if line.manager:
            self.users_behind.setdefault(line.manager, set()).add(line.user)
        for violation in line.violations:
            for owner in violation.owners or ():
                if owner.user and owner.manager:
                    self.users_behind.setdefault(owner.manager, set()).add(owner.user)


@contextmanager
def open_history(
    files: Sequence[str] = (),
    client: KubeClient | None = None,
    home: str | None = None,
    filters: Filters | None = None,
    retry_window: float = RETRY_WINDOW,
    progress: Callable[[str], AbstractContextManager[Callable[[str], None]]] = lambda _: nullcontext(lambda _: None),
) -> Iterator[History]:
    """Reads the files, and the cluster if there is a client. `home` is the namespace of Fieldkeeper's pods."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(_SCHEMA)
            history = History(database, filters or Filters())
            lines = chain.from_iterable(read_file(path, history.sources) for path in dict.fromkeys(files))
            writes: Iterator[PastWrite] = map(PastWrite, lines)
            if client:
                history.coverage = Coverage()
                writes = read_cluster(
                    client, home, history.filters.namespaces, lines, history.sources, history.coverage
                )
            with progress("Reading") as tell:
                history.load(writes, retry_window, tell)
            yield history
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot sort in a temporary file: {error}; set TMPDIR to a folder with room") from None
