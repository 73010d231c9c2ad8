"""One score from the keyword, vector and entity legs."""

import numpy as np

from clew.retrieval.evidence import Candidate, Evidence, ranked


def fuse(evidence: Evidence, nearest: list[int]) -> list[Candidate]:
    weights, keywords = evidence.weights, evidence.keywords
    matched = np.flatnonzero(keywords.total)
    top = matched[np.argsort(-keywords.total[matched], kind="stable")[: weights.pool]]
    titled: dict[int, float] = {}
    for named in evidence.named:
        rows = [row for row, role in named.rows if role == "title"]
        titled |= dict.fromkeys(rows[:50], weights.titled / max(len(rows), 1) ** 0.5)
    rows = np.array(list(dict.fromkeys([*nearest, *top.tolist(), *titled])), np.int64)
    if not len(rows):
        return []
    closeness = evidence.closeness(rows)
    share = weights.keyword * min(1.0, keywords.best / keywords.attainable)
    score = closeness / max(closeness.max(), 1e-6) + share * keywords.total[rows] / max(keywords.best, 1e-6)
    score = score / (1 + share) + np.array([titled.get(row, 0) for row in rows.tolist()])
    score /= max(score.max(), 1e-6)
    return ranked(
        Candidate(row, value, {"fused": value}) for row, value in zip(rows.tolist(), score.tolist(), strict=True)
    )
