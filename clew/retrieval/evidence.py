"""What one search knows about rows. Each thing is worked out once, when a stage first asks for it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from clew.encoders.lazy import LazyModel
from clew.encoders.reranker import Reranker
from clew.encoders.transformer import Floats
from clew.graph.index import GraphIndex
from clew.linking.links import Named
from clew.model.errors import Unavailable
from clew.retrieval import query
from clew.retrieval.catalog import Catalog, Rows
from clew.retrieval.keyword import keyword_scores
from clew.retrieval.plan import Plan
from clew.retrieval.ranking import Ranking, Scored, Signals, weighted
from clew.retrieval.vectors.index import VectorIndex
from clew.retrieval.weights import Weights
from clew.store.database import Database
from clew.store.derived import passages
from clew.store.record.memories import MemoryRecord

_EMBEDDING = ThreadPoolExecutor(32, "clew-query")


def _embed(vectors: VectorIndex, text: str) -> Floats:
    vectors.wait_until_open()
    return vectors.embeddings.model.get().embed_query(text)


@dataclass
class Indexes:
    database: Database
    catalog: Catalog
    graph: GraphIndex
    vectors: VectorIndex | None
    reranker: LazyModel[Reranker] | None
    weights: Weights = field(default_factory=Weights)


class Evidence:
    def __init__(self, plan: Plan, indexes: Indexes) -> None:
        self.plan, self.indexes = plan, indexes
        self.scope, self.weights = plan.scope, indexes.weights
        self.notices: list[str] = []
        self.terms = query.parse(plan.query)
        self.named: list[Named] = []
        """In the query, or in the router's hints."""
        self.in_query: list[Named] = []
        self.subject: Named | None = None
        """The entity, when the query is nothing but its name."""
        self.vector: Floats | None = None
        self.cosines: dict[int, float] = {}
        self.logits: dict[int, float] = {}
        self.scored: list[Scored] = []
        self.seeds: list[int] = []
        self.crowded: dict[int, str] = {}
        self._memories: dict[int, MemoryRecord] = {}
        self._best_closeness = 1.0
        # The model runs outside the GIL, so keywords and names are looked up meanwhile.
        vectors = indexes.vectors if plan.mode != "keyword" and len(self.scope.rows) else None
        self._embedded = _EMBEDDING.submit(_embed, vectors, plan.query) if vectors else None
        with indexes.database.reading() as db:
            self.keywords = keyword_scores(db, self.terms, self.scope, self.weights, plan.mode == "keyword")

    def search_vectors(self, text: str) -> list[int]:
        """The nearest rows; or none, with a notice, when search by meaning is unavailable."""
        vectors = self.indexes.vectors
        if vectors is None or self._embedded is None:
            if vectors is None and self.plan.mode == "semantic":
                self.notices.append("`embedding.model` is none, so this search used keywords instead of meaning.")
            return []
        try:
            vector = self._embedded.result()
            if text != self.plan.query:
                vector = _embed(vectors, text)
            self.cosines = vectors.nearest(vector, self.scope, max(self.weights.pool, self.plan.limit))
        except Unavailable as error:
            self.notices.append(f"Search by meaning was skipped. {error}")
            return []
        if vectors.outage:
            self.notices.append(f"The newest memories have no vectors yet. {vectors.outage}")
        self.vector = vector
        self._best_closeness = float(self.closeness(np.array(list(self.cosines)[:1], np.int64)).max(initial=1e-6))
        return list(self.cosines)

    def closeness(self, rows: Rows) -> Floats:
        """Calibrated similarity to the query: 0 for unrelated, about 1 for an answer."""
        vectors = self.indexes.vectors
        if self.vector is None or vectors is None:
            return np.zeros(len(rows), np.float32)
        wanted = rows.tolist()
        if missing := list({row for row in wanted if row not in self.cosines}):
            self.cosines |= dict.fromkeys(missing, 0.0) | vectors.embeddings.cosines(self.vector, missing)
        return vectors.embeddings.closeness(np.array([self.cosines[row] for row in wanted], np.float32))

    def meaning(self, rows: Rows) -> Floats:
        """Closeness as a share of the nearest row's."""
        return self.closeness(rows) / np.float32(self._best_closeness)

    def late_passage(self, row: int) -> str | None:
        """The passage of a long memory that is nearest in meaning, unless that is its opening."""
        vectors, memory = self.indexes.vectors, self.memories([row]).get(row)
        if self.vector is None or vectors is None or memory is None:
            return None
        own = vectors.embeddings.of_rows([row])[1]
        nearest = int((own @ self.vector).argmax()) if len(own) else 0
        return next(islice(passages.windows(passages.body(memory)), nearest, None), None) if nearest else None

    def texts(self, rows: list[int]) -> dict[int, str]:
        with self.indexes.database.reading() as db:
            return db.memories.texts(rows)

    def memories(self, rows: list[int]) -> dict[int, MemoryRecord]:
        """Without any that were forgotten while this search ran."""
        if missing := [row for row in rows if row not in self._memories]:
            with self.indexes.database.reading() as db:
                self._memories |= db.memories.stored(missing)
        return {row: self._memories[row] for row in rows if row in self._memories}

    def score(self, stage: str, rows: Rows, signals: Signals) -> Floats:
        """The weighted sum of the signals, which are kept as evidence."""
        total = weighted(signals, self.weights, len(rows))
        self.scored.append(Scored(stage, rows, signals, total))
        return total

    def adjust(self, stage: str, ranking: Ranking, signals: Signals) -> Ranking:
        """The ranking, with the weighted signals added to its scores."""
        total = weighted(signals, self.weights, len(ranking.rows))
        self.scored.append(Scored(stage, ranking.rows, signals, total, rivals=ranking))
        return Ranking.of(ranking.rows, ranking.scores + total, ranking.paths)
