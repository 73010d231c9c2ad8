"""A replica's own folder. All in it is derived, so whatever is wrong with it is cured by emptying it."""

import json
from collections.abc import Sequence
from pathlib import Path

from clew.model.errors import DatabaseAway, StorageFailure
from clew.store.database import REPLICA_FOLDER
from clew.store.meta import Meta
from clew.store.postgres.roll import Mark, Roll
from clew.store.seal import empty
from clew.store.sqlite_file import REMEDIES, SqliteFile

INDEX_FILE = "index.db"
TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE changes (seq INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, row INTEGER NOT NULL);
CREATE INDEX changes_topic ON changes (topic, seq);
CREATE TABLE copies (point INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)
"""
START_AFRESH = f"it is damaged. Stop this replica, delete `{REPLICA_FOLDER}` and start it again; nothing is lost"


class IndexFile(SqliteFile):
    remedies = REMEDIES | dict.fromkeys(("SQLITE_CORRUPT", "SQLITE_NOTADB"), START_AFRESH)
    synchronous = "NORMAL"
    """What a power cut takes from it comes back from the log."""

    def _steps(self) -> Sequence[str]:
        return (TABLES,)


def open_index(home: Path, identity: str, roll: Roll) -> IndexFile:
    """Emptied first, unless it was built as `identity` says and can go on from its place in the log."""
    path = home / REPLICA_FOLDER / INDEX_FILE
    try:
        if path.exists() and (file := _if_usable(IndexFile(path), identity, roll)):
            return file
    except DatabaseAway:
        raise
    except StorageFailure:
        pass  # if the disk is to blame, the second attempt says so
    empty(path.parent)
    return IndexFile(path)


def mark_in(meta: Meta) -> Mark:
    return Mark._make(json.loads(meta.get("mark", "[0, 0]")))


def _if_usable(file: IndexFile, identity: str, roll: Roll) -> IndexFile | None:
    usable = False
    try:
        with file.reading() as sql:
            usable = Meta(sql).get("identity") == identity and roll.after(mark_in(Meta(sql)), 0) is not None
    finally:
        if not usable:
            file.close()
    return file if usable else None
