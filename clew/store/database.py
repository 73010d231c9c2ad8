"""A store's database: transactions over its tables. There are two kinds: one SQLite file, and `postgres/`."""

import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from clew.model.access import Caller
from clew.store import revocations, sessions, upkeep
from clew.store.activity import ActivityLog
from clew.store.files import folder_id
from clew.store.sql import Sql
from clew.store.sqlite_file import RECORD_FILE, SqliteFile
from clew.store.tables import Tables
from clew.store.writer import StorageAllowance, Writer

REBUILD_ROWS = 200
COPY_FILE = "qdrant.id"
REPLICA_FOLDER = "replica"


class Database(ABC):
    """One writer at a time, and any number of readers, which never wait for it."""

    store_id: str
    served: tuple[str, ...] | None = None
    """The namespaces that the derived tables describe. None for all."""

    def __init__(self, home: Path, file: SqliteFile, shared_record: Sql | None, token_characters: int) -> None:
        """`file` has the derived tables. `token_characters` is how much each named token may store; 0 for no limit."""
        self.home, self._file, self._shared_record = home, file, shared_record
        self.shared = shared_record is not None
        """Whether other processes write to the record too."""
        self.path = file.path
        self.folder = self.path.parent
        """Where the indexes keep their files."""
        self._tables: dict[Sql, Tables] = {}
        self._rebuilding = threading.Lock()
        self._changed_meanwhile: set[int] | None = None
        self._allowance = StorageAllowance(token_characters)
        self.revoked: frozenset[str] = frozenset()
        """The digests of all tokens that this folder knows to have been revoked."""
        self._revoking = threading.Lock()

    @abstractmethod
    def reading(self, snapshot: bool = False) -> AbstractContextManager[Tables]:
        """Each statement sees the latest commit. With `snapshot`, all see the same one."""

    @abstractmethod
    def writing(self, namespaces: Collection[str] | None = None) -> AbstractContextManager[Tables]:
        """A transaction on the record, durable once the block ends. A nested block is undone on its own when it fails.

        No other writes to `namespaces` meanwhile. None stands for the whole store.
        """

    @abstractmethod
    def claim(self, names: Collection[str], seconds: float) -> AbstractContextManager[bool]:
        """For work that one replica should do for all. Gives whether it got the names within `seconds`."""

    @abstractmethod
    def confirm_claims(self) -> None:
        """Raises if this thread has lost one. A write to the record asks by itself."""

    @abstractmethod
    def activity_log(self, home: Path) -> ActivityLog: ...

    @abstractmethod
    def session_table(self) -> sessions.SessionTable: ...

    @abstractmethod
    def copy_id(self) -> bytes:
        """Another in a restored backup or a copied folder, so that neither writes to its original's collection."""

    @abstractmethod
    def outage(self) -> str | None:
        """Why the record could not be reached when it was last tried."""

    @abstractmethod
    def copy_to(self, path: Path) -> None:
        """A consistent copy of the record as an SQLite file, taken while writes go on."""

    @abstractmethod
    def _describe(self, db: Tables, rows: Sequence[int]) -> None:
        """Do what belongs in the transaction that changes these rows."""

    @abstractmethod
    def _redraft(self, rows: Sequence[int]) -> None:
        """Describe these rows again, with their keywords in the draft."""

    @contextmanager
    def indexing(self) -> Iterator[Tables]:
        """A transaction on the derived tables."""
        with self._file.writing() as sql:
            yield self._over(sql)

    @contextmanager
    def changing(self, caller: Caller, namespaces: Collection[str] | None = None) -> Iterator[Writer]:
        """Like `writing`, and every touched memory is entered in the change log."""
        with self.writing(namespaces) as db:
            writer = Writer(db, caller)
            yield writer
            if rows := list(writer.touched):
                self._allowance.charge(writer)
                db.record_changes.log("memory", rows)
                self._describe(db, rows)
                if writer.embed_later:
                    db.unembedded.add(rows)

    def revoke(self, digests: Iterable[str] = ()) -> None:
        """Remove these tokens for good, and any that a restore has brought back."""
        with self._revoking:
            kept = revocations.in_folder(self.home)
            with self.reading() as db:
                recorded = revocations.in_record(db)
            known = recorded.union(kept, digests)
            if known != recorded:
                with self.writing() as db:
                    revocations.enforce(db, known)
                    if self.shared:
                        db.record_changes.log("revoked", [0])
            self.revoked = known
            if known != kept:
                revocations.keep_in_folder(self.home, known)

    def rebuild_search_tables(self) -> Iterator[int]:
        """In short transactions, so that writes go on and searches use the old keywords. Yields the rows done."""
        with self._rebuilding:
            with self.indexing() as db:
                db.keywords.draft().reset()
                rows = sorted({*db.memories.rows(self.served), *db.facets.rows()})
                changed = self._changed_meanwhile = set()
            try:
                for start in range(0, len(rows), REBUILD_ROWS):
                    self._redraft(rows[start : start + REBUILD_ROWS])
                    time.sleep(0.001)  # the lock is not fair, and a waiting save needs its turn
                    yield min(start + REBUILD_ROWS, len(rows))
                with self.indexing() as db:
                    upkeep.refresh(db, db.keywords.draft(), changed, db.memories.stored(changed, self.served))
                    db.keywords.adopt_draft()
            finally:
                self._changed_meanwhile = None

    def damage(self) -> str | None:
        """What is wrong with the file, if anything. Raises StorageFailure if the record takes no write."""
        with self.writing(()) as db:
            db.meta.set("store_id", self.store_id)  # a real write that changes nothing
        return self._file.damage()

    def wipe_deleted(self) -> None:
        """Leave nothing that was deleted in the file or its log."""
        with self._rebuilding, self.indexing() as db:
            db.keywords.drop_deleted_terms()
        self._file.rewrite()

    def was_replaced(self) -> bool:
        """Whether the file has been deleted or overwritten since it was opened."""
        return self._file.was_replaced()

    def close(self) -> None:
        self._file.close()

    def _note_change(self, rows: Collection[int]) -> None:
        if self._changed_meanwhile is not None:
            self._changed_meanwhile.update(rows)

    def _over(self, sql: Sql) -> Tables:
        if sql not in self._tables:
            self._tables[sql] = Tables(self._shared_record or sql, sql)
        return self._tables[sql]


