"""The SQLite file: opening and migrating it, the connections that read and write it, and noticing a swap.

SQLite does not tie a log to its file. So each opening writes a random number into the file's header, as its
`application_id`, and into a note beside it. A file with another number is not the one that the log belongs to.
"""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from clew.model.errors import StorageFailure
from clew.store.record import migrations
from clew.store.sql import Sql, Values

RECORD_FILE = "record.db"
LOCK_WAIT_SECONDS = 30.0
OLDEST_SQLITE = (3, 35)
"""The first with RETURNING. Python uses the system's library, and some supported systems have an older one."""

REMEDIES = {
    "SQLITE_FULL": "the disk is full. Free some space and try again",
    "SQLITE_IOERR": "the disk refused a read or write, and may be full. Check it and try again",
    "SQLITE_READONLY": "it is read-only. Give this user write access to the folder and its files",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that the folder exists and that this user may write to it",
    "SQLITE_BUSY": "another program holds a lock on it. Close that program and try again",
    "SQLITE_CORRUPT_VTAB": "its keyword index is damaged. Run `clew reindex`",
    "SQLITE_CORRUPT": "it is damaged. Put a backup in place with `clew restore-backup FILE`",
    "SQLITE_NOTADB": "it is not an SQLite file. Put a backup in place with `clew restore-backup FILE`",
}


