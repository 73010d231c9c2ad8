"""The cross-encoder's second opinion on the leading candidates."""

import numpy as np

from clew.model.errors import Unavailable
from clew.retrieval.borrowing import beside
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Ranking
from clew.retrieval.snippets import Snipper
from clew.store.derived import passages
from clew.store.record.memories import MemoryRecord

PASSAGE_CHARACTERS = 1100
QUERY_CHARACTERS = 400
LEAD_CHARACTERS = 120
NOISE_LOGIT = -8
"""Below this the model finds nothing in a text, and the order that it gives means nothing."""


def rerank(evidence: Evidence, ranking: Ranking) -> Ranking:
    """Reads as many as the budget of characters allows. Those that it reads stay ahead of those that it does not."""
    texts = _within_budget(evidence, ranking)
    if not texts:
        return ranking
    try:
        if evidence.indexes.reranker is None:
            raise Unavailable("`rerank.model` is none. Name a cross-encoder there.")
        logits = evidence.indexes.reranker.get().logits(_shortened(evidence.plan.query), list(texts.values()))
    except Unavailable as error:
        evidence.notices.append(f"Results were not reranked. {error}")
        return ranking
    evidence.logits |= zip(texts, logits.tolist(), strict=True)
    lift = np.zeros(len(ranking.rows), np.float32)
    lift[np.isin(ranking.rows, list(texts))] = np.maximum(logits - NOISE_LOGIT, 0)
    return evidence.adjust("rerank", ranking, {"reranker": lift})


def _within_budget(evidence: Evidence, ranking: Ranking) -> dict[int, str]:
    """With the graph, a turn is read after the end of the turn that it answers."""
    rows = ranking.rows[: evidence.weights.rerank_depth]
    turns = rows[~evidence.scope.columns["chunk"][rows]] if evidence.plan.graph else rows[:0]
    before = dict(zip(turns.tolist(), beside(evidence, turns)[0].tolist(), strict=True)) if len(turns) else {}
    earlier = evidence.texts([row for row in before.values() if row])
    texts, room = {}, evidence.weights.rerank_characters
    for row, memory in evidence.memories(rows.tolist()).items():
        text = _passage(evidence, memory)
        if lead := earlier.get(before.get(row, 0)):
            text = f"{lead[-LEAD_CHARACTERS:].partition(' ')[2]} {text}"
        if (room := room - len(text)) < 0:
            break
        texts[row] = text
    return texts


def _passage(evidence: Evidence, memory: MemoryRecord) -> str:
    """What the model reads of a memory: all of a short one, and the best-matching stretch of a long one."""
    text = passages.body(memory)
    if len(text) > 2 * PASSAGE_CHARACTERS:
        late = evidence.late_passage(memory.row) or ""
        text = f"{late} {Snipper(evidence.terms, (PASSAGE_CHARACTERS - len(late)) // 7).snip(text)}".strip()
    if memory.author:
        text = f"{memory.author}: {text}"
    heading = passages.heading(memory)
    return (f"{heading}. {text}" if heading else text)[:PASSAGE_CHARACTERS]


def _shortened(query: str) -> str:
    half = QUERY_CHARACTERS // 2
    return query if len(query) <= QUERY_CHARACTERS else f"{query[:half]} {query[-half:]}"
