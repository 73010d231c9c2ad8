"""Changing memories, inside one transaction. It keeps versions, supersession and shared copies in step."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from sqlite3 import Row
from typing import Any

from clew.model.errors import Conflict
from clew.model.moments import from_micros, now_micros
from clew.store import derived, memories
from clew.store.record import Connection, Record

# Two saves are one memory when all of these agree.
CONTENT = (
    *("text", "title", "why", "impact", "details", "kind", "tags", "files"),
    *("project", "session", "source", "author", "thread", "pinned"),
)
VERSIONED = (*CONTENT, "ref", "created_at", "archived", "disputed", "dispute_reason")
# What a shared copy always has in common with its original, and all that it takes from it.
MIRRORED = (*(name for name in CONTENT if name != "pinned"), "created_at")
SHARED = (*MIRRORED, "archived", "disputed", "dispute_reason")
# Stands for a successor that the readers of a shared copy may not see.
UNSHARED = "unshared"

Columns = dict[str, Any]


def encode(values: Iterable[str]) -> str:
    return json.dumps(list(values), ensure_ascii=False)


def fingerprint(columns: Mapping[str, Any]) -> bytes:
    content = [int(columns[name]) if name == "pinned" else columns[name] for name in ("namespace", *CONTENT)]
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=16).digest()


def readable(columns: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Columns as JSON values."""
    values = {name: columns[name] for name in names}
    for name, value in values.items():
        if name in ("tags", "files", "headings", "links"):
            values[name] = json.loads(value)
        elif name in ("pinned", "archived", "disputed", "captured"):
            values[name] = bool(value)
        elif name.endswith("_at"):
            values[name] = from_micros(value).isoformat().replace("+00:00", "Z")
    return values


class Writer:
    def __init__(self, db: Connection) -> None:
        self.db = db
        self.now = now_micros()
        self.touched: dict[int, None] = {}

    def insert(self, columns: Columns) -> int:
        """`columns` holds `namespace` and all of CONTENT; the rest have defaults."""
        defaults = {"id": uuid.uuid4().hex, "type": "fact", "created_at": self.now, "updated_at": self.now}
        values = {**defaults, **columns, "fingerprint": fingerprint(columns)}
        query = f"INSERT INTO memories ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        row = self.db.execute(query, tuple(values.values())).lastrowid or 0
        self.touched[row] = None
        return row

    def update(self, memory: Row, columns: Columns, change: str | None) -> bool:
        """Whether anything differed. A named `change` keeps the earlier state as a version."""
        changed = {name: value for name, value in columns.items() if memory[name] != value}
        if not changed:
            return False
        if change:
            was = json.dumps(readable(dict(memory), VERSIONED), ensure_ascii=False)
            self.db.execute("INSERT INTO versions VALUES (?, ?, ?, ?)", (memory["row"], self.now, change, was))
            changed["updated_at"] = self.now
        self._set(memory["row"], {**changed, "fingerprint": fingerprint({**dict(memory), **changed})})
        # Only what changed, so that an edit does not lift a mark that a copy's readers put on it.
        for copy in memories.copies_of(self.db, memory["id"]):
            self.update(copy, {name: changed[name] for name in SHARED if name in changed}, change)
        if "created_at" in changed:
            self.settle(memories.predecessors(self.db, memory["id"]))
        return True

    def supersede(self, successor: str, predecessors: Iterable[str]) -> bool:
        """Declare exactly these as replaced by `successor`. Whether that changed anything."""
        before, after = set(memories.predecessors(self.db, successor)), set(predecessors)
        if before == after:
            return False
        # Only a memory that replaces another can be further along the chain, which spares most walks of it.
        suspects = {id for id in after if id == successor or memories.predecessors(self.db, id)}
        if suspects and suspects & self._successors(successor):
            raise Conflict("A memory cannot supersede itself, or one that replaced it. Remove that from `supersedes`.")
        self.db.execute("DELETE FROM supersessions WHERE successor = ?", (successor,))
        self.db.executemany("INSERT INTO supersessions VALUES (?, ?)", [(successor, id) for id in after])
        self.settle(before ^ after)
        return True

    def settle(self, ids: Iterable[str]) -> None:
        """Work out again what replaced these memories and their shared copies."""
        for id in ids:
            if memory := memories.by_id(self.db, id):
                for each in (memory, *memories.copies_of(self.db, id)):
                    by, at = self._successor(each)
                    if (by, at) != (each["superseded_by"], each["superseded_at"]):
                        self._set(each["row"], {"superseded_by": by, "superseded_at": at})

    def delete(self, memory: Row) -> int:
        """Remove it with its copies and extracted facts, and count them. What it alone replaced is current again."""
        id = memory["id"]
        if not self.db.execute("DELETE FROM memories WHERE row = ?", (memory["row"],)).rowcount:
            return 0
        self.touched[memory["row"]] = None
        query = """SELECT * FROM memories WHERE shared_from = ?1
        UNION ALL SELECT * FROM memories WHERE extracted_from = ?1 AND +namespace = ?2"""
        count = 1 + sum(self.delete(other) for other in self.db.execute(query, (id, memory["namespace"])).fetchall())
        earlier = memories.predecessors(self.db, id)
        # The chain closes over the gap: whatever replaced this one now replaces what this one did.
        self.db.execute(
            """INSERT OR IGNORE INTO supersessions SELECT later.successor, earlier.predecessor
            FROM supersessions AS later, supersessions AS earlier
            WHERE later.predecessor = ?1 AND earlier.successor = ?1""",
            (id,),
        )
        self.db.execute("DELETE FROM supersessions WHERE successor = ?1 OR predecessor = ?1", (id,))
        self.settle(earlier)
        if memory["shared_from"]:
            self.settle(memories.predecessors(self.db, memory["shared_from"]))
        return count

    def _set(self, row: int, values: Columns) -> None:
        assignments = ", ".join(f"{name} = ?" for name in values)
        self.db.execute(f"UPDATE memories SET {assignments} WHERE row = ?", (*values.values(), row))
        self.touched[row] = None

    def _successors(self, id: str) -> set[str]:
        query = """WITH RECURSIVE later(id) AS (
            VALUES (?) UNION SELECT successor FROM supersessions JOIN later ON predecessor = later.id
        ) SELECT id FROM later"""
        return {found for (found,) in self.db.execute(query, (id,))}

    def _successor(self, memory: Row) -> tuple[str | None, int | None]:
        query = """SELECT id, namespace, created_at FROM supersessions CROSS JOIN memories ON id = successor
        WHERE predecessor IN (?, ?) ORDER BY created_at, row LIMIT 1"""
        first = self.db.execute(query, (memory["id"], memory["shared_from"])).fetchone()
        if first is None:
            return None, None
        visible = [first, *memories.copies_of(self.db, first["id"])]
        ids = (other["id"] for other in visible if other["namespace"] == memory["namespace"])
        return next(ids, UNSHARED), first["created_at"]


@contextmanager
def changing(record: Record) -> Iterator[Writer]:
    """A durable transaction in which every touched row is indexed for keywords and entered in the change log."""
    with record.writing() as db:
        writer = Writer(db)
        yield writer
        if writer.touched:
            derived.refresh(db, list(writer.touched))
