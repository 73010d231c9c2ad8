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
    signals = own | _borrowed(evidence, rows, before, after) | _place(evidence, rows, before)
    alone = dict(zip(rows.tolist(), weighted(own, evidence.weights, len(rows)).tolist(), strict=True))
    direct, chunk = dict(ranking.top(evidence.plan.limit)), evidence.scope.columns["chunk"]
    paths = {}
    for row, *sides in zip(rows.tolist(), before.tolist(), after.tolist(), strict=True):
        lender = max(sides, key=lambda side: alone.get(side, -np.inf))
        if row not in direct and alone.get(lender, -np.inf) > alone[row]:
            paths[row] = Path(lender, "document" if chunk[row] else "thread")
    return Ranking.of(rows, evidence.score("context", rows, signals), paths)


def _borrowed(evidence: Evidence, rows: Rows, before: Rows, after: Rows) -> Signals:
    """Only what the others have beyond the row's own counts."""
    keywords, sequence = evidence.keywords, evidence.scope.columns["sequence"][rows]
    terms = keywords.by_term(rows)
    # Two away as well, since that is the same speaker's turn.
    nearby = np.stack([rows, before, after, beside(evidence, before)[0], beside(evidence, after)[1]])
    meaning = evidence.meaning(nearby.ravel()).reshape(nearby.shape)
    together = (sequence[:, None] == sequence) & (sequence != 0) | np.eye(len(rows), dtype=bool)
    return {
        "words_before": keywords.beyond(keywords.by_term(before), terms),
        "meaning_nearby": meaning.max(axis=0) - meaning[0],
        "coverage_around": keywords.coverage((together * terms[:, None, :]).max(axis=2)) - keywords.coverage(terms),
    }


def _place(evidence: Evidence, rows: Rows, before: Rows) -> Signals:
    columns = evidence.scope.columns
    chunk = columns["chunk"][rows]
    turn = (columns["sequence"][rows] != 0) & ~chunk
    # A row whose predecessor is merely hidden counts as first, so that a score tells nothing of hidden rows.
    first = before == 0
    signals = {"opens_thread": turn & first, "opens_document": chunk & first}
    if turn.any():
        texts = evidence.texts([*rows[turn].tolist(), *before[turn].tolist()])
        signals["replies"] = turn & np.array(["?" in texts.get(row, "") for row in before.tolist()])
        signals["asks"] = turn & np.array([texts.get(row, "").rstrip().endswith("?") for row in rows.tolist()])
    return {name: values.astype(np.float32) for name, values in signals.items()}
