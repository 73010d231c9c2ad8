"""What filters and ranking need to know of a row, packed so that a whole store's are quick to load."""

import hashlib
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clew.model import limits
from clew.model.kinds import KINDS, commit_of
from clew.model.memories import Scalar
from clew.store.record.memories import MemoryRecord
from clew.store.sql import IN_LIST, Sql, Table, listed

TAG, AUTHOR, FILE = "tag", "author", "file"
_RELEASE = re.compile(
    r"""\W*(?: (?:(?:version|release)[ ]v?|v)\d+\.\d | \d+\.\d+(?:\.\w+[\w.+-]*)?\]?(?:$|[ ]*[-–—(/])
    | [\w.@/-]+[ ]v?\d+\.\d[\w.+-]*[-–—( ]+\d{4}-\d\d-\d\d )""",
    re.IGNORECASE | re.VERBOSE,
)
"""A changelog's heading, and not a numbered section such as "1.2 Overview"."""
NEVER = 2**63 - 1
LABELS = ("namespace", "project", "session", "source", "author")
FLAGS = ("archived", "pinned", "captured", "undated", "code", "outdated")
LAYOUT = np.dtype(
    [
        *((name, "<i8") for name in ("row", *LABELS, "sequence", "position", "created_at", "superseded_at")),
        ("length", "<i4"),
        ("kind", "u1"),
        *((name, "?") for name in ("present", "chunk", "test", "commit", "release", *FLAGS)),
    ]
)
_PACKING = struct.Struct("<10qiB11?")
NAMESPACE = "substr(packed, 9, 8)"
"""In SQL, a row's namespace as `packed_label` gives it."""


@lru_cache(maxsize=4096)
def code(label: str | None) -> int:
    """A label as a number; 0 for none."""
    return int.from_bytes(hashlib.blake2b(label.encode(), digest_size=8).digest(), signed=True) if label else 0


def packed_label(label: str) -> bytes:
    return struct.pack("<q", code(label))


class Facets(Table):
    def reset(self) -> None:
        for table in ("facets", "tagged", "labels"):
            self._sql.run(f"DROP TABLE IF EXISTS {table}")
        self._sql.run("CREATE TABLE facets (row INTEGER PRIMARY KEY, packed BLOB NOT NULL)")
        self._sql.run("CREATE TABLE labels (row, field, value, PRIMARY KEY (row, field, value)) WITHOUT ROWID")
        self._sql.run("CREATE INDEX labels_value ON labels (field, value)")

    def add(self, memories: Sequence[MemoryRecord], lengths: Sequence[int]) -> None:
        packed = [(memory.row, _pack(memory, length)) for memory, length in zip(memories, lengths, strict=True)]
        self._sql.run_many("INSERT INTO facets VALUES (?, ?)", packed)
        labels = [(memory.row, *label) for memory in memories for label in _labels(memory)]
        self._sql.run_many("INSERT INTO labels VALUES (?, ?, ?)", labels)

    def remove(self, rows: Sequence[int]) -> None:
        for table in ("facets", "labels"):
            self._sql.run(f"DELETE FROM {table} WHERE row {IN_LIST}", listed(rows))

    def load(self, rows: Iterable[int]) -> NDArray[Any]:
        """As an array of LAYOUT."""
        packed = self._sql.column(f"SELECT packed FROM facets WHERE row {IN_LIST}", listed(rows))
        return np.frombuffer(b"".join(packed), LAYOUT)

    def blocks(self) -> Iterator[NDArray[Any]]:
        """Those of all rows."""
        return blocks(self._sql, "facets", LAYOUT)

    def exceed(self, count: int) -> bool:
        """Whether there are more rows than this."""
        return self._sql.one("SELECT 1 FROM facets LIMIT 1 OFFSET ?", count) is not None

    def times(self, rows: Iterable[int]) -> dict[int, int]:
        """When each was written."""
        return dict(self.load(rows)[["row", "created_at"]].tolist())

    def rows(self) -> list[int]:
        return self._sql.column("SELECT row FROM facets")

    def labelled(self, field: str, values: Iterable[Scalar], among: list[int] | None = None) -> list[int]:
        """The rows with any of these values, whatever their case, in TAG, AUTHOR or a `metadata_field`."""
        query = f"SELECT row FROM labels WHERE field = ? AND value {IN_LIST}"
        wanted = (field, listed(map(comparable, values)))
        if among is None:
            return self._sql.column(query, *wanted)
        return self._sql.column(f"{query} AND row {IN_LIST}", *wanted, listed(among))

    def commits_starting(self, start: str) -> list[int]:
        """The rows whose `metadata.commit` starts with these hexadecimal digits."""
        query = "SELECT row FROM labels WHERE field = ?1 AND value >= ?2 AND value < ?2 || 'g' ORDER BY row"
        return self._sql.column(query, metadata_field("commit"), start.lower())

    def with_file(self, matches: Callable[[str], bool]) -> list[int]:
        paths = self._sql.column("SELECT DISTINCT value FROM labels WHERE field = ?", FILE)
        query = f"SELECT row FROM labels WHERE field = ? AND value {IN_LIST}"
        return self._sql.column(query, FILE, listed(filter(matches, paths)))


def metadata_field(key: str) -> str:
    return f"metadata {key.casefold()}"


def comparable(value: Scalar) -> str:
    """As text, since a command line has nothing else: 3, 3.0 and "3" are one value, as are true and "True"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).casefold()


def _labels(memory: MemoryRecord) -> set[tuple[str, str]]:
    labels = {(TAG, comparable(tag)) for tag in memory.tags} | {(FILE, path) for path in memory.files}
    if memory.author:
        labels.add((AUTHOR, comparable(memory.author)))
    for key, held in memory.metadata.items():
        values = map(comparable, held if isinstance(held, list) else [held])
        labels.update((metadata_field(key), value) for value in values if len(value) <= limits.LABEL_CHARACTERS)
    return labels


def _pack(memory: MemoryRecord, length: int) -> bytes:
    """A `sequence` is a thread or a document, and `position` orders it."""
    chunk = memory.type == "chunk"
    thread = memory.thread and f"{memory.namespace} {memory.thread}"
    return _PACKING.pack(
        memory.row,
        *(code(getattr(memory, name)) for name in LABELS),
        (0 if memory.position is None else memory.document) if chunk else code(thread),
        (memory.position or 0) if chunk else memory.created_at,
        memory.created_at,
        NEVER if memory.superseded_at is None else memory.superseded_at,
        length,
        KINDS.index(memory.kind),
        True,
        chunk,
        memory.code == "test",
        bool(commit_of(memory.source, memory.metadata)),
        chunk and not memory.code and any(map(_RELEASE.match, memory.headings)),
        *(getattr(memory, name) for name in FLAGS),
    )


BLOCK_ROWS = 4096


def blocks(sql: Sql, table: str, layout: np.dtype[Any]) -> Iterator[NDArray[Any]]:
    """Arrays of `layout`, the highest rows first. SQLite joins a block faster than Python, and without the GIL."""
    within, last = f"FROM {table} WHERE row BETWEEN ?1 - {BLOCK_ROWS - 1} AND ?1", 2**62
    while last := sql.value(f"SELECT max(row) FROM {table} WHERE row <= ?", last):
        [(count, joined)] = sql.all(f"SELECT count(*), CAST(group_concat(packed, '') AS BLOB) {within}", last)
        if len(joined or b"") != count * layout.itemsize:  # an older SQLite may stop at the first zero byte
            joined = b"".join(sql.column(f"SELECT packed {within}", last))
        yield np.frombuffer(joined, layout)
        last -= BLOCK_ROWS
