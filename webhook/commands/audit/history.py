"""What happened: the writes in log files, or in the cluster's pod logs and reports, each counted once.

They are kept in a temporary database on disk, for a log of any length has to be sorted in little memory.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, starmap

import msgspec

from webhook.commands.audit.cluster import Coverage, read_cluster
from webhook.commands.audit.files import read_file
from webhook.commands.audit.filters import Filters
from webhook.commands.audit.lines import LogSource
from webhook.commands.audit.repeats import Call, call_of, repeated
from webhook.commands.audit.writes import PastWrite
from webhook.commands.common.output import progress
from webhook.errors import UserError
from webhook.kube.client import KubeClient

RETRY_WINDOW = 0.1

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE writes (id INT UNIQUE, digest INT, time REAL, version TEXT, refused INT, object TEXT, body BLOB);
"""


_decode = msgspec.json.Decoder(PastWrite).decode


@dataclass
class History:
    _database: sqlite3.Connection
    filters: Filters
    sources: list[LogSource] = field(default_factory=list)
    coverage: Coverage | None = None
    """Only if the cluster was read."""
    repeats: int = 0
    dry_runs: int = 0
    filtered: int = 0
    undated: int = 0
    """Writes in the reports that may lie on either side of --since or --until. They are left out."""

    def by_time(self) -> Iterator[PastWrite]:
        return self._ordered("time")

    def by_object(self) -> Iterator[PastWrite]:
        """One object after the other, and by time within each."""
        return self._ordered("object, time")

    def _ordered(self, columns: str) -> Iterator[PastWrite]:
        # With an index, the lines themselves are not sorted.
        self._database.execute(f'CREATE INDEX IF NOT EXISTS "{columns}" ON writes ({columns})')
        return (_decode(body) for (body,) in self._database.execute(f"SELECT body FROM writes ORDER BY {columns}"))

    def load(self, writes: Iterable[PastWrite], retry_window: float) -> None:
        with progress("Reading") as update:
            for number, write in enumerate(writes, 1):
                self._add(write)
                if number % 1000 == 0:
                    update(f"Read {number:,} audit lines")
            rows = self._database.execute("SELECT id, digest, time, version, refused FROM writes ORDER BY digest, time")
            earlier = ((call.id,) for call in repeated(starmap(Call, rows), retry_window))
            self.repeats += self._database.executemany("DELETE FROM writes WHERE id = ?", earlier).rowcount

    def _add(self, write: PastWrite) -> None:
        line, call, filters = write.line, call_of(write.line), self.filters
        if write.last < filters.since or write.first > filters.until or not filters.narrow(line):
            self.filtered += write.writes
        elif write.first < filters.since or write.last > filters.until:
            self.undated += write.writes
        elif line.dry_run and not filters.dry_runs:
            self.dry_runs += 1
        else:
            row = (*call, f"{line.resource} {line.object_name}", msgspec.json.encode(write))
            added = self._database.execute("INSERT OR IGNORE INTO writes VALUES (?, ?, ?, ?, ?, ?, ?)", row).rowcount
            self.repeats += not added


@contextmanager
def open_history(
    files: Sequence[str] = (),
    client: KubeClient | None = None,
    home: str | None = None,
    filters: Filters | None = None,
    retry_window: float = RETRY_WINDOW,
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
                writes = read_cluster(client, home, history.filters.namespace, lines, history.sources, history.coverage)
            history.load(writes, retry_window)
            yield history
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot sort in a temporary file: {error}; set TMPDIR to a folder with room") from None
