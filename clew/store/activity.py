"""The activity log. It has a file and a thread of its own, so that a search never waits for a disk or a writer."""

import json
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from clew.model.access import EVERY_NAMESPACE, Caller
from clew.model.errors import StorageFailure
from clew.model.moments import now_micros
from clew.store.sql import IN_LIST, Sql, Values, listed
from clew.store.sqlite_file import SqliteSql

ACTIVITY_FILE = "activity.db"
KEPT_ENTRIES = 50_000
BUFFERED_ENTRIES = 10_000
FLUSH_SECONDS = 1.0
TICK_MICROS = 10
"""An entry's key is its time in ticks. A counter would tell a token how much it was not shown."""

SCHEMA = """
PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS activity (
    tick INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    client TEXT NOT NULL,
    operation TEXT NOT NULL,
    namespaces TEXT NOT NULL,
    query TEXT,
    took_ms REAL NOT NULL,
    results TEXT NOT NULL,
    strength TEXT,
    error TEXT,
    change TEXT
);
"""
_NAMESPACES = "SELECT 1 FROM json_each(namespaces) AS named"
TOUCHES = f"EXISTS ({_NAMESPACES} WHERE named.value {IN_LIST})"
WITHIN = f"NOT EXISTS ({_NAMESPACES} WHERE NOT (named.value {IN_LIST}))"
INSERT = "INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
BROWSING = """(client = 'web' AND operation IN
    ('list', 'pods', 'details', 'history', 'entities', 'entity', 'traverse', 'paths', 'corrections',
    'entity_relations', 'entity_memories', 'review', 'reviews', 'documents', 'document', 'repositories',
    'code_map', 'impact'))"""

log = logging.getLogger(__name__)


class ActivityEntry(NamedTuple):
    user: str
    client: str
    operation: str
    namespaces: list[str]
    """Empty when unknown, which hides the entry from all but the owner."""
    query: str | None
    took_ms: float
    results: list[str]
    strength: str | None
    error: str | None
    change: str | None = None


class ActivityLog:
    def __init__(self, home: Path, kept: int = KEPT_ENTRIES) -> None:
        self.path = home / ACTIVITY_FILE
        self._kept = kept
        self._pending: deque[tuple[int, ActivityEntry]] = deque(maxlen=BUFFERED_ENTRIES)
        self._file_lock = threading.RLock()
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write_regularly, name="clew-activity", daemon=True)
        self._writer.start()

    def add(self, entry: ActivityEntry) -> None:
        self._pending.append((now_micros() // TICK_MICROS, entry))

    def newest(
        self,
        caller: Caller,
        limit: int = KEPT_ENTRIES,
        *,
        before: int | None = None,
        since: int | None = None,
        namespace: str | None = None,
        user: str | None = None,
        client: str | None = None,
        operation: str | None = None,
        browsing: bool = True,
    ) -> list[tuple[int, ActivityEntry]]:
        """The entries that `caller` may see, with their ticks. `before` is a tick; `since` is in microseconds."""
        readable = None if caller.can_read(EVERY_NAMESPACE) else listed(caller.read | caller.write)
        tests = {
            "tick < ?": before,
            "tick >= ?": None if since is None else -(-since // TICK_MICROS),
            TOUCHES: None if namespace is None else listed([namespace, EVERY_NAMESPACE]),
            '"user" = ?': user,
            "client = ?": client,
            "operation = ?": operation,
            "namespaces != ?": None if caller.owner else "[]",
            WITHIN: readable,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        where = " AND ".join(["TRUE" if browsing else f"NOT {BROWSING}", *given])
        self._flush_or_report()
        with self._open() as sql:
            found = sql.all(f"SELECT * FROM activity WHERE {where} ORDER BY tick DESC LIMIT ?", *given.values(), limit)
        return [(row[0], _entry(*row[1:])) for row in found]

    def wipe_queries(self, caller: Caller) -> None:
        """Any query may quote the text that is being purged, so all go that `caller` has a say over."""
        wipe = "UPDATE activity SET query = NULL WHERE query IS NOT NULL"
        with self._file_lock:
            self.flush()
            with self._open() as sql:
                sql.hold(["activity"])
                if caller.can_write(EVERY_NAMESPACE):
                    sql.run(wipe)
                else:
                    sql.run(
                        f'{wipe} AND ("user" = ? OR {TOUCHES})', caller.user, listed([EVERY_NAMESPACE, *caller.write])
                    )
            self._compact()

    def flush(self) -> None:
        with self._file_lock:
            if taken := [self._pending.popleft() for _ in range(len(self._pending))]:
                self._append(taken)

    def take_over(self, other: "ActivityLog") -> None:
        """Hold the entries of `other` instead of its own."""
        with other._open() as source, self._open() as target:
            target.run("DELETE FROM activity")
            target.run_many(INSERT, map(_stored, source.all("SELECT * FROM activity")))

    def close(self) -> None:
        self._closing.set()
        self._writer.join()

    def _write_regularly(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            self._flush_or_report()
        self._flush_or_report()

    def _flush_or_report(self) -> None:
        try:
            self.flush()
        except StorageFailure:
            log.warning("activity entries lost")

    def _append(self, entries: list[tuple[int, ActivityEntry]]) -> None:
        with self._open() as sql:
            sql.hold(["activity"])
            last, rows = sql.value("SELECT coalesce(max(tick), 0) FROM activity"), []
            for tick, entry in entries:
                last = max(tick, last + 1)
                rows.append(_stored((last, *entry)))
            sql.run_many(INSERT, rows)
            oldest = "SELECT tick FROM activity ORDER BY tick DESC LIMIT 1 OFFSET ?"
            sql.run(f"DELETE FROM activity WHERE tick <= ({oldest})", self._kept)

    def _open(self) -> AbstractContextManager[Sql]:
        """A transaction."""
        return self._in_file()

    def _compact(self) -> None:
        with self._in_file() as sql:
            sql.run("VACUUM")

    @contextmanager
    def _in_file(self) -> Iterator[Sql]:
        with self._file_lock:
            try:
                with closing(sqlite3.connect(self.path)) as db:
                    db.executescript(SCHEMA)
                    if not db.execute("SELECT 1 FROM pragma_table_info('activity') WHERE name = 'change'").fetchone():
                        db.execute("ALTER TABLE activity ADD COLUMN change TEXT")
                    yield SqliteSql(db)
                    db.commit()
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                    self.path.unlink()
                    raise StorageFailure("The activity log was damaged and has been emptied. Try again.") from error
                raise StorageFailure(f"Cannot use the activity log: {error}. Run `clew doctor`.") from error


def _stored(fields: Values) -> list[Any]:
    """PostgreSQL takes no NUL."""
    plain = (json.dumps(field) if isinstance(field, list) else field for field in fields)
    return [field.replace("\0", " ") if isinstance(field, str) else field for field in plain]


def _entry(*columns: Any) -> ActivityEntry:
    lists = ("namespaces", "results")
    fields = zip(ActivityEntry._fields, columns, strict=True)
    return ActivityEntry._make(json.loads(value) if name in lists else value for name, value in fields)
