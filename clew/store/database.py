"""A store's database: transactions over its tables."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.model.access import Caller
from clew.store.allowance import StorageAllowance
from clew.store.derived import upkeep
from clew.store.record.writer import Writer
from clew.store.sql import Sql
from clew.store.sqlite_file import RECORD_FILE, SqliteFile
from clew.store.tables import Tables

REBUILD_ROWS = 200


class Database:
    """One writer at a time, and any number of readers, which never wait for it."""

    def __init__(self, home: Path, token_characters: int = 0) -> None:
        """`token_characters` is how much each named token may store; 0 for no limit."""
        self.path = home / RECORD_FILE
        self._file = SqliteFile(self.path)
        self._tables: dict[Sql, Tables] = {}
        self._rebuilding = threading.Lock()
        self._changed_meanwhile: set[int] | None = None
        self._allowance = StorageAllowance(token_characters)
        try:
            with self.writing() as db:
                if not db.meta.get("store_id"):
                    db.meta.set("store_id", uuid.uuid4().hex)
                self.store_id: str = db.meta.get("store_id")
                upkeep.ensure(db)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self, snapshot: bool = False) -> Iterator[Tables]:
        """Each statement sees the latest commit. With `snapshot`, all see the same one."""
        with self._file.reading(snapshot) as sql:
            yield self._over(sql)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        """A transaction, durable once the block ends. A nested block is undone on its own when it fails."""
        with self._file.writing() as sql:
            yield self._over(sql)

    @contextmanager
    def changing(self, caller: Caller) -> Iterator[Writer]:
        """A transaction in which every touched memory is indexed for keywords and entered in the change log."""
        with self._file.writing() as sql:
            writer = Writer(self._over(sql), sql, caller)
            yield writer
            if rows := list(writer.touched):
                self._allowance.charge(writer)
                upkeep.refresh(writer.db, rows, writer.db.keywords)
                if self._changed_meanwhile is not None:
                    self._changed_meanwhile.update(rows)
                writer.db.changes.log("memory", rows)

    def rebuild_search_tables(self) -> Iterator[int]:
        """In short transactions, so that writes go on and searches use the old keywords. Yields the rows done."""
        with self._rebuilding:
            with self.writing() as db:
                db.keywords.draft().reset()
                rows = sorted({*db.memories.rows(), *db.facets.rows()})
                changed = self._changed_meanwhile = set()
            try:
                for start in range(0, len(rows), REBUILD_ROWS):
                    with self.writing() as db:
                        upkeep.refresh(db, rows[start : start + REBUILD_ROWS], db.keywords.draft())
                    time.sleep(0.001)  # the lock is not fair, and a waiting save needs its turn
                    yield min(start + REBUILD_ROWS, len(rows))
                with self.writing() as db:
                    upkeep.refresh(db, sorted(changed), db.keywords.draft())
                    db.keywords.adopt_draft()
            finally:
                self._changed_meanwhile = None

    def damage(self) -> str | None:
        """What is wrong with the file, if anything. Raises StorageFailure if it takes no write."""
        with self.writing() as db:
            db.meta.set("store_id", self.store_id)  # a real write that changes nothing
        return self._file.damage()

    def copy_to(self, path: Path) -> None:
        """A consistent copy, taken while writes go on."""
        self._file.copy_to(path)

    def wipe_deleted(self) -> None:
        """Leave nothing that was deleted in the file or its log."""
        with self._rebuilding, self.writing() as db:
            db.embeddings.drop_all_unused()
            db.keywords.drop_deleted_terms()
        self._file.rewrite()

    def was_replaced(self) -> bool:
        """Whether the file has been deleted or overwritten since it was opened."""
        return self._file.was_replaced()

    def close(self) -> None:
        self._file.close()

    def _over(self, sql: Sql) -> Tables:
        if sql not in self._tables:
            self._tables[sql] = Tables(sql, sql)
        return self._tables[sql]
