"""The activity log. It has a file and a thread of its own, so that a search never waits for a disk or a writer."""

import json
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from clew.model.access import EVERY_NAMESPACE, Caller
from clew.model.errors import StorageFailure
from clew.model.moments import now_micros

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
READABLE = """(namespaces != '[]' AND (:everything OR NOT EXISTS (
    SELECT 1 FROM json_each(namespaces) WHERE value NOT IN (SELECT value FROM json_each(:readable)))))"""
TOUCHES = f"EXISTS (SELECT 1 FROM json_each(namespaces) WHERE value IN (:namespace, '{EVERY_NAMESPACE}'))"
WIPEABLE = """:everything OR user = :user OR EXISTS (
    SELECT 1 FROM json_each(namespaces) WHERE value IN (SELECT value FROM json_each(:writable)))"""
BROWSING = """(client = 'web' AND operation IN
    ('list', 'pods', 'details', 'history', 'entities', 'entity', 'traverse', 'paths', 'corrections',
    'entity_relations', 'entity_memories', 'reviews', 'documents', 'document', 'repositories'))"""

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
        limit: int = -1,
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
        values: dict[str, Any] = {"before": before, "since": since, "namespace": namespace}
        values |= {"user": user, "client": client, "operation": operation}
        tests = {"before": "tick < :before", "since": f"tick * {TICK_MICROS} >= :since", "namespace": TOUCHES}
        where = [tests.get(name, f"{name} = :{name}") for name, value in values.items() if value is not None]
        where.append("1" if browsing else f"NOT {BROWSING}")
        where.append("1" if caller.owner else READABLE)
        values["readable"] = json.dumps(sorted(caller.read | caller.write))
        values |= {"everything": caller.can_read(EVERY_NAMESPACE), "limit": limit}
        self._flush_or_report()
        with self._open() as db:
            query = f"SELECT * FROM activity WHERE {' AND '.join(where)} ORDER BY tick DESC LIMIT :limit"
            return [(row[0], _entry(*row[1:])) for row in db.execute(query, values)]

    def wipe_queries(self, caller: Caller) -> None:
        """Any query may quote the text that is being purged, so all go that `caller` has a say over."""
        values = {"everything": caller.can_write(EVERY_NAMESPACE), "user": caller.user}
        values["writable"] = json.dumps([EVERY_NAMESPACE, *caller.write])
        with self._file_lock:
            self._flush()
            with self._open() as db:
                db.execute(f"UPDATE activity SET query = NULL WHERE {WIPEABLE}", values)
                db.commit()
                db.execute("VACUUM")

    def close(self) -> None:
        self._closing.set()
        self._writer.join()

    def _write_regularly(self) -> None:
        while not self._closing.wait(FLUSH_SECONDS):
            self._flush_or_report()
        self._flush_or_report()

    def _flush_or_report(self) -> None:
        try:
            self._flush()
        except StorageFailure:
            log.warning("activity entries lost")

    def _flush(self) -> None:
        with self._file_lock:
            taken = [self._pending.popleft() for _ in range(len(self._pending))]
            if not taken:
                return
            with self._open() as db:
                last = db.execute("SELECT coalesce(max(tick), 0) FROM activity").fetchone()[0]
                for tick, entry in taken:
                    last = max(tick, last + 1)
                    fields = [json.dumps(field) if isinstance(field, list) else field for field in entry]
                    db.execute("INSERT INTO activity VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (last, *fields))
                oldest = "SELECT tick FROM activity ORDER BY tick DESC LIMIT 1 OFFSET ?"
                db.execute(f"DELETE FROM activity WHERE tick <= ({oldest})", (self._kept,))
                db.commit()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with self._file_lock:
            try:
                with closing(sqlite3.connect(self.path)) as db:
                    db.executescript(SCHEMA)
                    if not db.execute("SELECT 1 FROM pragma_table_info('activity') WHERE name = 'change'").fetchone():
                        db.execute("ALTER TABLE activity ADD COLUMN change TEXT")
                    yield db
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                    self.path.unlink()
                    raise StorageFailure("The activity log was damaged and has been emptied. Try again.") from error
                raise StorageFailure(f"Cannot use the activity log: {error}. Run `clew doctor`.") from error


def _entry(*columns: Any) -> ActivityEntry:
    lists = ("namespaces", "results")
    fields = zip(ActivityEntry._fields, columns, strict=True)
    return ActivityEntry._make(json.loads(value) if name in lists else value for name, value in fields)
