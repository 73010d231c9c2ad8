"""The later notes of a search's hits. Each is shown beside its hit."""

from collections.abc import Iterable

from clew.changes import drift
from clew.changes.pairing import DONE
from clew.index.catalog import Criteria, Scope
from clew.model.drift import Drift
from clew.model.memories import Later
from clew.model.moments import from_micros
from clew.retrieval.plan import Indexes, Reader
from clew.store.derived.pairs import PairRecord
from clew.store.record.memories import MemoryRecord


def later_pairs(indexes: Indexes, scope: Scope, rows: Iterable[int]) -> dict[int, list[PairRecord]]:
    """Of those rows that have any. Only access and time limit them: a filter by kind or tag hides no change."""
    pairs = indexes.noticing.pairs
    if not (involved := [row for row in rows if pairs.involves(row)]):
        return {}
    criteria = scope.criteria
    current = indexes.catalog.scope(Criteria(criteria.namespaces, until=criteria.until, as_of=criteria.as_of))
    return {
        row: found for row in involved if (found := pairs.later(row, current.allows, current.columns["created_at"]))
    }


def later_notes(indexes: Indexes, scope: Scope, rows: Iterable[int], reader: Reader) -> dict[int, list[Later]]:
    found = later_pairs(indexes, scope, rows)
    notes = reader.memories(pair.later for pairs in found.values() for pair in pairs)
    return {
        row: [
            Later(
                **note.columns(("id", "ref", "title", "text", "disputed")),
                created_at=from_micros(note.created_at),
                verdict=pair.verdict,
                reason=pair.reason,
                drift=drift_of(indexes, note),
            )
            for pair in pairs
            if (note := notes.get(pair.later))
        ]
        for row, pairs in found.items()
    }


def is_done(indexes: Indexes, note: MemoryRecord) -> bool:
    """Whether a later note says so of this task or bug."""
    if not indexes.noticing.pairs.involves(note.row):
        return False
    later = later_pairs(indexes, indexes.catalog.scope(Criteria((note.namespace,))), [note.row])
    return any(pair.reason == DONE.reason for pair in later.get(note.row, ()))


def drift_of(indexes: Indexes, note: MemoryRecord) -> list[Drift]:
    if not note.trails:
        return []
    with indexes.database.reading() as db:
        return drift.shown(db, note, is_done(indexes, note))
