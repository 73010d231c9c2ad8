"""The live memories nearest to one that was just saved."""

from contextlib import suppress

import numpy as np

from clew.model.errors import Unavailable
from clew.retrieval import query
from clew.retrieval.catalog import Criteria, Scope
from clew.retrieval.keyword import keyword_scores
from clew.retrieval.plan import Indexes
from clew.retrieval.weights import WEIGHTS

MOST = 3
LEAST_CLOSENESS = 0.85
LEAST_SHARED_WORDS = 0.4
SHORTLIST = 20
COMPARED_CHARACTERS = 2000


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
    return dict.fromkeys(_sharing_words(indexes, scope, row, text[:COMPARED_CHARACTERS]))


def _sharing_words(indexes: Indexes, scope: Scope, row: int, text: str) -> list[int]:
    """BM25 only shortlists: its scores have no scale on which to say that nothing is near."""
    with indexes.database.reading() as db:
        total = keyword_scores(db, query.parse(text.replace('"', " ")), scope, WEIGHTS, False).total
        matching = np.flatnonzero(total)
        shortlist = db.memories.stored(matching[np.argsort(-total[matching], kind="stable")[:SHORTLIST]].tolist())
    own, shares = _stems(text), {}
    for other, memory in shortlist.items():
        theirs = _stems(memory.text[:COMPARED_CHARACTERS])
        shares[other] = 2 * len(own & theirs) / max(len(own) + len(theirs), 1)
    near = [other for other, share in shares.items() if share >= LEAST_SHARED_WORDS and other != row]
    return sorted(near, key=lambda other: (-shares[other], -other))[:MOST]


def _stems(text: str) -> set[str]:
    return {term.stem for term in query.parse(text.replace('"', " "))}
