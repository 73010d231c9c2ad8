"""Keeping the pairs in step with the record.

A note's pairs depend on the notes dated before it, and on nothing else. So when a note is saved, changed or forgotten,
it is paired again, and so are the later notes near it. The order of saving then makes little difference.
"""

import json
from collections.abc import Callable, Collection, Iterator

import numpy as np

from clew.changes.pairing import CROWD, is_note, least_cosine, likeness, pairs_of
from clew.changes.pairs import Pairs
from clew.changes.sketches import LAYOUT, Nearest, SketchBook, sketched
from clew.changes.statements import READ_CHARACTERS
from clew.encoders.transformer import FOREIGN_WORDS, Floats
from clew.index.runner import STEP, Feed
from clew.index.vectors.index import VectorIndex
from clew.model.errors import Unavailable
from clew.store.database import Database
from clew.store.derived.pairs import PairRecord, Settlement
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables
from clew.text import terms

VERSION = f"8:{terms.VERSION}"
"""Raise it when the rules or the sketches change: stores then find their pairs again."""
BACKLOG_STEP = 250
"""Rows. A save waits for one such step at most."""
NEAREST = CROWD + 1
LEAST_NEARBY = 0.3
"""The likeness under which an earlier note is not worth a look."""
UNRELATED, RELATED = 0.013, 0.445
"""The default embedder's scale, to which the rules were fitted."""


