"""The vector index: a Qdrant collection that follows the change log, and exact search within a scope."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from clew.encoders.transformer import Floats
from clew.model.errors import StorageFailure, Unavailable
from clew.retrieval.catalog import Scope
from clew.retrieval.collection import PAYLOAD_KEYS, Collection, Entry, Narrowing
from clew.retrieval.embeddings import Embeddings
from clew.store import changes
from clew.store.passages import PER_ROW
from clew.store.record import Record

STEP = 1000
# A scope of up to this many rows is scored straight from the record, when the collection cannot filter down to it.
SMALL_SCOPE = 400


class VectorIndex:
    def __init__(self, record: Record, embeddings: Embeddings, collection: Collection) -> None:
        self.embeddings = embeddings
        self._record = record
        self._collection = collection
        self._lock = threading.RLock()
        self._opened = False
        self.cursor: int | None = None
        """None until the collection has been filled."""
        self.outage: str | None = None
        """Why the last attempt to catch up failed."""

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
        with self._record.reading() as db:
            if self.cursor is None or self.embeddings.changed:
                return int(db.execute("SELECT count(*) FROM facets").fetchone()[0])
            return changes.lag(db, "memory", self.cursor)

    def catch_up(self) -> list[str]:
        """Returns notices. A failure leaves the cursor where it was, so a later call does the work."""
        with self._lock:
            try:
                if not self.embeddings.changed:
                    self._follow()
                self.outage = None
            except (Unavailable, StorageFailure, OSError) as error:
                self.outage = f"{error} Keyword search finds everything meanwhile, and vectors catch up later."
            return [problem] if (problem := self.outage or (self.embeddings.changed and self.problem())) else []

    def embed_all(self, rows: Sequence[int]) -> Iterator[int]:
        """Embed what is missing, without holding up writes or searches. Yields the number of rows done."""
        self.embeddings.model.get(retry=True)
        for start in range(0, len(rows), 128):
            self.embeddings.embed(rows[start : start + 128])
            yield min(start + 128, len(rows))

    def rebuild(self, before: Callable[[], None] = lambda: None) -> list[str]:
        with self._lock:
            self.cursor = None
            before()
            try:
                self._collection.clear()
            except Unavailable as error:
                self._opened = False
                return [f"{error} Run `clew reindex` once it is back."]
            self._opened = True
            return self.catch_up()

    def wait_until_open(self) -> None:
        """Raises Unavailable if there is nothing to search."""
        if not self._opened and self.outage is None:
            self.catch_up()
        if self.embeddings.changed or self.cursor is None:
            raise Unavailable(self.problem() or "The vector index is being rebuilt; this search used keywords alone.")

    def nearest(self, vector: Floats, scope: Scope, limit: int) -> dict[int, float]:
        """The `limit` visible rows with the best cosines."""
        visible = len(scope.rows)
        narrowing = _narrowing(scope)
        wanted = limit + limit // 2
        while visible:
            points = self._collection.nearest(vector, wanted, narrowing)
            found: dict[int, float] = {}
            allowed = scope.allowed(np.array([point for point, _ in points], np.int64) // PER_ROW)
            for (point, cosine), seen in zip(points, allowed.tolist(), strict=True):
                if seen and len(found) < limit:
                    found.setdefault(point // PER_ROW, cosine)
            if len(found) >= min(limit, visible) or len(points) < wanted:
                return found
            wanted = int(wanted * 1.5 * limit / max(len(found), 1))
            if visible <= max(SMALL_SCOPE, wanted // 2):
                cosines = self.embeddings.cosines(vector, scope.rows.tolist())
                return dict(sorted(cosines.items(), key=lambda pair: -pair[1])[:limit])
        return {}

    def close(self) -> None:
        with self._lock:
            self._collection.close()

    def _follow(self) -> None:
        if not self._opened:
            cursor = self._collection.open()
            with self._record.reading() as db:
                usable = cursor is None or changes.floor(db, "memory") <= cursor <= changes.head(db, "memory")
            if not usable:
                self._collection.clear()
            self.cursor = cursor if usable else None
        if self.cursor is None:
            self._fill()
        self._opened = True
        while True:
            with self._record.reading() as db:
                rows, cursor = changes.since(db, "memory", self.cursor or 0, STEP)
            if not rows:
                return
            self._collection.replace(rows, self._entries(rows), cursor)
            self.cursor = cursor

    def _fill(self) -> None:
        with self._record.reading() as db:
            head = changes.head(db, "memory")
            rows = [row for (row,) in db.execute("SELECT row FROM facets")]
        try:
            for start in range(0, len(rows), STEP):
                self._collection.replace([], self._entries(rows[start : start + STEP]), None)
            self._collection.replace([], [], head)
        except Unavailable:
            self._opened = False  # a half-filled collection reports no cursor, so the next attempt starts afresh
            raise
        self.cursor = head

    def _entries(self, rows: Sequence[int]) -> list[Entry]:
        self.embeddings.embed(rows)
        owners, vectors = self.embeddings.of_rows(rows)
        query = """SELECT row, namespace, ifnull(project, ''), kind FROM memories
        WHERE row IN (SELECT value FROM json_each(?))"""
        with self._record.reading() as db:
            payloads = {
                row: dict(zip(PAYLOAD_KEYS, rest, strict=True)) for row, *rest in db.execute(query, (json.dumps(rows),))
            }
        entries, start = [], 0
        for row, group in groupby(owners.tolist()):
            count = len(list(group))
            if row in payloads:
                entries.append(Entry(row, vectors[start : start + count], payloads[row]))
            start += count
        return entries


def _narrowing(scope: Scope) -> Narrowing:
    """The part of the scope that the collection can filter by. The mask has the last word."""
    criteria = scope.criteria
    values: dict[str, tuple[str, ...]] = {"namespace": criteria.namespaces}
    if criteria.projects is not None:
        values["project"] = criteria.projects
    elif criteria.pods and all(pod.startswith("project:") for pod in criteria.pods):
        values["project"] = tuple(pod.removeprefix("project:") for pod in criteria.pods)
    if criteria.kinds is not None:
        values["kind"] = criteria.kinds
    left = scope.population_size if len(values) == 1 else len(scope.rows)
    return Narrowing(values, left / max(int(np.count_nonzero(scope.columns["present"])), 1))
