"""The change log. It names the rows that changed; each index reads their present state and keeps a cursor."""

from collections.abc import Iterable
from typing import Literal

from clew.store.record import Connection, get_meta, set_meta

# `memory`: a row was saved, changed or removed. `links`: the entities or relations of a row changed.
Topic = Literal["memory", "links"]


def log(db: Connection, topic: Topic, rows: Iterable[int]) -> None:
    db.executemany("INSERT INTO changes (topic, row) VALUES (?, ?)", [(topic, row) for row in rows])


def head(db: Connection, topic: Topic) -> int:
    """The cursor of an index that has seen everything."""
    latest = db.execute("SELECT max(seq) FROM changes WHERE topic = ?", (topic,)).fetchone()[0]
    return int(latest or floor(db, topic))


def floor(db: Connection, topic: Topic) -> int:
    """An index whose cursor is below this has missed pruned changes, and must be rebuilt."""
    return int(get_meta(db, f"pruned:{topic}", 0))


def since(db: Connection, topic: Topic, cursor: int, limit: int = -1) -> tuple[list[int], int]:
    """The distinct rows among the next `limit` changes, and the cursor after them."""
    found = db.execute(
        "SELECT seq, row FROM changes WHERE topic = ? AND seq > ? ORDER BY seq LIMIT ?", (topic, cursor, limit)
    ).fetchall()
    return list(dict.fromkeys(row for _, row in found)), found[-1][0] if found else cursor


def lag(db: Connection, topic: Topic, cursor: int) -> int:
    """How many rows changed after `cursor`."""
    query = "SELECT count(DISTINCT row) FROM changes WHERE topic = ? AND seq > ?"
    return int(db.execute(query, (topic, cursor)).fetchone()[0])


def prune(db: Connection, topic: Topic, cursor: int) -> None:
    """Drop the changes that every index has seen."""
    if cursor > floor(db, topic):
        db.execute("DELETE FROM changes WHERE topic = ? AND seq <= ?", (topic, cursor))
        set_meta(db, f"pruned:{topic}", cursor)
