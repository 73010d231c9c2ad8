"""The vector index: a Qdrant collection that follows the change log, and the nearest rows within a scope."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, groupby

import numpy as np

from clew.encoders.transformer import Floats
from clew.index import runner
from clew.index.catalog import Scope
from clew.index.vectors.collection import PAYLOAD_KEYS, Collection, CollectionFailure, Entry, conditions_for
from clew.index.vectors.embeddings import Embeddings
from clew.model.errors import Unavailable
from clew.store.database import Database
from clew.store.derived.passages import PER_ROW
from clew.store.tables import Tables

STEP = 1000
# Scoring one row straight from the record costs as much as the collection's scanning or returning this many.
SCANNED_PER_READ, QUANTISED_PER_READ = 64, 200
RETURNED_PER_READ = 4
QUANTISED_ERROR = 0.06
"""Divided by the root of a vector's width, it is nine standard deviations of a quantised cosine's error."""
BACKLOG_STEP = 128
"""Rows. A save waits for one such step at most."""
QUIET_SECONDS = 10.0
"""The backlog is left to a sync that is at work. After this long without a sign of it, it is taken to have stopped."""
REBUILDING = "The vector index is being rebuilt; this search used keywords alone."


class VectorIndex:
    feed_type = runner.Feed

    def __init__(self, database: Database, embeddings: Embeddings, collection: Collection) -> None:
        self.embeddings = embeddings
        self.collection = collection
        self._database = database
        self._rebuilding = False
        """Searches of a small scope scan the record's vectors meanwhile, which is slower and just as exact."""
        self._working_off = threading.Lock()
        self._left_until = 0.0
        self._backlog: tuple[object, dict[tuple[str, str], int]] = (None, {})
        """Its counts, and when they were true."""
        self._steps = 0
        self.feed = self.feed_type(
            database,
            self,
            "the vector index",
            starts="when used",
            resume=self._open,
            unfinished=self._unfinished,
            needs=lambda: {} if embeddings.changed else {"memory": self.feed.cursor or 0},
            meanwhile=self._embed,  # a new note is paired by its vector, whether or not the collection has that yet
            work_off=self._work_off,
            explain=self._explain,
        )

    @property
    def outage(self) -> str | None:
        """Why the last attempt to catch up, or to search, failed."""
        return self._explain(cause) if (cause := self.feed.cause) else None

    def problem(self) -> str | None:
        """Why search by meaning is off or behind, and what to do."""
        if self.embeddings.changed:
            return (
                f"The embedder changed from {self.embeddings.stored_model} to {self.embeddings.model.name}. "
                "Search uses keywords alone until `clew reindex` has finished."
            )
        return self.outage or self.embeddings.model.problem

    def lag(self) -> int:
        """How many rows are waiting for their vectors."""
        return self.feed.lag() + self.waiting(self._database.served)

    def waiting(self, namespaces: Sequence[str] | None, project: str | None = None) -> int:
        """How many rows are in the backlog."""
        with self._database.reading() as db:
            now, (then, counts) = (db.changes.head("memory"), self._steps), self._backlog
            if now != then:
                self._backlog = now, (counts := db.unembedded.counts())
        own = {it: count for it, count in counts.items() if namespaces is None or it[0] in namespaces}
        return sum(count for it, count in own.items() if project in (None, it[1]))

    def leave_backlog(self) -> None:
        """For a while. Embedding would take the cores from a sync that is still storing and linking."""
        self._left_until = time.monotonic() + QUIET_SECONDS

    def embed_waiting(self, namespaces: Sequence[str] | None, project: str | None = None) -> list[str]:
        """One step through the backlog. Returns notices, which say why it could not be taken."""
        if notices := self.feed.catch_up():
            return notices
        with self._working_off:
            with self._database.reading() as db:
                rows = db.unembedded.first(BACKLOG_STEP, namespaces, project)
            try:
                for batch in self.embeddings.batches(rows):
                    self.embeddings.embed(batch)
                    self._take_in(batch)
            except runner.FAILURES as error:
                return [self.feed.fail(error)]
            finally:
                self._steps += 1
        return []

    def apply(self, rows: list[int], cursor: int | None) -> None:
        before, batches = self.feed.cursor, self.embeddings.batches(rows)
        try:
            for batch in batches:
                replaced = [] if before is None else batch  # a collection that is being filled has none of them
                self._embed_due(batch)
                self.collection.replace(replaced, self._entries(batch), cursor if batch is batches[-1] else before)
        except CollectionFailure:
            # Only a whole step counts, so it starts small again: a slow or rate-limited server then gets some done.
            self.feed.step = 1
            raise
        self.feed.step = min(2 * self.feed.step, runner.STEP)

    def reset(self) -> list[int]:
        with self._database.reading() as db:
            head, rows = self.feed.log(db).head("memory"), sorted(self._all_rows(db))
        # All embedding comes first, so that retrying an embedder that is down rewrites nothing.
        self._embed(rows)
        self.collection.clear(head)
        return rows

    def embed_all(self, rows: Sequence[int]) -> Iterator[int]:
        """Embed what is missing, without holding up writes or searches. Yields the number of rows done."""
        self.embeddings.drop_misfits()
        for start in range(0, len(rows), 128):
            self.embeddings.embed(rows[start : start + 128])
            yield min(start + 128, len(rows))

    def rebuild(self, before: Callable[[], None] = lambda: None) -> list[str]:
        """Returns notices. Raises if files on this machine could not be removed."""
        with self.feed.lock:
            before()
            self._rebuilding = True
            try:
                return self.feed.rebuild(self.collection.clear)
            except CollectionFailure as error:
                return [self._explain(str(error))]
            finally:
                self._rebuilding = False

    def wipe(self) -> list[str]:
        """For a purge. The collection only marks what is deleted."""
        return self.rebuild()

    def needs_log_from(self) -> int | None:
        """Its place in the log that replicas share, if it follows that one."""
        return None

    def wait_until_open(self) -> None:
        """Raises Unavailable if there is nothing to search."""
        if not (self.feed.tried or self.embeddings.changed or self.feed.state == "rebuilding"):
            self.feed.catch_up()
        if self.embeddings.changed or not (self._rebuilding or self.feed.cursor is not None):
            raise Unavailable(self.problem() or REBUILDING)

    def nearest(self, vector: Floats, scope: Scope, limit: int) -> dict[int, float]:
        """The `limit` visible rows with the best cosines. Of equals, the earlier row comes first."""
        visible = scope.size
        if not visible:
            return {}
        self.embeddings.require_fit(vector)
        conditions, total = conditions_for(scope)
        checked = self.collection.worth_checking(conditions)
        scanned = max(total * min((it.share for it in checked), default=1.0), visible)
        per_read = QUANTISED_PER_READ if self.collection.quantised else SCANNED_PER_READ
        found: dict[int, float]
        # A longer answer costs little and a second scan doubles the time, so ask generously for what the mask drops.
        wanted = int(limit * (1.5 + 3 * (scanned / visible - 1))) + 1
        while 2 * visible > scanned or visible > scanned / per_read + wanted / RETURNED_PER_READ:
            resets = self.feed.resets
            if self._rebuilding:
                break
            try:
                points = self.collection.nearest(vector, wanted, checked)
            except CollectionFailure as error:
                if self._rebuilding or resets != self.feed.resets:
                    break
                self.feed.fail(error)
                raise
            if self.feed.cursor is None or resets != self.feed.resets:
                break
            allowed = scope.allowed(np.array([point for point, _ in points], np.int64) // PER_ROW).tolist()
            found = {}
            for point, cosine in compress(points, allowed):
                found.setdefault(point // PER_ROW, cosine)
            if len(found) >= min(limit, visible) or len(points) < wanted:
                return _best(self._rescored(vector, found, limit) if self.collection.quantised else found, limit)
            wanted = int(wanted * 2 * limit / max(len(found), 1))
        if visible > runner.MANY_ROWS and self.feed.cursor is None:
            raise Unavailable(REBUILDING)
        found = {}
        for start in range(0, visible, STEP):
            found = _best(found | self.embeddings.cosines(vector, scope.rows[start : start + STEP].tolist()), limit)
        return found

    def close(self) -> None:
        self.feed.close()
        with self.feed.lock:
            self.collection.close()

    def _rescored(self, vector: Floats, estimates: dict[int, float], limit: int) -> dict[int, float]:
        """The true cosines of those rows that may be among the best."""
        least = min(_best(estimates, limit).values(), default=0.0) - QUANTISED_ERROR / len(vector) ** 0.5
        return self.embeddings.cosines(vector, [row for row, estimate in estimates.items() if estimate >= least])

    def _open(self) -> int | None:
        if self.embeddings.changed:
            raise Unavailable(str(self.problem()))
        return self.collection.open()

    def _unfinished(self) -> tuple[int, list[int]] | None:
        if not (filled := self.collection.filled):
            return None
        with self._database.reading() as db:
            return filled[0], sorted(row for row in self._all_rows(db) if row > filled[1])

    def _explain(self, cause: str) -> str:
        if self.embeddings.changed:  # they will not catch up by themselves
            return cause
        return f"{cause} Keyword search finds everything meanwhile, and vectors catch up later."

    def _all_rows(self, db: Tables) -> list[int]:
        return db.facets.rows()

    def _embed(self, rows: list[int]) -> None:
        for batch in self.embeddings.batches(rows):
            self.feed.stop_if_closing()
            self._embed_due(batch)

    def _embed_due(self, rows: list[int]) -> None:
        with self._database.reading() as db:
            later = db.unembedded.among(rows)
        if later:
            self.leave_backlog()
        self.embeddings.embed([row for row in rows if row not in later])

    def _work_off(self) -> bool:
        served = self._database.served
        if time.monotonic() < self._left_until or self.embeddings.changed or not self.waiting(served):
            return False
        return not self.embed_waiting(served)

    def _take_in(self, rows: list[int]) -> None:
        """Rows of the backlog that have their vectors now."""
        with self.feed.lock:
            # Replicas learn of them from the log. One process spares its other indexes that.
            by_log = self._database.shared or self.feed.cursor is None
            if not by_log:
                self.embeddings.embed(rows)  # one may have changed meanwhile
                self.collection.replace(rows, self._entries(rows), self.feed.cursor)
            with self._database.writing(()) as db:
                db.unembedded.remove(rows)
                db.record_changes.log("memory", rows if by_log else ())

    def _entries(self, rows: Sequence[int]) -> list[Entry]:
        owners, vectors = self.embeddings.for_index(rows)
        with self._database.reading() as db:
            payloads = {
                row: dict(zip(PAYLOAD_KEYS, (memory.namespace, memory.project or "", memory.kind), strict=True))
                for row, memory in db.memories.stored(rows, self._database.served).items()
            }
        entries, start = [], 0
        for row, group in groupby(owners.tolist()):
            count = len(list(group))
            if row in payloads:
                entries.append(Entry(row, vectors[start : start + count], payloads[row]))
            start += count
        return entries


def _best(cosines: dict[int, float], limit: int) -> dict[int, float]:
    return dict(sorted(cosines.items(), key=lambda pair: (-pair[1], pair[0]))[:limit])
