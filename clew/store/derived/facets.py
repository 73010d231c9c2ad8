"""What filters and ranking need to know of a row, packed so that a whole store's can be loaded in one read."""

import hashlib
import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clew.model.kinds import KINDS
from clew.store.record.memories import MemoryRecord
from clew.store.sql import IN_LIST, Table, listed

NEVER = 2**63 - 1
LABELS = ("namespace", "project", "session", "source", "author")
FLAGS = ("archived", "pinned", "captured")
LAYOUT = np.dtype(
    [
        *((name, "<i8") for name in ("row", *LABELS, "sequence", "position", "created_at", "superseded_at")),
        ("length", "<i4"),
        ("kind", "u1"),
        *((name, "?") for name in ("present", "chunk", *FLAGS)),
    ]
)
_PACKING = struct.Struct("<10qiB5?")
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
        self._sql.run("DROP TABLE IF EXISTS facets")
        self._sql.run("DROP TABLE IF EXISTS tagged")
        self._sql.run("CREATE TABLE facets (row INTEGER PRIMARY KEY, packed BLOB NOT NULL)")
        self._sql.run("CREATE TABLE tagged (row INTEGER, tag TEXT, PRIMARY KEY (row, tag)) WITHOUT ROWID")
        self._sql.run("CREATE INDEX tagged_tag ON tagged (tag)")

    def add(self, memories: Sequence[MemoryRecord], lengths: Sequence[int]) -> None:
        packed = [(memory.row, _pack(memory, length)) for memory, length in zip(memories, lengths, strict=True)]
        self._sql.run_many("INSERT INTO facets VALUES (?, ?)", packed)
        tagged = [(memory.row, tag.casefold()) for memory in memories for tag in memory.tags]
        self._sql.run_many("INSERT OR IGNORE INTO tagged VALUES (?, ?)", tagged)

    def remove(self, rows: Iterable[int]) -> list[int]:
        """Returns those that were there."""
        known = self._sql.column(f"DELETE FROM facets WHERE row {IN_LIST} RETURNING row", listed(rows))
        self._sql.run(f"DELETE FROM tagged WHERE row {IN_LIST}", listed(known))
        return known

    def load(self, rows: Iterable[int] | None = None) -> NDArray[Any]:
        """Those of these rows, or of all, as an array of LAYOUT."""
        clause, values = ("", ()) if rows is None else (f"WHERE row {IN_LIST}", (listed(rows),))
        return np.frombuffer(b"".join(self._sql.column(f"SELECT packed FROM facets {clause}", *values)), LAYOUT)

    def rows(self) -> list[int]:
        return self._sql.column("SELECT row FROM facets")

    def tagged(self, tags: Iterable[str]) -> list[int]:
        """The rows with any of these."""
        return self._sql.column(f"SELECT row FROM tagged WHERE tag {IN_LIST}", listed(tag.casefold() for tag in tags))


def _pack(memory: MemoryRecord, length: int) -> bytes:
    """A `sequence` is a thread or a document, and `position` orders it."""
    chunk = memory.type == "chunk"
    thread = memory.thread and f"{memory.namespace} {memory.thread}"
    return _PACKING.pack(
        memory.row,
        *(code(getattr(memory, name)) for name in LABELS),
        memory.document if chunk else code(thread),
        memory.position if chunk else memory.created_at,
        memory.created_at,
        NEVER if memory.superseded_at is None else memory.superseded_at,
        length,
        KINDS.index(memory.kind),
        True,
        chunk,
        *(getattr(memory, name) for name in FLAGS),
    )
