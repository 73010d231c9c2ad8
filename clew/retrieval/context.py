"""A turn or a chunk borrows from the ones beside it, since an answer often leaves out what the question just said."""

import numpy as np

from clew.retrieval.catalog import Rows
from clew.retrieval.evidence import Evidence
from clew.retrieval.fusion import direct_signals
from clew.retrieval.ranking import Path, Ranking, Signals, weighted

LENDERS = 20
KEPT = 70


def beside(evidence: Evidence, rows: Rows) -> tuple[Rows, Rows]:
    """The visible rows before and after each of these; 0 where there is none."""
    before, after = (side.take(rows, mode="clip") for side in evidence.indexes.catalog.adjacent())
    return before * evidence.scope.allowed(before), after * evidence.scope.allowed(after)


def add_context(evidence: Evidence, ranking: Ranking) -> Ranking:
    if not evidence.scope.columns["sequence"][ranking.rows[:LENDERS]].any():
        return ranking
    rows = np.unique(np.concatenate([ranking.rows[:KEPT], *beside(evidence, ranking.rows[:LENDERS])]))
    rows = rows[rows != 0]
    own = direct_signals(evidence, rows)
    before, after = beside(evidence, rows)
    scores = evidence.score("context", rows, own | _borrowed(evidence, rows, before, after))
    alone = dict(zip(rows.tolist(), weighted(own, evidence.weights, len(rows)).tolist(), strict=True))
    direct = dict(ranking.top(evidence.plan.limit))
    chunk = evidence.scope.columns["chunk"]
    paths = {}
    for row, *sides in zip(rows.tolist(), before.tolist(), after.tolist(), strict=True):
        lender = max(sides, key=lambda side: alone.get(side, -np.inf))
        if alone.get(lender, -np.inf) > alone[row] + (4 if row in direct else 0):
            paths[row] = Path(lender, "document" if chunk[row] else "thread")
    return Ranking.of(rows, scores, paths)


def _borrowed(evidence: Evidence, rows: Rows, before: Rows, after: Rows) -> Signals:
    keywords, columns = evidence.keywords, evidence.scope.columns
    terms, closeness = keywords.by_term(rows), evidence.closeness(rows)
    signals: Signals = {}
    turn = ~columns["chunk"][rows]
    b2, a2 = beside(evidence, before)[0], beside(evidence, after)[1]
    for name, side in (("before", before), ("after", after), ("before2", b2), ("after2", a2)):
        signals[f"words_{name}"] = np.maximum(keywords.by_term(side) - terms, 0).sum(axis=0) / keywords.attainable
        signals[f"meaning_{name}"] = np.maximum(evidence.closeness(side) - closeness, 0) * (side != 0)
    same = columns["sequence"][rows]
    together = (same[:, None] == same) & (same != 0) | np.eye(len(rows), dtype=bool)
    signals["words_around"] = (together * terms.sum(axis=0)).max(axis=1) / keywords.attainable - terms.sum(axis=0) / keywords.attainable
    signals["meaning_around"] = (together * closeness).max(axis=1) - closeness
    pooled = (together[None] * terms[:, None, :]).max(axis=2)
    signals["cover_around"] = keywords.coverage(pooled) - keywords.coverage(terms)
    mem = evidence.memories([*rows.tolist(), *before.tolist()])
    signals["asks"] = np.array([mem[r]["text"].rstrip().endswith("?") for r in rows.tolist()], np.float32) * turn
    asked = np.array([r != 0 and "?" in mem[r]["text"] for r in before.tolist()], np.float32) * turn
    signals["asked"] = asked
    signals["asked_words"] = asked * signals["words_before"]
    signals["asked_meaning"] = asked * signals["meaning_before"]
    signals["opens"] = ((before == 0) & (same != 0) & turn).astype(np.float32)
    signals["opens_doc"] = ((before == 0) & ~turn).astype(np.float32)
    signals["turn_length"] = turn * np.log(1 + columns["length"][rows] / evidence.scope.mean_length)
    return signals
