"""What the linker has learned: each namespace's names, which row taught them, and the rows that it must read again."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from clew.store.sql import IN_LIST, Table, listed

T = TypeVar("T")
_TABLES = {
    "link_rows": "(row INTEGER PRIMARY KEY, namespace TEXT, lessons TEXT, aliases TEXT, touches TEXT)",
    "link_pending": "(row INTEGER PRIMARY KEY)",
    "link_needs": "(mark INTEGER, row INTEGER, PRIMARY KEY (mark, row)) WITHOUT ROWID",
    "link_words": "(mark INTEGER PRIMARY KEY)",
    "link_names": """(namespace TEXT, key TEXT, spelling TEXT, reach INTEGER, titled INTEGER, teachers INTEGER,
        PRIMARY KEY (namespace, key, spelling, reach, titled)) WITHOUT ROWID""",
    "link_aliases": """(namespace TEXT, key TEXT, means TEXT, teachers INTEGER,
        PRIMARY KEY (namespace, key, means)) WITHOUT ROWID""",
}


class Lesson(NamedTuple):
    """A name that a row teaches to its namespace."""

    key: str
    spelling: str
    """Its folded words. Text matches if it has these words, or all of them run together."""
    reach: int
    titled: bool


class Alias(NamedTuple):
    """A row says that one name stands for another. Both are keys."""

    key: str
    means: str


class Teacher(NamedTuple):
    """A row as it was last linked."""

    row: int
    namespace: str
    lessons: list[Lesson]
    aliases: list[Alias]
    touches: list[str]
    """For a correction, the keys whose identity it changes."""


class LessonTables(Table):
    def reset(self) -> None:
        self._recreate(_TABLES, ["link_needs_row ON link_needs (row)"])

    def known(self, namespace: str, keys: Iterable[str]) -> dict[str, list[Lesson]]:
        query = f"SELECT key, spelling, reach, titled FROM link_names WHERE namespace = ? AND key {IN_LIST}"
        known = defaultdict(list)
        for found in self._sql.all(query, namespace, listed(keys)):
            known[found[0]].append(Lesson(*found))
        return known

    def beginning_names(self, namespace: str, prefixes: Iterable[str]) -> list[str]:
        """Those with which some name's key begins."""
        query = """SELECT value FROM json_each(?2) WHERE EXISTS
            (SELECT 1 FROM link_names WHERE namespace = ?1 AND key >= value AND key < value || char(1114111))"""
        return self._sql.column(query, namespace, listed(sorted(prefixes)))

    def count_teachers(self, namespace: str, steps: list[tuple[Lesson, int]]) -> list[Lesson]:
        """Add each step to its lesson's teachers. Returns the lessons that have none left, which are forgotten."""
        self._sql.run_many(
            "INSERT INTO link_names VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET teachers = teachers + ?6",
            [(namespace, *lesson, step) for lesson, step in steps],
        )
        forget = "DELETE FROM link_names WHERE (namespace, key, spelling, reach, titled, teachers) = (?, ?, ?, ?, ?, 0)"
        return [lesson for lesson, step in steps if step < 0 and self._sql.run(forget, namespace, *lesson)]

    def aliases(self, namespace: str, keys: Iterable[str]) -> list[Alias]:
        query = f"SELECT key, means FROM link_aliases WHERE namespace = ? AND key {IN_LIST}"
        return list(map(Alias._make, self._sql.all(query, namespace, listed(keys))))

    def alias_keys(self, namespace: str) -> list[str]:
        return self._sql.column("SELECT key FROM link_aliases WHERE namespace = ?", namespace)

    def count_alias_teachers(self, namespace: str, steps: list[tuple[Alias, int]]) -> None:
        self._sql.run_many(
            "INSERT INTO link_aliases VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET teachers = teachers + ?4",
            [(namespace, *alias, step) for alias, step in steps],
        )
        self._sql.run_many(
            "DELETE FROM link_aliases WHERE (namespace, key, means, teachers) = (?, ?, ?, 0)",
            [(namespace, *alias) for alias, step in steps if step < 0],
        )

    def add_word_marks(self, marks: Iterable[int]) -> None:
        self._sql.run("INSERT OR IGNORE INTO link_words SELECT value FROM json_each(?)", listed(sorted(marks)))

    def word_marks_among(self, marks: Iterable[int]) -> set[int]:
        return set(self._sql.column("SELECT mark FROM link_words JOIN json_each(?) ON mark = value", listed(marks)))

    def teachers(self, rows: Iterable[int]) -> list[Teacher]:
        found = self._sql.all(f"SELECT * FROM link_rows WHERE row {IN_LIST}", listed(rows))
        return [
            Teacher(
                row, namespace, _unpacked(lessons, Lesson._make), _unpacked(aliases, Alias._make), _unpacked(keys, str)
            )
            for row, namespace, lessons, aliases, keys in found
        ]

    def linked_among(self, rows: Iterable[int]) -> list[int]:
        return self._sql.column(f"SELECT row FROM link_rows WHERE row {IN_LIST}", listed(rows))

    def replace_teachers(self, rows: Iterable[int], teachers: Iterable[Teacher]) -> None:
        self._sql.run(f"DELETE FROM link_rows WHERE row {IN_LIST}", listed(rows))
        self._sql.run_many(
            "INSERT INTO link_rows VALUES (?, ?, ?, ?, ?)",
            [(*it[:2], *(_packed(part) if part else None for part in it[2:])) for it in teachers],
        )

    def replace_needs(self, rows: Iterable[int], needs: Iterable[tuple[int, str, Iterable[str]]]) -> None:
        """For each row, with its namespace: the words under which it looked for code."""
        self._sql.run(f"DELETE FROM link_needs WHERE row {IN_LIST}", listed(rows))
        marks = sorted({(_mark(namespace, word), row) for row, namespace, words in needs for word in words})
        self._sql.run_many("INSERT OR IGNORE INTO link_needs VALUES (?, ?)", marks)

    def rows_needing(self, namespace: str, words: Iterable[str]) -> list[int]:
        marks = listed(_mark(namespace, word) for word in words)
        return self._sql.column(f"SELECT DISTINCT row FROM link_needs WHERE mark {IN_LIST}", marks)

    def pending(self, limit: int) -> list[int]:
        """Corrections first."""
        return self._sql.column("SELECT row FROM link_pending ORDER BY row LIMIT ?", limit)

    def count_pending(self) -> int:
        return int(self._sql.value("SELECT count(*) FROM link_pending"))

    def add_pending(self, rows: Iterable[int]) -> None:
        self._sql.run("INSERT OR IGNORE INTO link_pending SELECT value FROM json_each(?)", listed(rows))

    def remove_pending(self, rows: Iterable[int]) -> None:
        self._sql.run(f"DELETE FROM link_pending WHERE row {IN_LIST}", listed(rows))


def _mark(namespace: str, word: str) -> int:
    """A collision costs only a needless linking."""
    return zlib.crc32(f"{namespace} {word}".encode())


def _unpacked(packed: str | None, make: Callable[[Any], T]) -> list[T]:
    return list(map(make, json.loads(packed))) if packed else []


_packed = json.JSONEncoder(separators=(",", ":")).encode
