"""Copying a whole record between an SQLite file and PostgreSQL, and checking the copy row by row."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from clew.model.errors import Conflict, InvalidInput, StorageFailure
from clew.store import upkeep
from clew.store.postgres import schema
from clew.store.postgres.transactions import OnConnection, Postgres
from clew.store.sql import Meta, Sql, Values, inserting
from clew.store.sqlite_file import SqliteFile
from clew.store.tables import Tables

TABLES = {
    "documents": "number",
    "memories": "row",
    "supersessions": "successor, predecessor",
    "versions": "rowid",
    "corrections": "number",
    "decisions": "earlier, later",
    "passage_marks": "namespace, project, digest",
    "repositories": "namespace, project, folder",
    "histories": "namespace, project",
    "releases": "namespace, project, tag",
    "removals": "namespace, digest",
    "tokens": "name",
    "jobs": "number",
    "embeddings": "digest, model",
    "unembedded": "row",
}
"""Each after those that it refers to, with what orders its rows."""
NUMBERED = {"documents": "number", "memories": "row", "corrections": "number", "jobs": "number"}
"""A number that was used is never given out again."""
CARRIED = ("store_id", "embedder", "scale:", "marked:", "revoked")
"""How those keys of `meta` start that describe the record, and not an index or the log."""
Counts = dict[str, int]


def to_postgres(path: Path, postgres: Postgres) -> Counts:
    """In one transaction, so the database gets all or nothing. Returns each table's rows."""
    with closing(SqliteFile(path)) as file, file.reading(snapshot=True) as source, postgres.transaction(None) as target:
        target.script("SET LOCAL idle_in_transaction_session_timeout = 0")
        schema.upgrade(target)
        _require_unused(target)
        columns = _columns(source)
        for table, names in columns.items():
            target.copy_in(table, names, _without_nul(table, _rows(source, table, names)))
        for table, column in NUMBERED.items():
            if highest := source.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table):
                target.all(f"SELECT setval('{table}_{column}_seq', ?)", highest)
        _carry_meta(source, target)
        db = Tables(target, target)
        upkeep.build_passages(db)
        # No replica has a place in this log, so each builds its folder anew.
        target.run("DELETE FROM changes")
        db.record_changes.log("format", [schema.FORMAT])
        target.script(f"ANALYZE {', '.join(TABLES)}, passages")
        return _verified(source, target, columns)


def to_file(postgres: Postgres, path: Path) -> Counts:
    """The record as it is at one moment, into a new file. Returns each table's rows."""
    with closing(SqliteFile(path)) as file, file.writing() as target, postgres.snapshot() as source:
        source.script("SET LOCAL idle_in_transaction_session_timeout = 0")
        columns = _columns(target)
        for table, names in columns.items():
            target.run_many(inserting(table, names), _rows(source, table, names))
        target.run("DELETE FROM sqlite_sequence")
        for table, column in NUMBERED.items():
            highest = source.value(f"SELECT last_value FROM {table}_{column}_seq WHERE is_called")
            target.run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, highest or 0)
        _carry_meta(source, target)
        return _verified(source, target, columns)


def _require_unused(target: OnConnection) -> None:
    if any(target.one(f"SELECT 1 FROM {table} LIMIT 1") for table in TABLES if table != "jobs"):
        raise Conflict(
            "That database holds a store already, and was left untouched. Give an empty one; "
            "to merge two stores, use `clew export` and `clew import`."
        )
    target.run("DELETE FROM jobs")


def _columns(file: Sql) -> dict[str, list[str]]:
    return {table: file.column("SELECT name FROM pragma_table_info(?) ORDER BY cid", table) for table in TABLES}


def _rows(sql: Sql, table: str, columns: list[str]) -> Iterator[Values]:
    return sql.each(f"SELECT {', '.join(columns)} FROM {table} ORDER BY {TABLES[table]}")


def _without_nul(table: str, rows: Iterator[Values]) -> Iterator[Values]:
    for row in rows:
        if held := next((value for value in row if isinstance(value, str) and "\0" in value), None):
            raise InvalidInput(
                f"In {table}, {held[:80]!r} holds a NUL character, which PostgreSQL cannot store. "
                "Edit or forget that, and migrate again; nothing was changed."
            )
        yield row


def _carry_meta(source: Sql, target: Sql) -> None:
    for key, value in source.all("SELECT key, value FROM meta"):
        if key.startswith(CARRIED):
            Meta(target).set(key, value)


def _verified(source: Sql, target: Sql, columns: dict[str, list[str]]) -> Counts:
    counts = {}
    for table, names in columns.items():
        was, now = (_digest(_rows(sql, table, names)) for sql in (source, target))
        if was != now:
            raise StorageFailure(f"The copy of {table} differs from its source, so it was undone. Report this.")
        counts[table] = now[0]
    return counts


def _digest(rows: Iterator[Values]) -> tuple[int, bytes]:
    count, digest = 0, hashlib.blake2b()
    for row in rows:
        count += 1
        for value in row:
            digest.update(b"%d:%b" % (len(value), value) if isinstance(value, bytes) else ascii(value).encode() + b",")
    return count, digest.digest()
