"""How good a match is in absolute terms. A score cannot say that, since the top one is always about 1."""

import numpy as np

from clew.model.search import Strength
from clew.retrieval.catalog import Rows
from clew.retrieval.evidence import Evidence

STRONG, MEDIUM = 0.7, 0.4


def relevances(evidence: Evidence, rows: Rows) -> list[float]:
    keywords = evidence.keywords
    covered = np.minimum(keywords.by_term(rows), keywords.idfs[:, None]).sum(axis=0) / keywords.attainable
    return [float(x) for x in np.minimum(1, np.maximum(covered, 0.7 * evidence.closeness(rows)))]


def strength(relevance: float) -> Strength:
    return "strong" if relevance >= STRONG else "medium" if relevance >= MEDIUM else "weak"
