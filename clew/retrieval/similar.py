"""The live memories nearest to one that was just saved."""

from contextlib import suppress

import numpy as np

from clew.model.errors import Unavailable
from clew.retrieval import query
from clew.retrieval.catalog import Criteria
from clew.retrieval.evidence import Indexes
from clew.retrieval.keyword import keyword_scores

MOST = 3
LEAST_CLOSENESS = 0.85
LEAST_SHARED_WORDS = 0.4


def similar_rows(indexes: Indexes, row: int, namespace: str, text: str) -> dict[int, float | None]:
    """Rows and their cosines, nearest first. Without vectors it goes by shared words, and the cosines are None."""
    scope = indexes.catalog.scope(Criteria((namespace,), captured=False, chunks=False))
    if vectors := indexes.vectors:
        with suppress(Unavailable):  # the save's own notices say why
            vectors.wait_until_open()
            for own in vectors.embeddings.of_rows([row])[1][:1]:
                found = {
                    other: cosine for other, cosine in vectors.nearest(own, scope, MOST + 1).items() if other != row
                }
                close = vectors.embeddings.closeness(np.array(list(found.values()), np.float32)) >= LEAST_CLOSENESS
                return {other: round(found[other], 4) for other in list(found)[: min(MOST, int(close.sum()))]}
    with indexes.record.reading() as db:
        total = keyword_scores(db, query.parse(text[:2000].replace('"', " ")), scope, indexes.weights, False).total
    # Words that only this memory holds weigh most in a small store, so the bar is set by its own score's root.
    enough = np.flatnonzero(total > LEAST_SHARED_WORDS**2 * total.max())
    best = enough[np.argsort(-total[enough], kind="stable")].tolist()
    return dict.fromkeys([other for other in best if other != row][:MOST])