class SqliteSql(Sql):
    """One connection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def all(self, query: str, *values: Any) -> list[Values]:
        return self._connection.execute(query, values).fetchall()

    def each(self, query: str, *values: Any) -> Iterator[Values]:
        return self._connection.execute(query, values)

    def column(self, query: str, *values: Any) -> list[Any]:
        return [value for (value,) in self._connection.execute(query, values)]

    def run(self, statement: str, *values: Any) -> int:
        return self._connection.execute(statement, values).rowcount

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(statement, rows)

    def hold(self, names: Iterable[str]) -> None:
        """A transaction that writes has the whole file to itself already."""


class SqliteFile:
    remedies = REMEDIES
    synchronous = "FULL"

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StorageFailure(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Clew needs 3.35 or later. "
                "Install Clew with another Python, such as one from `uv python install`."
            )
        self.path = path
        self._write_lock = threading.RLock()
        self._readers: list[tuple[sqlite3.Connection, Sql]] = []
        with self._explained():
            self._guard = SwapGuard(path)
            refuse_unknown(self.path)
            self._writer = self._connect()
        self._writing = SqliteSql(self._writer)
        try:
            with self._explained():
                self._writer.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous={self.synchronous}")
                self._migrate()
                self._writer.execute("PRAGMA foreign_keys=ON")
                self._guard.stamp(self._writer)
        except BaseException:
            self._writer.close()
            raise

    @contextmanager
    def reading(self, snapshot: bool = False) -> Iterator[Sql]:
        """A connection for this block alone."""
        self._guard.refuse_if_noticed()
        with self._explained():
            try:
                db, sql = self._readers.pop()
            except IndexError:
                db = self._connect()
                db.executescript("PRAGMA query_only=ON")
                sql = SqliteSql(db)
            try:
                if snapshot:
                    db.execute("BEGIN")
                yield sql
            finally:
                db.rollback()
                self._readers.append((db, sql))

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        with self._write_lock, self._explained():
            db = self._writer
            if not (nested := db.in_transaction):
                self._guard.check()
            db.execute("SAVEPOINT step" if nested else "BEGIN IMMEDIATE")
            try:
                yield self._writing
                if not nested:
                    self._guard.check()
                db.execute("RELEASE step" if nested else "COMMIT")
            except BaseException:
                # SQLite has already rolled back after some failures, such as a full disk.
                if db.in_transaction:
                    for statement in ("ROLLBACK TO step", "RELEASE step") if nested else ("ROLLBACK",):
                        db.execute(statement)
                raise

    def damage(self) -> str | None:
        with self.reading() as sql:
            verdict: str = sql.value("PRAGMA quick_check(1)")
        return None if verdict == "ok" else verdict

    def copy_to(self, path: Path) -> None:
        with self._explained(), closing(self._connect()) as db, closing(sqlite3.connect(path)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA application_id=0")  # or it would pass for the file that is open

    def rewrite(self) -> None:
        """Rewrite the file and empty its log, so that deleted text is in neither."""
        with self._write_lock, self._explained():
            self._guard.check()
            self._writer.execute("VACUUM")
            if self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StorageFailure("Another program is still reading the old state. Let it finish.")

    def was_replaced(self) -> bool:
        return self._guard.swapped()

    def close(self) -> None:
        with self._write_lock, self._guard.closing():
            while self._readers:
                self._readers.pop()[0].close()
            self._writer.close()

    def _steps(self) -> Sequence[str]:
        return migrations.STEPS

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False)

    def _migrate(self) -> None:
        """Foreign keys are off and checked afterwards, since a step that recreates a table would set off cascades."""
        db = self._writer
        version = db.execute("PRAGMA user_version").fetchone()[0]
        for number, step in enumerate(self._steps()[version:], version + 1):
            try:
                db.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version={number}")
                if broken := db.execute("PRAGMA foreign_key_check").fetchone():
                    raise sqlite3.IntegrityError(f"{broken[0]} would refer to rows that are gone")
                db.execute("COMMIT")
            except sqlite3.Error as error:
                if self._remedy(error):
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
            if remedy := self._remedy(error):
                raise StorageFailure(f"Cannot use {self.path.name} in the store's folder: {remedy}.") from error
            raise

    def _remedy(self, error: sqlite3.Error) -> str | None:
        name: str = getattr(error, "sqlite_errorname", "")
        return next((remedy for family, remedy in self.remedies.items() if name.startswith(family)), None)


def refuse_unknown(path: Path) -> None:
    """Raise if a later Clew or another program wrote this file, without changing a byte of it."""
    if not path.exists():
        return
    # A read-only connection creates the WAL's side files; `immutable` does not, but cannot see a leftover log.
    mode = "mode=ro" if side_file(path, LOG_ENDING).exists() else "immutable=1"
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


STAMP_AT = 68
NOTE_ENDING, LOG_ENDING = "-open", "-wal"
SIDE_ENDINGS = (NOTE_ENDING, LOG_ENDING, "-shm")


def side_file(record: Path, ending: str) -> Path:
    return record.with_name(record.name + ending)


class SwapGuard:
    """Notices that the record was replaced by hand, before SQLite applies the old file's log to the new one."""

    def __init__(self, path: Path) -> None:
        """Raises if the file was replaced after a crash, and leaves it and the log untouched."""
        self._path, self._note = path, side_file(path, NOTE_ENDING)
        # Open for as long as SQLite's own: closing any handle on the file would drop this process's locks on it.
        self._file: IO[bytes] | None = None
        self._stamp = b""
        self._noticed = False
        self._reading = threading.Lock()
        with suppress(FileNotFoundError):
            if (noted := self._note.read_bytes()) and side_file(path, LOG_ENDING).stat().st_size:
                with path.open("rb") as file:
                    self._noticed = _stamp_of(file) != noted
        self.refuse_if_noticed()

    def stamp(self, db: sqlite3.Connection) -> None:
        self._note.unlink(missing_ok=True)
        number = 1 + secrets.randbelow(2**31 - 1)
        db.execute(f"PRAGMA application_id={number}")
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        self._file = self._path.open("rb", buffering=0)
        # While another program reads the file, the number may stay in the log. This opening then goes unguarded.
        if _stamp_of(self._file) == number.to_bytes(4):
            self._stamp = number.to_bytes(4)
            self._note.write_bytes(self._stamp)

    def swapped(self) -> bool:
        with self._reading:
            if self._file and not self._noticed:
                try:
                    moved = not os.path.samestat(self._path.stat(), os.fstat(self._file.fileno()))
                except FileNotFoundError:
                    moved = True
                self._noticed = moved or (bool(self._stamp) and _stamp_of(self._file) != self._stamp)
        return self._noticed

    def check(self) -> None:
        self.swapped()
        self.refuse_if_noticed()

    def refuse_if_noticed(self) -> None:
        if self._noticed:
            raise StorageFailure(
                f"{self._path.name} was replaced while the store was in use, and the old file's log would damage it. "
                f"Both were left as they are. To use the new file, run `clew restore-backup {self._path}`."
            )

    @contextmanager
    def closing(self) -> Iterator[None]:
        """The last connection to close writes the log into the file, unless it finds that the file has moved."""
        aside = side_file(self._path, "-aside")
        if swapped := self.swapped():
            with suppress(OSError):
                self._path.rename(aside)
        try:
            yield
        finally:
            with self._reading:
                if self._file:
                    self._file.close()
                    self._file = None
            with suppress(OSError):
                if swapped:
                    aside.rename(self._path)
                elif not side_file(self._path, LOG_ENDING).exists():
                    self._note.unlink()


def _stamp_of(file: IO[bytes]) -> bytes:
    file.seek(STAMP_AT)
    return file.read(4)
