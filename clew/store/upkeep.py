"""Keeping the keywords, facets and passages in step with the memories."""

from collections.abc import Collection, Iterator, Mapping

from clew.model.limits import batches
from clew.store.derived.keywords import Keywords
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables
from clew.text import terms

VERSION = f"6:{terms.VERSION}"
"""Raise it when these tables or their rules change: stores then build them again."""


def ensure(db: Tables) -> None:
    """Build the tables if they are missing, or were built by other rules."""
    if db.index_meta.get("derived") != VERSION:
        build_passages(db)
        build(db, None)
        db.changes.log("memory", db.memories.rows())


def build(db: Tables, namespaces: Collection[str] | None) -> None:
    db.keywords.reset()
    db.facets.reset()
    for memories in _batches(db, namespaces):
        db.facets.add(memories, db.keywords.add(memories))
    db.index_meta.set("derived", VERSION)


def build_passages(db: Tables) -> None:
    db.embeddings.reset_passages()
    for memories in _batches(db, None):
        db.embeddings.add_passages(memories)


def refresh(db: Tables, keywords: Keywords, rows: Collection[int], now: Mapping[int, MemoryRecord]) -> None:
    """Describe these rows as they are `now`, or drop them if they are not there."""
    db.facets.remove(list(rows))
    keywords.remove(list(rows))
    memories = list(now.values())
    db.facets.add(memories, keywords.add(memories))


def refresh_with_passages(db: Tables, keywords: Keywords, rows: Collection[int]) -> None:
    """For a transaction that holds the record too."""
    memories = db.memories.stored(rows)
    db.embeddings.replace_passages(rows, memories.values())
    refresh(db, keywords, rows, memories)


def _batches(db: Tables, namespaces: Collection[str] | None) -> Iterator[list[MemoryRecord]]:
    return (list(db.memories.stored(rows).values()) for rows in batches(db.memories.rows(namespaces)))
