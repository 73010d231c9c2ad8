"""The vector leg: how near in meaning each row is to the query."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from clew.encoders.transformer import Floats
from clew.index.catalog import Rows
from clew.index.vectors.embeddings import Embeddings
from clew.index.vectors.index import VectorIndex
from clew.model.errors import Unavailable
from clew.retrieval.plan import POOL, Plan
from clew.router.question import Question
from clew.store.derived import passages
from clew.store.record.memories import MemoryRecord

MULTILINGUAL = "Set `embedding.model` to a multilingual one."
LEAST_LETTERS = 12
_EMBEDDING = ThreadPoolExecutor(32, "clew-query")


@dataclass(frozen=True)
class Meaning:
    """Without a vector, no embedder took part and every row's closeness is 0."""

    embeddings: Embeddings | None = None
    vector: Floats | None = None
    understood: bool = False
    """Whether the embedder knows the query's language. If not, cosines show only a likeness of spelling."""
    nearest: tuple[int, ...] = ()
    notices: tuple[str, ...] = ()
    _cosines: dict[int, float] = field(default_factory=dict)
    """Those of the nearest rows. Any other row's is worked out once, when it is asked for."""
    _to_authors: tuple[Floats, frozenset[int]] | None = None
    """A second vector, and the rows of the authors whom the query names. Each keeps the better of its two cosines."""
    incomplete: bool = False
    """Some rows have no vectors yet."""
    guesses: Floats | None = None
    """By row, the closeness that such a one is taken to have. Without it, any row with a vector would outrank it."""

    @property
    def searched(self) -> bool:
        return self.vector is not None

    def cosines(self, rows: list[int]) -> dict[int, float]:
        if self.embeddings is None or self.vector is None:
            return {}
        if missing := list({row for row in rows if row not in self._cosines}):
            self._cosines.update(dict.fromkeys(missing, 0.0) | self.embeddings.cosines(self.vector, missing))
            if self._to_authors and (written := [row for row in missing if row in self._to_authors[1]]):
                for row, cosine in self.embeddings.cosines(self._to_authors[0], written).items():
                    self._cosines[row] = max(self._cosines[row], cosine)
        return {row: self._cosines[row] for row in rows}

    def closeness(self, rows: Rows) -> Floats:
        """Calibrated similarity to the query: 0 for unrelated, about 1 for an answer."""
        if self.embeddings is None:
            return np.zeros(len(rows), np.float32)
        wanted = rows.tolist()
        cosines = self.cosines(wanted)
        own = np.array([cosines[row] for row in wanted], np.float32)
        closeness = self.embeddings.closeness(own)
        return (
            closeness if self.guesses is None else np.where(own == 0, self.guesses.take(rows, mode="clip"), closeness)
        )

    def relative(self, rows: Rows) -> Floats:
        """Closeness as a share of the nearest row's."""
        best = self.closeness(np.array(self.nearest[:1], np.int64)).max(initial=1e-6)
        best = best if self.guesses is None else max(best, self.guesses.max())
        shares: Floats = self.closeness(rows) / np.float32(best)
        return shares

    def late_passage(self, memory: MemoryRecord) -> str | None:
        """The passage of a long memory that is nearest in meaning, unless that is its opening."""
        if self.embeddings is None or self.vector is None:
            return None
        own = self.embeddings.of_rows([memory.row])[1]
        nearest = int((own @ self.vector).argmax()) if len(own) else 0
        passage = next(islice(passages.windows(passages.body(memory)), nearest, None), "") if nearest else ""
        # A passage is embedded after its headings. One as bare as a closing fence is near only for their sake.
        return passage if sum(map(str.isalnum, passage)) >= LEAST_LETTERS else None


class Embedded(NamedTuple):
    vector: Floats
    understood: bool


Searched = Future[tuple[Embedded, dict[int, float]]]
"""The query's vector, and the nearest rows' cosines."""


def start_embedding(plan: Plan, vectors: VectorIndex | None, count: int = POOL) -> Searched | None:
    """The scan follows in the same thread, so that in a large store it overlaps the reading of keywords."""
    if vectors is None or plan.mode == "keyword" or not plan.scope.size:
        return None
    return _EMBEDDING.submit(_embed_and_scan, vectors, plan, max(count, plan.limit))


def meaning_matches(plan: Plan, embedding: Searched | None, vectors: VectorIndex | None) -> Meaning:
    """The nearest rows; or none, with a notice, when search by meaning is unavailable."""
    if vectors is None and plan.mode == "semantic":
        return Meaning(notices=("`embedding.model` is none, so this search used keywords instead of meaning.",))
    if vectors is None or embedding is None:
        return Meaning()
    try:
        (vector, understood), cosines = embedding.result()
        asked = plan.question.to_authors if plan.mode == "hybrid" else None
        second = (_embed(vectors, asked[0]).vector, asked[1]) if asked else None
        own = [row for row in vectors.nearest(second[0], plan.scope, POOL) if row in second[1]] if second else []
    except Unavailable as error:
        return Meaning(notices=(f"Search by meaning was skipped. {error}",))
    notices = [f"The newest memories have no vectors yet. {vectors.outage}"] if vectors.outage else []
    if waiting := vectors.waiting(plan.scope.namespaces):
        notices.append(f"Vectors are still being made for {waiting:,} synced item(s). Keywords find them meanwhile.")
    if not understood:
        notices.append(f"The embedder does not know this language, so relevance rests on keywords. {MULTILINGUAL}")
    settled = {row: cosine for row, cosine in cosines.items() if not second or row not in second[1]}
    meaning = Meaning(vectors.embeddings, vector, understood, (), tuple(notices), settled, second, bool(waiting))
    nearest = meaning.cosines([*cosines, *own])
    return replace(meaning, nearest=tuple(sorted(nearest, key=lambda row: -nearest[row])))


def _embed_and_scan(vectors: VectorIndex, plan: Plan, count: int) -> tuple[Embedded, dict[int, float]]:
    embedded = _embed_with_headline(vectors, plan.question)
    return embedded, vectors.nearest(embedded.vector, plan.scope, count)


def _embed_with_headline(vectors: VectorIndex, question: Question) -> Embedded:
    """Logs and boilerplate draw a report's vector away from what it is about, so its headline counts for half."""
    routed_by = question.reader.vectors.get(question.text)
    whole = _embed(vectors, question.text) if routed_by is None else Embedded(routed_by, understood=True)
    if question.headline:
        with suppress(Unavailable):  # the whole was embedded, and serves by itself
            both = whole.vector + _embed(vectors, question.headline).vector
            return whole._replace(vector=both / np.linalg.norm(both))
    return whole


def _embed(vectors: VectorIndex, query: str) -> Embedded:
    vectors.wait_until_open()
    model = vectors.embeddings.model.get()
    if model.literacy is None:
        return Embedded(model.embed_query(query), understood=True)
    if not (legible := model.literacy.legible(query)):
        raise Unavailable(f"The embedder cannot read this query's script, so keywords were used alone. {MULTILINGUAL}")
    return Embedded(model.embed_query(legible), model.literacy.understands(legible))
