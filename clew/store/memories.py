"""Reading memories from the record."""

import json
from collections.abc import Iterable
from sqlite3 import Row
from typing import Any

from clew.model.memories import Version
from clew.model.moments import from_micros
from clew.store.lists import IN_LIST, listed
from clew.store.record import Connection

LISTS = ("tags", "files", "headings", "supersedes")
TIMES = ("created_at", "updated_at", "superseded_at")

_SELECT = f"""
SELECT row, id, ref, type, text, title, why, impact, iif(?, details, NULL) AS details,
    details IS NOT NULL AS has_details, kind, tags, files, namespace, project, session, source, author, thread,
    created_at, updated_at, superseded_by, superseded_at, pinned, disputed, dispute_reason, archived, captured,
    headings, first_line, last_line,
    iif(shared_from IS NULL,
        (SELECT json_group_array(predecessor) FROM supersessions WHERE successor = m.id),
        (SELECT json_group_array(copy.id) FROM supersessions CROSS JOIN memories AS copy
            ON copy.shared_from = predecessor WHERE successor = m.shared_from AND +copy.namespace = m.namespace)
    ) AS supersedes,
    shared_from IS NOT NULL OR EXISTS (SELECT 1 FROM memories WHERE shared_from = m.id) AS shared,
    (SELECT path FROM documents WHERE number = m.document) AS document
FROM memories AS m WHERE row {IN_LIST}
"""


def fields(db: Connection, rows: Iterable[int], details: bool = True) -> dict[int, dict[str, Any]]:
    """The fields of a StoredMemory, without its entities, for each of these rows that exists."""
    cursor = db.execute(_SELECT, (details, listed(map(int, rows))))
    names = [column[0] for column in cursor.description]
    found = {}
    for values in cursor.fetchall():
        memory = dict(zip(names, values, strict=True))
        for name in LISTS:
            memory[name] = [] if memory[name] == "[]" else json.loads(memory[name])
        for name in TIMES:
            if memory[name] is not None:
                memory[name] = from_micros(memory[name])
        lines = memory.pop("first_line"), memory.pop("last_line")
        memory["lines"] = None if lines[0] is None else lines
        found[memory.pop("row")] = memory
    return found


def stored(db: Connection, rows: Iterable[int]) -> dict[int, Row]:
    """The table's own rows."""
    query = f"SELECT * FROM memories WHERE row {IN_LIST}"
    return {memory["row"]: memory for memory in db.execute(query, (listed(map(int, rows)),))}


def by_id(db: Connection, id: str) -> Row | None:
    found: Row | None = db.execute("SELECT * FROM memories WHERE id = ?", (id,)).fetchone()
    return found


def by_ref(db: Connection, namespace: str, ref: str) -> Row | None:
    found: Row | None = db.execute(
        "SELECT * FROM memories WHERE namespace = ? AND ref = ?", (namespace, ref)
    ).fetchone()
    return found


def by_prefix(db: Connection, prefix: str) -> list[Row]:
    return db.execute("SELECT * FROM memories WHERE id >= ?1 AND id < ?1 || '~' LIMIT 100", (prefix,)).fetchall()


def copies_of(db: Connection, id: str) -> list[Row]:
    return db.execute("SELECT * FROM memories WHERE shared_from = ? ORDER BY namespace", (id,)).fetchall()


def predecessors(db: Connection, id: str) -> list[str]:
    return [found for (found,) in db.execute("SELECT predecessor FROM supersessions WHERE successor = ?", (id,))]


def lineage(db: Connection, id: str, namespace: str) -> list[int]:
    """This memory and those of its namespace that supersession joins it to, oldest first.

    Shared copies are joined as their originals are.
    """
    query = """
    WITH RECURSIVE line(id) AS (
        VALUES (?1)
        UNION SELECT predecessor FROM supersessions JOIN line ON successor = line.id
        UNION SELECT successor FROM supersessions JOIN line ON predecessor = line.id
        UNION SELECT shared_from FROM line CROSS JOIN memories USING (id) WHERE shared_from NOT NULL
        UNION SELECT memories.id FROM line CROSS JOIN memories ON shared_from = line.id WHERE +namespace = ?2
    ) SELECT row FROM line CROSS JOIN memories USING (id) WHERE +namespace = ?2 ORDER BY created_at, row"""
    return [row for (row,) in db.execute(query, (id, namespace))]


def versions(db: Connection, row: int) -> list[Version]:
    found = db.execute("SELECT replaced_at, change, fields FROM versions WHERE row = ? ORDER BY rowid", (row,))
    return [Version(replaced_at=from_micros(at), change=change, fields=json.loads(was)) for at, change, was in found]


def namespaces(db: Connection) -> list[str]:
    """Every namespace that holds a memory. It hops along the index instead of reading it."""
    query = """
    WITH RECURSIVE seen(name) AS (
        SELECT min(namespace) FROM memories
        UNION ALL SELECT (SELECT min(namespace) FROM memories WHERE namespace > name) FROM seen WHERE name NOT NULL
    ) SELECT name FROM seen WHERE name NOT NULL"""
    return [name for (name,) in db.execute(query)]
