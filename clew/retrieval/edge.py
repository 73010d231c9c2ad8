"""The embedded collection, on Qdrant Edge."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import qdrant_edge as qdrant

from clew.encoders.transformer import Floats
from clew.model.errors import Unavailable
from clew.retrieval.collection import PAYLOAD_KEYS, Entry, Narrowing
from clew.store import seal
from clew.store.passages import PER_ROW

# Past this share, checking the filter for each point takes longer than scoring the points that it would skip.
WORTH_FILTERING = 0.4


class EdgeCollection:
    def __init__(self, folder: Path, identity: str) -> None:
        self._folder = folder
        self._identity = f"edge-0.9:{identity}"
        self._shard: qdrant.EdgeShard | None = None
        self._cursor: int | None = None
        self._lock = threading.Lock()

    def open(self) -> int | None:
        self._cursor = seal.unseal(self._folder, self._identity)
        try:
            if self._cursor is not None:
                self._shard = qdrant.EdgeShard.load(str(self._folder))
        except Exception:  # Edge raises the base class
            self.clear()
        return self._cursor

    def replace(self, rows: Sequence[int], entries: Sequence[Entry], cursor: int | None) -> None:
        points = [
            qdrant.Point(point, vector, {**entry.payload, "passages": len(entry.vectors)})
            for entry in entries
            for point, vector in enumerate(entry.vectors.tolist(), entry.row * PER_ROW)
        ]
        with self._lock:
            try:
                if self._shard is None and entries:
                    self._shard = self._create(entries[0].vectors.shape[1])
                if self._shard is not None:
                    self._drop(self._shard, rows)
                    self._shard.update(qdrant.UpdateOperation.upsert_points(points))
            except Exception as error:
                raise Unavailable(f"The vector index could not be written ({error}). Run `clew doctor`.") from error
            self._cursor = cursor

    def nearest(self, vector: Floats, limit: int, narrowing: Narrowing) -> list[tuple[int, float]]:
        only = None
        if narrowing.values and narrowing.share < WORTH_FILTERING:
            matches = [
                qdrant.FieldCondition(key, qdrant.MatchAny(list(values))) for key, values in narrowing.values.items()
            ]
            only = qdrant.Filter(must=[*matches])
        query = qdrant.Query.Nearest(vector.tolist())
        request = qdrant.SearchRequest(
            query, limit, filter=only, params=qdrant.SearchParams(exact=True), with_payload=False
        )
        with self._lock:
            return [(int(found.id), found.score) for found in self._shard.search(request)] if self._shard else []

    def clear(self) -> None:
        with self._lock:
            self._release()
            self._cursor = None
            seal.empty(self._folder)

    def close(self) -> None:
        with self._lock, suppress(OSError):  # left unsealed, it is rebuilt at the next start
            if self._release() and self._cursor is not None:
                seal.seal(self._folder, self._identity, self._cursor)

    def _release(self) -> bool:
        """Whether there was a shard, and all of it reached the disk."""
        shard, self._shard = self._shard, None
        if shard is None:
            return False
        try:
            shard.flush()
            shard.close()
        except Exception:
            return False
        return True

    def _create(self, dimensions: int) -> qdrant.EdgeShard:
        # No log of its own: after a crash the collection is refilled from the record.
        vectors = qdrant.EdgeVectorParams(dimensions, qdrant.Distance.Dot)
        seal.empty(self._folder)
        shard = qdrant.EdgeShard.create(
            str(self._folder), qdrant.EdgeConfig(vectors, wal_enabled=False, max_search_threads=1)
        )
        for key in PAYLOAD_KEYS:
            shard.update(qdrant.UpdateOperation.create_field_index(key, qdrant.PayloadSchemaType.Keyword))
        return shard

    def _drop(self, shard: qdrant.EdgeShard, rows: Sequence[int]) -> None:
        firsts = shard.retrieve([row * PER_ROW for row in rows], with_payload=True, with_vector=False)
        old = [int(first.id) + number for first in firsts for number in range((first.payload or {})["passages"])]
        if old:
            shard.update(qdrant.UpdateOperation.delete_points([*old]))
