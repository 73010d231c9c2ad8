"""How good a match is in absolute terms. A score cannot say that, since the top one is always 1."""

import numpy as np

from clew.encoders.transformer import Floats
from clew.model.search import Strength
from clew.retrieval.catalog import Rows
from clew.retrieval.evidence import Evidence
from clew.retrieval.ranking import Ranking

STRONG, MEDIUM = 0.7, 0.3
# Logistic models of whether a hit answers the query, one for each set of models that read it. benchmarks/fit.py
# fits them. The columns are those of `clues`.
MODELS = {
    "keywords": (-3, 5, 1, 0, 0, 0, 0, 0),
    "embedder": (-5, 2, 1, 0, 0, 0, 5, 0),
    "reranker": (-5, 2, 1, 0, 0, 0, 5, 0),
}
LINK_FADE = 6.0


def relevances(evidence: Evidence, ranking: Ranking, count: int) -> list[float]:
    """Of the first `count` rows. A linked row has some of its seed's, the less the further it ranks below it."""
    rows, table = ranking.rows[:count], clues(evidence, ranking.rows[:count])
    models = np.array([MODELS[model_for(evidence, row)] for row in rows.tolist()]).reshape(table.shape)
    found = dict(zip(rows.tolist(), (1 / (1 + np.exp(-(table * models).sum(axis=1)))).tolist(), strict=True))
    scores = dict(ranking.top(count))
    for row, score in scores.items():
        if (path := ranking.paths.get(row)) and path.seed in scores:
            found[row] = max(
                found[row], found[path.seed] * float(np.exp(min(score - scores[path.seed], 0) / LINK_FADE))
            )
    return list(found.values())


def model_for(evidence: Evidence, row: int) -> str:
    return "keywords" if evidence.vector is None else "reranker" if row in evidence.logits else "embedder"


def clues(evidence: Evidence, rows: Rows) -> Floats:
    """A line for each row."""
    keywords = evidence.keywords
    coverage = keywords.coverage(keywords.by_term(rows))
    rarest = np.log(1 + (evidence.scope.population_size - 0.5) / 1.5) if len(rows) else 1.0
    known = [len(found.rows) > 0 for found in keywords.matches]
    named = {row for each in evidence.named for row, role in each.rows[:200] if role != "author"}
    table = np.ones((8, len(rows)), np.float32)
    table[1] = coverage
    table[2] = np.log1p(np.minimum(coverage * keywords.attainable / rarest, len(known)))  # in rare words
    table[3] = np.log(max(len(known), 1))
    table[4] = sum(known) / max(len(known), 1)  # how much of the query the store knows at all
    table[5] = [row in named for row in rows.tolist()]
    table[6] = evidence.closeness(rows)
    table[7] = [evidence.logits.get(row, 0) / 10 for row in rows.tolist()]
    return table.T


def strength(relevance: float) -> Strength:
    return "strong" if relevance >= STRONG else "medium" if relevance >= MEDIUM else "weak"
