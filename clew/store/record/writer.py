"""Changing memories, inside one transaction. It keeps versions, supersession and shared copies in step."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from clew.model.errors import Conflict
from clew.model.moments import now_micros
from clew.store.record.memories import CONTENT, Columns, MemoryRecord, encoded, fingerprint, readable
from clew.store.sql import Sql
from clew.store.tables import Tables

VERSIONED = (*CONTENT, "ref", "created_at", "archived", "disputed", "dispute_reason")
# What a shared copy always has in common with its original, and all that it takes from it.
MIRRORED = (*(name for name in CONTENT if name != "pinned"), "created_at")
SHARED = (*MIRRORED, "archived", "disputed", "dispute_reason")
# Stands for a successor that the readers of a shared copy may not see.
UNSHARED = "unshared"


class Writer:
    def __init__(self, db: Tables, sql: Sql) -> None:
        self.db = db
        self._sql = sql
        self.now = now_micros()
        self.touched: dict[int, None] = {}

    def insert(self, columns: Columns) -> int:
        """`columns` holds `namespace` and all of CONTENT; the rest have defaults."""
        defaults = {"id": uuid.uuid4().hex, "type": "fact", "created_at": self.now, "updated_at": self.now}
        values = {**defaults, **encoded(columns), "fingerprint": fingerprint(columns)}
        query = f"INSERT INTO memories ({', '.join(values)}) VALUES ({', '.join('?' * len(values))}) RETURNING row"
        row: int = self._sql.value(query, *values.values())
        self.touched[row] = None
        return row

    def update(self, memory: MemoryRecord, columns: Columns, change: str | None) -> bool:
        """Whether anything differed. A named `change` keeps the earlier state as a version."""
        changed = {name: value for name, value in columns.items() if getattr(memory, name) != value}
        if not changed:
            return False
        if change:
            self.add_version(memory.row, self.now, change, readable(memory.columns(VERSIONED)))
            changed["updated_at"] = self.now
        self._set(memory.row, {**changed, "fingerprint": fingerprint(memory._asdict() | changed)})
        # Only what changed, so that an edit does not lift a mark that a copy's readers put on it.
        for copy in self.db.memories.copies_of(memory.id):
            self.update(copy, {name: changed[name] for name in SHARED if name in changed}, change)
        if "created_at" in changed:
            self.settle(self.db.memories.predecessors(memory.id))
        return True

    def add_version(self, row: int, replaced_at: int, change: str, fields: dict[str, Any]) -> None:
        was = json.dumps(fields, ensure_ascii=False)
        self._sql.run("INSERT INTO versions VALUES (?, ?, ?, ?)", row, replaced_at, change, was)

    def mark_extracted(self, chunk: MemoryRecord, model: str) -> None:
        """No index needs to know."""
        self._sql.run("UPDATE memories SET extracted_by = ? WHERE row = ?", model, chunk.row)

    def replace_chunks(self, document: int, chunks: list[Columns]) -> None:
        """A chunk whose text and headings are unchanged keeps its id, its marks and the facts extracted from it."""
        old: defaultdict[tuple[str, ...], list[MemoryRecord]] = defaultdict(list)
        for chunk in reversed(self.db.memories.chunks_of(document)):
            old[(chunk.text, *chunk.headings)].append(chunk)
        for columns in chunks:
            if same := old[(columns["text"], *columns["headings"])]:
                kept = same.pop()
                self.update(kept, {**columns, "pinned": kept.pinned}, None)
                query = "UPDATE memories SET first_line = ?, last_line = ? WHERE extracted_from = ?"
                self._sql.run(query, columns["first_line"], columns["last_line"], kept.id)
            else:
                self.insert(columns)
        for leftovers in old.values():
            for chunk in leftovers:
                self.delete(chunk)

    def drop_foreign_successors(self, id: str, namespace: str) -> None:
        """An import may have named this id as a predecessor, in another namespace, before the memory was here."""
        elsewhere = "SELECT id FROM memories WHERE id = successor AND namespace != ?"
        self._sql.run(f"DELETE FROM supersessions WHERE predecessor = ? AND EXISTS ({elsewhere})", id, namespace)

    def supersede(self, successor: str, predecessors: Iterable[str]) -> bool:
        """Declare exactly these as replaced by `successor`. Whether that changed anything."""
        before, after = set(self.db.memories.predecessors(successor)), set(predecessors)
        if before == after:
            return False
        # Only a memory that replaces another can be further along the chain, which spares most walks of it.
        suspects = {id for id in after if id == successor or self.db.memories.predecessors(id)}
        if suspects and suspects & self._successors(successor):
            raise Conflict("A memory cannot supersede itself, or one that replaced it. Remove that from `supersedes`.")
        self._sql.run("DELETE FROM supersessions WHERE successor = ?", successor)
        self._sql.run_many("INSERT INTO supersessions VALUES (?, ?)", [(successor, id) for id in after])
        self.settle(before ^ after)
        return True

    def settle(self, ids: Iterable[str]) -> None:
        """Work out again what replaced these memories and their shared copies."""
        for id in ids:
            if memory := self.db.memories.by_id(id):
                for each in (memory, *self.db.memories.copies_of(id)):
                    by, at = self._successor(each)
                    if (by, at) != (each.superseded_by, each.superseded_at):
                        self._set(each.row, {"superseded_by": by, "superseded_at": at})

    def delete(self, memory: MemoryRecord) -> int:
        """Remove it with its copies and extracted facts, and count them. What it alone replaced is current again."""
        id = memory.id
        self.db.corrections.delete_stated_by(id)
        if not self._sql.run("DELETE FROM memories WHERE row = ?", memory.row):
            return 0
        self.touched[memory.row] = None
        count = 1 + sum(map(self.delete, self.db.memories.copies_of(id) + self.db.memories.extracted_from(memory)))
        earlier = self.db.memories.predecessors(id)
        # The chain closes over the gap: whatever replaced this one now replaces what this one did.
        self._sql.run(
            """INSERT INTO supersessions SELECT later.successor, earlier.predecessor
            FROM supersessions AS later, supersessions AS earlier
            WHERE later.predecessor = ?1 AND earlier.successor = ?1 ON CONFLICT DO NOTHING""",
            id,
        )
        self._sql.run("DELETE FROM supersessions WHERE successor = ?1 OR predecessor = ?1", id)
        self.settle(earlier)
        if memory.shared_from:
            self.settle(self.db.memories.predecessors(memory.shared_from))
        return count

    def _set(self, row: int, values: Columns) -> None:
        assignments = ", ".join(f"{name} = ?" for name in values)
        self._sql.run(f"UPDATE memories SET {assignments} WHERE row = ?", *encoded(values).values(), row)
        self.touched[row] = None

    def _successors(self, id: str) -> set[str]:
        query = """WITH RECURSIVE later(id) AS (
            VALUES (?) UNION SELECT successor FROM supersessions JOIN later ON predecessor = later.id
        ) SELECT id FROM later"""
        return set(self._sql.column(query, id))

    def _successor(self, memory: MemoryRecord) -> tuple[str | None, int | None]:
        query = """SELECT id, namespace, created_at FROM supersessions CROSS JOIN memories ON id = successor
        WHERE predecessor IN (?, ?) ORDER BY created_at, row LIMIT 1"""
        first = self._sql.one(query, memory.id, memory.shared_from)
        if first is None:
            return None, None
        id, namespace, created_at = first
        copies = (copy.id for copy in self.db.memories.copies_of(id) if copy.namespace == memory.namespace)
        return id if namespace == memory.namespace else next(copies, UNSHARED), created_at
