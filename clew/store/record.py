"""The SQLite file: opening and migrating it, and the connections that read and write it."""

import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from clew.model.errors import StorageFailure
from clew.store import migrations

RECORD_FILE = "record.db"
LOCK_WAIT_SECONDS = 30.0
OLDEST_SQLITE = (3, 35)
"""The first with RETURNING. Python uses the system's library, and some supported systems have an older one."""
Connection = sqlite3.Connection

REMEDIES = {
    "SQLITE_FULL": "the disk is full. Free some space and try again",
    "SQLITE_IOERR": "the disk refused a read or write, and may be full. Check it and try again",
    "SQLITE_READONLY": "it is read-only. Give this user write access to the folder and its files",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that the folder exists and that this user may write to it",
    "SQLITE_BUSY": "another program holds a lock on it. Close that program and try again",
    "SQLITE_CORRUPT_VTAB": "its keyword index is damaged. Run `clew reindex`",
    "SQLITE_CORRUPT": "it is damaged. Restore it from a backup",
    "SQLITE_NOTADB": "it is not an SQLite file. Restore it from a backup",
}


class Record:
    """One writer at a time, and any number of readers, which never wait for it."""

    def __init__(self, home: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StorageFailure(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Clew needs 3.35 or later. "
                "Install Clew with another Python, such as one from `uv python install`."
            )
        self.path = home / RECORD_FILE
        self._write_lock = threading.RLock()
        self._readers: list[Connection] = []
        with self._explained():
            refuse_unknown(self.path)
            self._writer = self._connect()
        try:
            with self._explained():
                self._writer.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
                self._migrate()
                self._writer.execute("PRAGMA foreign_keys=ON")
            with self.writing() as db:
                if not get_meta(db, "store_id"):
                    set_meta(db, "store_id", uuid.uuid4().hex)
                self.store_id: str = get_meta(db, "store_id")
        except BaseException:
            self._writer.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection for this block alone. Each statement sees the latest commit."""
        with self._explained():
            try:
                db = self._readers.pop()
            except IndexError:
                db = self._connect()
                db.executescript("PRAGMA query_only=ON")
            try:
                yield db
            finally:
                self._readers.append(db)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, durable once the block ends. A nested block is undone on its own when it fails."""
        with self._write_lock, self._explained():
            db = self._writer
            nested = db.in_transaction
            db.execute("SAVEPOINT step" if nested else "BEGIN IMMEDIATE")
            try:
                yield db
                db.execute("RELEASE step" if nested else "COMMIT")
            except BaseException:
                # SQLite has already rolled back after some failures, such as a full disk.
                if db.in_transaction:
                    for statement in ("ROLLBACK TO step", "RELEASE step") if nested else ("ROLLBACK",):
                        db.execute(statement)
                raise

    def copy_to(self, path: Path) -> None:
        """A consistent copy, taken while writes go on."""
        with self.reading() as db, closing(sqlite3.connect(path)) as copy:
            db.backup(copy)

    def wipe_deleted(self) -> None:
        """Rewrite the file and empty its log, so that deleted text is in neither."""
        with self._write_lock, self._explained():
            self._writer.execute("VACUUM")
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StorageFailure("An export or backup is still reading the old state. Let it finish.")

    def close(self) -> None:
        with self._write_lock:
            while self._readers:
                self._readers.pop().close()
            self._writer.close()

    def _connect(self) -> Connection:
        db = sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        db.row_factory = sqlite3.Row
        return db

    def _migrate(self) -> None:
        """Foreign keys are off and checked afterwards, since a step that recreates a table would set off cascades."""
        db = self._writer
        version = db.execute("PRAGMA user_version").fetchone()[0]
        for number, step in enumerate(migrations.STEPS[version:], version + 1):
            try:
                db.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version={number}")
                if broken := db.execute("PRAGMA foreign_key_check").fetchone():
                    raise sqlite3.IntegrityError(f"{broken[0]} would refer to rows that are gone")
                db.execute("COMMIT")
            except sqlite3.Error as error:
                if _remedy(error):
                    raise
                raise StorageFailure(
                    f"The store could not be upgraded to format {number} ({error}), and keeps format {number - 1}. "
                    "Report this, and use the earlier version of Clew meanwhile."
                ) from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if remedy := _remedy(error):
                raise StorageFailure(f"Cannot use {self.path.name} in the store's folder: {remedy}.") from error
            raise


def _remedy(error: sqlite3.Error) -> str | None:
    name: str = getattr(error, "sqlite_errorname", "")
    return next((remedy for family, remedy in REMEDIES.items() if name.startswith(family)), None)


def refuse_unknown(path: Path) -> None:
    """Raise if a later Clew or another program wrote this file, without changing a byte of it."""
    if not path.exists():
        return
    # A read-only connection creates the WAL's side files; `immutable` does not, but cannot see a leftover log.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as db:
        version = db.execute("PRAGMA user_version").fetchone()[0]
        foreign = not version and db.execute("SELECT 1 FROM sqlite_master").fetchone()
    if foreign:
        raise StorageFailure(f"{path} is not a Clew record, and was left untouched. Set CLEW_HOME to another folder.")
    if version > len(migrations.STEPS):
        raise StorageFailure(
            f"The store in {path.parent} has format {version}, and this Clew reads up to {len(migrations.STEPS)}. "
            "Upgrade Clew; the store was left untouched."
        )


def get_meta(db: Connection, key: str, default: Any = None) -> Any:
    found = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return found[0] if found else default


def set_meta(db: Connection, key: str, value: str | int) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))