class PairIndex:
    def __init__(self, database: Database, vectors: VectorIndex | None) -> None:
        self._database, self._vector_index = database, vectors
        self._meanings = vectors.embeddings if vectors else None
        self._version = f"{VERSION}:{self._meanings.model.name if self._meanings else None}"
        self._book: SketchBook | None = None
        """Loaded by the first write."""
        self.pairs = Pairs()
        self._kept = 0
        """The cursor as it is stored. It lags after changes that touched no note, to spare those a write."""
        self.backlog: list[int] = []
        """Rows that were there before the pairs were, and that have not been compared yet. The last is next."""
        self.found: Callable[[Tables, list[PairRecord]], object] = lambda db, pairs: None
        """Called with new pairs, in the transaction that stores them."""
        self.feed = Feed(
            database,
            self,
            "the pairs",
            starts="in the background",
            resume=self._resume,
            needs=lambda: {"memory": self._kept},
            large=lambda db: False,
            prepare=self._pair_newly_embedded,
            work_off=self.work_off,
            explain=lambda cause: f"The write is safe, but it has not been compared with other memories yet. {cause}",
        )
        self.feed.open()
        if self.feed.cursor is None:
            self.feed.follow()

    def apply(self, rows: list[int], cursor: int | None) -> None:
        self._notice(rows, cursor or 0, self.backlog)

    def reset(self) -> list[int]:
        """The rows go to the backlog, which is kept through a stop."""
        with self._database.indexing() as db:
            db.pairs.reset()
            self.pairs, self._book, self.backlog = Pairs(), None, db.facets.rows()[::-1]
            self._keep_place(db, db.changes.head("memory"), self.backlog)
        return []

    def work_off(self, most: int = BACKLOG_STEP) -> bool:
        """Take one step through the backlog. Returns whether any is left."""
        with self.feed.lock:
            if self.backlog:
                self._notice(self.backlog[-most:][::-1], self.feed.cursor or 0, self.backlog[:-most], afresh=True)
            return bool(self.backlog)

    def start_again(self) -> None:
        """Put every row in the backlog. The pairs that are there serve until their turn comes."""
        with self.feed.lock, self._database.indexing() as db:
            self.backlog = db.facets.rows()[::-1]
            self._keep_place(db, self.feed.cursor or 0, self.backlog)

    def is_note(self, row: int) -> bool:
        with self.feed.lock:
            return self._loaded().holds(row)

    def nearby(self, row: int, visible: Callable[[int], bool], most: int) -> list[MemoryRecord]:
        """Its nearest earlier notes that are no pair with it, the likest first.

        Half of all changes are told in quite different words. Only a reader can pick those out.
        """
        if self.feed.state != "ready":
            return []
        with self.feed.lock:
            book = self._loaded()
            found = [*book.nearest([row], 2 * NEAREST, however_far=True)] if book.holds(row) else []
        paired = {pair.earlier for pair in self.pairs.noticed_before(row)}
        rest = [it for near in found for it in near.others if visible(it) and it not in paired]
        rest = [it for it in rest if not self.pairs.agreed(row, it)][: most + 2]
        compared = self._compared([Nearest(row, rest, 0)] if rest else [], {}, {}, however_far=True)
        return [note for _, near, _ in compared for alike, note in near if alike >= LEAST_NEARBY][:most]

    def cosines(self, row: int, others: Collection[int]) -> dict[int, float]:
        """Of those that have vectors."""
        vectors = self._vectors([row, *others] if others else [])
        return {
            other: round(float(vectors[row] @ vectors[other]), 4) for other in others if {row, other} <= vectors.keys()
        }

    def alike(self, row: int, others: Collection[int]) -> dict[int, float]:
        """The same, on the default embedder's scale."""
        offset, slope = self._scale()
        return {other: offset + slope * cosine for other, cosine in self.cosines(row, others).items()}

    def _resume(self) -> int | None:
        with self._database.reading() as db:
            version, self._kept, done, last = json.loads(db.index_meta.get("pairs", "[null, 0, 0, 0]"))
            if version != self._version:
                return None
            self.pairs = Pairs(db.pairs.all(), db.pairs.settlements())
            self.backlog = [row for row in reversed(db.facets.rows()) if done <= row <= last] if last else []
        return int(self._kept)

    def _pair_newly_embedded(self, until: int) -> Iterator[None]:
        """The notes that were paired by their words while the embedder was away."""
        if self._book and self._vector_index and self._vector_index.feed.state == "ready":
            waiting = self._book.unembedded()
            for start in range(0, len(waiting), STEP):
                self._notice(waiting[start : start + STEP], self.feed.cursor or 0, self.backlog, afresh=True)
                yield None

    def _notice(self, rows: list[int], cursor: int, backlog: list[int], afresh: bool = False) -> None:
        book, self._book = self._loaded(), None  # after a failure it is loaded again
        with self._database.reading() as db:
            memories = db.memories.stored(rows)
            settlements = list(_settlements(db, memories.values()))
        notes = {row: memory for row, memory in memories.items() if is_note(memory)}
        changed = [note for note in notes.values() if afresh or not book.is_current(note)]
        gone = [row for row in rows if row not in notes and book.holds(row)]
        fresh = {note.row for note in changed}
        vectors = self._vectors(fresh)
        sketches = sketched(changed, vectors)
        book.drop(gone)
        book.put(sketches)
        due = fresh | {pair.later for row in (*fresh, *gone) for pair in self.pairs.noticed_after(row)}
        waiting = range(backlog[-1], backlog[0] + 1) if backlog else range(0)
        due.update(row for it in book.nearest(fresh, NEAREST, later=True) for row in it.others if row not in waiting)
        compared = self._compared([*book.nearest([*filter(book.holds, due)], NEAREST)], memories, vectors)
        pairs = [pair for each in compared for pair in pairs_of(*each)]
        settled = {each for row in rows for each in self.pairs.settlements_of(row)} != set(settlements)
        if due or gone or settled or afresh or cursor - self._kept > STEP:
            with self._database.indexing() as db:
                db.pairs.replace_sketches([*fresh, *gone], ((int(it["row"]), it.tobytes()) for it in sketches))
                db.pairs.replace_pairs([*due, *gone], pairs)
                db.pairs.replace_settlements(rows, settlements)
                self._keep_place(db, cursor, backlog)
                self.found(db, pairs)
        self.pairs.replace_pairs([*due, *gone], pairs)
        self.pairs.replace_settlements(rows, settlements)
        self._book, self.backlog = book, backlog

    def _compared(
        self,
        found: list[Nearest],
        memories: dict[int, MemoryRecord],
        vectors: dict[int, Floats],
        however_far: bool = False,
    ) -> Iterator[tuple[MemoryRecord, list[tuple[float, MemoryRecord]], int]]:
        """Each note that may have a pair, with its nearest ones by likeness. The dicts hold what is read already."""
        vectors = vectors | self._vectors(_rows_in(found) - vectors.keys())
        offset, slope = self._scale()
        cosines = {
            (row, other): min(offset + slope * float(vectors[other].dot(vectors[row])), 1.0)
            for row, others, _ in found
            for other in others
            if row in vectors and other in vectors
        }
        if not however_far:
            found = [
                it for it in found if max(cosines.get((it.row, row), 1) for row in it.others) >= least_cosine(it.among)
            ]
        if missing := _rows_in(found) - memories.keys():
            with self._database.reading() as db:
                memories = memories | db.memories.stored(missing)
        # Any two texts that the embedder cannot read look alike to it.
        read = {row for row in _rows_in(found) & memories.keys() if self._understands(memories[row].text)}
        for row, others, among in found:
            if (note := memories.get(row)) and (known := [memories[it] for it in others if it in memories]):
                near = [
                    (likeness(note, it, cosines.get((row, it.row)) if read >= {row, it.row} else None), it)
                    for it in known
                ]
                yield note, sorted(near, key=lambda it: (it[0], it[1].row), reverse=True), among

    def _vectors(self, rows: Collection[int]) -> dict[int, Floats]:
        """Of each row's opening."""
        if not (self._meanings and rows):
            return {}
        owners, vectors = self._meanings.of_rows(list(rows))
        return dict(zip(owners[::-1].tolist(), vectors[::-1], strict=True))

    def _scale(self) -> tuple[float, float]:
        """The offset and slope that take the embedder's cosines to the default one's scale."""
        if not self._meanings:
            return 0.0, 1.0
        lower, upper = self._meanings.closeness(np.array([1.0, 2.0], np.float32)).tolist()
        slope = (upper - lower) * (RELATED - UNRELATED)
        return UNRELATED + lower * (RELATED - UNRELATED) - slope, slope

    def _understands(self, text: str) -> bool:
        """Whether the embedder can read it. Plain English is not worth loading the model to ask."""
        opening = text[:READ_CHARACTERS]
        if not self._meanings or (opening.isascii() and FOREIGN_WORDS.isdisjoint(opening.lower().split())):
            return True
        try:
            literacy = self._meanings.model.get().literacy
        except Unavailable:
            return False
        return literacy is None or literacy.understands(opening)

    def _loaded(self) -> SketchBook:
        if self._book is None:
            with self._database.reading() as db:
                self._book = SketchBook(db.pairs.sketches(LAYOUT))
        return self._book

    def _keep_place(self, db: Tables, cursor: int, backlog: list[int]) -> None:
        ends = (backlog[-1], backlog[0]) if backlog else (0, 0)
        db.index_meta.set("pairs", json.dumps([self._version, cursor, *ends]))
        self._kept = cursor


def _rows_in(found: list[Nearest]) -> set[int]:
    return {row for it in found for row in (it.row, *it.others)}


def _settlements(db: Tables, memories: Collection[MemoryRecord]) -> Iterator[Settlement]:
    found = [(memory.id, memory.superseded_by, "superseded") for memory in memories if memory.superseded_by]
    ids = {memory.id for memory in memories}
    for decision in db.decisions.about(ids):
        if decision.decision == "both":
            sides = ((decision.earlier, decision.later), (decision.later, decision.earlier))
            found += [(one, other, "both") for one, other in sides if one in ids]
    rows = db.memories.rows_by_id(id for each in found for id in each[:2]) if found else {}
    return (Settlement._make((rows[one], rows[other], how)) for one, other, how in found if {one, other} <= rows.keys())
