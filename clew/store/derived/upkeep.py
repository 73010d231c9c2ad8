"""Keeping the keywords, facets and passages in step with the memories, in the transaction that changes those."""

from collections.abc import Sequence

from clew.store import terms
from clew.store.derived.keywords import Keywords
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables

VERSION = f"5:{terms.VERSION}"
"""Raise it when these tables or their rules change: stores then build them again."""
BATCH_ROWS = 1_000


def ensure(db: Tables) -> None:
    """Build the tables if they are missing, or were built by other rules."""
    if db.index_meta.get("derived") != VERSION:
        _build(db)
        db.changes.log("memory", db.memories.rows())


def _build(db: Tables) -> None:
    db.keywords.reset()
    db.facets.reset()
    db.embeddings.reset_passages()
    rows = db.memories.rows()
    for start in range(0, len(rows), BATCH_ROWS):
        _add(db, db.keywords, list(db.memories.stored(rows[start : start + BATCH_ROWS]).values()))
    db.index_meta.set("derived", VERSION)


def refresh(db: Tables, rows: Sequence[int], keywords: Keywords) -> None:
    """Describe these rows as they are now, or drop them if they are gone."""
    db.facets.remove(rows)
    keywords.remove(rows)
    released = db.embeddings.remove_passages(rows)
    _add(db, keywords, list(db.memories.stored(rows).values()))
    db.embeddings.drop_unused(released)


def _add(db: Tables, keywords: Keywords, memories: list[MemoryRecord]) -> None:
    db.facets.add(memories, keywords.add(memories))
    db.embeddings.add_passages(memories)