class SqliteDatabase(Database):
    """The record and the derived tables in one file, which one process owns."""

    def __init__(self, home: Path, token_characters: int = 0) -> None:
        super().__init__(home, SqliteFile(home / RECORD_FILE), None, token_characters)
        try:
            with self.writing() as db:
                if not db.meta.get("store_id"):
                    db.meta.set("store_id", uuid.uuid4().hex)
                upkeep.ensure(db)
                self.store_id = db.meta.get("store_id")
            self.revoke()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self, snapshot: bool = False) -> Iterator[Tables]:
        with self._file.reading(snapshot) as sql:
            yield self._over(sql)

    def writing(self, namespaces: Collection[str] | None = None) -> AbstractContextManager[Tables]:
        return self.indexing()

    def claim(self, names: Collection[str], seconds: float) -> AbstractContextManager[bool]:
        return nullcontext(True)

    def confirm_claims(self) -> None:
        """Nobody else could take one."""

    def activity_log(self, home: Path) -> ActivityLog:
        return ActivityLog(home)

    def session_table(self) -> sessions.SessionTable:
        return sessions.in_memory()

    def copy_id(self) -> bytes:
        return folder_id(self.folder / COPY_FILE)

    def outage(self) -> str | None:
        return None

    def copy_to(self, path: Path) -> None:
        self._file.copy_to(path)

    def _describe(self, db: Tables, rows: Sequence[int]) -> None:
        upkeep.refresh_with_passages(db, db.keywords, rows)
        self._note_change(rows)

    def _redraft(self, rows: Sequence[int]) -> None:
        with self.writing() as db:
            upkeep.refresh_with_passages(db, db.keywords.draft(), rows)
