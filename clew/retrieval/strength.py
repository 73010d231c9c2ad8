"""How good a match is in absolute terms. A score cannot say that, since the top one is always 1."""

import numpy as np

from clew.encoders.transformer import Floats
from clew.model.search import Strength
from clew.retrieval.catalog import Rows
from clew.retrieval.fusion import Matches
from clew.retrieval.ranking import Ranking

STRONG, MEDIUM = 0.7, 0.2
# Logistic models of whether a hit answers the query, one for each set of models that read it. benchmarks/fit.py
# fits them. The columns are those of `clues`.
MODELS = {
    "keywords": (-6.29, 1.04, 5.28, -0.2, 1.93, 2.32, 0.0, 0.0),
    "embedder": (-4.72, 1.0, 1.07, -0.43, 0.47, 0.25, 5.1, 0.0),
    "reranker": (-3.92, 0.45, 1.08, -0.4, 0.49, 0.12, 4.75, 0.57),
}
COVERAGE = 1
LINK_FADE = 6.0


def relevances(ranking: Ranking, matches: Matches, count: int) -> list[float]:
    """Of the first `count` rows. A linked row has some of its seed's, the less the further it ranks below it."""
    rows = ranking.rows[: count + len(ranking.lifted)]
    table = clues(rows, ranking, matches)
    models = np.array([MODELS[model_for(row, ranking, matches)] for row in rows.tolist()]).reshape(table.shape)
    chances = 1 / (1 + np.exp(-(table * models).sum(axis=1)))
    # A look-up of a word or a name has found what it asked for, however little the rest of the text resembles it.
    least = np.where(table[:, COVERAGE] > 0.9, STRONG if matches.names.subject else MEDIUM, 0)
    found = dict(zip(rows.tolist(), np.maximum(chances, least).tolist(), strict=True))
    scores = dict(ranking.top(len(rows)))
    for row, score in scores.items():
        if (path := ranking.paths.get(row)) and path.seed in scores:
            found[row] = max(
                found[row], found[path.seed] * float(np.exp(min(score - scores[path.seed], 0) / LINK_FADE))
            )
    # A replacement answers what the note that it replaces did, in whatever words.
    for row in reversed(scores):
        if pair := ranking.lifted.get(row):
            found[row] = max(found[row], found.get(pair.earlier, 0.0))
    return list(found.values())[:count]


def model_for(row: int, ranking: Ranking, matches: Matches) -> str:
    return "keywords" if not matches.meaning.understood else "reranker" if row in ranking.logits else "embedder"


def clues(rows: Rows, ranking: Ranking, matches: Matches) -> Floats:
    """A line for each row."""
    keywords = matches.keywords
    coverage = keywords.coverage(keywords.by_term(rows))
    rarest = np.log(1 + (matches.plan.scope.population_size - 0.5) / 1.5) if len(rows) else 1.0
    terms = max(len(keywords.idfs), 1)
    named = {row for each in matches.names.named for row, role in each.rows[:200] if role != "author"}
    table = np.ones((8, len(rows)), np.float32)
    table[COVERAGE] = coverage
    table[2] = np.log1p(np.minimum(coverage * keywords.attainable / rarest, terms))  # in rare words
    table[3] = np.log(terms)
    table[4] = keywords.known_terms() / terms  # how much of the query the store knows at all
    table[5] = [row in named for row in rows.tolist()]
    table[6] = matches.meaning.closeness(rows)
    table[7] = [ranking.logits.get(row, 0) / 10 for row in rows.tolist()]
    return table.T


def strength(relevance: float) -> Strength:
    return "strong" if relevance >= STRONG else "medium" if relevance >= MEDIUM else "weak"
