"""How good a match is in absolute terms. A score cannot say that, since the top one is always 1."""

import numpy as np

from clew.encoders.linear import MODELS
from clew.encoders.transformer import Floats
from clew.index.catalog import Rows
from clew.model.limits import MEDIUM, STRONG
from clew.model.search import Strength
from clew.retrieval.candidates import Matches
from clew.retrieval.ranking import Ranking, Signals, floats, values_at
from clew.store.derived.links import AUTHOR

ON_TOPIC = 0.7
"""Up to ON_TOPIC, relevance says whether a hit is about the query. Above it, whether it has what the query asks for."""
LINK_FADE = 6.0
NAMED_ROWS = 200


def relevances(ranking: Ranking, matches: Matches, count: int) -> list[float]:
    """Of the first `count` rows. A linked row has some of its seed's, the less the further it ranks below it."""
    rows = ranking.rows[: count + len(ranking.moved)]
    seen, reranked = clues(rows, ranking, matches), [row in ranking.logits for row in rows.tolist()]

    def chances(asking: str) -> Floats:
        if not matches.meaning.understood:
            return MODELS[f"{asking}_by_keywords"].chance(seen)
        return np.where(reranked, *(MODELS[f"{asking}_by_{it}"].chance(seen) for it in ("reranker", "embedder")))

    on_topic = chances("on_topic")
    own = np.where(on_topic < ON_TOPIC, on_topic, ON_TOPIC + (1 - ON_TOPIC) * chances("answers"))
    # A look-up of a word or a name has found what it asked for, however little the rest of the text resembles it.
    least = np.where(seen["coverage"] > 0.9, STRONG if matches.question.subject else MEDIUM, 0)
    found = dict(zip(rows.tolist(), np.max([own, least, values_at(rows, ranking.vouched)], 0).tolist(), strict=True))
    scores = dict(ranking.top(len(rows)))
    for row, score in scores.items():
        if (path := ranking.paths.get(row)) and path.seed in scores:
            kept = float(np.exp(min(score - scores[path.seed], 0) / LINK_FADE))
            found[row] = max(found[row], found[path.seed] * kept)
        elif path and path.relation and not path.seed:
            found[row] = max(found[row], MEDIUM)
    for row, constraint in ranking.moved.items():
        if row in found and constraint.same_answer:
            found[row] = max(found[row], found.get(constraint.joined, 0.0))
    return list(found.values())[:count]


def clues(rows: Rows, ranking: Ranking, matches: Matches) -> Signals:
    """A near miss is on topic, but lacks one of the query's words or names."""
    keywords, question, each = matches.keywords, matches.question, np.ones(len(rows))
    by_term, terms = keywords.by_term(rows), max(len(keywords.idfs), 1)
    coverage = keywords.coverage(by_term)
    rarest = np.log(1 + (matches.scope.population_size - 0.5) / 1.5) if len(rows) else 1.0
    named = [it.rows[:NAMED_ROWS][it.roles[:NAMED_ROWS] != AUTHOR] for it in question.names]
    holders = [(rows[:, None] == it.rows).any(axis=1) for it in question.names]
    needed = np.array([term.word not in question.measures for term in keywords.terms], bool)
    rarity = keywords.idfs * needed
    return floats(
        {
            "always": each,
            "coverage": coverage,
            "needed_words": keywords.coverage(np.where(needed[:, None], by_term, np.float32(np.inf))),
            "rare_words": np.log1p(np.minimum(coverage * keywords.attainable / rarest, terms)),
            "terms": each * np.log(terms),
            "known": each * keywords.known_terms() / terms,  # how much of the query the store knows at all
            "named": (rows[:, None] == np.concatenate([*named, [0]])).any(axis=1),
            "closeness": matches.meaning.closeness(rows),
            "logit": values_at(rows, ranking.logits) / 10,
            "chunk": matches.scope.columns["chunk"][rows],
            "lacking": ((by_term == 0) * rarity[:, None] / rarity.max(initial=1e-6)).max(axis=0, initial=0),
            "unnamed": 1 - np.mean(holders, axis=0) if holders else 0 * each,
        }
    )


def strength(relevance: float) -> Strength:
    return "strong" if relevance >= STRONG else "medium" if relevance >= MEDIUM else "weak"
