"""A store's database: transactions over its tables."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.model.access import Caller
from clew.store.derived import upkeep
from clew.store.record.writer import Writer
from clew.store.sql import Sql
from clew.store.sqlite_file import RECORD_FILE, SqliteFile
from clew.store.tables import Tables


class Database:
    """One writer at a time, and any number of readers, which never wait for it."""

    def __init__(self, home: Path) -> None:
        self.path = home / RECORD_FILE
        self._file = SqliteFile(self.path)
        self._tables: dict[Sql, Tables] = {}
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
                upkeep.refresh(writer.db, rows)
                writer.db.changes.log("memory", rows)

    def rebuild_search_tables(self) -> None:
        with self.writing() as db:
            upkeep.rebuild(db)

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
        with self.writing() as db:
            db.embeddings.drop_all_unused()
            db.keywords.drop_deleted_terms()
        self._file.rewrite()

    def close(self) -> None:
        self._file.close()

    def _over(self, sql: Sql) -> Tables:
        if sql not in self._tables:
            self._tables[sql] = Tables(sql, sql)
        return self._tables[sql]
