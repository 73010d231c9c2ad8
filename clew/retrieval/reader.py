"""Reads the memories that one search looks at, each of them once."""

from collections.abc import Iterable

from clew.store.database import Database
from clew.store.record.memories import MemoryRecord


class Reader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[int, MemoryRecord] = {}

    def memories(self, rows: Iterable[int]) -> dict[int, MemoryRecord]:
        """In the order given, without any that were forgotten while the search ran."""
        wanted = list(rows)
        if missing := [row for row in wanted if row not in self._read]:
            with self._database.reading() as db:
                self._read |= db.memories.stored(missing)
        return {row: self._read[row] for row in wanted if row in self._read}

    def texts(self, rows: list[int]) -> dict[int, str]:
        """Quicker than whole memories, for the many that are only glanced at."""
        with self._database.reading() as db:
            return db.memories.texts(rows)
