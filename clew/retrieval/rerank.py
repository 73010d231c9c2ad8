"""The cross-encoder's second opinion on the leading candidates."""

from sqlite3 import Row

import numpy as np

from clew.encoders.transformer import Floats
from clew.model.errors import Unavailable
from clew.retrieval.context import beside
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Ranking
from clew.retrieval.snippets import Snipper
from clew.store import passages

PASSAGE_CHARACTERS = 1100
QUERY_CHARACTERS = 400


def rerank(evidence: Evidence, ranking: Ranking) -> Ranking:
    """Reads as many as the budget of characters allows. Those that it reads stay ahead of those that it does not."""
    weights = evidence.weights
    memories = evidence.memories(ranking.rows[: weights.rerank_depth].tolist())
    texts = {row: passage(evidence, memory) for row, memory in memories.items()}
    if evidence.plan.graph:
        before = dict(zip(texts, beside(evidence, np.array(list(texts), np.int64))[0].tolist(), strict=True))
        earlier = evidence.memories([row for row in before.values() if row])
        for row, other in before.items():
            if other in earlier and memories[row]["type"] == "fact":
                texts[row] = f"{earlier[other]['text'][-120:].partition(' ')[2]} {texts[row]}"
    spent = np.cumsum([len(text) for text in texts.values()])
    rows = list(texts)[: int((spent <= weights.rerank_characters).sum())]
    logits = read(evidence, [texts[row] for row in rows])
    if logits is None:
        return ranking
    evidence.logits |= zip(rows, logits.tolist(), strict=True)
    read_ones = np.isin(ranking.rows, rows)
    lift = np.zeros(len(ranking.rows), np.float32)
    lift[read_ones] = logits - logits.min()
    signals = {"fused": ranking.scores, "reranker": lift}
    return Ranking.of(ranking.rows, evidence.score("rerank", ranking.rows, signals), ranking.paths)


def read(evidence: Evidence, texts: list[str], query: str | None = None) -> Floats | None:
    """The logits of these texts; or None, with a notice, if the model is unavailable."""
    reranker = evidence.indexes.reranker
    if not texts:
        return None
    try:
        if reranker is None:
            raise Unavailable("`rerank.model` is none; set `search.rerank = false` to stop this notice.")
        return reranker.get().logits(_shortened(query or evidence.plan.query), texts)
    except Unavailable as error:
        evidence.notices.append(f"Results were not reranked. {error}")
        return None


def passage(evidence: Evidence, memory: Row) -> str:
    """What the model reads of a memory: all of a short one, and the best-matching stretch of a long one."""
    text = passages.body(memory)
    if len(text) > 2 * PASSAGE_CHARACTERS:
        text = Snipper(evidence.terms, PASSAGE_CHARACTERS // 7).snip(text)
    if memory["author"]:
        text = f"{memory['author']}: {text}"
    heading = passages.heading(memory)
    return (f"{heading}. {text}" if heading else text)[:PASSAGE_CHARACTERS]


def _shortened(query: str) -> str:
    half = QUERY_CHARACTERS // 2
    return query if len(query) <= QUERY_CHARACTERS else f"{query[:half]} {query[-half:]}"
